#include "core/model/per_service.h"

#include <string.h>

#include "core/base/mem.h"

/* The position of the first entry that does not come before id. */
static size_t seek(const struct per_service *table, struct service_id id)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        struct service_id found = table->entries[middle].id;
        if (found.host != id.host ? found.host < id.host : found.service < id.service)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *per_service_find(const struct per_service *table, struct service_id id)
{
    size_t at = seek(table, id);
    return at < table->count && service_id_equal(table->entries[at].id, id)
               ? table->entries[at].record
               : NULL;
}

void *per_service_get(struct per_service *table, struct service_id id, size_t size)
{
    void *record = per_service_find(table, id);
    if (record)
        return record;
    size_t at = seek(table, id);
    (void)ARRAY_PUSH(table->entries, table->count);
    memmove(table->entries + at + 1, table->entries + at,
            (table->count - 1 - at) * sizeof *table->entries);
    table->entries[at] = (struct per_service_entry){id, mem_alloc(1, size)};
    return table->entries[at].record;
}

/* Keeps what the event does not remove, or what the fleet has; with neither, nothing. */
static void filter(struct per_service *table, const struct event *event, const struct fleet *fleet,
                   void (*clear)(void *record))
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct per_service_entry entry = table->entries[i];
        if ((event && !event_removes(event, entry.id)) ||
            (fleet && fleet_host(fleet, entry.id.host) &&
             (entry.id.service == NO_SERVICE || fleet_service(fleet, entry.id)))) {
            table->entries[kept++] = entry;
            continue;
        }
        if (clear)
            clear(entry.record);
        free(entry.record);
    }
    table->count = kept;
}

void per_service_follow(struct per_service *table, const struct event *event,
                        void (*clear)(void *record))
{
    if (event_removes(event, event->id))
        filter(table, event, NULL, clear);
}

void per_service_prune(struct per_service *table, const struct fleet *fleet,
                       void (*clear)(void *record))
{
    if (table->removals != fleet->removals)
        filter(table, NULL, fleet, clear);
    table->removals = fleet->removals;
}

void per_service_free(struct per_service *table, void (*clear)(void *record))
{
    filter(table, NULL, NULL, clear);
    free(table->entries);
    *table = (struct per_service){0};
}

void per_service_succeed(struct per_service *table, const struct event *event, size_t size)
{
    void *former =
        event->kind == EVENT_SUCCESSION ? per_service_find(table, event_replaced(event)) : NULL;
    if (!former || service_id_equal(event_replaced(event), event->id))
        return;
    memcpy(per_service_get(table, event->id, size), former, size);
    memset(former, 0, size);
}
