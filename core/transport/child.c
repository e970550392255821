#include "core/transport/child.h"

#include <sys/queue.h>

#include <signal.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/timer.h"

enum {
    /* One more than a pipe holds: libuv then reads once per wake-up, and a flood waits its turn. */
    READ_BYTES = 65537,
    MAX_FINAL_READS = 32,
    SSH_FAILED = 255,
};

struct children {
    uv_loop_t *loop;
    TAILQ_HEAD(, child) released; /* Closed, but still running. */
    char buffer[READ_BYTES];
};

struct child {
    struct byte_stream stream;
    struct children *children;
    TAILQ_ENTRY(child) node;
    uv_process_t *process;
    uv_pipe_t *pipes[3]; /* By the child's descriptor. */
    struct byte_stream_events events;
    bool kill_on_close;
    bool is_ssh;
    bool exited;
    bool closed;
};

struct children *children_new(uv_loop_t *loop)
{
    struct children *children = mem_alloc(1, sizeof *children);
    TAILQ_INIT(&children->released);
    children->loop = loop;
    return children;
}

static void forget(struct child *child)
{
    TAILQ_REMOVE(&child->children->released, child, node);
    handle_release_with_data(child->process);
}

void children_close(struct children *children)
{
    while (!TAILQ_EMPTY(&children->released))
        forget(TAILQ_FIRST(&children->released));
    /* A callback that closes all may still be reading from the buffer. */
    timer_free_then(timer_new(children->loop, NULL, children), free);
}

static void close_pipe(struct child *child, int index)
{
    handle_release(child->pipes[index]);
    child->pipes[index] = NULL;
}

static void lend_buffer(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    const struct child *child = pipe->data;
    *buffer = uv_buf_init(child->children->buffer, READ_BYTES);
}

static void on_read(uv_stream_t *pipe, ssize_t length, const uv_buf_t *buffer)
{
    struct child *child = pipe->data;
    bool is_stderr = pipe == (uv_stream_t *)child->pipes[STDERR_FILENO];
    if (length < 0)
        close_pipe(child, is_stderr ? STDERR_FILENO : STDOUT_FILENO);
    else if (length > 0)
        child->events.data(child->events.context, is_stderr, buffer->base, (size_t)length);
}

/* Takes what is in the pipe now. Its end may never come: a grandchild can hold it open. */
static void drain(struct child *child, int index)
{
    for (int i = 0; i < MAX_FINAL_READS && child->pipes[index]; i++) {
        uv_os_fd_t fd = -1;
        uv_fileno((uv_handle_t *)child->pipes[index], &fd);
        ssize_t length = read(fd, child->children->buffer, READ_BYTES);
        if (length <= 0)
            break;
        child->events.data(child->events.context, index == STDERR_FILENO, child->children->buffer,
                           (size_t)length);
    }
    close_pipe(child, index);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct child *child = process->data;
    child->exited = true;
    if (child->closed) {
        forget(child);
        return;
    }
    drain(child, STDOUT_FILENO);
    drain(child, STDERR_FILENO);
    int exit_status = signal_number ? 128 + signal_number : (int)status;
    if (child->is_ssh && (signal_number || status == SSH_FAILED))
        exit_status = STREAM_NO_STATUS;
    if (!child->closed)
        child->events.ended(child->events.context, exit_status);
}

static void child_write(struct byte_stream *stream, const char *bytes, size_t length)
{
    struct child *child = (struct child *)stream;
    if (child->pipes[STDIN_FILENO])
        handle_write(child->pipes[STDIN_FILENO], bytes, length);
}

static void input_flushed(uv_shutdown_t *request, int status)
{
    if (status != UV_ECANCELED && !uv_is_closing((uv_handle_t *)request->handle))
        close_pipe(request->handle->data, STDIN_FILENO);
    free(request);
}

static void child_end_input(struct byte_stream *stream)
{
    struct child *child = (struct child *)stream;
    if (!child->pipes[STDIN_FILENO])
        return;
    uv_shutdown_t *request = mem_alloc(1, sizeof *request);
    if (uv_shutdown(request, (uv_stream_t *)child->pipes[STDIN_FILENO], input_flushed) != 0) {
        free(request);
        close_pipe(child, STDIN_FILENO);
    }
}

