#include "core/transport/route.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/transport/child.h"
#include "core/transport/complaints.h"
#include "core/transport/handles.h"
#include "core/transport/shared.h"

struct route {
    struct connection connection;
    struct transport *transport;
    const struct host_spec *host;
    struct route_events events;
    uv_timer_t *timer;
    struct channel *trial;
    struct strbuf said;
};

static struct channel *open_shell(struct connection *connection,
                                  const struct channel_events *events, struct error *error)
{
    const struct route *route = (struct route *)connection;
    const struct host_spec *host = route->host;
    bool local = text_equal(host->address, "local");
    const char *argv[12] = {"ssh", "-ToBatchMode=yes", "-oConnectTimeout=8"};
    size_t count = 3;
    if (route->transport->ssh_config) {
        argv[count++] = "-F";
        argv[count++] = route->transport->ssh_config;
    }
    if (host->user) {
        argv[count++] = "-l";
        argv[count++] = host->user;
    }
    argv[count++] = host->address ? host->address : host->name;
    argv[count] = REMOTE_SHELL;
    struct child_request request = {.argv = local ? (const char *[]){"/bin/sh", "-s", NULL} : argv,
                                    .kill_on_close = !local,
                                    .is_ssh = !local,
                                    .events = *events};
    return child_start(route->transport->children, &request, error);
}

static const struct connection_ops ops = {.open_shell = open_shell};

static void on_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    if (is_stderr)
        complaints_add(&((struct route *)context)->said, bytes, length);
}

static void on_ended(void *context, int status)
{
    struct route *route = context;
    char *said = complaints_summary(&route->said);
    route_disconnect(route);
    if (status == CHANNEL_NO_STATUS)
        route->events.down(route->events.context, LINK_FAILURE_CONNECT, said);
    else
        route->events.up(route->events.context, &route->connection);
    free(said);
}

static void begin(uv_timer_t *timer)
{
    struct route *route = timer->data;
    struct error error;
    route->trial =
        open_shell(&route->connection, &(struct channel_events){on_data, on_ended, route}, &error);
    if (route->trial)
        route->trial->ops->end_input(route->trial);
    else
        route->events.down(route->events.context, LINK_FAILURE_CONNECT, error.text);
}

struct route *route_new(struct transport *transport, const struct host_spec *host,
                        const struct route_events *events)
{
    struct route *route = mem_alloc(1, sizeof *route);
    *route = (struct route){
        {&ops}, transport, host, *events, .timer = handle_new_timer(transport->loop, route)};
    return route;
}

void route_free(struct route *route)
{
    route_disconnect(route);
    handle_release_with_data(route->timer);
}

void route_connect(struct route *route, bool user_asked)
{
    (void)user_asked;
    uv_timer_start(route->timer, begin, 0, 0);
}

void route_disconnect(struct route *route)
{
    if (route->trial)
        route->trial->ops->close(route->trial);
    route->trial = NULL;
    strbuf_free(&route->said);
}
