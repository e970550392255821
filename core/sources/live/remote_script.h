/* Short scripts run on a service's host, with their output gathered. */
#ifndef CW_SOURCES_LIVE_REMOTE_SCRIPT_H
#define CW_SOURCES_LIVE_REMOTE_SCRIPT_H
#include "core/kinds/collector.h"
#include "core/watch/source.h"

/* A service, and the way to it. */
struct remote {
    const struct source_context *context;
    struct collector *collector; /* For a member, its agent's; NULL while it has none. */
    const struct service *service;
    size_t index;          /* Of the service in that collector. */
    struct member *member; /* If a scheduler runs it. */
};

struct remote_script_result {
    enum command_end end;
    int exit_status;
    const char *output; /* stdout and stderr as clean, masked lines. A mark ends it at 1 MiB. */
};

struct remote_script {
    const char *script;   /* The name of an embedded file. */
    const char *settings; /* Shell to put before it; see remote_set. */
    bool needs_pids;      /* Define service_pids. */
    int64_t timeout_ms;
    void (*done)(void *state, const struct remote_script_result *result);
    void *state; /* Freed after done, or when the script is cancelled. */
};

struct cancellation remote_script_run(struct remote remote, const struct remote_script *request);
#endif
