/* The way to one host: its ssh settings, its bastion, its turn, and the connection that results. */
#ifndef CW_TRANSPORT_ROUTE_H
#define CW_TRANSPORT_ROUTE_H
#include "core/transport/connection.h"
#include "core/transport/transport.h"

struct route;

/* Neither is called from within a call of this interface. After `down`, call route_disconnect. */
struct route_events {
    void (*up)(void *context, struct connection *connection);
    void (*down)(void *context, enum link_failure failure, const char *error);
    void *context;
};

struct route *route_new(struct transport *transport, const struct host_spec *host,
                        const struct route_events *events);
void route_free(struct route *route);

/* One attempt. When the user asked for it, refusals that were remembered are tried again. */
void route_connect(struct route *route, bool user_asked);
void route_adopt(struct route *route, struct connection *connection); /* In place of an attempt. */
void route_disconnect(struct route *route); /* Ends the attempt or the connection. */

bool route_uses_system_ssh(const struct route *route);

/* These are NULL until its ssh settings are read. */
const char *route_describe(const struct route *route);
const char *route_user(const struct route *route);
#endif
