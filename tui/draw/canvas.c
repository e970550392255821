#include "tui/draw/canvas.h"

#include <string.h>
#include <utf8proc.h>

#include "core/base/mem.h"

static const struct cell blank = {.code = ' '};

void canvas_reset(struct canvas *canvas, int width, int height)
{
    canvas->width = int_clamp(width, 1, CANVAS_MAX_SIDE);
    canvas->height = int_clamp(height, 1, CANVAS_MAX_SIDE);
    size_t count = (size_t)canvas->width * (size_t)canvas->height;
    canvas->cells = mem_resize(canvas->cells, count, sizeof *canvas->cells);
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = blank;
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->cells);
    *canvas = (struct canvas){0};
}

struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
        return NULL;
    return &canvas->cells[y * canvas->width + x];
}

void canvas_put(struct canvas *canvas, int x, int y, int32_t code, int columns, unsigned style)
{
    struct cell *cell = canvas_cell(canvas, x, y);
    if (!cell || x + columns > canvas->width)
        return;
    if (cell->code == 0)
        cell[-1] = blank;
    if (x + columns < canvas->width && cell[columns].code == 0)
        cell[columns] = blank;
    cell[0] = (struct cell){.code = code, .style = style};
    if (columns == 2)
        cell[1] = (struct cell){.style = style};
}

void canvas_clear(struct canvas *canvas, struct rect area)
{
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            canvas_put(canvas, x, y, ' ', 1, STYLE_TEXT);
}

void canvas_restyle(struct canvas *canvas, struct rect area, unsigned keep, unsigned add)
{
    for (int y = area.y; y < area.y + area.height; y++) {
        for (int x = area.x; x < area.x + area.width; x++) {
            struct cell *cell = canvas_cell(canvas, x, y);
            if (cell)
                cell->style = (cell->style & keep) | add;
        }
    }
}

/* The columns that word takes if it stands at x, else 0. */
static int columns_of_match(const struct canvas *canvas, int x, int y, int right, const char *word)
{
    int end = x;
    while (*word) {
        int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)word, -1, &code);
        const struct cell *cell = end < right ? canvas_cell(canvas, end, y) : NULL;
        if (size < 1 || !cell || utf8proc_tolower(cell->code) != utf8proc_tolower(code))
            return 0;
        word += size;
        end += int_max(1, utf8proc_charwidth(code));
    }
    return end - x;
}

void canvas_highlight(struct canvas *canvas, struct rect area, const char *word)
{
    int right = area.x + area.width;
    for (int y = area.y; *word && y < area.y + area.height; y++) {
        for (int x = area.x; x < right; x++) {
            struct rect match = {x, y, columns_of_match(canvas, x, y, right, word), 1};
            canvas_restyle(canvas, match, 0, STYLE_MATCH);
        }
    }
}

bool rect_contains(struct rect area, int x, int y)
{
    return x >= area.x && y >= area.y && x < area.x + area.width && y < area.y + area.height;
}

struct rect rect_inset(struct rect area, int columns, int rows)
{
    return (struct rect){area.x + columns, area.y + rows, int_max(0, area.width - 2 * columns),
                         int_max(0, area.height - 2 * rows)};
}

struct rect rect_cut_top(struct rect *area, int rows)
{
    struct rect cut = {area->x, area->y, area->width, int_clamp(rows, 0, area->height)};
    area->y += cut.height;
    area->height -= cut.height;
    return cut;
}

struct rect rect_cut_bottom(struct rect *area, int rows)
{
    rows = int_clamp(rows, 0, area->height);
    area->height -= rows;
    return (struct rect){area->x, area->y + area->height, area->width, rows};
}

struct rect rect_cut_left(struct rect *area, int columns)
{
    struct rect cut = {area->x, area->y, int_clamp(columns, 0, area->width), area->height};
    area->x += cut.width;
    area->width -= cut.width;
    return cut;
}
