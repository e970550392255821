/* How events change one host. For core/model only. */
#ifndef CW_MODEL_HOST_H
#define CW_MODEL_HOST_H
#include "core/model/fleet.h"

struct host *host_new(const struct event *declaration);
void host_free(struct host *host, struct settings_pool *pool);
void host_apply(struct host *host, const struct event *event);

/* Begins the GPU plots anew, unless another service that runs there is still using them. */
void host_note_new_run(struct host *host, const struct service *service);
#endif
