/* A connection through the system ssh: one master process, and one client of it for each shell. */
#ifndef CW_TRANSPORT_OPENSSH_SYSTEM_SSH_H
#define CW_TRANSPORT_OPENSSH_SYSTEM_SSH_H
#include "core/base/strbuf.h"
#include "core/transport/connection.h"
#include "core/transport/ssh_config/ssh_settings.h"
#include "core/transport/transport.h"

struct system_ssh_request {
    const struct host_spec *host;
    const struct ssh_settings *settings;
    const struct connection *bastion; /* Another of this kind, in place of ProxyJump; or NULL. */
    struct connection_events events;
};

/* If the user has a master running for the host, that one is used. */
struct connection *system_ssh_start(struct transport *transport,
                                    const struct system_ssh_request *request, struct error *error);

/* A shell command that connects its stdin and stdout to the settings' host, through a connection of
 * this kind. The caller frees it. */
char *system_ssh_forward_command(const struct connection *connection,
                                 const struct ssh_settings *settings);

/* Which step failed, going by what an ssh process wrote to stderr; error says it with the fix. */
enum link_failure system_ssh_explain(const struct strbuf *said, struct error *error);
/* Whether the first thing that it wrote is that no greeting came from sshd. */
bool system_ssh_was_dropped(const struct strbuf *said);
#endif
