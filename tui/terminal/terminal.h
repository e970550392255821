/* The user's terminal on the loop. Nothing here blocks: while it takes no output, frames are
 * skipped and all else goes on. */
#ifndef CW_TERMINAL_TERMINAL_H
#define CW_TERMINAL_TERMINAL_H
#include <uv.h>

#include "tui/draw/canvas.h"
#include "tui/draw/theme.h"
#include "tui/terminal/input.h"

struct terminal;

struct terminal_listener {
    input_fn *input;
    const struct theme *(*draw)(void *context, struct canvas *canvas); /* On a blank canvas. */
    void (*shown)(void *context);             /* The terminal has taken all of the last frame. */
    void (*ended)(void *context, int number); /* By that signal; SIGHUP if the terminal is gone. */
    void *context;
};

struct terminal *terminal_open(uv_loop_t *loop, const struct terminal_listener *listener,
                               struct error *error);
void terminal_close(struct terminal *terminal); /* Restores it at once. Run the loop out after. */

void terminal_draw_within(struct terminal *terminal, uint64_t delay_ms);
void terminal_draw_now(struct terminal *terminal);
void terminal_repaint(struct terminal *terminal); /* Every cell, whatever it is thought to hold. */
void terminal_suspend(struct terminal *terminal); /* Returns when the shell resumes us. */
/* Lends the terminal to a program, while the loop goes on. Once the screen is back, `ended` gets
 * the listener's context and the exit status, which is 127 if the program could not be run. */
void terminal_lend(struct terminal *terminal, char **argv,
                   void (*ended)(void *context, int status));

void terminal_set_title(struct terminal *terminal, const char *title);
void terminal_alert(struct terminal *terminal, const char *text); /* A bell and a notification. */
void terminal_copy(struct terminal *terminal, const char *text);  /* To the clipboard: OSC 52. */
#endif
