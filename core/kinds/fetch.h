/* Older log, fetched by short commands of its own: a page of a run, or the starts before this one.
 */
#ifndef CW_KINDS_FETCH_H
#define CW_KINDS_FETCH_H
#include "core/kinds/watched_service.h"
#include "core/sources/live/collector.h"

struct fetch; /* A list of those under way, which starts as NULL. */

void fetch_log(struct fetch **list, struct link *link, const struct watched_service *service,
               const struct log_request *request, log_page_fn *done, void *context);
void fetch_earlier_runs(struct fetch **list, struct link *link,
                        const struct watched_service *service, size_t max_runs,
                        void (*each)(void *context, const struct earlier_run *run), void *context);
void fetch_cancel_all(struct fetch **list); /* No callback follows. */
#endif
