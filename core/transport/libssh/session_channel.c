#include <libssh/callbacks.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/transport/libssh/session_parts.h"
#include "core/transport/shared.h"

enum {
    /* Each packet is dear, but libssh keeps two buffers as large as the largest that it sent. */
    MAX_WRITE_BYTES = 8000,
    LARGE_FLEET_WRITE_BYTES = 1900,
    MAX_UNSENT_BYTES = 8 << 20,
    KILLED_STATUS = 128,
};

enum channel_stage { CHANNEL_OPENING, CHANNEL_STARTING, CHANNEL_OPEN, CHANNEL_OVER };

struct session_channel {
    struct byte_stream stream;
    struct session *session;
    TAILQ_ENTRY(session_channel) node;
    struct byte_stream_events events;
    struct ssh_channel_callbacks_struct callbacks;
    ssh_channel ssh;
    char *forward_host; /* NULL for a shell. */
    int forward_port;
    enum channel_stage stage;
    struct strbuf unsent;
    bool input_ends;
    bool at_eof;
    bool hung_up;
    int exit_status;
    bool closed;
};

static int on_data(ssh_session session, ssh_channel ssh, void *data, uint32_t length, int is_stderr,
                   void *context)
{
    (void)session, (void)ssh;
    struct session_channel *channel = context;
    if (!channel->closed && length)
        channel->events.data(channel->events.context, is_stderr, data, length);
    return (int)length; /* What is not taken, libssh would buffer without bound. */
}

static void on_eof(ssh_session session, ssh_channel ssh, void *context)
{
    (void)session, (void)ssh;
    ((struct session_channel *)context)->at_eof = true;
}

static void on_hang_up(ssh_session session, ssh_channel ssh, void *context)
{
    (void)session, (void)ssh;
    ((struct session_channel *)context)->hung_up = true;
}

static void on_exit_status(ssh_session session, ssh_channel ssh, int status, void *context)
{
    (void)session, (void)ssh;
    ((struct session_channel *)context)->exit_status = status;
}

static void on_exit_signal(ssh_session session, ssh_channel ssh, const char *name, int dumped,
                           const char *message, const char *language, void *context)
{
    (void)dumped, (void)message, (void)language;
    int number = strcmp(name, "KILL") == 0 ? 9 : strcmp(name, "TERM") == 0 ? 15 : 0;
    on_exit_status(session, ssh, KILLED_STATUS + number, context);
}

static void end(struct session_channel *channel)
{
    channel->stage = CHANNEL_OVER;
    if (!channel->closed)
        channel->events.ended(channel->events.context, channel->exit_status);
}

/* Gives whether the request has succeeded. */
static bool settle(struct session_channel *channel, int status)
{
    if (status == SSH_OK || status == SSH_AGAIN || session_is_dead(channel->session))
        return status == SSH_OK;
    const char *said = ssh_get_error(channel->session->ssh);
    const char *reason = strstr(said, ") "); /* After "channel 43 error (2) ". */
    said = reason ? reason + 2 : said;
    if (!channel->closed)
        channel->events.data(channel->events.context, true, said, strlen(said));
    end(channel);
    return false;
}

static int open_channel(struct session_channel *channel)
{
    if (!channel->ssh) {
        channel->ssh = ssh_channel_new(channel->session->ssh);
        if (!channel->ssh)
            return SSH_ERROR;
        ssh_set_channel_callbacks(channel->ssh, &channel->callbacks);
    }
    if (!channel->forward_host)
        return ssh_channel_open_session(channel->ssh);
    return ssh_channel_open_forward(channel->ssh, channel->forward_host, channel->forward_port,
                                    "127.0.0.1", 0);
}

static void send_input(struct session_channel *channel)
{
    bool is_large_fleet = channel->session->transport->link_count >= LARGE_FLEET_HOSTS;
    size_t most = is_large_fleet ? LARGE_FLEET_WRITE_BYTES : MAX_WRITE_BYTES;
    while (channel->unsent.length && !channel->hung_up && !channel->closed) {
        /* A copy: a callback within the write may add to what is unsent, and so move it. */
        char chunk[MAX_WRITE_BYTES];
        size_t length = channel->unsent.length < most ? channel->unsent.length : most;
        uint32_t window = ssh_channel_window_size(channel->ssh);
        length = length < window ? length : window;
        memcpy(chunk, channel->unsent.data, length);
        int sent = length ? ssh_channel_write(channel->ssh, chunk, (uint32_t)length) : 0;
        if (sent <= 0)
            return;
        strbuf_drop_front(&channel->unsent, (size_t)sent);
    }
    strbuf_free(&channel->unsent);
    if (channel->input_ends && !channel->hung_up)
        ssh_channel_send_eof(channel->ssh);
    channel->input_ends = false;
}

