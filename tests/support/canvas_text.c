#include "tests/support/canvas_text.h"

#include <utf8proc.h>

static void add_character(struct strbuf *out, int32_t code)
{
    uint8_t bytes[4];
    if (code)
        strbuf_add(out, (const char *)bytes, (size_t)utf8proc_encode_char(code, bytes));
}

void canvas_text(const struct canvas *canvas, struct strbuf *out)
{
    for (int y = 0; y < canvas->height; y++) {
        const struct cell *row = &canvas->cells[y * canvas->width];
        int end = canvas->width;
        while (end > 0 && row[end - 1].code == ' ')
            end--;
        for (int x = 0; x < end; x++) {
            add_character(out, row[x].code);
            for (size_t i = 0; i < CELL_MARKS; i++)
                add_character(out, row[x].marks[i]);
        }
        strbuf_putc(out, '\n');
    }
}
