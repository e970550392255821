/* The rows that ask_queue in jobs.sh prints: a job's fields with | between them, its name last. */
#ifndef CW_KINDS_SLURM_SQUEUE_H
#define CW_KINDS_SLURM_SQUEUE_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/names.h"

enum job_stage {
    JOB_PENDING,
    JOB_CONFIGURING,
    JOB_RUNNING,
    JOB_SUSPENDED,
    JOB_COMPLETING,
    JOB_OVER
};

enum { JOB_NODES_MAX = 512 };

/* Its strings point into `text`, and are raw. Times are wall milliseconds, or UNKNOWN. */
struct job_row {
    char *text;
    int64_t id;
    enum job_stage stage;
    const char *state;
    const char *reason; /* "" for none. */
    int64_t restarts;   /* UNKNOWN once it has left the queue. */
    const char *node_list;
    int64_t submitted_ms;
    int64_t started_ms; /* Of a pending job, an estimate. */
    int64_t ended_ms;
    int64_t exit_status;
    int64_t exit_signal;
    int64_t task_count;
    int64_t limit_ms; /* 0 for none. */
    bool is_batch;
    const char *array_id;
    const char *array_task;
    const char *user;
    const char *output; /* These two are patterns, and may be "". */
    const char *errors;
    const char *folder;
    const char *name;
};

bool job_row_parse(const char *line, struct job_row *row); /* If true, free row->text. */
bool job_row_ended_well(const struct job_row *row);        /* It completed, or was cancelled. */
bool job_row_crashed(const struct job_row *row); /* It ended by a fault, and not by a limit. */

/* Names this job alone, whereas the id of one task also names its array. The caller frees it. */
char *job_row_own_id(const struct job_row *row);

/* Appends the nodes of a list such as gpu[1-2,4],cpu7, up to JOB_NODES_MAX. */
void node_list_expand(const char *list, struct names *nodes);

#endif
