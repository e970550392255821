#include "core/transport/route.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/bastion.h"
#include "core/transport/child.h"
#include "core/transport/libssh/carrier.h"
#include "core/transport/libssh/dial.h"
#include "core/transport/libssh/known_hosts.h"
#include "core/transport/libssh/session.h"
#include "core/transport/openssh/system_ssh.h"
#include "core/transport/pacer.h"
#include "core/transport/shared.h"
#include "core/transport/ssh_config/ssh_lookup.h"

enum { SSHD_HOLD_MS = 3000, SHARED_HOLD_MS = 1000, MAX_REDIALS = 4, FIRST_REDIAL_MS = 100 };

struct route {
    struct transport *transport;
    const struct host_spec *host;
    struct route_events events;
    struct timer *timer;

    /* Kept from one attempt to the next. */
    struct passage *passage;
    char *beyond_libssh; /* What an attempt with libssh ran into. */
    char *key_types;
    char *description;
    char *user;
    bool uses_system_ssh;
    int redials; /* Since it was last up. */

    /* One attempt, in the order of its steps. */
    bool user_asked;
    struct ssh_lookup *lookup;
    struct ssh_settings *settings;
    struct connection *bastion;
    bool bastion_is_system_ssh;
    struct turn *turn;
    struct known_hosts_search *survey;
    struct dial *dial;
    struct carrier *carrier;
    struct connection *connection;
    int64_t deadline_ms;
    const char *awaited;
    bool up;
};

static void fail(struct route *route, enum link_failure failure, const char *error)
{
    route->events.down(route->events.context, failure, error);
}

static void start_over(struct route *route)
{
    route_disconnect(route);
    route_connect(route, false);
}

static void on_up(void *context)
{
    struct route *route = context;
    route->up = true;
    route->redials = 0;
    timer_stop(route->timer);
    turn_end(route->turn);
    route->turn = NULL;
    ssh_settings_free(route->settings);
    route->settings = NULL;
    if (route->carrier)
        carrier_session_is_up(route->carrier);
    route->events.up(route->events.context, route->connection);
}

static void on_down(void *context, enum link_failure failure, const char *error)
{
    struct route *route = context;
    struct error cause;
    enum link_failure carried = route->carrier && failure == LINK_FAILURE_CONNECT
                                    ? carrier_explain(route->carrier, &cause)
                                    : LINK_FAILURE_NONE;
    fail(route, carried ? carried : failure, carried ? cause.text : error);
}

static void redial(void *context)
{
    route_connect(context, false);
}

/* Pacing makes this rare but cannot prevent it: sshd counts a login for a moment after it has
 * succeeded, and counts those of other users. It says nothing about the host, so nobody is told. */
static void on_dropped(void *context, const char *error)
{
    struct route *route = context;
    if (route->redials == MAX_REDIALS || (route->carrier && carrier_has_failed(route->carrier))) {
        on_down(route, LINK_FAILURE_CONNECT, error);
        return;
    }
    int64_t delay_ms = (int64_t)FIRST_REDIAL_MS << route->redials++;
    route_disconnect(route);
    timer_call(route->timer, redial,
               random_between(&route->transport->random, delay_ms / 2, delay_ms * 3 / 2));
}

static void on_unsupported(void *context, const char *what)
{
    struct route *route = context;
    struct error error;
    if (route->host->transport == TRANSPORT_LIBSSH) {
        error_write(&error, "libssh cannot use %s; set \"transport\" to \"auto\"", what);
        fail(route, LINK_FAILURE_CONFIG, error.text);
        return;
    }
    mem_set_string(&route->beyond_libssh, what);
    start_over(route);
}

static void on_again(void *context, const char *key_types)
{
    struct route *route = context;
    mem_set_string(&route->key_types, key_types);
    start_over(route);
}

static void on_overdue(void *context)
{
    struct route *route = context;
    struct error error;
    error_write(&error, "no answer to %s within %s; the host is down, frozen or overloaded",
                route->awaited, format_span(route->deadline_ms).text);
    fail(route, LINK_FAILURE_CONNECT, error.text);
}

