/* One line of text that the user types. */
#ifndef CW_WIDGETS_FIELD_H
#define CW_WIDGETS_FIELD_H
#include "tui/draw/pen.h"
#include "tui/terminal/input.h"

enum { FIELD_BYTES = 1024 };

struct field {
    char text[FIELD_BYTES];
};

bool field_input(struct field *field, const struct input *input); /* False if it is no edit. */
void field_draw(const struct field *field, struct pen *pen, bool hidden);
void field_wipe(struct field *field); /* Leaves nothing of a secret in memory. */
#endif
