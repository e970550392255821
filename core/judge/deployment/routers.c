/* A router serves only through its workers, which its log names by their addresses. */
#include <string.h>
#include <strings.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/deployment/deployment_analysis.h"

enum { NOTES_MAX = 2 };

static const char *const list_facts[ROLE_ROUTER] = {"workers", "prefill_workers", "decode_workers"};

static const char *fact_of(const struct replica_analysis *router, const char *key)
{
    const struct setting *fact = summary_fact(router->head->summary, key);
    return fact ? fact->value : NULL;
}

/* By name, a host is the same with or without its domain. */
static bool is_named(const char *name, const char *wanted)
{
    size_t length = strcspn(wanted, ".");
    if (!wanted[strspn(wanted, "0123456789.")] || (wanted[length] && strchr(name, '.')))
        return strcasecmp(name, wanted) == 0;
    return strcspn(name, ".") == length && strncasecmp(name, wanted, length) == 0;
}

static bool is_at(const struct host *host, const char *wanted, const struct host *routers_host)
{
    if (text_starts_with(wanted, "127.") || text_equal(wanted, "localhost") ||
        text_equal(wanted, "0.0.0.0") || text_equal(wanted, "::1"))
        return host == routers_host;
    for (size_t i = 0; i < host->info.address_count; i++)
        if (text_equal(host->info.addresses[i], wanted))
            return true;
    return is_named(host->name, wanted) || is_named(host->info.hostname, wanted);
}

/* Of two services with one port, the one that serves is meant. */
static void find_worker(struct listed_worker *worker, const struct replica_analysis *router,
                        struct replica_set all)
{
    const char *colon = strrchr(worker->address, ':');
    if (!colon)
        return;
    int is_bracketed = *worker->address == '[';
    const char *host =
        arena_printf(router->head->arena, "%.*s", (int)(colon - worker->address) - 2 * is_bracketed,
                     worker->address + is_bracketed);
    int64_t port = text_to_int(colon + 1);
    for (size_t r = 0; r < all.count; r++) {
        struct replica_analysis *replica = all.items[r];
        for (size_t m = 0; replica != router && m < replica->replica.member_count; m++) {
            const struct service_analysis *member = replica->members[m];
            if ((!worker->replica || !worker->replica->replica.serves) &&
                (member->memo->port ? member->memo->port : service_port(member->service)) == port &&
                is_at(member->host, host, router->head->host)) {
                worker->replica = replica;
                worker->member = member;
            }
        }
    }
}

static void read_list(struct replica_analysis *router, struct replica_set all)
{
    struct arena *arena = router->head->arena;
    size_t room = 0;
    for (enum role role = 0; role < ROLE_ROUTER; role++)
        for (const char *at = fact_of(router, list_facts[role]); at && (at = strstr(at, "://"));
             at++)
            room++;
    ARENA_ARRAY(arena, router->workers, room);
    for (enum role role = 0; role < ROLE_ROUTER; role++) {
        for (const char *at = fact_of(router, list_facts[role]); at && (at = strstr(at, "://"));) {
            struct listed_worker *worker = &router->workers[router->worker_count++];
            at += strlen("://");
            worker->address = arena_printf(arena, "%.*s", (int)strcspn(at, "\"', /@"), at);
            worker->role = role;
            find_worker(worker, router, all);
        }
    }
}

/* A router that lists no worker, such as Dynamo's, may still say which model it serves. */
static struct tie tie_of_router(const struct replica_analysis *router, struct replica_set all)
{
    struct tie tie = router->tie;
    for (size_t i = 0; i < router->worker_count; i++) {
        const struct replica_analysis *worker = router->workers[i].replica;
        if (worker && worker->tie.kind > tie.kind)
            tie = worker->tie;
    }
    for (size_t i = 0; !tie.kind && router->model && i < all.count; i++)
        if (all.items[i]->replica.role != ROLE_ROUTER &&
            text_equal(all.items[i]->model, router->model))
            tie = all.items[i]->tie;
    if (!tie.kind && router->worker_count)
        return (struct tie){TIE_ROUTER, router->replica.name};
    return tie;
}

void routers_tie(struct replica_set all)
{
    for (size_t r = 0; r < all.count; r++) {
        struct replica_analysis *router = all.items[r];
        if (router->replica.role != ROLE_ROUTER)
            continue;
        read_list(router, all);
        for (struct listed_worker *listed = router->workers;
             listed < router->workers + router->worker_count; listed++) {
            struct replica_analysis *worker = listed->replica;
            if (!worker || !listed->role || worker->replica.role)
                continue;
            worker->replica.role = listed->role;
            worker->tie.kind = worker->tie.kind == TIE_MODEL ? TIE_SPLIT_MODEL : worker->tie.kind;
        }
        router->tie = tie_of_router(router, all);
        for (size_t i = 0; i < router->worker_count; i++) {
            struct replica_analysis *worker = router->workers[i].replica;
            if (!worker)
                continue;
            worker->is_listed = true;
            /* One router may stand before the deployments of several models. */
            if (worker->tie.kind != TIE_DECLARED &&
                (worker->tie.kind != TIE_MODEL || router->tie.kind != TIE_MODEL))
                worker->tie = router->tie;
        }
    }
}

static bool has_first_list(const struct replica_analysis *router)
{
    for (enum role role = 0; role < ROLE_ROUTER; role++) {
        const char *list = fact_of(router, list_facts[role]);
        if (list && text_ends_with(list, TEXT_CUT_MARK))
            return false;
    }
    return router->worker_count && !fact_of(router, "workers_change");
}

/* In a part of its log that was not read, workers may have been added or removed. */
static bool has_whole_list(const struct replica_analysis *router)
{
    return has_first_list(router) && !router->head->run->has_gap;
}

