/* Makes the HTTP requests that the judge asks for, from the service's own host, at a gentle pace.
 */
#ifndef CW_SOURCES_LIVE_PROBER_H
#define CW_SOURCES_LIVE_PROBER_H
#include "core/sources/live/remote_script.h"

struct prober;

struct prober *prober_new(const struct source_context *context, struct event_sink sink);
void prober_free(struct prober *prober); /* Before the collectors are closed. */
void prober_follow(struct prober *prober, const struct event *event); /* Forgets what it removes. */

/* Call it for each service of each fresh judgement. The answer comes later, as EVENT_PROBE. */
void prober_consider(struct prober *prober, struct remote remote,
                     const struct service_status *status, int64_t now_ms);
#endif
