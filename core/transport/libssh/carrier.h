/* What carries a libssh session that has no TCP connection of its own: a ProxyCommand, or a channel
 * of a bastion's session. Either is at the far end of a socket pair. */
#ifndef CW_TRANSPORT_LIBSSH_CARRIER_H
#define CW_TRANSPORT_LIBSSH_CARRIER_H
#include "core/transport/connection.h"
#include "core/transport/ssh_config/ssh_settings.h"
#include "core/transport/transport.h"

struct carrier;

struct carrier_request {
    const char *command;        /* Either this, */
    struct connection *bastion; /* or a libssh session. */
    const struct ssh_settings *settings;
    struct connection_events events; /* For the questions that a command asks. */
};

/* Gives the session's end in *fd. */
struct carrier *carrier_open(struct transport *transport, const struct carrier_request *request,
                             int *fd, struct error *error);
void carrier_close(struct carrier *carrier); /* Accepts NULL. */

void carrier_session_is_up(struct carrier *carrier);

/* If the carrier has ended, which the session sees only as a closed socket: why. Else NONE. */
enum link_failure carrier_explain(const struct carrier *carrier, struct error *error);
/* Whether it has told of a fault other than that an sshd dropped the connection. */
bool carrier_has_failed(const struct carrier *carrier);
#endif
