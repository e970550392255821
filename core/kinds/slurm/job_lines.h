/* Which node wrote a line of a file that a job's nodes share, and what Slurm's own lines say. */
#ifndef CW_KINDS_SLURM_JOB_LINES_H
#define CW_KINDS_SLURM_JOB_LINES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/event/cause.h"

/* Start it as {.node_count = ..., .tasks_per_node = ...}, with at least 1 of each. */
struct line_router {
    size_t node_count;
    size_t tasks_per_node;
    bool is_labelled;
    size_t last_node;
    int64_t rank_count;
};

/* The length of a label of `srun --label`, such as " 7: ", or 0. */
size_t line_router_label(struct line_router *router, const char *text, size_t *task);
size_t line_router_node_of_task(const struct line_router *router, size_t task);
size_t line_router_guess(struct line_router *router, const char *text); /* By rank tags. */

enum slurm_news {
    SLURM_NONE, /* It is not one of Slurm's lines. */
    SLURM_REMARK,
    SLURM_JOB_ENDED,
    SLURM_STEP_ENDED,
    SLURM_TASK_ENDED,
    SLURM_NODE_FAILED,
};

struct slurm_line {
    enum slurm_news news;
    enum cause cause; /* CAUSE_NONE for a cancel or a requeue that was asked for. */
    char node[128];
    int64_t exit_status; /* Of a task; these may be UNKNOWN. */
    int64_t exit_signal;
};

struct slurm_line slurm_line_read(const char *text);

#endif
