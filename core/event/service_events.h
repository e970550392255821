/* What is seen of one service: its state and its log. Text is clean and masked.
 * A time named *_ms is on the local timeline (see event.h) unless its name says wall. */
#ifndef CW_EVENT_SERVICE_EVENTS_H
#define CW_EVENT_SERVICE_EVENTS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/event/cause.h"
#include "core/event/vocabulary.h"

enum unit_activity {
    UNIT_UNREADABLE, /* Missing, masked, or we may not look: `problem` says which. */
    UNIT_INACTIVE,
    UNIT_ACTIVE, /* Its processes run, or are being started. */
    UNIT_STOPPING,
    UNIT_FAILED,
    UNIT_AWAITING_RESTART, /* It ended, and its manager will start it again. */
    UNIT_VANISHED,         /* A log-file service whose process is gone; only its log can say how. */
    UNIT_UNOBSERVED,       /* A log-file service with no `process`: there is only the log. */
    UNIT_QUEUED,           /* A scheduler has not placed it: `problem` has the scheduler's words. */
};

/* A unit, container or process as its manager sees it. Sent at first and whenever it changes. */
struct unit_state {
    enum unit_activity activity;
    const char *problem;
    /* Names the current or last run; NULL if there is none. Another id begins a new run, and is
     * sent before any line of that run. */
    const char *run_id;
    int64_t started_ms;
    int64_t ended_ms;
    int64_t main_pid;
    int64_t exit_status; /* Of a run that has ended: one of these two, or neither. */
    int64_t exit_signal;
    const char *result; /* In systemd's words: success, exit-code, oom-kill, start-limit-hit... */
    int64_t restarts;   /* Automatic ones, since the last start by hand. */
    bool needs_reload;  /* The unit file was edited, and the manager has not read it. */
    bool edited;        /* The unit file was edited after this run began. */
    bool is_transient;  /* A stop removes it, so that it cannot be started again. */
    bool is_saved;      /* There is only a saved copy of its log, which ends at log_access. */
    const char *command_line;
    /* NAME=VALUE lines for NCCL_*, VLLM_* and the like, and for those that are expected, if
     * readable. An expected one that is not set has a line with its name alone. */
    const char *environment;
    const char *network_mounts; /* "TYPE PATH" lines, or NULL. */

    /* What only a scheduler tells. A span is 0 where there is none. */
    enum phase stage; /* Its processes are yet to be started, and `problem` says what goes on. */
    enum cause cause; /* Why the run ended or cannot begin. `problem` has the scheduler's words. */
    int64_t queue_ms; /* For how long it waited to be placed. */
    int64_t pull_ms;  /* For how long its image was pulled. */
    int64_t limit_ms; /* It is killed if it is not ready this long after started_ms. */
    /* Read only when a run begins: the last run was cut short, so the one before stays previous. */
    bool skips_last_run;
};

enum log_origin {
    LOG_FROM_SERVICE,
    LOG_FROM_MANAGER,
    LOG_FROM_SETUP, /* What runs before the service, as an init container. It is only shown. */
};

enum {
    LOG_LINE_MAX_BYTES = 256 << 10
}; /* A longer line is cut, and ends in a mark that says so. */

/* One line, or one redraw of a `\r` bar. */
struct log_line {
    const char *run_id; /* NULL: the current run. */
    const char *text;   /* NUL-terminated. */
    size_t length;
    enum log_origin origin;
    bool redraw;        /* It followed a `\r`: on a terminal it overwrites the line before. */
    int64_t written_ms; /* UNKNOWN for the backlog of a plain file, but for its last line. */
    int64_t wall_ms;    /* By the host's clock, for display; may be UNKNOWN. */
    int64_t position;   /* Never falls within a run; neighbours may share one. For log_request. */
};

enum log_gap_kind {
    GAP_NOT_FETCHED, /* The middle of a long run at attach, or what a flood made us skip. */
    GAP_SUPPRESSED,  /* journald's rate limit. */
    GAP_LOST,        /* Vacuumed, rotated or truncated before we read it. */
};

struct log_gap {
    const char *run_id;
    enum log_gap_kind kind;
    int64_t lines; /* May be UNKNOWN. */
};

/* After each connect: the backlog has been sent and the log is followed, or it cannot be read. */
struct log_access {
    const char *problem; /* NULL if all is well, else a sentence with the fix. */
    bool is_behind;      /* Lines have piled up on the host, which the link has yet to bring. */
};

enum log_direction { LOG_OLDER, LOG_NEWER };

/* A page of a run's log that is not in memory: the lines nearest to `position` in one direction,
 * those at `position` included. */
struct log_request {
    const char *run_id;
    int64_t position; /* UNKNOWN: from the run's end if older, from its beginning if newer. */
    enum log_direction direction;
    size_t max_lines;
    const char *containing; /* If set, only lines with this text, in any case. */
    bool is_previous; /* In place of run_id: the run before the current one, even if unwatched. */
};

/* Borrowed for the call. */
struct log_page {
    const struct log_line *lines; /* Oldest first. */
    size_t count;
    bool exhausted; /* There is no more in that direction. */
    const char *error;
};
typedef void log_page_fn(void *context, const struct log_page *page);
#endif
