/* Frames and rules. */
#ifndef CW_WIDGETS_BOX_H
#define CW_WIDGETS_BOX_H
#include "tui/draw/pen.h"

/* Draws the frame along the edge of area. Gives a pen for a title on its top edge. */
struct pen box_draw(struct canvas *canvas, struct rect area, unsigned style, bool heavy);

/* A thumb on the right edge of area, unless all of the total is shown. */
void box_scrollbar(struct canvas *canvas, struct rect area, size_t first, size_t shown,
                   size_t total);
#endif
