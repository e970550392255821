#include "core/model/per_service.h"

#include "core/base/mem.h"

struct host_records {
    void **records;
    size_t count;
};

void *per_service_get(struct per_service *table, struct service_id id, size_t size)
{
    while (table->host_count <= id.host)
        (void)ARRAY_PUSH(table->hosts, table->host_count);
    struct host_records *host = &table->hosts[id.host];
    while (host->count <= id.service)
        *ARRAY_PUSH(host->records, host->count) = mem_alloc(1, size);
    return host->records[id.service];
}

const void *per_service_find(const struct per_service *table, struct service_id id)
{
    if (id.host >= table->host_count || id.service >= table->hosts[id.host].count)
        return NULL;
    return table->hosts[id.host].records[id.service];
}

void per_service_free(struct per_service *table, void (*clear)(void *record))
{
    for (size_t h = 0; h < table->host_count; h++) {
        for (size_t s = 0; s < table->hosts[h].count; s++) {
            if (clear)
                clear(table->hosts[h].records[s]);
            free(table->hosts[h].records[s]);
        }
        free(table->hosts[h].records);
    }
    free(table->hosts);
    *table = (struct per_service){0};
}
