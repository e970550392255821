/* Stand-ins for a terminal that does not speak UTF-8. */
#ifndef CW_DRAW_ASCII_H
#define CW_DRAW_ASCII_H
#include <stdint.h>

char ascii_for(int32_t code); /* '?' for a character that has none. */
#endif
