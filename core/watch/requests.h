/* What has been asked of a source for a service, and is not answered yet. Private to core/watch. */
#ifndef CW_WATCH_REQUESTS_H
#define CW_WATCH_REQUESTS_H
#include <sys/queue.h>

#include "core/watch/watch.h"

LIST_HEAD(watch_requests, watch_request);

void requests_fail_removed(struct watch_requests *requests, const struct event *removal);
void requests_cancel_all(struct watch_requests *requests);

/* These are watch.c's. */
struct watch_requests *watch_requests(struct watch *watch);
struct source *watch_owner_of(const struct watch *watch, size_t host); /* Or NULL. */
#endif
