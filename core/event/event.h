/* The events. Live hosts, the demo, a replay and saved logs differ only in who makes them, and the
 * model learns nothing in any other way.
 *
 * Times are milliseconds on the local timeline: this machine's monotonic clock. Whoever makes an
 * event maps a host's times onto it, by that host's monotonic clock where there is one, so that
 * hosts compare whatever their wall clocks say. The far past is negative.
 *
 * An event and all it points to are borrowed for the call. */
#ifndef CW_EVENT_EVENT_H
#define CW_EVENT_EVENT_H
#include "core/base/unknown.h"
#include "core/event/link_state.h"
#include "core/event/past_start.h"
#include "core/event/samples.h"
#include "core/event/service_events.h"
#include "core/event/spec.h"

/* Hosts are numbered from 0 as they are declared, and the services of each in rising order. A
 * number is never given twice, so it is not a position in any array. */
struct service_id {
    size_t host;
    size_t service;
};

#define NO_SERVICE SIZE_MAX /* As id.service: the host itself. */

enum event_kind {
    /* About this machine. */
    EVENT_CLOCK,
    /* About id.host. */
    EVENT_HOST,
    EVENT_LINK,
    EVENT_HOST_INFO,
    EVENT_HOST_SAMPLE,
    EVENT_GPUS,
    EVENT_GPU_PROCESSES,
    EVENT_SOCKETS,
    EVENT_KERNEL_LINE,
    EVENT_SERVICES_LISTED, /* Every service there is for now has been declared. */
    EVENT_HOST_REMOVED,    /* No payload. Its services go with it. */
    /* About one service. */
    EVENT_SERVICE,
    EVENT_SERVICE_REMOVED, /* No payload. */
    EVENT_UNIT,
    EVENT_LOG,
    EVENT_LOG_GAP,
    EVENT_LOG_ACCESS,
    EVENT_PROCESSES,
    EVENT_PROBE,
    EVENT_PAST_START,
    EVENT_ACTION,
    EVENT_SUCCESSION, /* It takes over the runs of another service, whose removal follows. */
    EVENT_KIND_COUNT,
};

struct clock_event {
    int64_t wall_ms;  /* Our wall clock at at_ms. */
    int64_t blind_ms; /* We were suspended or blocked for this long: nobody's silence. */
};

struct host_event {
    const char *name;
    char *const *tags;
    size_t tag_count;
    bool simulated;
    const char *wrapper; /* What its commands run under, for display: "sudo -n". May be NULL. */
};

/* All GPUs at one moment. With no GPU and no error, the host has none. */
struct gpus_event {
    const struct gpu_sample *items;
    size_t count;
    const char *error;
};

struct gpu_processes_event {
    const struct gpu_process *items;
    size_t count;
};

enum { DISCOVERED_MAX = 200 }; /* Services on one host. */
#define SERVICES_CUT_NOTE                                                                          \
    "discovery stopped at 200 services, and more were left out: name those that you want"

struct listed_event {
    bool is_cut; /* Discovery found more than it may add. */
};

struct sockets_event {
    const struct socket_sample *items;
    size_t count;
};

/* From the kernel or the fabric manager, and possibly about GPUs or memory. */
struct kernel_event {
    const char *text;
    int64_t written_ms;
};

struct processes_event {
    const struct process_sample *items; /* The current run's whole tree. */
    size_t count;
    const char *problem; /* Why little or nothing could be seen, or NULL. */
};

enum probe_outcome {
    PROBE_PASSED,
    PROBE_NOT_READY,   /* Nothing listens, or it says that it still loads. */
    PROBE_FAILED,      /* An error, or no answer in time. */
    PROBE_UNAVAILABLE, /* We could not ask: no HTTP client on the host, or our key was refused. */
};

struct probe_event {
    const char *run_id;
    enum probe_mode mode; /* PROBE_HEALTH or PROBE_COMPLETION: what was asked. */
    enum probe_outcome outcome;
    const char *detail;
};

enum action_verb { ACTION_RESTART, ACTION_STOP, ACTION_START };
enum action_stage { ACTION_RUNNING, ACTION_DONE, ACTION_FAILED };

struct action_event {
    enum action_verb verb;
    enum action_stage stage;
    const char *text; /* "stopping", "restarted", or why it was refused. */
};

struct succession_event {
    int host; /* The id of the service that is replaced. */
    int service;
};

struct event {
    enum event_kind kind;
    int64_t at_ms; /* When we learnt of it. Never falls. */
    struct service_id id;
    union {
        struct clock_event clock;
        struct host_event host;
        struct link_status link;
        const struct host_info *host_info;
        struct host_sample host_sample;
        struct gpus_event gpus;
        struct gpu_processes_event gpu_processes;
        struct sockets_event sockets;
        struct kernel_event kernel;
        struct listed_event listed;
        const struct service_spec *service;
        struct unit_state unit;
        struct log_line log;
        struct log_gap log_gap;
        struct log_access log_access;
        struct processes_event processes;
        struct probe_event probe;
        const struct past_start *past_start;
        struct action_event action;
        struct succession_event succession;
    };
};

struct event_sink {
    void (*take)(void *context, const struct event *event);
    void *context;
};

static inline void event_send(struct event_sink sink, const struct event *event)
{
    sink.take(sink.context, event);
}

static inline bool service_id_equal(struct service_id a, struct service_id b)
{
    return a.host == b.host && a.service == b.service;
}

static inline struct service_id event_replaced(const struct event *succession)
{
    return (struct service_id){(size_t)succession->succession.host,
                               (size_t)succession->succession.service};
}

static inline bool event_removes(const struct event *event, struct service_id id)
{
    return event->kind == EVENT_HOST_REMOVED
               ? event->id.host == id.host
               : event->kind == EVENT_SERVICE_REMOVED && service_id_equal(event->id, id);
}
#endif
