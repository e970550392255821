/* Finds the server whose ranks each Ray node holds. */
#include "core/judge/group/ray.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/settings/ray_node.h"

enum { SAME_ERROR_MS = SECOND_MS };

/* A name by which nodes may know a server's cluster: HOST:PORT, or only HOST. */
struct alias {
    const char *name;
    struct service_analysis *server; /* NULL if several running servers share it. */
};

struct aliases {
    struct alias *items;
    size_t count;
};

static bool is_node(const struct service_analysis *analysis)
{
    return analysis->summary->ray_node && !analysis->summary->arg_count;
}

static bool has_ended(const struct service_analysis *analysis)
{
    return analysis->run->unit.activity != UNIT_ACTIVE &&
           analysis->run->unit.activity != UNIT_UNOBSERVED;
}

const char *ray_named_address(const struct service_analysis *server)
{
    if (server->status->state != STATE_FAILED)
        return NULL;
    const struct setting *lost = summary_fact(server->summary, "lost_rank_address");
    const struct setting *failed = summary_fact(server->summary, "failed_rank_address");
    /* A rank that only reports a lost peer is a victim, and so is one that went after the error. */
    if (failure_is_secondhand(server->status->cause))
        return lost ? lost->value : NULL;
    if (failed)
        return failed->value;
    bool came_first = lost && span_between(server->summary->cause_line.at_ms,
                                           lost->evidence.at_ms) <= SAME_ERROR_MS;
    return came_first ? lost->value : NULL;
}

bool ray_is_at(const struct service_analysis *member, const char *address)
{
    const struct host_info *info = &member->host->info;
    for (size_t i = 0; i < info->address_count; i++)
        if (text_equal(info->addresses[i], address))
            return true;
    return address && is_node(member) && text_equal(member->summary->ray_node->address, address);
}

static const char *stated_cluster(const struct service_analysis *server)
{
    const struct setting *fact = summary_fact(server->summary, "ray_cluster");
    return fact ? fact->value : NULL;
}

static bool asks_for_ray(const struct service_analysis *server)
{
    const struct setting *fact = summary_fact(server->summary, "executor");
    return fact && text_equal(fact->value, "ray");
}

/* Before its log names the cluster, and where a node calls the head by a name, the server is taken
 * to run on the cluster's head. */
static void add_aliases(struct aliases *aliases, struct service_analysis *server)
{
    const char *cluster = stated_cluster(server);
    const struct host_info *info = &server->host->info;
    if (!cluster && !asks_for_ray(server))
        return;
    const char *names[HOST_ADDRESSES_MAX + 3] = {cluster, info->hostname, server->host->name};
    for (size_t i = 0; !cluster && i < info->address_count; i++)
        names[i + 3] = info->addresses[i];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && *names[i])
            *ARRAY_PUSH(aliases->items, aliases->count) = (struct alias){names[i], server};
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct alias *)left)->name, ((const struct alias *)right)->name);
}

/* Of the servers with one alias, one that runs comes first, and then the newest. */
static int compare_aliases(const void *left, const void *right)
{
    const struct service_analysis *a = ((const struct alias *)left)->server;
    const struct service_analysis *b = ((const struct alias *)right)->server;
    int order = compare_names(left, right);
    if (order || has_ended(a) != has_ended(b))
        return order ? order : has_ended(a) - has_ended(b);
    return (a->run->started_ms < b->run->started_ms) - (a->run->started_ms > b->run->started_ms);
}

static void keep_best(struct aliases *aliases)
{
    qsort(aliases->items, aliases->count, sizeof *aliases->items, compare_aliases);
    size_t kept = 0;
    for (size_t i = 0; i < aliases->count; i++) {
        struct alias alias = aliases->items[i];
        if (!kept || compare_names(&aliases->items[kept - 1], &alias) != 0)
            aliases->items[kept++] = alias;
        else if (alias.server != aliases->items[kept - 1].server && !has_ended(alias.server))
            aliases->items[kept - 1].server = NULL;
    }
    aliases->count = kept;
}

