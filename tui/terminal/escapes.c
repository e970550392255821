#include "tui/terminal/escapes.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/draw/ascii.h"

enum { STRING_MAX_BYTES = 240 };

static bool term_is(const char *prefix)
{
    const char *term = getenv("TERM");
    return term && text_starts_with(term, prefix);
}

static bool takes_strings(void)
{
    return !term_is("linux") && !term_is("vt") && !term_is("ansi") && !term_is("cons");
}

static void add_string(struct strbuf *out, const char *opening, const char *text, bool unicode)
{
    if (!takes_strings())
        return;
    char cut[STRING_MAX_BYTES];
    struct strbuf clean = {0};
    text_copy(cut, sizeof cut, text);
    text_clean(&clean, cut, strlen(cut));
    strbuf_printf(out, "\033]%s;", opening);
    for (const char *at = strbuf_text(&clean); *at;) {
        int32_t code;
        size_t size = (size_t)utf8proc_iterate((const uint8_t *)at, -1, &code);
        if (unicode)
            strbuf_add(out, at, size);
        else
            strbuf_putc(out, ascii_for(code));
        at += size;
    }
    strbuf_puts(out, "\033\\");
    strbuf_free(&clean);
}

void escapes_enter(struct strbuf *out, bool saves_title)
{
    strbuf_puts(out, "\033[?2004h\033[?1000h\033[?1006h");
    if (saves_title && takes_strings())
        strbuf_puts(out, "\033[22;0t");
}

/* CAN ends any sequence that was cut short. The scrolling region is reset for the same reason. */
void escapes_leave(struct strbuf *out)
{
    strbuf_puts(out, "\030\033[r\033[?1006l\033[?1000l\033[?2004l");
    if (takes_strings())
        strbuf_puts(out, "\033]2;\033\\\033[23;0t");
}

void escapes_title(struct strbuf *out, const char *title, bool unicode)
{
    add_string(out, "2", title, unicode);
}

void escapes_alert(struct strbuf *out, const char *text, bool unicode)
{
    struct strbuf message = {0};
    bool wants_777 = term_is("foot") || term_is("rxvt") || getenv("VTE_VERSION");
    strbuf_printf(&message, "coldwatch%s%s", wants_777 ? ";" : ": ", text);
    strbuf_putc(out, '\a');
    add_string(out, wants_777 ? "777;notify" : "9", strbuf_text(&message), unicode);
    strbuf_free(&message);
}

void escapes_copy(struct strbuf *out, const char *text)
{
    if (!takes_strings())
        return;
    size_t length = strlen(text);
    unsigned char *base64 = mem_alloc(length / 3 + 2, 4);
    EVP_EncodeBlock(base64, (const unsigned char *)text, (int)length);
    strbuf_printf(out, "\033]52;c;%s\033\\", base64);
    free(base64);
}
