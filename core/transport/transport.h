/* A script on a host -> bytes, over libssh, the system ssh or no ssh at all. Nothing here blocks
 * the loop, and no callback is made from within a call of this interface. */
#ifndef CW_TRANSPORT_TRANSPORT_H
#define CW_TRANSPORT_TRANSPORT_H
#include <uv.h>

#include "core/config/spec.h"
#include "core/event/link_state.h"
#include "core/transport/prompt.h"

struct transport; /* What links share: pacing, ssh config, keys, known hosts, bastions. */
struct link;      /* The connection to one host. It reconnects by itself. */
struct command;   /* One script that runs there. */

struct transport_options {
    const char *ssh_config;   /* -F, or NULL. */
    struct prompter prompter; /* With no `ask`, whatever needs an answer fails and says why. */
};

struct transport *transport_new(uv_loop_t *loop, const struct transport_options *options);

/* Close every link first. Memory is freed as the loop runs out. */
void transport_close(struct transport *transport);

typedef void link_status_fn(void *context, const struct link_status *status);

/* Borrows host until link_close. A link that is down stays so during its retries. */
struct link *link_open(struct transport *transport, const struct host_spec *host,
                       link_status_fn *changed, void *context);
void link_close(struct link *link); /* Cancels its commands. No callback follows. */

/* For the layer above, which can tell a dead peer or a useless shell: drops the connection, reports
 * that, and retries with back-off. */
void link_fail(struct link *link, enum link_failure failure, const char *error);
void link_retry(struct link *link); /* At once, if it is down; also after a refused login. */

enum command_end {
    COMMAND_EXITED,
    COMMAND_NOT_STARTED, /* The script did not run. */
    COMMAND_TIMED_OUT,   /* This and LOST: it may have run, wholly or in part. */
    COMMAND_LOST,
};

struct command_result {
    enum command_end end;
    int exit_status;
    const char *errors; /* The last few KiB of stderr as clean lines, or why it did not start. */
};

/* `sh -s` is run under the host's `via` and sudo, with a usable PATH, and reads the script from
 * stdin: so no part of a script is on a command line. What a login prints before it is dropped. */
struct command_request {
    const char *script; /* Copied. */
    bool keep_input;    /* Long-lived: stdin stays open for command_write, and it is not queued. */
    int64_t timeout_ms; /* 0: none. */
    void (*output)(void *context, const char *bytes, size_t length);  /* stdout */
    void (*done)(void *context, const struct command_result *result); /* Once; frees the command. */
    void *context;
};

/* Short commands run a few at a time per link, and the rest wait. On a link that is not up it ends
 * as NOT_STARTED: nothing is ever run later or again. */
struct command *link_run(struct link *link, const struct command_request *request);
void command_write(struct command *command, const char *bytes, size_t length);
void command_cancel(struct command *command); /* Frees it; `done` is not called. Any time. */
#endif
