/* What an action would do, and whether the user must be asked first. Changes nothing. */
#ifndef CW_ACTIONS_PLAN_H
#define CW_ACTIONS_PLAN_H
#include "core/judge/judge.h"

struct plan_step {
    struct service_id id;
    uint64_t run_serial; /* The run that the user was told about. */
    bool together;       /* One of several members of a group: all stop before any starts. */
    bool is_replaced;    /* Its scheduler makes it anew, maybe elsewhere, or lets it go. */
    size_t batch;        /* Steps that go together share this number. */
};

/* Owns what it points to, so it outlives the judgement. */
struct plan {
    enum action_verb verb;
    struct plan_step *steps;
    size_t step_count;
    bool needs_consent; /* Something serves or makes progress, or it is more than one service. */
    char *question;     /* "Restart 4 services of k2?" */
    char **details;     /* Lines: each host with its exact commands, and what would be lost. */
    size_t detail_count;
    bool rolling_helps; /* It leaves a role with nothing serving; a rolling restart would not. */
};

/* NULL, with the reason, if it cannot be done, as when a host is unreachable. */
struct plan *plan_new(const struct judgement *judgement, enum action_verb verb,
                      const struct service_id *ids, size_t count, struct error *error);
/* For a rolling restart, which says itself what stays serving. */
struct plan *plan_new_rolling(const struct judgement *judgement, const struct service_id *ids,
                              size_t count, struct error *error);
void plan_free(struct plan *plan); /* Accepts NULL. */

bool plan_finds_running(const struct service *service); /* It has processes, or may have. */
#endif
