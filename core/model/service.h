/* How events change one service, and which run each belongs to. For core/model only. */
#ifndef CW_MODEL_SERVICE_H
#define CW_MODEL_SERVICE_H
#include "core/model/fleet.h"

struct service *service_new(const struct fleet *fleet, const struct event *declaration);
void service_free(struct service *service, struct settings_pool *pool);
void service_apply(struct service *service, const struct fleet *fleet, const struct event *event);
/* Gives the service the runs, the starts and the action of the one that it replaces. */
void service_succeed(struct service *service, struct service *former);

#endif
