/* A watch on the default loop, set up from the command line. */
#ifndef CW_COMMANDS_SESSION_H
#define CW_COMMANDS_SESSION_H
#include "core/collect/collect_scope.h"
#include "core/transport/prompt.h"
#include "core/watch/watch.h"
#include "tui/cli/options.h"

/* These two print why and give NULL if they cannot; the exit code is then EXIT_USAGE. Nothing is
 * asked of the prompter before the loop runs. */
struct watch *session_watch_fleet(const struct options *options, const struct profiles *profiles,
                                  struct prompter prompter, struct collect_scope scope);
struct watch *session_watch_source(const struct options *options, const struct profiles *profiles,
                                   source_open_fn *open_source, const void *source_options);

/* Outside the loop (leave it with uv_stop), and after closing handles of your own: closes the
 * watch, which may be NULL, and runs the loop out. */
void session_end(struct watch *watch);
#endif
