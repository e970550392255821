/* A zeroed record of one's own for each service, or with NO_SERVICE for a host. It is made on first
 * use and never moves. Wherever `clear` is taken, it frees what a record holds, or is NULL. */
#ifndef CW_MODEL_PER_SERVICE_H
#define CW_MODEL_PER_SERVICE_H
#include "core/model/fleet.h"

/* Start it as {0}. */
struct per_service {
    struct per_service_entry {
        struct service_id id;
        void *record;
    } * entries; /* In the order of their ids. */
    size_t count;
    uint64_t removals; /* The fleet's, at the last pruning. */
};

__attribute__((returns_nonnull)) void *per_service_get(struct per_service *table,
                                                       struct service_id id, size_t size);
void *per_service_find(const struct per_service *table, struct service_id id); /* Or NULL. */

/* A table that lives long needs one of these two, to free the records of what is removed: the first
 * with each event, or the second at each look at the fleet. Both are cheap if nothing was. */
void per_service_follow(struct per_service *table, const struct event *event,
                        void (*clear)(void *record));
void per_service_prune(struct per_service *table, const struct fleet *fleet,
                       void (*clear)(void *record));
/* At a succession, gives the record of the replaced service to the new one, which has none yet. */
void per_service_succeed(struct per_service *table, const struct event *event, size_t size);
void per_service_free(struct per_service *table, void (*clear)(void *record));
#endif
