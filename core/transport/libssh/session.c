#include <errno.h>
#include <fcntl.h>
#include <libssh/server.h> /* For ssh_send_keepalive. */
#include <string.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/libssh/session_parts.h"
#include "core/transport/shared.h"

enum {
    LIBSSH_READ_BYTES = 4096,
    READS_PER_WAKE = 16, /* Then a flooding host waits for the others. */
    PROOF_MS = 6000,
};

static void pump(struct session *session);

static void on_wake(void *context)
{
    pump(context);
}

void session_wake(struct session *session)
{
    if (!session->closed)
        timer_call(session->wake_timer, on_wake, 0);
}

bool session_is_dead(const struct session *session)
{
    return ssh_get_fd(session->ssh) < 0 ||
           ssh_get_status(session->ssh) & (SSH_CLOSED | SSH_CLOSED_ERROR);
}

void session_await(struct session *session, int64_t ms, const char *awaited)
{
    session->request.events.deadline(session->request.events.context, ms, awaited);
}

enum progress session_fail(struct session *session, enum link_failure failure, const char *format,
                           ...)
{
    struct strbuf why = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&why, format, arguments);
    va_end(arguments);
    free(session->why);
    session->why = strbuf_take(&why);
    session->failure = failure;
    return PROGRESS_FAILED;
}

enum progress session_unsupported(struct session *session, const char *what)
{
    mem_set_string(&session->why, what);
    return PROGRESS_UNSUPPORTED;
}

static bool is_known_type(const char *key_types, const char *algorithm)
{
    char *wanted = mem_printf(",%s,", text_starts_with(algorithm, "rsa-") ? "ssh-rsa" : algorithm);
    bool known = text_starts_with(key_types, wanted + 1) || strstr(key_types, wanted);
    free(wanted);
    return known;
}

/* Those of keys on record first, as OpenSSH does; and no certificates, which libssh cannot check.
 */
static char *host_key_algorithms(const struct session_request *request)
{
    const char *allowed = ssh_settings_get(request->settings, "hostkeyalgorithms");
    struct strbuf ordered = {0};
    for (int known = 1; known >= 0; known--) {
        char *list = mem_strdup(allowed ? allowed : "");
        char *rest = NULL;
        for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
            if (!strchr(name, '@') && is_known_type(request->key_types, name) == known)
                strbuf_printf(&ordered, "%s%s", ordered.length ? "," : "", name);
        free(list);
    }
    return strbuf_take(&ordered);
}

/* The allowed ciphers, AES-GCM first: libssh sets up ChaCha20-Poly1305 anew three times for each
 * packet, and most of ours hold one line. */
static bool set_ciphers(struct session *session)
{
    const char *allowed = ssh_settings_get(session->request.settings, "ciphers");
    if (!allowed)
        return true;
    struct strbuf list = {0};
    for (int wants_gcm = 1; wants_gcm >= 0; wants_gcm--) {
        for (const char *at = allowed; *at; at += *at == ',') {
            size_t length = strcspn(at, ",");
            if ((memmem(at, length, "-gcm@", strlen("-gcm@")) != NULL) == wants_gcm)
                strbuf_printf(&list, "%s%.*s", list.length ? "," : "", (int)length, at);
            at += length;
        }
    }
    bool set = ssh_options_set(session->ssh, SSH_OPTIONS_CIPHERS_C_S, list.data) == SSH_OK &&
               ssh_options_set(session->ssh, SSH_OPTIONS_CIPHERS_S_C, list.data) == SSH_OK;
    strbuf_free(&list);
    return set;
}

static bool set_algorithms(struct session *session)
{
    static const struct {
        enum ssh_options_e option;
        const char *key;
    } lists[] = {
        {SSH_OPTIONS_KEY_EXCHANGE, "kexalgorithms"},
        {SSH_OPTIONS_HMAC_C_S, "macs"},
        {SSH_OPTIONS_HMAC_S_C, "macs"},
        {SSH_OPTIONS_PUBLICKEY_ACCEPTED_TYPES, "pubkeyacceptedalgorithms"},
        {SSH_OPTIONS_COMPRESSION, "compression"},
    };
    char *host_keys = host_key_algorithms(&session->request);
    bool set = ssh_options_set(session->ssh, SSH_OPTIONS_HOSTKEYS, host_keys) == SSH_OK;
    free(host_keys);
    for (size_t i = 0; set && i < COUNT_OF(lists); i++) {
        const char *value = ssh_settings_get(session->request.settings, lists[i].key);
        set = !value || ssh_options_set(session->ssh, lists[i].option, value) == SSH_OK;
    }
    return set && set_ciphers(session);
}