static void set_deadline(void *context, int64_t ms, const char *awaited)
{
    struct route *route = context;
    route->deadline_ms = ms;
    route->awaited = awaited;
    timer_stop(route->timer);
    if (ms)
        timer_call(route->timer, on_overdue, ms);
}

static struct connection_events events_of(struct route *route)
{
    return (struct connection_events){on_up,    on_down,      on_dropped, on_unsupported,
                                      on_again, set_deadline, route};
}

static void on_socket(void *context, int fd, enum link_failure failure, const char *error)
{
    struct route *route = context;
    route->dial = NULL;
    if (fd < 0) {
        fail(route, failure, error);
        return;
    }
    struct session_request request = {fd, route->settings, route->key_types, events_of(route)};
    route->connection = session_start(route->transport, &request);
}

static void open_socket(struct route *route)
{
    char *command = route->bastion_is_system_ssh
                        ? system_ssh_forward_command(route->bastion, route->settings)
                        : ssh_settings_proxy_command(route->settings);
    if (!command && !route->bastion) {
        route->dial = dial_start(route->transport->loop, route->settings, on_socket, route);
        return;
    }
    struct error error;
    int fd = -1;
    struct carrier_request request = {command, route->bastion, route->settings, events_of(route)};
    route->carrier = carrier_open(route->transport, &request, &fd, &error);
    free(command);
    on_socket(route, fd, LINK_FAILURE_CONNECT, error.text);
}

static void on_surveyed(void *context, const struct known_hosts_result *result)
{
    struct route *route = context;
    route->survey = NULL;
    if (!route->key_types)
        route->key_types = mem_strdup(result->types);
    if (result->has_authority && route->host->transport == TRANSPORT_AUTO)
        on_unsupported(route, "a host certificate");
    else
        open_socket(route);
}

static void on_turn(void *context)
{
    struct route *route = context;
    struct transport *transport = route->transport;
    struct error error;
    if (!descriptors_to_spare(&error)) {
        fail(route, LINK_FAILURE_CONNECT, error.text);
    } else if (!route->uses_system_ssh) {
        route->survey =
            known_hosts_search(transport->loop, route->settings, NULL, false, on_surveyed, route);
    } else {
        struct system_ssh_request request = {route->host, route->settings, route->bastion,
                                             events_of(route)};
        route->connection = system_ssh_start(transport, &request, &error);
        if (!route->connection)
            fail(route, LINK_FAILURE_CONNECT, error.text);
    }
}

/* Processes are costly here, and those of a ProxyCommand often meet at one bastion's sshd. */
static void wait_for_turn(struct route *route)
{
    const struct ssh_settings *settings = route->settings;
    bool spawns = route->uses_system_ssh || ssh_settings_get(settings, "proxycommand");
    char *gate = spawns ? mem_strdup("processes")
                        : mem_printf("%s %s", ssh_settings_get(settings, "hostname"),
                                     ssh_settings_get(settings, "port"));
    route->turn = pacer_wait(
        route->transport->connect_pacer,
        &(struct turn_request){gate, spawns ? SHARED_HOLD_MS : SSHD_HOLD_MS, on_turn, route});
    free(gate);
}

static void on_bastion_ready(void *context, struct connection *connection, bool is_system_ssh)
{
    struct route *route = context;
    route->bastion = connection;
    route->bastion_is_system_ssh = is_system_ssh;
    wait_for_turn(route);
}

static void on_bastion_down(void *context, enum link_failure failure, const char *error)
{
    struct route *route = context;
    fail(route, failure == LINK_FAILURE_LOST && !route->up ? LINK_FAILURE_CONNECT : failure, error);
}

