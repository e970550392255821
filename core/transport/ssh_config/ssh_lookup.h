/* Gets a host's ssh settings: from the cache, or from `ssh -G` when it is that host's turn. */
#ifndef CW_TRANSPORT_SSH_CONFIG_SSH_LOOKUP_H
#define CW_TRANSPORT_SSH_CONFIG_SSH_LOOKUP_H
#include "core/transport/ssh_config/ssh_settings.h"
#include "core/transport/transport.h"

struct ssh_lookup;

/* Takes over the settings; without them, there is a failure and an error. */
typedef void ssh_lookup_fn(void *context, struct ssh_settings *settings, enum link_failure failure,
                           const char *error);

/* Calls done once, later; the lookup is then gone. Borrows host. */
struct ssh_lookup *ssh_lookup_start(struct transport *transport, const struct host_spec *host,
                                    ssh_lookup_fn *done, void *context);
void ssh_lookup_cancel(struct ssh_lookup *lookup); /* Accepts NULL. */
#endif
