/* The model: all that is known of hosts, services and runs. Events change it; everybody else reads.
 * No I/O, no clock. Any event may remove a host or a service, so keep an id and not a pointer. */
#ifndef CW_MODEL_FLEET_H
#define CW_MODEL_FLEET_H
#include "core/engines/run/log_parser.h"
#include "core/event/event.h"
#include "core/model/activity.h"
#include "core/model/logring.h"
#include "core/model/series.h"

enum { THROUGHPUT_POINTS = 32, KERNEL_LINES_MAX = 64, PAST_STARTS_MAX = 10, FORMER_IDS_MAX = 4 };

struct throughput_point {
    int64_t at_ms;
    double tokens_per_s;
};

struct probe_record {
    int64_t at_ms; /* UNKNOWN if it was never probed. */
    enum probe_mode mode;
    enum probe_outcome outcome;
    char *detail;
    int64_t first_passed_ms; /* UNKNOWN if none has passed. */
    int failures_in_a_row;   /* NOT_READY and FAILED count. */
};

/* One invocation of a service. */
struct run {
    uint64_t serial; /* Rises with each new run of the service; 0 before the first is known. */
    char *id;        /* NULL before the first is known. */
    /* A wrapper may start the engine again by itself. That is a new run with the same id, and this
     * is then the serial of the run that its manager began. */
    uint64_t invocation;
    int64_t started_ms;
    int64_t first_seen_ms; /* When we learnt of it. */
    char *place;           /* "node2/llm-1", if it ran as a service that has since been replaced. */
    struct unit_state unit; /* The last that was said while it was current. Owns its strings. */
    struct log_parser *parser;
    const struct summary *summary;
    struct logring *log;
    int64_t last_position;    /* Of its newest line. */
    int failures_before;      /* In a row, within the invocation, by their logs. */
    bool has_gap;             /* Some of its log was not read. */
    int64_t suppressed_lines; /* By journald. */
    struct activity *activity;
    struct process_sample *processes;
    size_t process_count;
    int64_t processes_ms; /* UNKNOWN before the first sample. */
    char *processes_problem;
    struct probe_record probe;
    struct throughput_point
        throughput[THROUGHPUT_POINTS]; /* Oldest first, a second or more apart. */
    size_t throughput_count;
};

struct action_record {
    int64_t at_ms; /* UNKNOWN if there has been none. */
    enum action_verb verb;
    enum action_stage stage;
    char *text;
    uint64_t run_serial; /* The run that was current when the action began. */
};

struct service {
    struct service_id id;
    const struct host *host;
    struct service_spec spec;
    struct service_id former_ids[FORMER_IDS_MAX]; /* Of those that it replaced, newest first. */
    size_t former_id_count;
    bool is_replaced; /* Another has taken over its runs, and it is about to be removed. */
    bool unit_seen;   /* These two: since the link last came up. */
    bool log_seen;
    char *log_problem;
    bool is_log_behind;
    struct run *run;          /* Never NULL. */
    struct run *previous_run; /* NULL if none was seen. */
    struct past_start
        *past_starts; /* Oldest first; may include the current run, once it is over. */
    size_t past_start_count;
    struct action_record action;
};

struct gpu {
    struct gpu_sample sample;
    struct series memory_mib; /* These three begin anew with a run that starts alone on the host. */
    struct series utilization;
    struct series power_w;
};

struct kernel_line {
    char *text;
    int64_t written_ms;
};

/* Each *_ms here is when that was last heard, or UNKNOWN. */
struct host {
    size_t id;
    char *name;
    char **tags;
    size_t tag_count;
    char *wrapper; /* As in host_event. */
    enum link_state link;
    enum link_failure link_failure;
    char *link_error;
    int64_t link_changed_ms;
    int64_t retry_at_ms;
    bool was_up;
    bool services_listed; /* Since the link last came up. */
    bool services_cut;    /* It has more than DISCOVERED_MAX. */
    int64_t heard_ms;     /* Anything at all. Time in which we were blind is added to it. */
    struct host_info info;
    struct host_sample sample;
    struct gpu *gpus;
    size_t gpu_count;
    char *gpu_error;
    int64_t gpus_ms;
    struct gpu_process *gpu_processes;
    size_t gpu_process_count;
    int64_t gpu_processes_ms;
    struct socket_sample *sockets;
    size_t socket_count;
    int64_t sockets_ms;
    struct kernel_line *kernel_lines; /* Oldest first. */
    size_t kernel_line_count;
    struct service **services; /* In the order of their ids. */
    size_t service_count;
    size_t next_service_id;
};

struct fleet {
    const struct profiles *profiles;
    struct host **hosts; /* In the order of their ids. */
    size_t host_count;
    size_t next_host_id;
    size_t service_count;
    uint64_t removals; /* Rises with each host or service that is removed. */
    struct settings_pool *settings_pool;
    bool simulated;
    bool keeps_few_lines;   /* Nobody will scroll back in its logs. */
    int64_t wall_offset_ms; /* Our wall clock less the local timeline. */
};

struct fleet *fleet_new(const struct profiles *profiles); /* Borrows profiles. */
void fleet_free(struct fleet *fleet);                     /* Accepts NULL. */

/* Ignores an event about a host or service that was not declared, or is removed. */
void fleet_apply(struct fleet *fleet, const struct event *event);

/* Where it stands in its array, until the next event. The array's count if it is not there. */
size_t fleet_host_position(const struct fleet *fleet, size_t host_id);
size_t host_service_position(const struct host *host, size_t service_id);

const struct host *fleet_host(const struct fleet *fleet, size_t host_id);             /* Or NULL. */
const struct service *fleet_service(const struct fleet *fleet, struct service_id id); /* Or NULL. */

/* The id of the service that has replaced this one, as a pod's successor does; else the same id. */
struct service_id fleet_follow(const struct fleet *fleet, struct service_id id);

bool service_is_current_run(const struct service *service, const char *run_id); /* NULL is. */

/* The fleet file's port, else the run's own, else its engine's default; 0 if there is none. */
int service_port(const struct service *service);
#endif
