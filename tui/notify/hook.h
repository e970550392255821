/* Runs the user's --on-change command, a few at a time and in order, with the facts in its
 * environment. */
#ifndef CW_NOTIFY_HOOK_H
#define CW_NOTIFY_HOOK_H
#include <uv.h>

struct hook;

struct hook *hook_open(uv_loop_t *loop, const char *command,
                       void (*warn)(void *context, const char *text), void *context);

/* Takes over the NAME=VALUE strings and their array. */
void hook_run(struct hook *hook, char **variables, size_t count);

/* No warning follows. What is queued still starts; what runs is not waited for. Accepts NULL. */
void hook_close(struct hook *hook);
#endif
