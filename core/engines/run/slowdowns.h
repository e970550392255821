/* Where a start's time went that need not have. The rules and the advice are profile data. */
#ifndef CW_ENGINES_RUN_SLOWDOWNS_H
#define CW_ENGINES_RUN_SLOWDOWNS_H
#include "core/engines/run/log_parser.h"

/* What the log alone does not say. A figure may be UNKNOWN, and a string NULL. */
struct slowdown_clues {
    int64_t phase_ms[PHASE_COUNT]; /* Its own work in each, without the wait for its peers. */
    int64_t total_ms;
    int64_t local_ranks;
    int64_t free_ram_mib;
    int64_t major_faults_per_s;     /* At the most. */
    int64_t compiling_ms;           /* For how long compilers were among its processes. */
    const char *network_filesystem; /* The type of the one that holds the model. */
    const char *change;             /* The first since the last good start. */
    bool is_unchanged;              /* There was such a start, with the same settings. */
    int64_t late_ms;                /* How much longer than its peers it took for its weights. */
    int64_t queue_ms;               /* For how long it waited to be placed. */
};

struct slowdown {
    enum slowdown_id id;
    enum phase phase;
    int64_t lost_ms;
    char *text;
    char *advice;
};

/* The costliest first. Start it as {0}. */
struct slowdowns {
    struct slowdown *items;
    size_t count;
};

struct slowdowns slowdowns_find(const struct log_parser *parser,
                                const struct slowdown_clues *clues);
void slowdowns_clear(struct slowdowns *slowdowns);
#endif
