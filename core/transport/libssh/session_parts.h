/* Between the parts of a libssh session. libssh may run any callback within any call, so it is
 * called only from session.c's pump; all else notes what it wants, and calls session_wake. */
#ifndef CW_TRANSPORT_LIBSSH_SESSION_PARTS_H
#define CW_TRANSPORT_LIBSSH_SESSION_PARTS_H
#include <sys/queue.h>

#include <libssh/libssh.h>

#include "core/base/strbuf.h"
#include "core/transport/libssh/session.h"

enum { SESSION_STEP_MS = 20000 };

enum session_stage { SESSION_NEW, SESSION_KEY_EXCHANGE, SESSION_TRUST, SESSION_LOGIN, SESSION_UP };

/* How a stage stands. For the last four, the session's `why` says more. */
enum progress {
    PROGRESS_WAITS,
    PROGRESS_DONE,
    PROGRESS_FAILED,
    PROGRESS_DROPPED,
    PROGRESS_UNSUPPORTED,
    PROGRESS_AGAIN
};

struct session {
    struct connection connection;
    struct transport *transport;
    struct session_request request;
    ssh_session ssh;
    ssh_event event;
    struct ssh_counter_struct counter;
    uv_poll_t *poller;
    int polled_events;
    struct timer *wake_timer;
    struct timer *answer_timer;
    enum session_stage stage;
    struct trust *trust;
    struct login *login;
    TAILQ_HEAD(, session_channel) channels;
    enum link_failure failure;
    char *why;
    bool lent;        /* To a thread, so hands off. */
    bool wants_proof; /* That the host is still there. */
    bool closed;
};

void session_wake(struct session *session);
bool session_is_dead(const struct session *session);
void session_await(struct session *session, int64_t ms, const char *awaited);
__attribute__((format(printf, 3, 4))) enum progress
session_fail(struct session *session, enum link_failure failure, const char *format, ...);
enum progress session_unsupported(struct session *session, const char *what);

/* Is the host's key the one on record? */
enum progress trust_advance(struct session *session);
void trust_free(struct trust *trust); /* Accepts NULL. */

enum progress login_advance(struct session *session);
enum progress login_broke_off(struct session *session); /* The connection ended during it. */
void login_free(struct login *login);                   /* Accepts NULL. */

struct byte_stream *session_open_shell(struct connection *connection,
                                       const struct byte_stream_events *events,
                                       struct error *error);
void session_advance_channels(struct session *session);
void session_free_channels(struct session *session);
#endif
