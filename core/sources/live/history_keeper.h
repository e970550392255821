/* Loads each service's past starts, learns more from its journal, and stores the starts it sees. */
#ifndef CW_SOURCES_LIVE_HISTORY_KEEPER_H
#define CW_SOURCES_LIVE_HISTORY_KEEPER_H
#include "core/kinds/collector.h"
#include "core/watch/source.h"

struct history_keeper;

struct history_keeper *history_keeper_new(const struct source_context *context,
                                          struct event_sink sink, bool studies_all);

/* Forgets what the event removes. */
void history_keeper_follow(struct history_keeper *keeper, const struct event *event);
/* Before the model goes. Writes that have begun are finished as the loop runs out. */
void history_keeper_close(struct history_keeper *keeper);

/* Call it for each service of each fresh judgement. Its events come later. */
void history_keeper_consider(struct history_keeper *keeper, struct collector *collector,
                             const struct judgement *judgement,
                             const struct service_status *status);

/* Whether a basis for some start's time left is still on its way. */
bool history_keeper_is_learning(const struct history_keeper *keeper);
#endif
