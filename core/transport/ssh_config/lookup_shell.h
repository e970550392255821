/* Runs `ssh -G` in shells that are kept for the next host. To start each from coldwatch itself
 * would copy the page tables of a whole fleet, and hold up the loop, once for every host. */
#ifndef CW_TRANSPORT_SSH_CONFIG_LOOKUP_SHELL_H
#define CW_TRANSPORT_SSH_CONFIG_LOOKUP_SHELL_H
#include "core/base/strbuf.h"
#include "core/transport/child.h"

struct lookup_shells;
struct lookup_shell;

/* errors is for stderr_tail_summary. */
typedef void lookup_done_fn(void *context, int exit_status, const char *output,
                            const struct strbuf *errors);

struct lookup_shells *lookup_shells_new(uv_loop_t *loop, struct children *children);
void lookup_shells_close(struct lookup_shells *shells); /* Cancel each command first. */

/* Calls done once, later; the result must not be cancelled from then on. A command that may leave
 * processes behind is the last in its shell, since cancelling a later one would end them. */
struct lookup_shell *lookup_shell_run(struct lookup_shells *shells, const struct names *words,
                                      bool may_leave_processes, lookup_done_fn *done, void *context,
                                      struct error *error);
void lookup_shell_cancel(struct lookup_shell *shell); /* Ends the command. Accepts NULL. */
#endif
