/* The terminal device: taken into raw mode, and given back on every way out, a crash included. */
#ifndef CW_TERMINAL_TTY_H
#define CW_TERMINAL_TTY_H
#include "core/base/error.h"

/* A descriptor of our own that does not block, or -1. The shell's own are left as they are. */
int tty_open(struct error *error);

/* farewell is what undoes all that will be written. It is copied. */
void tty_take(int descriptor, const char *farewell);
void tty_give_back(void); /* Waits briefly for a stalled terminal. Harmless if it is not taken. */
#endif
