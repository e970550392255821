/* A pod's status and events -> the state of its server. Times are by the cluster's wall clock. */
#ifndef CW_KINDS_KUBERNETES_POD_STATE_H
#define CW_KINDS_KUBERNETES_POD_STATE_H
#include <cjson/cJSON.h>

#include "core/event/service_events.h"

/* What only the pod's events tell. Start it as {0}. */
struct pod_events {
    struct pod_event {
        int64_t wall_ms; /* 0 if there was none. */
        char message[400];
    } probe_kill, pulling, pulled, setup_trouble;
    int64_t pull_ms;
};

void pod_events_add(struct pod_events *events, const cJSON *event, const char *container);

struct pod_run {
    struct unit_state unit; /* Without a run id. Its `problem` is the field below. */
    char problem[700];
};

struct pod_state {
    int64_t restart_count; /* With the pod's uid, it names the run. */
    struct pod_run run;
    bool has_last_run;
    struct pod_run last_run;
    bool is_leaving;       /* It is being deleted, or has ended for good. */
    bool passes_readiness; /* By an HTTP probe. */

    /* The container whose log is to be read now: the server or an init container. Or NULL. */
    const char *log_container;
    int64_t log_restart_count;
    bool is_log_over;
};

/* What a pod's later statuses no longer tell. Start both as UNKNOWN. */
struct pod_memory {
    int64_t deleted_ms; /* When its deletion was first asked for. */
    int64_t dead_run;   /* The restart count of a run that died before that. */
};

struct pod_state pod_state_read(const cJSON *pod, const char *container,
                                const struct pod_events *events, struct pod_memory *memory);

#endif
