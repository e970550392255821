#include "core/base/encoding.h"

#include <errno.h>
#include <string.h>

static void convert(struct encoding *encoding)
{
    char *from = encoding->undecoded.data;
    size_t left = encoding->undecoded.length;
    strbuf_clear(&encoding->decoded);
    for (int failure = 0; left > 0 && failure != EINVAL;) { /* EINVAL: a character is cut short. */
        char text[4096];
        char *to = text;
        size_t room = sizeof text;
        failure = iconv(encoding->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
        strbuf_add(&encoding->decoded, text, sizeof text - room);
        if (failure == EILSEQ) {
            strbuf_puts(&encoding->decoded, "\uFFFD");
            from += 2;
            left -= 2;
        }
    }
    strbuf_drop_front(&encoding->undecoded, encoding->undecoded.length - left);
}

const char *encoding_decode(struct encoding *encoding, const char *bytes, size_t *length)
{
    bool is_first = !encoding->has_begun;
    encoding->has_begun = true;
    if (is_first && *length >= 2 &&
        (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
        encoding->converter = iconv_open("UTF-8", "UTF-16");
        encoding->is_utf16 = (intptr_t)encoding->converter != -1;
    }
    if (encoding->is_utf16) {
        strbuf_add(&encoding->undecoded, bytes, *length);
        convert(encoding);
        *length = encoding->decoded.length;
        return strbuf_text(&encoding->decoded);
    }
    size_t mark = is_first && *length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *length -= mark;
    return bytes + mark;
}

void encoding_clear(struct encoding *encoding)
{
    if (encoding->is_utf16)
        iconv_close(encoding->converter);
    strbuf_free(&encoding->undecoded);
    strbuf_free(&encoding->decoded);
}
