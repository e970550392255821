/* Short scripts run on a service's host, with their output gathered. */
#ifndef CW_ACTIONS_ERRAND_H
#define CW_ACTIONS_ERRAND_H
#include "core/collect/collector.h"
#include "core/watch/source.h"

struct errands; /* Those that are under way. */

/* A service, and the way to it. */
struct remote {
    const struct source_context *context;
    struct errands *errands;
    struct collector *collector;
    const struct service *service;
};

struct errand_result {
    enum command_end end;
    int exit_status;
    const char *output; /* stdout and stderr as clean, masked lines: the first 1 MiB. */
};

struct errand {
    const char *script;   /* The path of an embedded file. */
    const char *settings; /* Shell to put before it; see errand_set. */
    bool needs_pids;      /* Define service_pids. */
    int64_t timeout_ms;
    void (*done)(void *state, const struct errand_result *result);
    void *state; /* Freed after done, or when the errand is cancelled. */
};

struct errands *errands_new(void);
void errands_free(struct errands *errands); /* Cancels them. */

void errand_run(struct remote remote, const struct errand *errand);

/* Appends an assignment to a shell variable. A NULL value is an empty one. */
void errand_set(struct strbuf *settings, const char *name, const char *value);
#endif
