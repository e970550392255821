/* One live connection to a host, whatever carries it, and the shells that run over it. */
#ifndef CW_TRANSPORT_CONNECTION_H
#define CW_TRANSPORT_CONNECTION_H
#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"
#include "core/event/link_state.h"

/* Every login shell reads this alike; all else travels on stdin. */
#define REMOTE_SHELL "exec /bin/sh -s"

enum { STREAM_NO_STATUS = -1 };

/* None is called from within an operation, and any may close the stream. */
struct byte_stream_events {
    void (*data)(void *context, bool is_stderr, const char *bytes, size_t length);
    void (*ended)(void *context, int exit_status);
    void *context;
};

/* Its owner closes it, also after it has ended, and before the connection. */
struct byte_stream {
    const struct byte_stream_ops *ops;
};

struct byte_stream_ops {
    void (*write)(struct byte_stream *stream, const char *bytes, size_t length);
    void (*end_input)(struct byte_stream *stream);
    void (*close)(struct byte_stream *stream);
};

/* Accepts a NULL stream, and leaves one. */
static inline void byte_stream_drop(struct byte_stream **stream)
{
    if (*stream)
        (*stream)->ops->close(*stream);
    *stream = NULL;
}

/* Only `deadline` is called from within an operation. After any other but `up`, the owner closes
 * the connection. */
struct connection_events {
    void (*up)(void *context);
    void (*down)(void *context, enum link_failure failure, const char *error);
    /* It was closed before sshd's greeting, as sshd does to some beyond its MaxStartups. */
    void (*dropped)(void *context, const char *error);
    void (*unsupported)(void *context, const char *what); /* By libssh; the system ssh may do. */
    void (*again)(void *context, const char *key_types);  /* Reconnect, asking for these first. */
    /* What is awaited now, and how long that may take; 0 while it is the user. */
    void (*deadline)(void *context, int64_t ms, const char *awaited);
    void *context;
};

struct connection {
    const struct connection_ops *ops;
};

struct connection_ops {
    struct byte_stream *(*open_shell)(struct connection *connection,
                                      const struct byte_stream_events *events, struct error *error);
    void (*close)(struct connection *connection);
};
#endif
