/* Jump hosts. All that go through one share a connection, which is made when one of them asks. */
#ifndef CW_TRANSPORT_BASTION_H
#define CW_TRANSPORT_BASTION_H
#include "core/transport/route.h"

struct passage; /* One route's use of a bastion. The connection stays while there is any. */

struct passage_events {
    void (*ready)(void *context, struct connection *connection, bool is_system_ssh);
    /* At any time after a request. What runs over the connection must then be closed. */
    void (*down)(void *context, enum link_failure failure, const char *error);
    void *context;
};

/* jump is ProxyJump's value: [user@]host[:port], or several with commas. `user` is the route that
 * will go through it. NULL, with an error, if the jumps lead in a circle. */
struct passage *passage_open(struct transport *transport, const char *jump,
                             enum transport_choice choice, const struct route *user,
                             const struct passage_events *events, struct error *error);
void passage_close(struct passage *passage); /* Accepts NULL. */

void passage_request(struct passage *passage, bool user_asked); /* One of the events follows. */
void passage_withdraw(struct passage *passage); /* No event follows. Accepts NULL. */
#endif
