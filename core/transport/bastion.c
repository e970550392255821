#include "core/transport/bastion.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/shared.h"

enum { REST_MS = 1000 }; /* Between attempts, however many hosts behind it retry. */

struct bastion {
    struct transport *transport;
    TAILQ_ENTRY(bastion) node;
    char *jump;
    struct host_spec host;
    struct route *route;
    TAILQ_HEAD(, passage) passages;
    struct connection *connection;
    bool attempting;
    bool busy; /* It tells its passages of a failure, and must outlive that. */
    enum link_failure failure;
    char *error;
    uint64_t failed_ms;
};

struct passage {
    struct bastion *bastion;
    TAILQ_ENTRY(passage) node;
    const struct route *user;
    struct passage_events events;
    struct timer *timer;
    bool requested;
};

static void free_if_unused(struct bastion *bastion)
{
    if (!TAILQ_EMPTY(&bastion->passages) || bastion->busy)
        return;
    TAILQ_REMOVE(&bastion->transport->bastions, bastion, node);
    route_free(bastion->route);
    host_spec_clear(&bastion->host);
    free(bastion->jump);
    free(bastion->error);
    free(bastion);
}

static void tell(void *context)
{
    struct passage *passage = context;
    const struct bastion *bastion = passage->bastion;
    struct error error;
    if (bastion->connection) {
        passage->events.ready(passage->events.context, bastion->connection,
                              route_uses_system_ssh(bastion->route));
    } else if (!bastion->attempting) {
        passage_withdraw(passage);
        error_write(&error, "at the jump host %s: %s", bastion->host.name, bastion->error);
        passage->events.down(passage->events.context, bastion->failure, error.text);
    }
}

static void on_up(void *context, struct connection *connection)
{
    struct bastion *bastion = context;
    bastion->attempting = false;
    bastion->connection = connection;
    bastion->failure = LINK_FAILURE_NONE;
    struct passage *passage;
    TAILQ_FOREACH (passage, &bastion->passages, node) {
        if (passage->requested)
            timer_call(passage->timer, tell, 0);
    }
}

static struct passage *first_requested(const struct bastion *bastion)
{
    struct passage *passage;
    TAILQ_FOREACH (passage, &bastion->passages, node)
        if (passage->requested)
            return passage;
    return NULL;
}

static void on_down(void *context, enum link_failure failure, const char *error)
{
    struct bastion *bastion = context;
    bastion->attempting = false;
    bastion->connection = NULL;
    bastion->failure = failure;
    bastion->failed_ms = uv_now(bastion->transport->loop);
    mem_set_string(&bastion->error, error);
    bastion->busy = true;
    for (struct passage *passage; (passage = first_requested(bastion));)
        tell(passage);
    bastion->busy = false;
    route_disconnect(bastion->route);
    free_if_unused(bastion);
}

/* The last hop is the bastion, and those before it are its own jump. */
static struct host_spec parse_jump(const char *jump, enum transport_choice choice)
{
    const char *comma = strrchr(jump, ',');
    const char *hop = comma ? comma + 1 : jump;
    hop += text_starts_with(hop, "ssh://") ? strlen("ssh://") : 0;
    const char *at = strrchr(hop, '@');
    const char *name = at ? at + 1 : hop;
    bool bracketed = *name == '[';
    size_t length = strcspn(name + bracketed, bracketed ? "]" : ":");
    const char *colon = strchr(name + bracketed + length, ':');
    int64_t port = colon ? text_to_int(colon + 1) : 0;
    return (struct host_spec){.name = mem_strndup(name + bracketed, length),
                              .user = at ? mem_strndup(hop, (size_t)(at - hop)) : NULL,
                              .port = port > 0 && port <= 65535 ? (int)port : 0,
                              .jump = comma ? mem_strndup(jump, (size_t)(comma - jump)) : NULL,
                              .transport = choice};
}

static struct bastion *find_bastion(struct transport *transport, const char *jump,
                                    enum transport_choice choice)
{
    struct bastion *bastion;
    TAILQ_FOREACH (bastion, &transport->bastions, node) {
        if (bastion->host.transport == choice && text_equal(bastion->jump, jump))
            return bastion;
    }
    bastion = mem_alloc(1, sizeof *bastion);
    *bastion = (struct bastion){transport, .jump = mem_strdup(jump), parse_jump(jump, choice)};
    TAILQ_INIT(&bastion->passages);
    bastion->route =
        route_new(transport, &bastion->host, &(struct route_events){on_up, on_down, bastion});
    TAILQ_INSERT_TAIL(&transport->bastions, bastion, node);
    return bastion;
}

/* Whether `route` is `through`, or goes through it by any number of hops. */
static bool goes_through(const struct transport *transport, const struct route *route,
                         const struct route *through)
{
    if (route == through)
        return true;
    const struct bastion *bastion;
    const struct passage *passage;
    TAILQ_FOREACH (bastion, &transport->bastions, node) {
        if (bastion->route != through)
            continue;
        TAILQ_FOREACH (passage, &bastion->passages, node)
            if (goes_through(transport, route, passage->user))
                return true;
    }
    return false;
}

struct passage *passage_open(struct transport *transport, const char *jump,
                             enum transport_choice choice, const struct route *user,
                             const struct passage_events *events, struct error *error)
{
    struct bastion *bastion = find_bastion(transport, jump, choice);
    if (goes_through(transport, bastion->route, user)) {
        error_write(error, "ProxyJump %s leads in a circle; give the first hop `ProxyJump none`",
                    jump);
        return NULL;
    }
    struct passage *passage = mem_alloc(1, sizeof *passage);
    *passage = (struct passage){bastion, .user = user, *events,
                                .timer = timer_new(transport->loop, NULL, passage)};
    TAILQ_INSERT_TAIL(&bastion->passages, passage, node);
    return passage;
}

void passage_close(struct passage *passage)
{
    if (!passage)
        return;
    TAILQ_REMOVE(&passage->bastion->passages, passage, node);
    free_if_unused(passage->bastion);
    timer_free_then(passage->timer, free);
}

void passage_request(struct passage *passage, bool user_asked)
{
    struct bastion *bastion = passage->bastion;
    bool rested = uv_now(bastion->transport->loop) - bastion->failed_ms >= REST_MS;
    passage->requested = true;
    timer_call(passage->timer, tell, 0);
    if (bastion->connection || bastion->attempting)
        return;
    if (!bastion->error || (rested && (user_asked || link_failure_is_passing(bastion->failure)))) {
        bastion->attempting = true;
        route_connect(bastion->route, user_asked);
    }
}

void passage_withdraw(struct passage *passage)
{
    if (!passage)
        return;
    passage->requested = false;
    timer_stop(passage->timer);
}