static enum progress set_up(struct session *session)
{
    ssh_session ssh = session->ssh;
    ssh_options_set(ssh, SSH_OPTIONS_PROCESS_CONFIG, &(bool){false});
    ssh_options_set(ssh, SSH_OPTIONS_HOST, "host"); /* It must have one, but has no use for it. */
    ssh_options_set(ssh, SSH_OPTIONS_USER, ssh_settings_get(session->request.settings, "user"));
    ssh_options_set(ssh, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
    ssh_options_set(ssh, SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
    ssh_set_counters(ssh, &session->counter, NULL);
    ssh_set_blocking(ssh, 0);
    if (!set_algorithms(session))
        return session_unsupported(session, "the algorithms in ssh config");
    /* libssh closes its descriptor on errors, while the loop still polls; so it gets a copy. */
    session->poller = handle_new_poll(session->transport->loop, session->request.fd, session);
    socket_t copy = session->poller ? fcntl(session->request.fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return session_fail(session, LINK_FAILURE_CONNECT, "%s", descriptors_strerror(errno));
    ssh_options_set(ssh, SSH_OPTIONS_FD, &copy);
    return PROGRESS_DONE;
}

static enum progress exchange_keys(struct session *session)
{
    int status = ssh_connect(session->ssh);
    descriptors_set_blocking(session->request.fd, false); /* libssh makes it blocking. */
    if (status == SSH_AGAIN && !session_is_dead(session))
        return PROGRESS_WAITS;
    if (status == SSH_OK) {
        session->event = ssh_event_new();
        if (!session->event || ssh_event_add_session(session->event, session->ssh) != SSH_OK)
            mem_exhausted();
        return PROGRESS_DONE;
    }
    const char *said = ssh_get_error(session->ssh);
    if (strstr(said, "no match for method"))
        return session_unsupported(session, "the host's algorithms");
    session_fail(session, LINK_FAILURE_CONNECT,
                 "the SSH handshake failed: %.200s; check that sshd runs on that port and admits "
                 "this machine",
                 said);
    return ssh_get_serverbanner(session->ssh) ? PROGRESS_FAILED : PROGRESS_DROPPED;
}

static enum progress broke_off(struct session *session)
{
    if (session->stage == SESSION_LOGIN)
        return login_broke_off(session);
    return session_fail(session,
                        session->stage == SESSION_UP ? LINK_FAILURE_LOST : LINK_FAILURE_CONNECT,
                        "the connection was closed (%.200s)", ssh_get_error(session->ssh));
}

static void on_no_proof(void *context)
{
    struct session *session = context;
    uint64_t before = session->counter.in_bytes;
    pump(session); /* The answer may be there, if it was this program that stood still. */
    if (!session->closed && session->counter.in_bytes == before)
        session->request.events.down(session->request.events.context, LINK_FAILURE_LOST,
                                     "it has fallen silent");
}

static enum progress serve(struct session *session)
{
    if (session->wants_proof && !timer_is_set(session->answer_timer)) {
        timer_call(session->answer_timer, on_no_proof, PROOF_MS);
        ssh_send_keepalive(session->ssh); /* This one may only collect the previous answer. */
        ssh_send_keepalive(session->ssh);
    }
    session->wants_proof = false;
    session_advance_channels(session);
    return PROGRESS_WAITS;
}

static enum progress advance(struct session *session)
{
    static enum progress (*const stages[])(struct session *) = {
        set_up, exchange_keys, trust_advance, login_advance, serve};
    enum progress progress;
    do {
        if (session->event && session->stage != SESSION_UP && session_is_dead(session))
            return broke_off(session);
        progress = stages[session->stage](session);
        session->stage += progress == PROGRESS_DONE;
    } while (progress == PROGRESS_DONE && session->stage != SESSION_UP);
    if (progress == PROGRESS_WAITS && !session->lent && session_is_dead(session))
        return broke_off(session);
    return progress;
}

static void read_socket(struct session *session)
{
    for (int i = 0; session->event && i < READS_PER_WAKE && !session->closed; i++) {
        uint64_t before = session->counter.in_bytes;
        ssh_event_dopoll(session->event, 0);
        if (session->counter.in_bytes - before < LIBSSH_READ_BYTES || session_is_dead(session))
            break;
    }
}

static void on_socket(uv_poll_t *poller, int status, int events)
{
    (void)events;
    struct session *session = poller->data;
    if (status < 0) /* libuv has stopped polling; libssh will find the cause. */
        session->polled_events = 0;
    pump(session);
}

static void poll_for(struct session *session, int events)
{
    if (events != session->polled_events)
        uv_poll_start(session->poller, events, on_socket);
    session->polled_events = events;
}

static void report(struct session *session, enum progress progress)
{
    const struct connection_events *events = &session->request.events;
    if (progress == PROGRESS_FAILED) {
        events->down(events->context, session->failure, session->why);
    } else if (progress == PROGRESS_DROPPED) {
        events->dropped(events->context, session->why);
    } else if (progress == PROGRESS_UNSUPPORTED) {
        events->unsupported(events->context, session->why);
    } else if (progress == PROGRESS_AGAIN) {
        events->again(events->context, session->why);
    } else if (session->lent) {
        poll_for(session, 0);
    } else {
        /* The poll flag is set after every write; once up, only bytes left unsent matter. */
        bool is_up = session->stage == SESSION_UP;
        bool writes =
            (is_up ? ssh_get_status : ssh_get_poll_flags)(session->ssh) & SSH_WRITE_PENDING;
        poll_for(session, UV_READABLE | (writes ? UV_WRITABLE : 0));
    }
}

static void forget_login(struct session *session)
{
    trust_free(session->trust);
    login_free(session->login);
    session->trust = NULL;
    session->login = NULL;
}

static void pump(struct session *session)
{
    if (session->lent)
        return;
    uint64_t at_first = session->counter.in_bytes;
    read_socket(session);
    uint64_t after_reading = session->counter.in_bytes;
    enum progress progress = session->closed ? PROGRESS_WAITS : advance(session);
    if (session->closed)
        return;
    if (!session->lent && session->counter.in_bytes != at_first)
        timer_stop(session->answer_timer);
    /* A call for one channel may have read another's answer, for which no wake-up would come. */
    if (session->stage == SESSION_UP && session->counter.in_bytes != after_reading &&
        !timer_is_set(session->wake_timer))
        timer_call(session->wake_timer, on_wake, 1);
    report(session, progress);
    if (progress == PROGRESS_DONE) {
        forget_login(session);
        session->request.events.up(session->request.events.context);
    }
}

/* Runs when no libssh call can be on the stack. */
static void tear_down(void *context)
{
    struct session *session = context;
    session_free_channels(session);
    if (session->event) {
        ssh_event_remove_session(session->event, session->ssh);
        ssh_event_free(session->event);
    }
    /* From 0.10 on, a disconnect leaves open the descriptor that libssh was given. */
    int copy = ssh_version(SSH_VERSION_INT(0, 10, 0)) ? ssh_get_fd(session->ssh) : -1;
    ssh_disconnect(session->ssh);
    descriptors_close(&copy);
    ssh_free(session->ssh);
    descriptors_close(&session->request.fd);
    free(session->why);
    free(session);
}

static void session_close(struct connection *connection)
{
    struct session *session = (struct session *)connection;
    session->closed = true;
    forget_login(session);
    handle_release(session->poller);
    timer_free(session->answer_timer);
    timer_free_then(session->wake_timer, tear_down);
}

struct connection *session_start(struct transport *transport, const struct session_request *request)
{
    static const struct connection_ops ops = {session_open_shell, session_close};
    struct session *session = mem_alloc(1, sizeof *session);
    *session = (struct session){{&ops},
                                transport,
                                *request,
                                ssh_new(),
                                .wake_timer = timer_new(transport->loop, NULL, session),
                                .answer_timer = timer_new(transport->loop, NULL, session)};
    TAILQ_INIT(&session->channels);
    if (!session->ssh)
        mem_exhausted();
    session_await(session, ssh_settings_connect_ms(request->settings), "the SSH handshake");
    session_wake(session);
    return &session->connection;
}
