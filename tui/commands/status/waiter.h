/* Waits for the outcome of a start, shows progress meanwhile, and finishes the runner. */
#ifndef CW_COMMANDS_WAITER_H
#define CW_COMMANDS_WAITER_H
#include "tui/commands/runner.h"

struct waiter;

struct waiter *waiter_new(const struct options *options);
void waiter_free(struct waiter *waiter); /* Accepts NULL. */

void waiter_changed(struct waiter *waiter, struct runner *runner);
void waiter_timed_out(struct waiter *waiter, struct runner *runner);
#endif