static void child_close(struct byte_stream *stream)
{
    struct child *child = (struct child *)stream;
    child->closed = true;
    for (int i = 0; i < 3; i++)
        close_pipe(child, i);
    if (child->exited) {
        handle_release_with_data(child->process);
        return;
    }
    if (child->kill_on_close)
        kill(-child->process->pid, SIGTERM);
    uv_unref((uv_handle_t *)child->process);
    TAILQ_INSERT_TAIL(&child->children->released, child, node);
}

void child_spare(struct byte_stream *stream)
{
    ((struct child *)stream)->kill_on_close = false;
}

static const struct byte_stream_ops child_ops = {child_write, child_end_input, child_close};

/* Real pipes, as sshd gives: /dev/stdin and /dev/stderr cannot be opened on a socket. */
static int make_pipe(struct child *child, int index, int *theirs)
{
    uv_file ends[2];
    int failure = uv_pipe(ends, 0, 0);
    if (failure)
        return failure;
    bool we_write = index == STDIN_FILENO;
    *theirs = ends[!we_write];
    child->pipes[index] = handle_new_pipe(child->children->loop, child);
    return uv_pipe_open(child->pipes[index], ends[we_write]);
}

static int spawn(struct child *child, const struct child_request *request)
{
    uv_stdio_container_t stdio[3];
    int theirs[3] = {-1, -1, -1};
    int failure = 0;
    for (int i = 0; i < 3 && !failure; i++) {
        bool on_socket = request->socket && i != STDERR_FILENO;
        failure = on_socket ? 0 : make_pipe(child, i, &theirs[i]);
        stdio[i].flags = UV_INHERIT_FD;
        stdio[i].data.fd = on_socket ? *request->socket : theirs[i];
    }
    if (!failure) {
        uv_process_options_t options = {.exit_cb = on_process_exit,
                                        .file = request->argv[0],
                                        .args = (char **)request->argv,
                                        .env = (char **)request->environment,
                                        .flags = UV_PROCESS_DETACHED,
                                        .stdio_count = 3,
                                        .stdio = stdio};
        child->process = mem_alloc(1, sizeof *child->process);
        failure = uv_spawn(child->children->loop, child->process, &options);
        child->process->data = child;
    }
    for (int i = 0; i < 3; i++)
        if (theirs[i] >= 0)
            close(theirs[i]);
    return failure;
}

struct byte_stream *child_start(struct children *children, const struct child_request *request,
                                struct error *error)
{
    struct child *child = mem_alloc(1, sizeof *child);
    *child = (struct child){.stream = {&child_ops},
                            .children = children,
                            .events = request->events,
                            .kill_on_close = request->kill_on_close,
                            .is_ssh = request->is_ssh};
    int failure = spawn(child, request);
    if (failure) {
        error_write(error, "cannot run %s: %s", request->argv[0], descriptors_strerror(-failure));
        for (int i = 0; i < 3; i++)
            close_pipe(child, i);
        handle_release(child->process);
        free(child);
        return NULL;
    }
    for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++)
        if (child->pipes[i])
            uv_read_start((uv_stream_t *)child->pipes[i], lend_buffer, on_read);
    return &child->stream;
}

const char **child_argv(const struct names *words)
{
    const char **argv = mem_alloc(words->count + 1, sizeof *argv);
    for (size_t i = 0; i < words->count; i++)
        argv[i] = words->items[i];
    return argv;
}

struct local {
    struct connection connection;
    struct children *children;
};

static struct byte_stream *open_shell(struct connection *connection,
                                      const struct byte_stream_events *events, struct error *error)
{
    struct child_request request = {(const char *[]){"/bin/sh", "-s", NULL}, .events = *events};
    return child_start(((struct local *)connection)->children, &request, error);
}

static void close_connection(struct connection *connection)
{
    free(connection);
}

struct connection *local_connection_new(struct children *children)
{
    static const struct connection_ops ops = {open_shell, close_connection};
    struct local *local = mem_alloc(1, sizeof *local);
    *local = (struct local){{&ops}, children};
    return &local->connection;
}
