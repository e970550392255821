#include "core/collect/parts.h"

#include "core/base/mem.h"

void parts_add(struct parts *parts, const struct part_ops *ops, void *state)
{
    *ARRAY_PUSH(parts->items, parts->count) = (struct part){ops, state};
}

void *parts_find(const struct parts *parts, const struct part_ops *ops)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].ops == ops)
            return parts->items[i].state;
    return NULL;
}

void parts_connect(const struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].ops->connect)
            parts->items[i].ops->connect(parts->items[i].state);
}

void parts_disconnect(const struct parts *parts, const struct link_status *status)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].ops->disconnect)
            parts->items[i].ops->disconnect(parts->items[i].state, status);
}

void parts_advance(const struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        parts->items[i].ops->advance(parts->items[i].state);
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        parts->items[i].ops->free(parts->items[i].state);
    free(parts->items);
}

bool parts_are_placing(const struct parts *parts)
{
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->ops->is_placing && part->ops->is_placing(part->state))
            return true;
    return false;
}

bool parts_publish(const struct parts *parts, int host_port)
{
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->ops->publishes && part->ops->publishes(part->state, host_port))
            return true;
    return false;
}

struct port_route parts_route(const struct parts *parts, int port)
{
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->ops->route)
            return part->ops->route(part->state, port);
    return (struct port_route){.port = port};
}
