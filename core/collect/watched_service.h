/* One service of a watched host: what has been said of it, and the parts that speak for it. */
#ifndef CW_COLLECT_WATCHED_SERVICE_H
#define CW_COLLECT_WATCHED_SERVICE_H
#include "core/collect/watched_host.h"
#include "core/engines/run/log_parser.h"

/* Where the log of one run is, for fetching. Positions are microseconds of the host's wall clock
 * in the journal and in a container, and in a file `base` plus an offset.
 */
struct run_place {
    char *id;
    const struct log_ops *log; /* NULL: the one that keeps runs apart by their ids. */
    char *name;                /* The container or the path. */
    const char *engine;
    int64_t base;
    int64_t begin;
    int64_t end; /* UNKNOWN while it may grow. */
};

/* Where processes are to be found, as processes.sh takes it. */
struct process_scope {
    const char *kind; /* NULL: nowhere. */
    char *value;
};
enum { SCOPE_OWN, SCOPE_EXTRA, SCOPE_COUNT };

struct watched_service {
    struct watched_host *host;
    size_t index;
    struct service_spec spec;
    bool is_busy;
    bool is_removed; /* It only holds its place, since answers name services by their index. */

    struct event_sink diverted; /* If set, it is not among the host's, and its events go here. */

    struct unit_state state; /* As last sent. Owns its strings; run_id is run.id. */
    bool is_state_sent;      /* This and the next: since the link came up. */
    bool is_access_sent;
    char *access_problem;
    struct run_place run;
    struct run_place previous_run;
    uint64_t run_serial;

    struct process_scope scopes[SCOPE_COUNT];
    const char *hidden_processes; /* Why some of its processes cannot be found, or NULL. */
    int64_t watched_pid;          /* Each tick says whether this has gone; 0 for none. */
    int64_t gone_pid;
    bool wants_check;   /* The source of its state should look now. */
    int64_t checked_ms; /* `state` was true at some time after this. */

    int64_t log_allowance; /* Bytes that may still come at once; see service_log_allowance. */
    int64_t log_allowance_ms;
    size_t recent_log_bytes; /* Halved at each tick at which the link keeps up. */
    int64_t counted_tick;
    bool is_log_behind;  /* As last sent. */
    bool is_catching_up; /* The link may be idle, but lines have yet to be fetched. */

    struct parts parts;
    struct details *details;
};

/* Nothing is known of it yet, and it has no parts. */
struct watched_service service_blank(struct watched_host *host, size_t index,
                                     const struct service_spec *spec);
struct unit_state unit_state_blank(enum unit_activity activity); /* All else unknown. */

/* Sends the state if it is news. A NULL run_id stands for the current run. Its command line and
 * environment are raw, and count only while service_describe has given none for that run. */
void service_report(struct watched_service *service, const struct unit_state *state);
__attribute__((format(printf, 2, 3))) void service_report_problem(struct watched_service *service,
                                                                  const char *format, ...);
void service_describe(struct watched_service *service, const char *command_line,
                      const char *environment);
void service_set_mounts(struct watched_service *service, const char *lines);
bool service_has_processes(const struct watched_service *service); /* By its state. */

void service_send_line(void *service, struct log_line *line); /* A log_line_fn. */
void service_send_gap(const struct watched_service *service, const char *run_id,
                      enum log_gap_kind kind, int64_t lines);
/* Sends them if they are news. */
void service_send_access(struct watched_service *service, const char *problem, bool is_behind);

/* Whether the link is behind, and this service's own lines may be among those that wait. */
bool service_log_is_behind(struct watched_service *service);

/* Takes over value. A NULL kind clears the scope. */
void service_set_scope(struct watched_service *service, int slot, const char *kind, char *value);
bool service_add_scopes(const struct watched_service *service, struct strbuf *out); /* If any. */
void service_watch_pid(struct watched_service *service, int64_t pid);

/* How many more bytes of log may come now, after `spent`. Below zero, the log is a flood. */
int64_t service_log_allowance(struct watched_service *service, size_t spent);

/* Appends what to search for, beside the host's landmarks, as one argument. */
void service_add_landmarks(const struct watched_service *service, struct strbuf *out);

struct log_parser *service_new_parser(const struct watched_service *service);
const struct run_place *service_run_place(const struct watched_service *service, const char *id);
void service_clear(struct watched_service *service); /* Frees what this module keeps in it. */
#endif
