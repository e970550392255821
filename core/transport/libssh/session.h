/* A connection over libssh, driven without blocking by the loop. */
#ifndef CW_TRANSPORT_LIBSSH_SESSION_H
#define CW_TRANSPORT_LIBSSH_SESSION_H
#include "core/transport/connection.h"
#include "core/transport/ssh_config/ssh_settings.h"
#include "core/transport/transport.h"

struct session_request {
    int fd;                              /* A connected socket, which it takes over. */
    const struct ssh_settings *settings; /* Borrowed until it is up or closed. */
    const char *key_types;               /* Of known host keys, each with a comma. Borrowed too. */
    struct connection_events events;
};

struct connection *session_start(struct transport *transport,
                                 const struct session_request *request);

/* A TCP connection from the session's host onwards. If it cannot be made, that is said on stderr.
 */
struct byte_stream *session_open_forward(struct connection *connection, const char *host, int port,
                                         const struct byte_stream_events *events);
#endif