static struct service_analysis *find_server(const struct aliases *aliases,
                                            const struct service_analysis *node)
{
    const char *cluster = node->summary->ray_node->cluster;
    int host_length = (int)strcspn(cluster, ":");
    const char *names[] = {cluster, host_length
                                        ? arena_printf(node->arena, "%.*s", host_length, cluster)
                                        : node->host->name};
    for (size_t i = 0; aliases->count && i < COUNT_OF(names); i++) {
        const struct alias *found = bsearch(&(struct alias){.name = names[i]}, aliases->items,
                                            aliases->count, sizeof *found, compare_names);
        if (found)
            return found->server;
    }
    return NULL;
}

static bool held_a_rank(const struct run *run, const struct service_analysis *server)
{
    return run && activity_vitals(run->activity)->ray_rank_seen_ms >= server->run->started_ms &&
           is_known(activity_vitals(run->activity)->ray_rank_seen_ms);
}

static bool has_logged(const struct service_analysis *node, const struct service_analysis *server)
{
    const char *addresses = server->summary->rank_addresses;
    const char *address = node->summary->ray_node->address;
    return addresses && strstr(addresses, arena_printf(node->arena, " %s ", address));
}

/* A cluster may have more nodes than its server needs, and what befalls those is no failure. */
static bool is_spare(const struct service_analysis *node, const struct service_analysis *server)
{
    if (held_a_rank(node->run, server) || held_a_rank(node->service->previous_run, server) ||
        has_logged(node, server) || ray_is_at(node, ray_named_address(server)) ||
        server->summary->awaits_nodes)
        return false;
    int64_t ended_ms = node->run->unit.ended_ms;
    if (has_ended(node) && node->status->state != STATE_UNKNOWN)
        return !is_known(ended_ms) ||
               ended_ms < later_of(server->run->started_ms, server->ready_ms) ||
               (server->status->state == STATE_READY && is_known(node->vitals->sampled_ms));
    return server->status->state == STATE_READY &&
           (node->run->process_count || node->run->started_ms > server->ready_ms);
}

void ray_describe_untied(struct service_analysis *analysis)
{
    if (is_node(analysis) && analysis->status->state == STATE_RUNNING)
        analysis->status->reason =
            arena_printf(analysis->arena, "a Ray node of %s, tied to no watched server",
                         analysis->summary->ray_node->cluster);
}

static void tie(struct service_analysis *node, struct service_analysis *server)
{
    struct service_status *status = node->status;
    if (server && !is_spare(node, server)) {
        node->ray_server = server;
        status->counts |= ray_is_at(node, ray_named_address(server));
        if (!server->ray_cluster)
            server->ray_cluster = node->summary->ray_node->cluster;
        return;
    }
    /* It will never be ready, so nothing may wait for one that was only discovered. */
    status->counts &= !node->service->spec.discovered;
    ray_describe_untied(node);
}

void ray_tie_nodes(struct service_analysis *analyses, size_t count)
{
    struct aliases aliases = {0};
    bool has_nodes = false;
    for (size_t i = 0; i < count; i++)
        has_nodes |= is_node(&analyses[i]);
    for (struct service_analysis *server = analyses; server < analyses + count; server++) {
        if (!server->status->counts || !server->summary->engine)
            continue;
        if (has_nodes)
            add_aliases(&aliases, server);
        const char *address = ray_named_address(server);
        if (server->summary->awaits_nodes || (address && !ray_is_at(server, address)))
            server->ray_cluster = server->host->name;
    }
    if (aliases.count)
        keep_best(&aliases);
    for (struct service_analysis *node = analyses; node < analyses + count; node++)
        if (is_node(node))
            tie(node, find_server(&aliases, node));
    for (struct service_analysis *server = analyses; server < analyses + count; server++)
        if (server->ray_cluster && stated_cluster(server))
            server->ray_cluster = stated_cluster(server);
    free(aliases.items);
}
