/* What a tree of processes did between two samples. */
#ifndef CW_MODEL_ACTIVITY_WORK_H
#define CW_MODEL_ACTIVITY_WORK_H
#include "core/event/samples.h"

struct work {
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t faults;
    int64_t major_faults;
    int64_t cpu_ms;
    int64_t resident_grown_kib;
    int children;
    int compilers;
    int busy;
    bool downloading;
};

/* Both lists are sorted by pid. */
struct work work_between(const struct process_sample *before, size_t before_count,
                         const struct process_sample *now, size_t count, int64_t step_ms);

int work_ray_ranks(const struct process_sample *processes, size_t count); /* Those that live. */

/* A figure from a host, 0 if it is unknown, and capped so that sums cannot overflow. */
int64_t work_counter(int64_t value);
int64_t work_growth(int64_t before, int64_t after); /* 0 if a counter fell or is unknown. */
#endif
