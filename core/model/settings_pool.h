/* Keeps one copy of each distinct list of past settings. Most hosts of a fleet, and most starts of
 * a service, have the same list, and it can take 40 KB. For core/model only. */
#ifndef CW_MODEL_SETTINGS_POOL_H
#define CW_MODEL_SETTINGS_POOL_H
#include "core/event/past_start.h"

struct settings_pool;

struct settings_pool *settings_pool_new(void);
void settings_pool_free(struct settings_pool *pool); /* After every copy was released. */

/* As past_start_copy and past_start_clear, but the settings are shared. */
struct past_start settings_pool_copy(struct settings_pool *pool, const struct past_start *start);
void settings_pool_release(struct settings_pool *pool, struct past_start *start);
#endif
