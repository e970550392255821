/* A script on a host -> bytes, over libssh, the system ssh or no ssh at all. Nothing here blocks
 * the loop, and no callback is made from within a call of this interface. */
#ifndef CW_TRANSPORT_TRANSPORT_H
#define CW_TRANSPORT_TRANSPORT_H
#include <uv.h>

#include "core/event/link_state.h"
#include "core/event/spec.h"
#include "core/transport/prompt.h"

enum { LARGE_FLEET_HOSTS = 256 }; /* From here on, small packets save memory at the cost of time. */

struct transport; /* What links share: pacing, ssh config, keys, known hosts, bastions. */
struct link;      /* The connection to one host. It reconnects by itself. */
struct command;   /* One script that runs there. */
struct connection;

struct transport_options {
    const char *ssh_config;   /* -F, or NULL. */
    struct prompter prompter; /* With no `ask`, whatever needs an answer fails and says why. */
};

/* Call this first in main. The system ssh runs this program to ask its questions; if that is why it
 * runs, this does the job and exits. */
void transport_serve_ssh(int argc, char **argv);

/* Raises the limit on open files, and ignores SIGPIPE: a write to a closed pipe gives EPIPE. */
struct transport *transport_new(uv_loop_t *loop, const struct transport_options *options);

/* Close every link first. Memory is freed as the loop runs out. */
void transport_close(struct transport *transport);

struct children *transport_children(const struct transport *transport); /* For child_start. */

typedef void link_status_fn(void *context, const struct link_status *status);

/* Borrows host until link_close. A link begins as connecting, which is not reported. Then each
 * login and each failed attempt is: a link that is down stays so during its retries. Down is
 * reported before its commands end. Any callback may close its link. */
struct link *link_open(struct transport *transport, const struct host_spec *host,
                       link_status_fn *changed, void *context);
/* The same over a connection that the caller has made, unless that is NULL. The link takes it over,
 * and has to be closed once it is reported down. */
struct link *link_open_over(struct transport *transport, const struct host_spec *host,
                            struct connection *connection, link_status_fn *changed, void *context);
void link_close(struct link *link); /* Cancels its commands. No callback follows. */

/* For the layer above, which can tell a dead peer or a useless shell: drops the connection, reports
 * that, and retries with back-off. Does nothing unless the link is up. */
void link_fail(struct link *link, enum link_failure failure, const char *error);
void link_retry(struct link *link); /* At once, if it is down; also after a refused login. */

/* Such as "root@10.0.0.7 via bastion, by libssh"; NULL until ssh config has been read. */
const char *link_describe(const struct link *link);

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

/* `[sudo -n] [VIA...] /bin/sh -s` reads the script from stdin. A caller can rely on this:
 * - No part of the script is on a command line, and PATH includes the usual folders.
 * - It is parsed whole before any of it runs: cut short or malformed, it is NOT_STARTED.
 * - What the login printed before it, on stdout or stderr, is dropped.
 * - Its stdin is /dev/null, or with keep_input exactly the bytes of command_write, which may be
 *   called at once. There, stdin ends when the command is cancelled or this program dies.
 * - It gets no signal. A cancel or a timeout only closes its pipes, so a script that may hang must
 *   bound itself; and under sudo or `via`, $$ need not lead its process group.
 * - What it leaves in the background must let go of stdout and stderr, or it may not end. */
struct command_request {
    const char *script; /* Copied. */
    bool keep_input;    /* Long-lived: stdin stays open for command_write, and it is not queued. */
    int64_t timeout_ms; /* From link_run on. 0: none, though sh must start within 30 s. */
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