/* What a router has of one role. A worker that cannot be seen may serve. */
struct supply {
    size_t count;
    size_t serving;
    size_t unseen;
    size_t broken;
};

static void count_worker(struct supply *supply, const struct replica_analysis *worker)
{
    enum state state = worker ? worker->replica.state : STATE_UNKNOWN;
    supply->count++;
    supply->serving += state == STATE_READY;
    supply->unseen += state == STATE_UNKNOWN || state == STATE_RUNNING;
    supply->broken += state_is_problem(state);
}

static struct supply supply_of(const struct deployment_analysis *analysis,
                               const struct replica_analysis *router, enum role role)
{
    struct supply supply = {0};
    if (!has_whole_list(router)) {
        for (size_t i = 0; i < analysis->roles[role].count; i++)
            count_worker(&supply, analysis->roles[role].items[i]);
        return supply;
    }
    for (size_t i = 0; i < router->worker_count; i++) {
        const struct listed_worker *worker = &router->workers[i];
        if (worker->role != role)
            continue;
        if (worker->member && readiness_is_worker(worker->member)) {
            supply.count++;
            supply.broken++;
        } else {
            count_worker(&supply, worker->replica);
        }
    }
    return supply;
}

static void deny_ready(struct replica_analysis *router, enum state state, const char *reason)
{
    analysis_conclude(router->head, state, reason);
    router->replica.state = state;
    router->replica.serves = false;
    router->lacks_workers = true;
}

static void judge_supply(struct deployment_analysis *analysis, struct replica_analysis *router)
{
    bool is_seen_to_serve = false;
    for (enum role role = 0; role < ROLE_ROUTER; role++) {
        struct supply supply = supply_of(analysis, router, role);
        is_seen_to_serve |= supply.serving > 0;
        if (!supply.count || supply.serving || supply.unseen)
            continue;
        deny_ready(router, supply.broken == supply.count ? STATE_UNHEALTHY : STATE_WAITING,
                   arena_printf(analysis->arena, "it has no %s%sworker that serves",
                                role ? role_names[role] : "", role ? " " : ""));
        return;
    }
    if (text_equal(fact_of(router, "has_workers"), "false") && !is_seen_to_serve &&
        !router->head->run->has_gap && router->head->summary->requests.successes_in_a_row == 0)
        deny_ready(router, STATE_WAITING, "no worker has joined it yet");
}

static void note_list(struct deployment_analysis *analysis, const struct replica_analysis *router)
{
    struct arena *arena = analysis->arena;
    const char *name = router->replica.name, *down = NULL;
    bool is_current = has_whole_list(router);
    const char *lists = is_current ? "lists" : "was started with";
    size_t down_count = 0, notes = 0;
    for (size_t i = 0; i < router->worker_count; i++) {
        const struct listed_worker *worker = &router->workers[i];
        if (!worker->member)
            continue;
        const char *host = worker->member->host->name;
        enum state state = worker->replica->replica.state;
        if (readiness_is_worker(worker->member) && notes++ < NOTES_MAX) {
            analysis->culprit = is_current ? router->head : analysis->culprit;
            deployment_note(analysis,
                            arena_printf(arena,
                                         "The router on %s %s %s (%s), which is not the head of "
                                         "its server and takes no requests",
                                         name, lists, host, worker->address),
                            is_current);
        } else if ((state == STATE_FAILED || state == STATE_STOPPED) && down_count++ < NOTES_MAX) {
            down = arena_join(arena, down, " and ", host);
        }
    }
    if (down_count > NOTES_MAX)
        down = arena_printf(arena, "%s and %zu more", down, down_count - NOTES_MAX);
    if (down && !router->lacks_workers)
        deployment_note(analysis,
                        arena_printf(arena, "The router on %s %s %s, which %s down", name, lists,
                                     down, down_count > 1 ? "are" : "is"),
                        false);
}

/* An address that matches no watched service may be that of a replica which seems unlisted. */
static void note_unlisted(struct deployment_analysis *analysis)
{
    struct replica_set routers = analysis->roles[ROLE_ROUTER];
    bool is_current = true;
    for (size_t r = 0; r < routers.count; r++) {
        if (!has_first_list(routers.items[r]))
            return;
        is_current &= has_whole_list(routers.items[r]);
        for (size_t i = 0; i < routers.items[r]->worker_count; i++)
            if (!routers.items[r]->workers[i].replica)
                return;
    }
    for (size_t i = 0, notes = 0; i < analysis->all.count - routers.count; i++) {
        const struct replica_analysis *replica = analysis->all.items[i];
        if (replica->replica.serves && !replica->is_listed && notes++ < NOTES_MAX)
            deployment_note(analysis,
                            arena_printf(analysis->arena, "%s serves, but no router %s it",
                                         replica->replica.name,
                                         is_current ? "lists" : "was started with"),
                            false);
    }
}

void routers_judge(struct deployment_analysis *analysis)
{
    struct replica_set routers = analysis->roles[ROLE_ROUTER];
    for (size_t i = 0; i < routers.count; i++) {
        struct replica_analysis *router = routers.items[i];
        const char *refusing = fact_of(router, "refusing_worker");
        if (router->replica.serves)
            judge_supply(analysis, router);
        if (has_first_list(router))
            note_list(analysis, router);
        else if (refusing && router->head->run->unit.is_saved)
            deployment_note(analysis,
                            arena_printf(analysis->arena,
                                         "The router got 404 from %s, which is how a node other "
                                         "than its server's head answers",
                                         refusing),
                            false);
    }
    if (routers.count)
        note_unlisted(analysis);
}
