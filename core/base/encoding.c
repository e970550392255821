#include "core/base/encoding.h"

#include <string.h>
#include <utf8proc.h>

enum { SNIFF_BYTES = 256 };

/* UTF-16 shows by a byte order mark, or else by a NUL beside nearly every letter. */
static void decide(struct encoding *encoding, const char *head, size_t length)
{
    size_t pairs = (length < SNIFF_BYTES ? length : SNIFF_BYTES) / 2;
    size_t little = 0;
    size_t big = 0;
    for (size_t i = 0; i < pairs; i++) {
        little += head[2 * i] && !head[2 * i + 1];
        big += !head[2 * i] && head[2 * i + 1];
    }
    if (little * 2 > pairs || (pairs && memcmp(head, "\xff\xfe", 2) == 0))
        encoding->kind = ENCODING_UTF16_LITTLE;
    else if (big * 2 > pairs || (pairs && memcmp(head, "\xfe\xff", 2) == 0))
        encoding->kind = ENCODING_UTF16_BIG;
    else
        encoding->kind = ENCODING_UTF8;
}

static void decode_utf16(struct encoding *encoding, const unsigned char *bytes, size_t length)
{
    size_t high = encoding->kind == ENCODING_UTF16_LITTLE;
    strbuf_clear(&encoding->decoded);
    for (size_t i = 0; i + 1 < length; i += 2) {
        int32_t code = bytes[i + high] << 8 | bytes[i + 1 - high];
        int32_t former = encoding->high_surrogate;
        encoding->high_surrogate = (code & 0xfc00) == 0xd800 ? code : 0;
        if (encoding->high_surrogate)
            continue;
        if ((code & 0xfc00) == 0xdc00)
            code = former ? 0x10000 + ((former & 0x3ff) << 10) + (code & 0x3ff) : 0xfffd;
        utf8proc_uint8_t encoded[4];
        strbuf_add(&encoding->decoded, (const char *)encoded,
                   (size_t)utf8proc_encode_char(code, encoded));
    }
}

const char *encoding_decode(struct encoding *encoding, const char *bytes, size_t *length)
{
    bool is_first = encoding->kind == ENCODING_UNDECIDED;
    if (is_first)
        decide(encoding, bytes, *length);
    if (encoding->kind != ENCODING_UTF8) {
        decode_utf16(encoding, (const unsigned char *)bytes, *length);
        bytes = strbuf_text(&encoding->decoded);
        *length = encoding->decoded.length;
    }
    size_t mark = is_first && *length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *length -= mark;
    return bytes + mark;
}
