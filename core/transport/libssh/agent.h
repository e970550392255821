/* Logs in with ssh-agent's keys. libssh blocks on the agent and offers every key that it lists, so
 * it runs on a thread and is given a relay in the agent's place, which lists the keys in OpenSSH's
 * order, honours IdentitiesOnly, and can be cut off. */
#ifndef CW_TRANSPORT_LIBSSH_AGENT_H
#define CW_TRANSPORT_LIBSSH_AGENT_H
#include "core/transport/libssh/keyring.h"

struct agent_login;

struct agent_wish {
    const struct strbuf *blob; /* Copied at the start. */
    bool held;                 /* Set at the end: the agent has it, so it has been offered. */
};

struct agent_result {
    int status; /* Of ssh_userauth_agent. */
    size_t offered;
    bool has_fido_key; /* Left out, for the system ssh to try. */
    bool silent;
};

struct agent_request {
    ssh_session session; /* Not to be touched until done, or cancelled. */
    int session_fd;
    const char *socket_path;
    struct agent_wish *wishes; /* The configured keys, which go first. Borrowed. */
    size_t wish_count;
    bool wishes_only;
    void (*done)(void *context, const struct agent_result *result); /* The login is then gone. */
    void *context;
};

/* NULL if there is no agent to be reached. */
struct agent_login *agent_login_start(uv_loop_t *loop, const struct agent_request *request);
void agent_login_cancel(struct agent_login *login); /* Shuts the session's socket. Accepts NULL. */
#endif
