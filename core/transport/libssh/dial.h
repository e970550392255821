/* A name and a port -> a connected socket. Each address is tried in turn. */
#ifndef CW_TRANSPORT_LIBSSH_DIAL_H
#define CW_TRANSPORT_LIBSSH_DIAL_H
#include <uv.h>

#include "core/event/link_state.h"
#include "core/transport/ssh_config/ssh_settings.h"

struct dial;

/* Takes over fd; if that is -1, there is a failure and an error. */
typedef void dial_fn(void *context, int fd, enum link_failure failure, const char *error);

/* Calls done once, later; the dial is then gone. */
struct dial *dial_start(uv_loop_t *loop, const struct ssh_settings *settings, dial_fn *done,
                        void *context);
void dial_cancel(struct dial *dial); /* Accepts NULL. */
#endif
