/* Shows a rolling restart on the command line, and finishes the runner as `wait` would. */
#ifndef CW_COMMANDS_ROLLING_RESTART_H
#define CW_COMMANDS_ROLLING_RESTART_H
#include "core/actions/rolling.h"
#include "tui/commands/runner.h"
#include "tui/commands/status/progress_block.h"
#include "tui/commands/status/status_text.h"

/* Start it as {0}. */
struct rolling_restart {
    struct rolling *rolling;
    struct runner *runner;
    bool is_agreed; /* It changes nothing until this is set. */
    bool is_reported;
    struct progress_block block;
    struct status_feed feed;
};

/* Leaves restart->rolling NULL, with the reason, if it cannot be done. */
void rolling_restart_plan(struct rolling_restart *restart, struct runner *runner,
                          const struct options *options, const struct service_id *ids, size_t count,
                          struct error *error);

/* leaving: the exit code once a signal or --timeout has come, else EXIT_DONE. */
void rolling_restart_changed(struct rolling_restart *restart, enum exit_code leaving);

/* Says where each replica stands, if it was cut short. */
void rolling_restart_end(struct rolling_restart *restart);
#endif
