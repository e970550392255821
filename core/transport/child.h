/* Local processes on pipes. Each gets a session of its own, so none can reach the terminal. */
#ifndef CW_TRANSPORT_CHILD_H
#define CW_TRANSPORT_CHILD_H
#include <uv.h>

#include "core/base/names.h"
#include "core/transport/connection.h"

struct children; /* Reaps those that were let go. */

struct child_request {
    const char *const *argv;
    const char *const *environment;   /* NULL: ours. */
    const int *socket;                /* If given, its stdin and stdout. Stays the caller's. */
    bool kill_on_close;               /* Else closing it only closes its pipes, as sshd would. */
    bool is_ssh;                      /* Its exit status 255 is then none: ssh's own failure. */
    struct byte_stream_events events; /* It ends when it exits, after what it has written. */
};

struct children *children_new(uv_loop_t *loop);
void children_close(struct children *children); /* Close each child first. Waits for none. */

struct byte_stream *child_start(struct children *children, const struct child_request *request,
                                struct error *error);
void child_spare(struct byte_stream *stream); /* Takes back kill_on_close. */

/* The connection to this machine itself, which is up from the start. */
struct connection *local_connection_new(struct children *children);

const char **child_argv(const struct names *words); /* Borrows the words; free the array. */
#endif
