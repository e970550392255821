#include "core/transport/libssh/carrier.h"

#include <errno.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/stderr_tail.h"
#include "core/base/text.h"
#include "core/transport/child.h"
#include "core/transport/libssh/session.h"
#include "core/transport/openssh/askpass.h"
#include "core/transport/openssh/system_ssh.h"
#include "core/transport/shared.h"

enum { MAX_UNREAD_BYTES = 4 << 20 }; /* Thrice what the session lets its host have in flight. */

struct carrier {
    struct byte_stream *stream;
    struct askpass *askpass;
    uv_pipe_t *pipe; /* The far end, for a bastion. */
    int held_fd;     /* A copy of a command's end: the session fails only once we know why. */
    char *target;
    struct strbuf said;
    bool ended;
    char buffer[1024];
};

static void on_shut(uv_shutdown_t *request, int status)
{
    (void)status;
    free(request);
}

static void on_ended(void *context, int exit_status)
{
    (void)exit_status;
    struct carrier *carrier = context;
    carrier->ended = true;
    byte_stream_drop(&carrier->stream);
    descriptors_close(&carrier->held_fd);
    if (!carrier->pipe)
        return;
    uv_shutdown_t *request = mem_alloc(1, sizeof *request);
    if (uv_shutdown(request, (uv_stream_t *)carrier->pipe, on_shut) != 0)
        free(request);
}

static void on_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct carrier *carrier = context;
    if (is_stderr)
        stderr_tail_add(&carrier->said, bytes, length);
    else if (uv_stream_get_write_queue_size((uv_stream_t *)carrier->pipe) > MAX_UNREAD_BYTES)
        on_ended(carrier, STREAM_NO_STATUS);
    else
        handle_write(carrier->pipe, bytes, length);
}

static void lend_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct carrier *carrier = pipe->data;
    *buffer = uv_buf_init(carrier->buffer, sizeof carrier->buffer);
}

static void on_session_bytes(uv_stream_t *pipe, ssize_t length, const uv_buf_t *buffer)
{
    struct carrier *carrier = pipe->data;
    if (length < 0)
        uv_read_stop(pipe);
    else if (length > 0 && carrier->stream)
        carrier->stream->ops->write(carrier->stream, buffer->base, (size_t)length);
}

static void open_forward(struct carrier *carrier, uv_loop_t *loop,
                         const struct carrier_request *request)
{
    carrier->pipe = handle_new_pipe(loop, carrier);
    uv_pipe_open(carrier->pipe, carrier->held_fd);
    carrier->held_fd = -1;
    uv_read_start((uv_stream_t *)carrier->pipe, lend_buffer, on_session_bytes);
    carrier->stream =
        session_open_forward(request->bastion, ssh_settings_get(request->settings, "hostname"),
                             (int)text_to_int(ssh_settings_get(request->settings, "port")),
                             &(struct byte_stream_events){on_data, on_ended, carrier});
}

static void run_command(struct carrier *carrier, struct transport *transport,
                        const struct carrier_request *request, struct error *error)
{
    const char *shell = getenv("SHELL");
    char *line = mem_printf("exec %s", request->command);
    const char *argv[] = {shell && *shell ? shell : "/bin/sh", "-c", line, NULL};
    carrier->askpass = askpass_open(transport, "a ProxyCommand", &request->events);
    struct child_request child = {argv, askpass_environment(carrier->askpass), &carrier->held_fd,
                                  .kill_on_close = true, .events = {on_data, on_ended, carrier}};
    carrier->stream = child_start(transport->children, &child, error);
    free(line);
}

struct carrier *carrier_open(struct transport *transport, const struct carrier_request *request,
                             int *fd, struct error *error)
{
    int ends[2];
    if (!descriptors_socket_pair(ends)) {
        error_write(error, "%s", descriptors_strerror(errno));
        return NULL;
    }
    struct carrier *carrier = mem_alloc(1, sizeof *carrier);
    const char *jump = ssh_settings_get(request->settings, "proxyjump");
    carrier->held_fd = ends[1];
    carrier->target = jump ? mem_printf("%s cannot reach %s port %s", jump,
                                        ssh_settings_get(request->settings, "hostname"),
                                        ssh_settings_get(request->settings, "port"))
                           : NULL;
    if (request->command)
        run_command(carrier, transport, request, error);
    else
        open_forward(carrier, transport->loop, request);
    *fd = ends[0];
    if (carrier->stream)
        return carrier;
    descriptors_close(fd);
    carrier_close(carrier);
    return NULL;
}

void carrier_session_is_up(struct carrier *carrier)
{
    askpass_close(carrier->askpass);
    carrier->askpass = NULL;
    descriptors_close(&carrier->held_fd);
}

void carrier_close(struct carrier *carrier)
{
    if (!carrier)
        return;
    byte_stream_drop(&carrier->stream);
    carrier_session_is_up(carrier);
    strbuf_free(&carrier->said);
    free(carrier->target);
    if (carrier->pipe)
        handle_release_with_data(carrier->pipe);
    else
        free(carrier);
}

bool carrier_has_failed(const struct carrier *carrier)
{
    return carrier->said.length && !system_ssh_was_dropped(&carrier->said);
}

enum link_failure carrier_explain(const struct carrier *carrier, struct error *error)
{
    if (!carrier->ended || (carrier->target && !carrier->said.length))
        return LINK_FAILURE_NONE;
    struct error cause;
    char *said = stderr_tail_summary(&carrier->said);
    /* A ProxyCommand is often an ssh, whose refused login must not be retried either. */
    enum link_failure failure =
        carrier->target ? LINK_FAILURE_CONNECT : system_ssh_explain(&carrier->said, &cause);
    if (carrier->target)
        error_write(error, "%s: %s; check that the host is up, and that the bastion may forward",
                    carrier->target, said);
    else if (failure != LINK_FAILURE_CONNECT)
        error_write(error, "in its ProxyCommand, %s", cause.text);
    else
        error_write(error, "its ProxyCommand ended%s%s; check that in ssh config",
                    *said ? ": " : "", said);
    free(said);
    return failure;
}
