/* The inside of struct rolling, which the files rolling*.c share. */
#ifndef CW_ACTIONS_ROLLING_STATE_H
#define CW_ACTIONS_ROLLING_STATE_H
#include "core/actions/action.h"
#include "core/actions/rolling.h"

enum replica_stage {
    REPLICA_NOT_CHOSEN, /* It is only counted, as one that may serve in place of the others. */
    REPLICA_PENDING,
    REPLICA_DRAINING,
    REPLICA_RESTARTING,
    REPLICA_STARTING, /* Each member has a new run. */
    REPLICA_DONE,
    REPLICA_NOT_RESTARTED, /* A command failed. */
};

/* Members and role are fixed at the beginning, as a restart may change how the judge groups them:
 * a new model makes a new deployment. */
struct rolling_replica {
    struct rolling *rolling;
    char *name;
    struct service_id *members; /* The head first. */
    uint64_t *new_runs;         /* For each member, the serial of the run that the restart began. */
    size_t member_count;
    size_t role;      /* An index of rolling->role_titles. */
    bool may_be_last; /* The user has agreed that its role stops serving. */
    enum replica_stage stage;
    struct action *action; /* While it is restarting. */
    char *action_report;   /* If a command failed. */
    int64_t began_ms;      /* Of its restart. */
    int64_t took_ms;       /* From then until it was ready. */
    int64_t unseen_ms;     /* Since when a member cannot be seen, or UNKNOWN. */
};

struct rolling {
    struct prompt prompt; /* First, so that an answer finds its restart. */
    struct watch *watch;
    struct rolling_options options;
    struct rolling_replica *replicas; /* Routers last, as they are ready only with workers. */
    size_t replica_count;
    char **role_titles;
    size_t role_count;
    char *question;
    struct strbuf details;

    struct rolling_replica *asked; /* The last of its role, while the user is asked about it. */
    char *asked_text;
    int64_t draining_ms; /* Since when the next batch waits for its requests, or UNKNOWN. */
    bool is_stopping;
    bool is_leaving;
    enum rolling_end halt; /* The first failure; ROLLING_UNDER_WAY while there is none. */
    const struct rolling_replica *halted_by;
    int64_t halted_ms;
    char *cause;
};

/* The judge's view of it now; NULL if its head is gone or no longer counts. */
const struct replica *rolling_replica_status(const struct rolling_replica *replica);
bool rolling_replica_serves(const struct rolling_replica *replica);
int64_t rolling_replica_in_flight(const struct rolling_replica *replica); /* 0 if unknown. */

/* These two halt the restart if the replica stays out of sight, or its new run is in trouble. */
bool rolling_replica_is_seen(struct rolling_replica *replica);
bool rolling_replica_is_ready(struct rolling_replica *replica);

/* Takes cause over. The first failure stands, but what is said of it may still get better. */
void rolling_halt(struct rolling_replica *replica, enum rolling_end end, char *cause);

size_t rolling_count(const struct rolling *rolling, enum replica_stage stage);
size_t rolling_chosen_count(const struct rolling *rolling);
#endif
