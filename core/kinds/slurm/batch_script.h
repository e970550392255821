/* What a job's batch script tells: its engine, and where its steps write. */
#ifndef CW_KINDS_SLURM_BATCH_SCRIPT_H
#define CW_KINDS_SLURM_BATCH_SCRIPT_H
#include "core/engines/load/profiles.h"
#include "core/kinds/slurm/squeue.h"

/* Start it as {0}. */
struct batch_script {
    bool is_server;
    const struct engine *engine; /* If it starts only that one. */
    bool starts_ray;
    int64_t tasks_per_node;    /* 0 if it does not say. */
    struct names step_outputs; /* The patterns given to srun. */
};

struct batch_script batch_script_read(const struct profiles *profiles, const char *text);

bool output_is_per_node(const char *pattern);

/* The file that one of Slurm's patterns stands for, with a * for what cannot be known, as the
 * step's number. node is NULL while the job has none. The caller frees it. */
char *output_path(const char *pattern, const struct job_row *row, const char *node,
                  size_t node_index, size_t first_task);

#endif
