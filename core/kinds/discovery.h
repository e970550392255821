/* Looks for the inference servers of a host that lists none, and keeps looking. */
#ifndef CW_KINDS_DISCOVERY_H
#define CW_KINDS_DISCOVERY_H
#include "core/collect/watched_host.h"

struct discovery *discovery_new(struct watched_host *host);
void discovery_free(struct discovery *discovery);
void discovery_advance(struct discovery *discovery);
#endif
