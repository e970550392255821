/* A shell in a pod. The text is all that comes back: the answer to the upgrade, and the frames. */
#include "core/kinds/kubernetes/pod_exec.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

#define SOCKET_PATH "proxy" /* In the scratch folder. */

struct exec_run {
    struct byte_stream *stream;
    struct strbuf output;
};

static void take_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    (void)is_stderr;
    struct exec_run *run = context;
    REQUIRE(run->stream);
    strbuf_add(&run->output, bytes, length);
}

static void take_end(void *context, int exit_status)
{
    struct exec_run *run = context;
    REQUIRE(run->stream && exit_status >= STREAM_NO_STATUS && exit_status <= UINT8_MAX);
    byte_stream_drop(&run->stream);
}

static int listen_as_proxy(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SOCKET_PATH};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(listener, 1) == 0);
    return listener;
}

void fuzz_pod_exec(char *text, size_t length)
{
    int listener = listen_as_proxy();
    uv_loop_t loop = {0};
    uv_loop_init(&loop);
    struct exec_run run = {0};
    struct error error;
    struct connection *connection = pod_exec_connection(&loop, SOCKET_PATH, "/pods/a", "server");
    run.stream = connection->ops->open_shell(
        connection, &(struct byte_stream_events){take_data, take_end, &run}, &error);
    REQUIRE(run.stream);
    run.stream->ops->write(run.stream, "true\n", 5);
    int proxy = accept(listener, NULL, NULL);
    size_t piece = 1 + length / (1 + length % 7);
    for (size_t at = 0; at < length && run.stream; at += piece) {
        REQUIRE(write(proxy, text + at, length - at < piece ? length - at : piece) > 0);
        uv_run(&loop, UV_RUN_NOWAIT);
    }
    shutdown(proxy, SHUT_WR);
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(!run.stream && uv_loop_close(&loop) == 0);
    connection->ops->close(connection);
    strbuf_free(&run.output);
    close(proxy);
    close(listener);
    unlink(SOCKET_PATH);
}
