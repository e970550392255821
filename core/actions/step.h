/* One service's part in an action: send a command, then watch the model for its effect. */
#ifndef CW_ACTIONS_STEP_H
#define CW_ACTIONS_STEP_H
#include "core/actions/leftovers.h"
#include "core/actions/plan.h"
#include "core/watch/watch.h"

enum step_stage {
    STEP_UNSENT,
    STEP_SENT,
    STEP_ACCEPTED,
    STEP_PARKED, /* Stopped, until the rest of its group is. */
    STEP_DONE,
    STEP_FAILED,
};

struct step {
    struct watch *watch;
    char *name;                    /* HOST/SERVICE */
    char *target;                  /* What chooses it on a command line. */
    char *standing;                /* The last that was told. */
    struct watch_request *request; /* The command, until it is answered. */
    struct plan_step planned;
    enum action_verb goal;
    enum action_verb command; /* The last that was sent. */
    enum step_stage stage;
    int64_t since_ms;    /* When it entered the stage, or last showed that it is on its way. */
    uint64_t invocation; /* The one that the command was to replace. */
    struct footprint footprint;
    bool may_not_have_run;
    bool is_down;         /* This restart has, or may have, stopped it, and has not started it. */
    int64_t link_lost_ms; /* UNKNOWN while its host is heard. */
    int64_t redial_ms;
    int attempts; /* At the last command. */
    char *doubt;  /* Why the command may have no effect, or NULL. */
};

/* NULL once it is removed. step_follow then ends the step. */
const struct service *step_service(const struct step *step);

void step_send(struct step *step, enum action_verb command);
void step_follow(struct step *step); /* Moves on if the effect shows, or is overdue. */
bool step_awaits_link(const struct step *step);
void step_tell(struct step *step, const char *text);
void step_finish(struct step *step, bool succeeded, const char *outcome);
void step_clear(struct step *step);
#endif
