/* Older log, fetched by short commands of its own: a page of a run, or the starts before this one.
 */
#ifndef CW_COLLECT_FETCH_H
#define CW_COLLECT_FETCH_H
#include "core/collect/watched_service.h"
#include "core/transport/transport.h"

struct fetch; /* A list of those under way, which starts as NULL. */

/* The beginning of one earlier run, for history. Borrowed for the call. */
struct earlier_run {
    const char *run_id;
    int64_t started_ms;
    int64_t started_wall_ms;
    const struct log_line *lines;
    size_t count;
};

struct fetch *fetch_log(struct fetch **list, struct link *link,
                        const struct watched_service *service, const struct log_request *request,
                        log_page_fn *done, void *context);
struct fetch *fetch_earlier_runs(struct fetch **list, struct link *link,
                                 const struct watched_service *service, size_t max_runs,
                                 void (*each)(void *context, const struct earlier_run *run),
                                 void *context);
void fetch_cancel(void *fetch);
#endif
