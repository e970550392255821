#include "core/transport/libssh/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/os/handles.h"
#include "core/base/os/thread_task.h"
#include "core/base/text.h"
#include "core/base/timer.h"

enum { NEXT_ADDRESS_MS = 2500 };

/* Outlives a dial that is cancelled while the resolver hangs. */
struct name_query {
    struct dial *dial;
    char *host;
    char *port;
    struct addrinfo hints;
    struct addrinfo *addresses;
    int status;
};

struct dial {
    dial_fn *done;
    void *context;
    struct timer *timer;
    int64_t patience_ms;
    struct name_query *query;
    struct thread_task *task;
    const struct addrinfo *next;
    int fd;
    uv_poll_t *poller;
};

static void free_query(void *data)
{
    struct name_query *query = data;
    if (query->addresses)
        freeaddrinfo(query->addresses);
    free(query->host);
    free(query->port);
    free(query);
}

static void hang_up(struct dial *dial)
{
    handle_release(dial->poller);
    dial->poller = NULL;
    descriptors_close(&dial->fd);
}

void dial_cancel(struct dial *dial)
{
    if (!dial)
        return;
    hang_up(dial);
    if (dial->task)
        thread_task_abandon(dial->task, free_query);
    else
        free_query(dial->query);
    timer_free_then(dial->timer, free);
}

static void finish(struct dial *dial, int fd, enum link_failure failure, const char *error)
{
    dial_cancel(dial);
    dial->done(dial->context, fd, failure, error);
}

static void try_next(struct dial *dial, int last_errno);

static void on_silence(void *context)
{
    try_next(context, ETIMEDOUT);
}

static void on_writable(uv_poll_t *poller, int status, int events)
{
    (void)events;
    struct dial *dial = poller->data;
    int failure = 0;
    getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure || status < 0) {
        try_next(dial, failure ? failure : ECONNRESET);
        return;
    }
    int fd = dial->fd;
    dial->fd = -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    finish(dial, fd, LINK_FAILURE_NONE, NULL);
}

/* Gives an errno, or 0 if the connect is under way. */
static int begin_connect(struct dial *dial, const struct addrinfo *address)
{
    dial->fd = descriptors_socket(address->ai_family);
    if (dial->fd < 0)
        return errno;
    descriptors_set_blocking(dial->fd, false);
    if (connect(dial->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    dial->poller = handle_new_poll(timer_loop(dial->timer), dial->fd, dial);
    if (!dial->poller)
        return ENOMEM;
    uv_poll_start(dial->poller, UV_WRITABLE, on_writable);
    timer_call(dial->timer, on_silence, address->ai_next ? NEXT_ADDRESS_MS : dial->patience_ms);
    return 0;
}

static void try_next(struct dial *dial, int last_errno)
{
    while (dial->next) {
        const struct addrinfo *address = dial->next;
        dial->next = address->ai_next;
        hang_up(dial);
        last_errno = begin_connect(dial, address);
        if (!last_errno)
            return;
    }
    struct error error;
    error_write(&error, "cannot connect to %s port %s: %s%s", dial->query->host, dial->query->port,
                descriptors_strerror(last_errno),
                last_errno == ECONNREFUSED ? "; check that sshd runs there, on that port"
                : last_errno == EMFILE     ? ""
                                           : "; check that the host is up and can be reached");
    finish(dial, -1, LINK_FAILURE_CONNECT, error.text);
}

static void resolve(void *data)
{
    struct name_query *query = data;
    query->status = getaddrinfo(query->host, query->port, &query->hints, &query->addresses);
}

static void on_resolved(void *data)
{
    struct name_query *query = data;
    if (query->status == 0) {
        query->dial->next = query->addresses;
        try_next(query->dial, EHOSTUNREACH);
        return;
    }
    struct error error;
    error_write(&error,
                "cannot resolve %s: %s; check the name, or give it a HostName in ssh config",
                query->host, gai_strerror(query->status));
    finish(query->dial, -1, LINK_FAILURE_NAME, error.text);
}

static void on_resolver_silence(void *context)
{
    struct dial *dial = context;
    struct error error;
    error_write(&error, "cannot resolve %s: no answer within %s; check this machine's DNS",
                dial->query->host, format_span(dial->patience_ms).text);
    finish(dial, -1, LINK_FAILURE_NAME, error.text);
}

static void begin(void *context)
{
    struct dial *dial = context;
    struct name_query *query = dial->query;
    query->hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    resolve(query);
    if (query->status == 0) {
        on_resolved(query);
        return;
    }
    query->hints.ai_flags = AI_NUMERICSERV;
    dial->task = thread_task_start(timer_loop(dial->timer), resolve, on_resolved, query);
    timer_call(dial->timer, on_resolver_silence, dial->patience_ms);
}

struct dial *dial_start(uv_loop_t *loop, const struct ssh_settings *settings, dial_fn *done,
                        void *context)
{
    const char *family = ssh_settings_get(settings, "addressfamily");
    struct dial *dial = mem_alloc(1, sizeof *dial);
    *dial = (struct dial){done,
                          context,
                          timer_new(loop, NULL, dial),
                          ssh_settings_connect_ms(settings),
                          .query = mem_alloc(1, sizeof *dial->query),
                          .fd = -1};
    *dial->query = (struct name_query){
        .dial = dial,
        .host = mem_strdup(ssh_settings_get(settings, "hostname")),
        .port = mem_strdup(ssh_settings_get(settings, "port")),
        .hints = {.ai_socktype = SOCK_STREAM,
                  .ai_family = text_equal(family, "inet")    ? AF_INET
                               : text_equal(family, "inet6") ? AF_INET6
                                                             : AF_UNSPEC},
    };
    timer_call(dial->timer, begin, 0);
    return dial;
}
