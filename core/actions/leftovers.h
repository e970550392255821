/* Whether what a stopped service used has come free, so that its group can start again. */
#ifndef CW_ACTIONS_LEFTOVERS_H
#define CW_ACTIONS_LEFTOVERS_H
#include "core/judge/judge.h"

enum { NEIGHBOURS_MAX = 32 };

/* What it uses, noted before it is stopped. */
struct footprint {
    uint64_t gpus; /* As in service_status; all, if that is not known. */
    int port;
    int64_t neighbours[NEIGHBOURS_MAX]; /* The pids that it served beside: no obstacle. */
    size_t neighbour_count;
};

enum clearance {
    CLEARANCE_FREE,
    CLEARANCE_UNSEEN, /* No sample since the stop, or nobody is seen to hold the VRAM in use. */
    CLEARANCE_HELD,
};

struct footprint leftovers_footprint(const struct service_status *status);

/* When held, appends a line for each holder. */
enum clearance leftovers_check(const struct service *service, const struct footprint *footprint,
                               int64_t stopped_ms, struct strbuf *holders);
#endif
