/* A screen in memory. Views draw on it, and the terminal paints it. */
#ifndef CW_DRAW_CANVAS_H
#define CW_DRAW_CANVAS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tui/draw/style.h"

enum { CANVAS_MAX_SIDE = 1000, CELL_MARKS = 2 };

struct rect {
    int x, y, width, height;
};

struct cell {
    int32_t code;              /* 0 in the right half of a wide character. */
    int32_t marks[CELL_MARKS]; /* Combining characters, or 0. */
    unsigned style;
};

/* Start it as {0}. */
struct canvas {
    int width, height;
    struct cell *cells;
};

void canvas_reset(struct canvas *canvas, int width, int height); /* Blank, at that size. */
void canvas_free(struct canvas *canvas);
struct cell *canvas_cell(const struct canvas *canvas, int x, int y); /* NULL outside it. */

/* Sets a character of 1 or 2 columns, and blanks what is left of any wide one under it. */
void canvas_put(struct canvas *canvas, int x, int y, int32_t code, int columns, unsigned style);
void canvas_clear(struct canvas *canvas, struct rect area);

/* Each style in the area becomes (style & keep) | add. */
void canvas_restyle(struct canvas *canvas, struct rect area, unsigned keep, unsigned add);

/* Gives STYLE_MATCH to each place in the area that reads as word, in any case. */
void canvas_highlight(struct canvas *canvas, struct rect area, const char *word);

bool rect_contains(struct rect area, int x, int y);
struct rect rect_inset(struct rect area, int columns, int rows);

/* These take as much as there is from one side of an area, which shrinks. */
struct rect rect_cut_top(struct rect *area, int rows);
struct rect rect_cut_bottom(struct rect *area, int rows);
struct rect rect_cut_left(struct rect *area, int columns);

static inline int int_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int int_max(int a, int b)
{
    return a > b ? a : b;
}

/* If the bounds cross, low wins. */
static inline int int_clamp(int value, int low, int high)
{
    return int_max(low, int_min(value, high));
}

static inline int int_ceil_div(int amount, int divisor)
{
    return divisor > 0 ? (amount + divisor - 1) / divisor : 0;
}
#endif
