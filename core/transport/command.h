/* The commands of one link: their queue, and the talk with sh that gets a script running. */
#ifndef CW_TRANSPORT_COMMAND_H
#define CW_TRANSPORT_COMMAND_H
#include <sys/queue.h>

#include "core/transport/connection.h"
#include "core/transport/transport.h"

struct commands {
    uv_loop_t *loop;
    const struct host_spec *host;
    struct connection *connection; /* NULL unless the link is up. */
    const char *user;              /* While it is up: who is logged in, or NULL. */
    TAILQ_HEAD(, command) all;
    size_t short_running;
};

struct command *commands_run(struct commands *commands, const struct command_request *request);
void commands_disconnect(struct commands *commands, const char *why); /* Each gets its `done`. */
void commands_cancel(struct commands *commands);
#endif