static void choose_transport(struct route *route, bool has_master)
{
    enum transport_choice choice = route->host->transport;
    const char *reason = has_master             ? "your ControlMaster"
                         : route->beyond_libssh ? route->beyond_libssh
                                                : ssh_settings_beyond_libssh(route->settings);
    route->uses_system_ssh = choice == TRANSPORT_SSH || (choice == TRANSPORT_AUTO && reason);
    mem_set_string(&route->user, ssh_settings_get(route->settings, "user"));
    char *account = ssh_settings_account(route->settings);
    bool has_reason = route->uses_system_ssh && reason;
    free(route->description);
    route->description =
        mem_printf("%s, by %s%s%s", account, route->uses_system_ssh ? "the system ssh" : "libssh",
                   has_reason ? " for " : "", has_reason ? reason : "");
    free(account);
}

static void on_settings(void *context, struct ssh_settings *settings, enum link_failure failure,
                        const char *error)
{
    struct route *route = context;
    route->lookup = NULL;
    route->settings = settings;
    if (!settings) {
        fail(route, failure, error);
        return;
    }
    bool has_master =
        route->host->transport != TRANSPORT_LIBSSH && ssh_settings_live_master(settings);
    choose_transport(route, has_master);
    if (!route->uses_system_ssh && ssh_settings_is_on(settings, "revokedhostkeys")) {
        on_unsupported(route, "RevokedHostKeys");
        return;
    }
    /* The new passage is opened before the old one closes, which keeps the bastion connected. */
    const char *jump = has_master ? NULL : ssh_settings_get(settings, "proxyjump");
    struct passage *previous = route->passage;
    struct passage_events events = {on_bastion_ready, on_bastion_down, route};
    struct error cause;
    route->passage = jump ? passage_open(route->transport, jump,
                                         route->uses_system_ssh ? TRANSPORT_SSH : TRANSPORT_AUTO,
                                         route, &events, &cause)
                          : NULL;
    passage_close(previous);
    if (route->passage)
        passage_request(route->passage, route->user_asked);
    else if (jump)
        fail(route, LINK_FAILURE_CONFIG, cause.text);
    else
        wait_for_turn(route);
}

static void connect_locally(void *context)
{
    struct route *route = context;
    mem_set_string(&route->description, "this machine, without ssh");
    route->connection = local_connection_new(route->transport->children);
    on_up(route);
}

struct route *route_new(struct transport *transport, const struct host_spec *host,
                        const struct route_events *events)
{
    struct route *route = mem_alloc(1, sizeof *route);
    *route =
        (struct route){transport, host, *events, .timer = timer_new(transport->loop, NULL, route)};
    return route;
}

void route_free(struct route *route)
{
    route_disconnect(route);
    passage_close(route->passage);
    free(route->beyond_libssh);
    free(route->key_types);
    free(route->description);
    free(route->user);
    timer_free_then(route->timer, free);
}

void route_connect(struct route *route, bool user_asked)
{
    route->user_asked = user_asked;
    if (text_equal(route->host->address, "local"))
        timer_call(route->timer, connect_locally, 0);
    else
        route->lookup = ssh_lookup_start(route->transport, route->host, on_settings, route);
}

void route_adopt(struct route *route, struct connection *connection)
{
    route->connection = connection;
    timer_call(route->timer, on_up, 0);
}

void route_disconnect(struct route *route)
{
    timer_stop(route->timer);
    if (route->connection)
        route->connection->ops->close(route->connection);
    carrier_close(route->carrier);
    dial_cancel(route->dial);
    known_hosts_cancel(route->survey);
    turn_end(route->turn);
    passage_withdraw(route->passage);
    ssh_settings_free(route->settings);
    ssh_lookup_cancel(route->lookup);
    *route = (struct route){route->transport,
                            route->host,
                            route->events,
                            route->timer,
                            route->passage,
                            route->beyond_libssh,
                            route->key_types,
                            route->description,
                            route->user,
                            route->uses_system_ssh,
                            .redials = route->redials};
}

bool route_uses_system_ssh(const struct route *route)
{
    return route->uses_system_ssh;
}

const char *route_describe(const struct route *route)
{
    return route->description;
}

const char *route_user(const struct route *route)
{
    return route->user;
}
