/* Carries out a plan. Each service's stage also reaches the model, as service->action. */
#ifndef CW_ACTIONS_ACTION_H
#define CW_ACTIONS_ACTION_H
#include "core/actions/plan.h"
#include "core/transport/prompt.h"
#include "core/watch/watch.h"

struct action;

struct action_listener {
    struct prompter prompter; /* For a question on the way; with no `ask` the answer is no. */
    /* Once, later; it frees the action. The report is as from action_standing. */
    void (*done)(void *context, bool succeeded, const char *report);
    void *context;
};

/* Takes the plan over, also when it refuses: under --readonly, or while one of the services is
 * being acted on. */
struct action *action_begin(struct watch *watch, struct plan *plan,
                            const struct action_listener *listener, struct error *error);

/* Whether leaving now could leave something down that a restart has stopped. */
bool action_is_midway(const struct action *action);

/* For when the user has left: it asks nothing more, and starts what it has stopped. */
void action_finish_unasked(struct action *action);

/* Where each service stands, a line each, and the command that starts what stays down. The caller
 * frees it. */
char *action_standing(const struct action *action);

/* Sends no further command and frees it; `done` is not called. */
void action_abandon(struct action *action);
#endif
