#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/base/unknown.h"
#include "core/transport/command.h"
#include "core/transport/prompt_queue.h"
#include "core/transport/route.h"
#include "core/transport/shared.h"

enum {
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 8000,
    LONGEST_SHELL_RETRY_MS = 60000, /* Each try is a login, and perhaps a line in sudo's log. */
    STEADY_MS = 15000,              /* Up for this long, and the back-off begins anew. */
};

struct link {
    struct transport *transport;
    struct route *route;
    struct commands commands;
    link_status_fn *changed;
    void *context;
    struct timer *report_timer;
    struct timer *retry_timer;
    struct link_status status;
    char *error;
    bool attempting;
    uint64_t up_since_ms;
    int64_t backoff_ms;
};

static void report(void *context)
{
    struct link *link = context;
    struct error error; /* A copy, since the callback may fail or close the link. */
    struct link_status status = link->status;
    text_copy(error.text, sizeof error.text, link->error);
    status.error = status.state == LINK_DOWN ? error.text : NULL;
    link->changed(link->context, &status);
}

static void attempt(struct link *link, bool user_asked)
{
    timer_stop(link->retry_timer);
    link->attempting = true;
    route_connect(link->route, user_asked);
}

static void on_retry(void *context)
{
    attempt(context, false);
}

static int64_t next_delay(struct link *link, enum link_failure failure)
{
    if (!link_failure_is_passing(failure))
        return UNKNOWN;
    if (link->status.state == LINK_UP && failure != LINK_FAILURE_SHELL &&
        uv_now(link->transport->loop) - link->up_since_ms >= STEADY_MS)
        link->backoff_ms = 0;
    int64_t longest = failure == LINK_FAILURE_SHELL ? LONGEST_SHELL_RETRY_MS : LONGEST_RETRY_MS;
    link->backoff_ms = link->backoff_ms ? link->backoff_ms * 2 : FIRST_RETRY_MS;
    if (link->backoff_ms > longest)
        link->backoff_ms = longest;
    return random_between(&link->transport->random, link->backoff_ms * 3 / 4,
                          link->backoff_ms * 5 / 4);
}

static void on_up(void *context, struct connection *connection)
{
    struct link *link = context;
    link->attempting = false;
    link->commands.connection = connection;
    link->commands.user = route_user(link->route);
    link->up_since_ms = uv_now(link->transport->loop);
    link->status = (struct link_status){.state = LINK_UP, .retry_in_ms = UNKNOWN};
    timer_call(link->report_timer, report, 0);
}

static void on_down(void *context, enum link_failure failure, const char *error)
{
    struct link *link = context;
    struct strbuf clean = {0};
    text_clean(&clean, error, strlen(error));
    free(link->error);
    link->error = strbuf_take(&clean);
    int64_t delay = next_delay(link, failure);
    link->status = (struct link_status){LINK_DOWN, failure, .retry_in_ms = delay};
    link->attempting = false;
    timer_call(link->report_timer, report, 0); /* Before the commands report. */
    commands_disconnect(&link->commands, link->error);
    route_disconnect(link->route);
    if (is_known(delay))
        timer_call(link->retry_timer, on_retry, delay);
}

struct link *link_open(struct transport *transport, const struct host_spec *host,
                       link_status_fn *changed, void *context)
{
    return link_open_over(transport, host, NULL, changed, context);
}

struct link *link_open_over(struct transport *transport, const struct host_spec *host,
                            struct connection *connection, link_status_fn *changed, void *context)
{
    struct link *link = mem_alloc(1, sizeof *link);
    *link = (struct link){
        .transport = transport,
        .route = route_new(transport, host, &(struct route_events){on_up, on_down, link}),
        .commands = {.loop = transport->loop, .host = host},
        .changed = changed,
        .context = context,
        .report_timer = timer_new(transport->loop, NULL, link),
        .retry_timer = timer_new(transport->loop, NULL, link),
        .status = {.state = LINK_CONNECTING, .retry_in_ms = UNKNOWN},
    };
    TAILQ_INIT(&link->commands.all);
    transport->link_count++;
    if (connection)
        route_adopt(link->route, connection);
    else
        attempt(link, false);
    return link;
}

void link_close(struct link *link)
{
    link->transport->link_count--;
    commands_cancel(&link->commands);
    route_free(link->route);
    timer_free(link->report_timer);
    timer_free(link->retry_timer);
    free(link->error);
    free(link);
}

void link_fail(struct link *link, enum link_failure failure, const char *error)
{
    if (link->status.state == LINK_UP)
        on_down(link, failure, error);
}

void link_retry(struct link *link)
{
    if (link->status.state != LINK_DOWN || link->attempting)
        return;
    link->backoff_ms = 0;
    prompt_queue_forget_refusals(link->transport->prompt_queue);
    attempt(link, true);
}

const char *link_describe(const struct link *link)
{
    return route_describe(link->route);
}

struct command *link_run(struct link *link, const struct command_request *request)
{
    link->transport->command_ms = uv_now(link->transport->loop);
    return commands_run(&link->commands, request);
}
