/* Brings the questions of an ssh process to our prompter. That ssh has no terminal: it runs this
 * program as its SSH_ASKPASS, which passes each question on over a socket. */
#ifndef CW_TRANSPORT_OPENSSH_ASKPASS_H
#define CW_TRANSPORT_OPENSSH_ASKPASS_H
#include "core/transport/connection.h"
#include "core/transport/transport.h"

struct askpass;

/* Uses the events `deadline` and `down`. NULL if there is nobody to ask, or no way to. */
struct askpass *askpass_open(struct transport *transport, const char *account,
                             const struct connection_events *events);
void askpass_close(struct askpass *askpass); /* Accepts NULL. */

/* The environment for that ssh, until the close. For NULL it is NULL, which stands for ours. */
const char *const *askpass_environment(const struct askpass *askpass);
#endif
