/* Canvases -> the fewest bytes that bring this kind of terminal up to date. ncurses works them out
 * but is never given the terminal, since it would block on one that has stalled. */
#ifndef CW_TERMINAL_PAINTER_H
#define CW_TERMINAL_PAINTER_H
#include "core/base/strbuf.h"
#include "tui/draw/canvas.h"
#include "tui/draw/theme.h"

struct painter;

struct painter *painter_new(struct error *error); /* One at a time. */
void painter_free(struct painter *painter);       /* Accepts NULL. */
bool painter_is_unicode(const struct painter *painter);

/* Each appends bytes for the terminal. */
void painter_enter(struct strbuf *out); /* To the full screen. */
void painter_leave(struct strbuf *out);
void painter_paint(struct painter *painter, const struct canvas *canvas, const struct theme *theme,
                   struct strbuf *out);

void painter_forget(struct painter *painter); /* The next paint assumes nothing of the screen. */
#endif
