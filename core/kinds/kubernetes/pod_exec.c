#include "core/kinds/kubernetes/pod_exec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <wslay/wslay.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/kinds/kubernetes/api_json.h"

/* A message's first byte is its channel. */
enum { CHANNEL_STDIN, CHANNEL_STDOUT, CHANNEL_STDERR, CHANNEL_STATUS };
enum { READ_BYTES = 16 << 10, HEAD_MAX_BYTES = 64 << 10, MESSAGE_MAX_BYTES = 1 << 20 };

struct exec_connection {
    struct connection connection;
    uv_loop_t *loop;
    char *socket_path;
    char *request;
};

struct exec_stream {
    struct byte_stream stream;
    struct byte_stream_events events;
    int fd;
    uv_poll_t *poller;
    wslay_event_context_ptr websocket;
    struct strbuf input; /* Read, and not yet taken. */
    bool is_upgraded;
    bool is_closed;
    int exit_status;
};

static ssize_t give_input(wslay_event_context_ptr websocket, uint8_t *bytes, size_t room, int flags,
                          void *context)
{
    (void)flags;
    struct exec_stream *exec = context;
    size_t length = exec->input.length < room ? exec->input.length : room;
    if (!length || exec->is_closed) {
        wslay_event_set_error(websocket, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(bytes, exec->input.data, length);
    strbuf_drop_front(&exec->input, length);
    return (ssize_t)length;
}

static ssize_t send_output(wslay_event_context_ptr websocket, const uint8_t *bytes, size_t length,
                           int flags, void *context)
{
    (void)flags;
    ssize_t sent = send(((struct exec_stream *)context)->fd, bytes, length, 0);
    if (sent < 0)
        wslay_event_set_error(websocket,
                              errno == EAGAIN ? WSLAY_ERR_WOULDBLOCK : WSLAY_ERR_CALLBACK_FAILURE);
    return sent;
}

static int make_mask(wslay_event_context_ptr websocket, uint8_t *mask, size_t length, void *context)
{
    (void)websocket;
    (void)context;
    return uv_random(NULL, NULL, mask, length, 0, NULL) ? -1 : 0;
}

static void say(const struct exec_stream *exec, const char *text)
{
    if (!exec->is_closed)
        exec->events.data(exec->events.context, true, text, strlen(text));
}

static void take_status(struct exec_stream *exec, const char *bytes, size_t length)
{
    cJSON *status = cJSON_ParseWithLength(bytes, length);
    const char *code =
        api_text(api_item(api_find(status, "details.causes"), "reason", "ExitCode"), "message");
    bool has_failed = !text_equal(api_text(status, "status"), "Success");
    exec->exit_status = code ? (int)(text_to_int(code) & 0xff) : has_failed;
    if (has_failed && !code && api_text(status, "message"))
        say(exec, api_text(status, "message"));
    cJSON_Delete(status);
}

static void take_message(wslay_event_context_ptr websocket,
                         const struct wslay_event_on_msg_recv_arg *message, void *context)
{
    (void)websocket;
    struct exec_stream *exec = context;
    if (message->opcode != WSLAY_BINARY_FRAME || message->msg_length < 2 || exec->is_closed)
        return;
    const char *bytes = (const char *)message->msg + 1;
    if (message->msg[0] == CHANNEL_STATUS)
        take_status(exec, bytes, message->msg_length - 1);
    else
        exec->events.data(exec->events.context, message->msg[0] == CHANNEL_STDERR, bytes,
                          message->msg_length - 1);
}

static void end(struct exec_stream *exec)
{
    if (exec->is_closed)
        return;
    uv_poll_stop(exec->poller);
    exec->events.ended(exec->events.context, exec->exit_status);
}

/* False if the upgrade was refused, which is then said on stderr. */
static bool read_head(struct exec_stream *exec, bool is_at_end)
{
    const char *head = strbuf_text(&exec->input), *body = strstr(head, "\r\n\r\n");
    int status = (int)strtol(head + strcspn(head, " "), NULL, 10);
    if (body && status == 101) {
        strbuf_drop_front(&exec->input, (size_t)(body - head) + strlen("\r\n\r\n"));
        exec->is_upgraded = true;
        return true;
    }
    const char *json = body ? strchr(body, '{') : NULL;
    if (!is_at_end && exec->input.length < HEAD_MAX_BYTES && !(json && strchr(json, '}')))
        return true;
    char *words = api_refusal(&(struct http_result){.status = status, .body = json ? json : ""});
    say(exec, status == 403 ? "this login has no right to pods/exec" : words);
    free(words);
    exec->exit_status = 1;
    return false;
}

static void on_poll(uv_poll_t *poller, int status, int events);

static void poll_again(struct exec_stream *exec)
{
    bool has_output = exec->is_upgraded && wslay_event_want_write(exec->websocket);
    uv_poll_start(exec->poller, UV_READABLE | (has_output ? UV_WRITABLE : 0), on_poll);
}

static void on_poll(uv_poll_t *poller, int status, int events)
{
    (void)events;
    struct exec_stream *exec = poller->data;
    char bytes[READ_BYTES];
    ssize_t length = recv(exec->fd, bytes, sizeof bytes, 0);
    bool is_at_end = length == 0 || (length < 0 && (errno != EAGAIN || status < 0));
    strbuf_add(&exec->input, bytes, length > 0 ? (size_t)length : 0);
    if (!exec->is_upgraded)
        is_at_end |= !read_head(exec, is_at_end);
    if (exec->is_upgraded)
        is_at_end |=
            wslay_event_recv(exec->websocket) != 0 || !wslay_event_want_read(exec->websocket);
    if (exec->is_closed)
        return;
    if (is_at_end || (exec->is_upgraded && wslay_event_send(exec->websocket) != 0))
        end(exec);
    else
        poll_again(exec);
}

static void exec_write(struct byte_stream *stream, const char *bytes, size_t length)
{
    struct exec_stream *exec = (struct exec_stream *)stream;
    struct strbuf message = {0};
    strbuf_putc(&message, CHANNEL_STDIN);
    strbuf_add(&message, bytes, length);
    wslay_event_queue_msg(exec->websocket,
                          &(struct wslay_event_msg){WSLAY_BINARY_FRAME,
                                                    (const uint8_t *)message.data, message.length});
    strbuf_free(&message);
    if (uv_is_active((uv_handle_t *)exec->poller))
        poll_again(exec);
}

/* Version 4 of the protocol, which every cluster has, cannot close stdin. Our scripts end in
 * `exit`, so they do not need that. */
static void exec_end_input(struct byte_stream *stream)
{
    (void)stream;
}

static void release(void *context)
{
    struct exec_stream *exec = context;
    wslay_event_context_free(exec->websocket);
    strbuf_free(&exec->input);
    free(exec);
}

static void exec_close(struct byte_stream *stream)
{
    struct exec_stream *exec = (struct exec_stream *)stream;
    exec->is_closed = true;
    timer_free_then(timer_new(exec->poller->loop, NULL, exec), release);
    handle_release(exec->poller);
    descriptors_close(&exec->fd);
}

static struct byte_stream *open_shell(struct connection *connection,
                                      const struct byte_stream_events *events, struct error *error)
{
    static const struct byte_stream_ops ops = {exec_write, exec_end_input, exec_close};
    static const struct wslay_event_callbacks callbacks = {.recv_callback = give_input,
                                                           .send_callback = send_output,
                                                           .genmask_callback = make_mask,
                                                           .on_msg_recv_callback = take_message};
    const struct exec_connection *own = (struct exec_connection *)connection;
    struct exec_stream *exec = mem_alloc(1, sizeof *exec);
    *exec = (struct exec_stream){.stream = {&ops},
                                 .events = *events,
                                 .fd = descriptors_connect_unix(own->socket_path),
                                 .exit_status = STREAM_NO_STATUS};
    if (exec->fd < 0 || send(exec->fd, own->request, strlen(own->request), 0) < 0 ||
        !(exec->poller = handle_new_poll(own->loop, exec->fd, exec))) {
        error_write(error, "cannot reach kubectl proxy: %s", descriptors_strerror(errno));
        descriptors_close(&exec->fd);
        free(exec);
        return NULL;
    }
    if (wslay_event_context_client_init(&exec->websocket, &callbacks, exec) != 0)
        mem_exhausted();
    wslay_event_config_set_max_recv_msg_length(exec->websocket, MESSAGE_MAX_BYTES);
    poll_again(exec);
    return &exec->stream;
}

static void close_connection(struct connection *connection)
{
    struct exec_connection *own = (struct exec_connection *)connection;
    free(own->socket_path);
    free(own->request);
    free(own);
}

struct connection *pod_exec_connection(uv_loop_t *loop, const char *socket_path,
                                       const char *pod_path, const char *container)
{
    static const struct connection_ops ops = {open_shell, close_connection};
    struct strbuf request = {0};
    strbuf_printf(&request, "GET %s/exec?command=/bin/sh&command=-s&stdin=1&stdout=1&stderr=1",
                  pod_path);
    http_add_escaped(&request, "&container=", container);
    /* The key only guards against caches, and there is none on a private socket. */
    strbuf_puts(&request,
                " HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: Y29sZHdhdGNoLWV4ZWMtMQ==\r\n"
                "Sec-WebSocket-Protocol: v4.channel.k8s.io\r\n\r\n");
    struct exec_connection *own = mem_alloc(1, sizeof *own);
    *own = (struct exec_connection){{&ops}, loop, mem_strdup(socket_path), strbuf_take(&request)};
    return &own->connection;
}
