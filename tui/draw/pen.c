#include "tui/draw/pen.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT = 0xfffd, FORMAT_BYTES = 4 * CANVAS_MAX_SIDE, CELL_GAP = 2 };

struct character {
    int32_t code;
    int columns;
    size_t size;
};

static struct character decode(const char *text, size_t length)
{
    int32_t code;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)length, &code);
    if (size < 1)
        return (struct character){REPLACEMENT, 1, 1};
    if (code < 0xa0)
        code = REPLACEMENT;
    return (struct character){code, utf8proc_charwidth(code), (size_t)size};
}

static inline struct character next_character(const char *text, size_t length)
{
    unsigned char first = (unsigned char)text[0];
    if (first >= 0x80)
        return decode(text, length);
    return (struct character){first < 0x20 || first == 0x7f ? ' ' : first, 1, 1};
}

int columns_of_bytes(const char *text, size_t length)
{
    int columns = 0;
    for (size_t i = 0; i < length;) {
        struct character character = next_character(text + i, length - i);
        columns += character.columns;
        i += character.size;
    }
    return columns;
}

int columns_of(const char *text)
{
    return text ? columns_of_bytes(text, strlen(text)) : 0;
}

size_t columns_fit(const char *text, size_t length, int columns)
{
    size_t used = 0;
    while (used < length) {
        struct character character = next_character(text + used, length - used);
        columns -= character.columns;
        if (columns < 0)
            break;
        used += character.size;
    }
    return used;
}

size_t columns_wrap(const char *text, int columns, const char **rest)
{
    size_t length = strcspn(text, "\n");
    size_t end = columns_fit(text, length, int_max(columns, 2));
    if (end == length) {
        *rest = text + length + (text[length] == '\n');
        return length;
    }
    size_t space = end;
    while (space > 0 && text[space] != ' ')
        space--;
    if (space > strspn(text, " "))
        end = space;
    *rest = text + end + strspn(text + end, " ");
    return end;
}

int columns_wrapped_rows(const char *text, int columns)
{
    int rows = 0;
    for (; text && *text; rows++)
        columns_wrap(text, columns, &text);
    return rows;
}

struct pen pen_at(struct canvas *canvas, struct rect area, int row)
{
    bool inside = row >= 0 && row < area.height;
    return (struct pen){inside ? canvas : NULL, area.x, area.y + row, area.x + area.width};
}

struct pen pen_next(struct canvas *canvas, struct rect *area)
{
    return pen_at(canvas, rect_cut_top(area, 1), 0);
}

int pen_room(const struct pen *pen)
{
    return int_max(0, pen->right - pen->x);
}

/* Joiners and variation selectors are left out: terminals disagree on what they do to widths. */
static void combine(struct cell *cell, int32_t mark)
{
    if (!cell || utf8proc_category(mark) == UTF8PROC_CATEGORY_CF || (mark | 0xf) == 0xfe0f)
        return;
    for (size_t i = 0; i < CELL_MARKS; i++) {
        if (!cell->marks[i]) {
            cell->marks[i] = mark;
            return;
        }
    }
}

static void put(struct pen *pen, unsigned style, struct character character)
{
    if (pen->canvas)
        canvas_put(pen->canvas, pen->x, pen->y, character.code, character.columns, style);
    pen->x += character.columns;
}

bool pen_bytes(struct pen *pen, unsigned style, const char *text, size_t length)
{
    int last_x = -1;
    for (size_t i = 0; i < length;) {
        struct character character = next_character(text + i, length - i);
        if (character.columns > pen_room(pen))
            return false;
        if (character.columns) {
            last_x = pen->x;
            put(pen, style, character);
        } else if (pen->canvas) {
            combine(canvas_cell(pen->canvas, last_x, pen->y), character.code);
        }
        i += character.size;
    }
    return true;
}

void pen_text(struct pen *pen, unsigned style, const char *text)
{
    int room = pen_room(pen);
    int left = pen->x;
    if (!text || room == 0)
        return;
    size_t length = strlen(text);
    if (pen_bytes(pen, style, text, length))
        return;
    pen->x = left + columns_of_bytes(text, columns_fit(text, length, room - 1));
    pen_repeat(pen, style, "…", 1);
    pen->x = pen->right;
}

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

void pen_printf(struct pen *pen, unsigned style, const char *format, ...)
{
    char text[FORMAT_BYTES];
    FORMAT_INTO(text, format);
    pen_text(pen, style, text);
}

bool pen_right(struct pen *pen, unsigned style, const char *format, ...)
{
    char text[FORMAT_BYTES];
    FORMAT_INTO(text, format);
    int columns = columns_of(text);
    if (columns > pen_room(pen))
        return false;
    struct pen end = {pen->canvas, pen->right - columns, pen->y, pen->right};
    pen_text(&end, style, text);
    pen->right -= columns;
    return true;
}

bool pen_item(struct pen *pen, unsigned style, const char *format, ...)
{
    char text[FORMAT_BYTES];
    FORMAT_INTO(text, format);
    if (columns_of(text) > pen_room(pen))
        return false;
    pen_text(pen, style, text);
    pen_skip(pen, CELL_GAP);
    return true;
}

void pen_repeat(struct pen *pen, unsigned style, const char *glyph, int count)
{
    struct character character = next_character(glyph, strlen(glyph));
    for (int i = 0; i < count && character.columns <= pen_room(pen); i++)
        put(pen, style, character);
}

void pen_skip(struct pen *pen, int columns)
{
    pen->x += int_clamp(columns, 0, pen_room(pen));
}

struct pen pen_split(struct pen *pen, int columns)
{
    struct pen part = *pen;
    pen_skip(pen, columns);
    part.right = pen->x;
    return part;
}

void pen_cell(struct pen *pen, int columns, unsigned style, const char *text)
{
    struct pen cell = pen_split(pen, columns);
    pen_text(&cell, style, text);
    pen_skip(pen, CELL_GAP);
}

void pen_cell_right(struct pen *pen, int columns, unsigned style, const char *text)
{
    int padding = int_max(0, columns - columns_of(text));
    pen_skip(pen, padding);
    pen_cell(pen, columns - padding, style, text);
}

void pen_paragraph(struct canvas *canvas, struct rect *area, int max_rows, unsigned style,
                   const char *text)
{
    for (int left = int_min(max_rows, area->height); left > 0 && text && *text; left--) {
        struct pen pen = pen_next(canvas, area);
        const char *line = text;
        size_t length = columns_wrap(line, area->width, &text);
        if (left == 1)
            pen_text(&pen, style, line);
        else
            pen_bytes(&pen, style, line, length);
    }
}