static void advance(struct session_channel *channel)
{
    /* One that was closed while it opened must finish that, or the host would keep it for ever. */
    if (channel->stage == CHANNEL_OPENING && (channel->ssh || !channel->closed) &&
        settle(channel, open_channel(channel)))
        channel->stage = channel->forward_host ? CHANNEL_OPEN : CHANNEL_STARTING;
    if (channel->closed)
        return;
    if (channel->stage == CHANNEL_STARTING &&
        settle(channel, ssh_channel_request_exec(channel->ssh, REMOTE_SHELL)))
        channel->stage = CHANNEL_OPEN;
    if (channel->stage == CHANNEL_OPEN && !channel->closed)
        send_input(channel);
    bool said_all =
        channel->at_eof && (channel->forward_host || channel->exit_status != STREAM_NO_STATUS);
    if (channel->stage != CHANNEL_OVER &&
        (said_all || channel->hung_up || channel->unsent.length > MAX_UNSENT_BYTES))
        end(channel);
}

static void destroy(struct session_channel *channel)
{
    TAILQ_REMOVE(&channel->session->channels, channel, node);
    if (channel->ssh) {
        ssh_remove_channel_callbacks(channel->ssh, &channel->callbacks);
        ssh_channel_free(channel->ssh);
    }
    strbuf_free(&channel->unsent);
    free(channel->forward_host);
    free(channel);
}

void session_advance_channels(struct session *session)
{
    for (struct session_channel *channel = TAILQ_FIRST(&session->channels), *next;
         channel && !session->closed; channel = next) {
        advance(channel);
        next = TAILQ_NEXT(channel, node);
        if (channel->closed && (channel->stage != CHANNEL_OPENING || !channel->ssh))
            destroy(channel);
    }
}

void session_free_channels(struct session *session)
{
    while (!TAILQ_EMPTY(&session->channels))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE has moved the head. */
        destroy(TAILQ_FIRST(&session->channels));
}

static void queue_input(struct byte_stream *base, const char *bytes, size_t length)
{
    struct session_channel *channel = (struct session_channel *)base;
    if (channel->stage != CHANNEL_OVER)
        strbuf_add(&channel->unsent, bytes, length);
    session_wake(channel->session);
}

static void channel_end_input(struct byte_stream *base)
{
    struct session_channel *channel = (struct session_channel *)base;
    channel->input_ends = true;
    session_wake(channel->session);
}

static void channel_let_go(struct byte_stream *base)
{
    struct session_channel *channel = (struct session_channel *)base;
    channel->closed = true;
    session_wake(channel->session);
}

static struct session_channel *new_channel(struct connection *connection,
                                           const struct byte_stream_events *events)
{
    static const struct byte_stream_ops ops = {queue_input, channel_end_input, channel_let_go};
    struct session_channel *channel = mem_alloc(1, sizeof *channel);
    *channel = (struct session_channel){
        .stream = {&ops},
        .session = (struct session *)connection,
        .events = *events,
        .callbacks = {.size = sizeof channel->callbacks,
                      .userdata = channel,
                      .channel_data_function = on_data,
                      .channel_eof_function = on_eof,
                      .channel_close_function = on_hang_up,
                      .channel_exit_status_function = on_exit_status,
                      .channel_exit_signal_function = on_exit_signal},
        .exit_status = STREAM_NO_STATUS,
    };
    TAILQ_INSERT_TAIL(&channel->session->channels, channel, node);
    session_wake(channel->session);
    return channel;
}

struct byte_stream *session_open_shell(struct connection *connection,
                                       const struct byte_stream_events *events, struct error *error)
{
    (void)error;
    return &new_channel(connection, events)->stream;
}

struct byte_stream *session_open_forward(struct connection *connection, const char *host, int port,
                                         const struct byte_stream_events *events)
{
    struct session_channel *channel = new_channel(connection, events);
    channel->forward_host = mem_strdup(host);
    channel->forward_port = port;
    /* Else a dead bastion could not be told from a dead host behind it. */
    channel->session->wants_proof = true;
    return &channel->stream;
}
