/* Writes along one row of a canvas, and never past its right edge. No control character gets by. */
#ifndef CW_DRAW_PEN_H
#define CW_DRAW_PEN_H
#include "tui/draw/canvas.h"

struct pen {
    struct canvas *canvas; /* NULL: it moves, and leaves no trace. */
    int x, y;
    int right; /* The first column that is not its own. */
};

struct pen pen_at(struct canvas *canvas, struct rect area, int row); /* No trace outside area. */
struct pen pen_next(struct canvas *canvas, struct rect *area);       /* Cuts off the top row. */
int pen_room(const struct pen *pen);

/* Text that does not fit ends in an ellipsis. NULL is no text. */
void pen_text(struct pen *pen, unsigned style, const char *text);
__attribute__((format(printf, 3, 4))) void pen_printf(struct pen *pen, unsigned style,
                                                      const char *format, ...);
void pen_repeat(struct pen *pen, unsigned style, const char *glyph, int count); /* One character. */
void pen_skip(struct pen *pen, int columns);

/* What does not fit is left out with no mark. Says whether all of it did. */
bool pen_bytes(struct pen *pen, unsigned style, const char *text, size_t length);

/* Writes at the right edge, which moves left; or does nothing, and says so, if it does not fit. */
__attribute__((format(printf, 3, 4))) bool pen_right(struct pen *pen, unsigned style,
                                                     const char *format, ...);

/* Writes all of it and two spaces, or nothing. For a row of items that ends where the room does. */
__attribute__((format(printf, 3, 4))) bool pen_item(struct pen *pen, unsigned style,
                                                    const char *format, ...);

/* A pen for the next so many columns; this one moves past them. */
struct pen pen_split(struct pen *pen, int columns);

/* A table's cell: text in so many columns, and then a gap. */
void pen_cell(struct pen *pen, int columns, unsigned style, const char *text);
void pen_cell_right(struct pen *pen, int columns, unsigned style, const char *text);

int columns_of(const char *text); /* NULL has none. */
int columns_of_bytes(const char *text, size_t length);
size_t columns_fit(const char *text, size_t length, int columns); /* The bytes that fit. */

/* The bytes of text's first line when it is wrapped between words; *rest is what follows. */
size_t columns_wrap(const char *text, int columns, const char **rest);
int columns_wrapped_rows(const char *text, int columns);

/* Wraps text into at most so many rows cut from the top of area. */
void pen_paragraph(struct canvas *canvas, struct rect *area, int max_rows, unsigned style,
                   const char *text);
#endif
