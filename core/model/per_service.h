/* A zeroed record of one's own for each service, made on first use. Records never move. */
#ifndef CW_MODEL_PER_SERVICE_H
#define CW_MODEL_PER_SERVICE_H
#include "core/event/event.h"

/* Start it as {0}. */
struct per_service {
    struct host_records *hosts;
    size_t host_count;
};

__attribute__((returns_nonnull)) void *per_service_get(struct per_service *table,
                                                       struct service_id id, size_t size);
const void *per_service_find(const struct per_service *table, struct service_id id); /* Or NULL. */

/* clear, which may be NULL, frees what a record holds. */
void per_service_free(struct per_service *table, void (*clear)(void *record));
#endif
