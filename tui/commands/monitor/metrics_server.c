#include "tui/commands/monitor/metrics_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "tui/commands/monitor/metrics.h"

enum { CONNECTIONS_MAX = 64, IDLE_S = 20 };

struct metrics_server {
    struct MHD_Daemon *daemon;
    struct watch *watch;
    uv_poll_t *poll;
    struct timer *timer;
};

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, // NOLINT(readability-non-const-parameter)
                              void **request)
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    const struct metrics_server *server = context;
    struct strbuf body = {0};
    unsigned status = MHD_HTTP_OK;
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        status = MHD_HTTP_METHOD_NOT_ALLOWED;
    else if (!text_equal(path, "/metrics"))
        status = MHD_HTTP_NOT_FOUND;
    if (status == MHD_HTTP_OK)
        metrics_write(watch_judgement(server->watch), &body);
    else
        strbuf_puts(&body, "coldwatch serves only GET /metrics\n");
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        mem_exhausted();
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void serve(void *context)
{
    struct metrics_server *server = context;
    MHD_UNSIGNED_LONG_LONG due_ms;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &due_ms) == MHD_YES)
        timer_set(server->timer, (int64_t)due_ms + 1, 0);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    serve(poll->data);
}

char *metrics_place_split(const char *place, const char **port)
{
    const char *colon = strrchr(place, ':');
    *port = colon ? colon + 1 : place;
    if (text_to_int(*port) < 1 || text_to_int(*port) > UINT16_MAX)
        return NULL;
    if (!colon || colon == place)
        return mem_strdup("127.0.0.1");
    size_t is_bracketed = *place == '[' && colon[-1] == ']';
    return mem_strndup(place + is_bracketed, (size_t)(colon - place) - 2 * is_bracketed);
}

static struct addrinfo *read_place(const char *place, struct error *error)
{
    const char *port;
    char *address = metrics_place_split(place, &port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found = NULL;
    if (!address || getaddrinfo(address, port, &hints, &found))
        error_write(error,
                    "--listen takes a port from 1 to 65535, or ADDRESS:PORT such as 0.0.0.0:9477, "
                    "not \"%s\"",
                    place);
    free(address);
    return found;
}

static int listen_at(const char *place, struct error *error)
{
    struct addrinfo *address = read_place(place, error);
    if (!address)
        return -1;
    int fd = descriptors_socket(address->ai_family);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, CONNECTIONS_MAX)) {
        error_write(error, "cannot listen on %s: %s; choose another port or address", place,
                    strerror(errno));
        descriptors_close(&fd);
    }
    freeaddrinfo(address);
    return fd;
}

struct metrics_server *metrics_server_open(const char *place, struct error *error)
{
    int fd = listen_at(place, error);
    if (fd < 0)
        return NULL;
    struct metrics_server *server = mem_alloc(1, sizeof *server);
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, fd,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
    if (server->daemon)
        return server;
    error_write(error, "cannot serve on %s: --listen needs Linux, and libmicrohttpd with epoll",
                place);
    free(server);
    return NULL;
}

void metrics_server_attach(struct metrics_server *server, struct watch *watch)
{
    int fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->watch = watch;
    server->timer = timer_new(watch_loop(watch), serve, server);
    server->poll = handle_new_poll(watch_loop(watch), fd, server);
    uv_poll_start(server->poll, UV_READABLE, on_readable);
}

void metrics_server_close(struct metrics_server *server)
{
    if (!server)
        return;
    handle_release(server->poll);
    timer_free(server->timer);
    MHD_stop_daemon(server->daemon);
    free(server);
}
