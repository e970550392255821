/* Runs a command that watches the fleet without a dashboard, until it finishes or is signalled. */
#ifndef CW_COMMANDS_RUNNER_H
#define CW_COMMANDS_RUNNER_H
#include "tui/commands/commands.h"
#include "tui/commands/session.h"

struct runner;

/* Only `changed` is required. */
struct task {
    struct collect_scope scope;
    void (*changed)(struct runner *runner, void *context);
    void (*event)(struct runner *runner, void *context, const struct event *event);
    void (*timed_out)(struct runner *runner, void *context); /* --timeout; the code is set. */
    /* At a signal or --timeout. If it gives true, the task goes on until it calls runner_finish, or
     * until a second SIGINT. The signal still ends the process afterwards. */
    bool (*delays_end)(void *context, bool timed_out);
    void (*end)(struct runner *runner, void *context); /* Just before the watch closes. */
    void *context;
    bool is_daemon; /* SIGTERM is the normal way to end it. */
};

enum exit_code runner_run(const struct options *options, const struct profiles *profiles,
                          const struct task *task);

void runner_finish(struct runner *runner, enum exit_code code); /* No callback but `end` follows. */
struct watch *runner_watch(const struct runner *runner);
struct prompter runner_prompter(const struct runner *runner);

/* Whether every host has given a first answer, or those that have not are overdue. Stays true. */
bool runner_has_answers(const struct runner *runner);
#endif
