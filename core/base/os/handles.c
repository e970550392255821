#include "core/base/os/handles.h"

#include <string.h>

#include "core/base/mem.h"

uv_poll_t *handle_new_poll(uv_loop_t *loop, int fd, void *data)
{
    uv_poll_t *poller = mem_alloc(1, sizeof *poller);
    if (uv_poll_init(loop, poller, fd) != 0) {
        free(poller);
        return NULL;
    }
    poller->data = data;
    return poller;
}

uv_pipe_t *handle_new_pipe(uv_loop_t *loop, void *data)
{
    uv_pipe_t *pipe = mem_alloc(1, sizeof *pipe);
    uv_pipe_init(loop, pipe, 0);
    pipe->data = data;
    return pipe;
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void handle_release(void *handle)
{
    if (handle)
        uv_close(handle, free_handle);
}

static void free_handle_and_data(uv_handle_t *handle)
{
    free(handle->data);
    free(handle);
}

void handle_release_with_data(void *handle)
{
    uv_close(handle, free_handle_and_data);
}

struct write_request {
    uv_write_t request;
    char bytes[];
};

static void written(uv_write_t *request, int status)
{
    (void)status; /* A reader that has gone shows as an end of its output. */
    free(request);
}

void handle_write(uv_pipe_t *pipe, const char *bytes, size_t length)
{
    struct write_request *write = mem_alloc(1, sizeof *write + length);
    memcpy(write->bytes, bytes, length);
    uv_buf_t buffer = uv_buf_init(write->bytes, (unsigned)length);
    if (uv_write(&write->request, (uv_stream_t *)pipe, &buffer, 1, written) != 0)
        free(write);
}
