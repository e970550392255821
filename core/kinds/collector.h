/* Watches one host over its link, and turns what comes back into events. */
#ifndef CW_KINDS_COLLECTOR_H
#define CW_KINDS_COLLECTOR_H
#include "core/base/strbuf.h"
#include "core/collect/collect_scope.h"
#include "core/collect/fetch.h"
#include "core/engines/load/profiles.h"
#include "core/event/event.h"

struct collector;

struct collector_options {
    uv_loop_t *loop; /* clock_now_ms is the local timeline. */
    struct transport *transport;
    const struct profiles *profiles;
    const struct host_spec *host; /* Borrowed until collector_close. */
    size_t host_index;
    struct collect_scope scope;
    struct event_sink sink;
    struct placement *placement;   /* May be NULL. */
    struct connection *connection; /* As for link_open_over. */
};

/* Sends EVENT_HOST and an EVENT_SERVICE for each listed service before it returns, and opens the
 * link. After each connect come EVENT_LINK (up only once the collector runs there), host samples,
 * EVENT_GPUS, EVENT_SOCKETS, EVENT_SERVICES_LISTED and for each service EVENT_UNIT, its backlog and
 * EVENT_LOG_ACCESS. A host that falls silent is reported down within 10 s. */
struct collector *collector_open(const struct collector_options *options);
void collector_close(struct collector *collector); /* No event or callback follows. */

struct link *collector_link(const struct collector *collector); /* For short commands. */

/* While a service starts or is acted on, its processes, the GPUs' processes and the sockets are
 * sampled every second or two; else rarely. Every service begins as busy. */
void collector_set_busy(struct collector *collector, size_t service, bool busy);

/* Each keeps the host's samples at one a second for a few seconds, and the first its polls frequent
 * too. Call it for as long as a service is in trouble, or on the screen. */
void collector_note_trouble(struct collector *collector);
void collector_note_shown(struct collector *collector);

/* After an action: its state is looked at within a second, not at its turn. */
void collector_check(struct collector *collector, size_t service);

const struct watched_service *collector_service(const struct collector *collector, size_t service);

/* Calls done once, later. */
struct fetch *collector_fetch_log(struct collector *collector, size_t service,
                                  const struct log_request *request, log_page_fn *done,
                                  void *context);

/* Calls each for up to max_runs runs before the current one, oldest first, and then with NULL. */
struct fetch *
collector_fetch_earlier_runs(struct collector *collector, size_t service, size_t max_runs,
                             void (*each)(void *context, const struct earlier_run *run),
                             void *context);

/* Appends shell that defines `service_pids`, which prints the pids of the current run, one a line,
 * for scripts that act on it. */
void collector_pids_script(const struct collector *collector, size_t service, struct strbuf *out);
#endif
