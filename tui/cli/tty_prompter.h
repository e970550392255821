/* Asks questions on the controlling terminal, for commands without a dashboard. */
#ifndef CW_CLI_TTY_PROMPTER_H
#define CW_CLI_TTY_PROMPTER_H
#include <stdbool.h>
#include <uv.h>

#include "core/transport/prompt.h"

/* Its `ask` is NULL when stdin is no terminal. */
struct prompter tty_prompter_open(uv_loop_t *loop);
void tty_prompter_close(struct prompter prompter);
bool tty_prompter_is_asking(struct prompter prompter);
#endif
