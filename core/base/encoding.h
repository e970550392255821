/* UTF-8, or UTF-16 with a byte order mark as Windows saves it -> UTF-8 without a mark. */
#ifndef CW_BASE_ENCODING_H
#define CW_BASE_ENCODING_H
#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

/* One for each file, starting as {0}. The first piece decides the kind. */
struct encoding {
    bool has_begun;
    bool is_utf16;
    iconv_t converter;
    struct strbuf undecoded;
    struct strbuf decoded;
};

/* Gives the piece as UTF-8, good until the next call, and sets *length to that text's. */
const char *encoding_decode(struct encoding *encoding, const char *bytes, size_t *length);
void encoding_clear(struct encoding *encoding);

/* Whether this byte of UTF-8 is within a character, where text must not be cut. */
static inline bool encoding_is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The offset at which the character that holds text[offset] begins. */
static inline size_t encoding_character_start(const char *text, size_t offset)
{
    while (offset > 0 && encoding_is_continuation(text[offset]))
        offset--;
    return offset;
}

/* The first offset from this one on that is not within a character; length is such a one. */
static inline size_t encoding_next_boundary(const char *text, size_t length, size_t offset)
{
    while (offset < length && encoding_is_continuation(text[offset]))
        offset++;
    return offset;
}
#endif
