/* Loads each service's past starts, learns more from its journal, and stores the starts it sees. */
#ifndef CW_WATCH_HISTORIAN_H
#define CW_WATCH_HISTORIAN_H
#include "core/collect/collector.h"
#include "core/watch/source.h"

struct historian;

struct historian *historian_new(const struct source_context *context, struct event_sink sink);

/* Close the collectors first. Writes that have begun are finished as the loop runs out. */
void historian_close(struct historian *historian);

/* Call it for each service of each fresh judgement. Its events come later. */
void historian_consider(struct historian *historian, struct collector *collector,
                        const struct judgement *judgement, const struct service_status *status);

/* Whether a basis for some start's time left is still on its way. */
bool historian_is_learning(const struct historian *historian);
#endif
