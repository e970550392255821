/* A rolling restart: a batch of replicas at a time, and the next only once those are ready. */
#ifndef CW_ACTIONS_ROLLING_H
#define CW_ACTIONS_ROLLING_H
#include "core/transport/prompt.h"
#include "core/watch/watch.h"

struct rolling;

struct rolling_options {
    size_t batch;     /* How many replicas may be down at once; 0 means 1. */
    int64_t drain_ms; /* The longest wait for requests in flight; 0 means the default. */
    /* For questions on the way. With no `ask`, a replica is started beside leftovers, and the
     * restart halts at a last serving replica that its first question did not name. */
    struct prompter prompter;
    void (*told)(void *context, const char *text); /* A line for each step. May be NULL. */
    void *context;
};

enum rolling_end {
    ROLLING_UNDER_WAY,
    ROLLING_DONE,
    ROLLING_STOPPED, /* By the user. */
    ROLLING_FAILED,
    ROLLING_STUCK,
    ROLLING_CHECK_FAILED,
    ROLLING_UNREACHABLE,
};

/* Plans for the whole of each replica that has one of these members, and changes nothing. NULL,
 * with the reason, if one of them could not be restarted. */
struct rolling *rolling_new(struct watch *watch, const struct service_id *ids, size_t count,
                            const struct rolling_options *options, struct error *error);
void rolling_free(struct rolling *rolling); /* Sends no further command. Accepts NULL. */

/* What the user must agree to before the first rolling_advance. Each line of details ends in \n. */
const char *rolling_question(const struct rolling *rolling);
const char *rolling_details(const struct rolling *rolling);

/* Call it at each change of the watch, until it gives an end. */
enum rolling_end rolling_advance(struct rolling *rolling);

/* No further replica is restarted. It ends once those under way are ready. */
void rolling_stop(struct rolling *rolling);

/* For when the user has left: it asks nothing more, and ends once it has started what it has
 * stopped. Gives whether freeing it now could leave a replica down. */
bool rolling_leave(struct rolling *rolling);

struct rolling_progress {
    size_t done;
    size_t total;
    int64_t left_ms; /* UNKNOWN until one start of these replicas has been timed. */
    bool is_stopping;
    char *doing; /* "gpu02 is starting". The caller frees it. */
};
struct rolling_progress rolling_progress(const struct rolling *rolling);

/* How it ended and, unless all went well, where each replica stands. The caller frees it. */
char *rolling_report(const struct rolling *rolling);
#endif
