/* How each kind of event is stored. Keys and names are a contract: add, but never change one. */
#ifndef CW_STORE_EVENT_SHAPES_H
#define CW_STORE_EVENT_SHAPES_H
#include "core/event/event.h"
#include "core/store/shape.h"

struct event_shape {
    const char *name;
    struct shape shape;
    bool indirect; /* The event holds a pointer to its payload. */
    bool chained;  /* Its baseline is the last event of this kind, host and service. */
};

extern const struct event_shape event_shapes[EVENT_KIND_COUNT];

const void *event_payload(const struct event *event);
void event_set_payload(struct event *event, const void *payload); /* By event->kind. Borrows. */
#endif
