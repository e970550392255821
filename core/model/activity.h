/* A run's signs of life outside its log, from samples of its processes, its GPUs and the network.
 */
#ifndef CW_MODEL_ACTIVITY_H
#define CW_MODEL_ACTIVITY_H
#include "core/event/event.h"

struct activity;

/* The most telling first. A figure is per second, unless it is a count. */
enum sign {
    SIGN_COMPILERS, /* A count. */
    SIGN_DOWNLOAD,  /* Bytes, as are the next two. */
    SIGN_READS,
    SIGN_WRITES,
    SIGN_VRAM,   /* MiB; negative when it shrinks. */
    SIGN_MEMORY, /* KiB that it grows by. */
    SIGN_FAULTS,
    SIGN_CHILDREN, /* A count of those that began or ended. */
    /* From here on it is effort, not progress: a hang can look the same. */
    SIGN_CPU,  /* Percent of a core, while a GPU is idle or there is none. */
    SIGN_RDMA, /* Bytes, of the whole host, as is the next. */
    SIGN_NETWORK,
    SIGN_GPU_LOAD, /* Watts on a GPU whose load is high or uneven. */
    SIGN_COUNT,
};

struct sighting {
    int64_t at_ms; /* UNKNOWN if it was never seen. */
    int64_t figure;
};

/* Each *_ms is UNKNOWN until it has happened. In a mask, bit i is the host's i-th GPU. */
struct vitals {
    struct sighting signs[SIGN_COUNT];
    int64_t sampled_ms;  /* The first process sample. */
    int64_t compared_ms; /* The last process sample that had an earlier one to compare with. */
    bool io_hidden;      /* The login may not see what its processes read and write. */
    int frozen_count;    /* Processes that are suspended, and since when some have been. */
    int64_t frozen_ms;
    int blocked_count; /* The same for D state. */
    int64_t blocked_ms;

    int ray_ranks;            /* Processes that hold a rank for a server on Ray. */
    int64_t ray_rank_seen_ms; /* When there last was one. */
    int64_t ray_rank_lost_ms; /* When their number first fell since it last rose. */

    int64_t compiling_ms;       /* For how long compilers were among its processes. */
    int64_t most_major_faults;  /* In one second. */
    int64_t first_free_ram_mib; /* On its host, when the run was first seen; or UNKNOWN. */

    uint64_t own_gpus;       /* Its processes are seen on them. */
    uint64_t unclaimed_gpus; /* No watched service is seen on them. */
    uint64_t likely_gpus;    /* Its own, or if there are none, the unclaimed. */
    int64_t spinning_ms;     /* Since when some of these have been fully busy without a break. */

    int64_t stop_asked_ms; /* It began to stop with nothing wrong. */
    int64_t end_seen_ms;   /* We saw it run, and learnt at this time that it had ended. */
};

struct activity *activity_new(void);
void activity_free(struct activity *activity); /* Accepts NULL. */

/* Takes every event about the run's host, and those about its own service, while it is the current
 * run of service number `service`; also EVENT_CLOCK. Ignores the kinds that it has no use for. */
void activity_observe(struct activity *activity, size_t service, const struct event *event);

const struct vitals *activity_vitals(const struct activity *activity); /* Stays current. */

/* When any sign from `first` up to but not including `end` was last seen, or UNKNOWN. */
int64_t activity_last_sign(const struct vitals *vitals, enum sign first, enum sign end);

/* For how long the run was watched from since_ms (UNKNOWN: ever) up to the last sample. Time in
 * which the link was down, the host was silent or we were blind is left out. */
int64_t activity_watched(const struct activity *activity, int64_t since_ms);
#endif
