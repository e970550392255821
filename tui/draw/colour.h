/* Colours as a theme names them, and as a terminal can show them. */
#ifndef CW_DRAW_COLOUR_H
#define CW_DRAW_COLOUR_H
#include <stdbool.h>

/* A colour is COLOUR_DEFAULT, 0 to 255 in the terminal's palette, or COLOUR_RGB + 0xrrggbb. */
enum { COLOUR_DEFAULT = -1, COLOUR_RGB = 1 << 24 };

bool colour_parse(const char *text, int *colour); /* "default", "bright-red", "#ff8700" */

/* The nearest in a palette of 256, 16 or 8 colours. */
int colour_reduce(int colour, int palette_size);
#endif
