#include "core/kinds/kubernetes/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/kinds/manager.h"

enum { TICK_MS = 1000 };

struct clusters {
    struct cluster **items;
    size_t count;
};

const char *cluster_namespace(const char *host_name)
{
    const char *colon = strchr(host_name, ':');
    return colon ? colon + 1 : "";
}

static void advance(void *context)
{
    struct cluster *cluster = context;
    timer_set(cluster->timer, TICK_MS, 0);
    cluster->is_hurried = false;
    for (size_t i = 0; i < cluster->set_count; i++)
        pod_set_advance(cluster->sets[i]);
    site_tick(&cluster->nodes);
}

void cluster_hurry(void *context)
{
    enum { GATHER_MS = 10 };
    struct cluster *cluster = context;
    if (!cluster->is_hurried)
        timer_set(cluster->timer, GATHER_MS, 0);
    cluster->is_hurried = true;
}

static void take_link(void *context, const struct link_status *status)
{
    struct cluster *cluster = context;
    site_set_link(&cluster->nodes, status);
    for (size_t i = 0; i < cluster->set_count; i++)
        pod_set_link_changed(cluster->sets[i], status);
}

static void retry(void *context)
{
    api_proxy_retry(((struct cluster *)context)->proxy);
}

static struct cluster *cluster_for(struct clusters *clusters, struct placement *placement,
                                   struct api_access access)
{
    for (size_t i = 0; i < clusters->count; i++)
        if (text_equal(clusters->items[i]->access.context, access.context))
            return clusters->items[i];
    struct cluster *cluster = *ARRAY_PUSH(clusters->items, clusters->count) =
        mem_alloc(1, sizeof *cluster);
    *cluster = (struct cluster){
        .placement = placement,
        .access = access,
        .proxy = api_proxy_open(placement, access, take_link, cluster),
        .nodes = {.placement = placement, .retry = retry, .context = cluster},
        .workloads = workloads_load(),
        .timer = timer_new(placement->options.loop, advance, cluster),
    };
    return cluster;
}

static struct pod_set *set_for(struct cluster *cluster, const struct host_spec *host,
                               const char *selector)
{
    for (size_t i = 0; i < cluster->set_count; i++)
        if (cluster->sets[i]->host == host && text_equal(cluster->sets[i]->selector, selector))
            return cluster->sets[i];
    struct pod_set *set = pod_set_new(cluster, host, selector);
    return *ARRAY_PUSH(cluster->sets, cluster->set_count) = set;
}

void *clusters_open(struct placement *placement, const struct fleet_spec *fleet)
{
    struct clusters *clusters = mem_alloc(1, sizeof *clusters);
    size_t namespace_count = 0;
    for (const struct host_spec *host = fleet->hosts; host < fleet->hosts + fleet->host_count;
         host++) {
        namespace_count += host->is_cluster;
        for (size_t i = 0; host->is_cluster && i < host->service_count; i++) {
            const struct service_spec *spec = &host->services[i];
            struct cluster *cluster = cluster_for(
                clusters, placement, (struct api_access){host->kubeconfig, spec->context});
            struct pod_set *set = set_for(cluster, host, spec->selector);
            *ARRAY_PUSH(set->wanted, set->wanted_count) = spec;
        }
    }
    for (size_t i = 0; i < clusters->count; i++)
        clusters->items[i]->qualifies_names = namespace_count > 1 || clusters->count > 1;
    return clusters;
}

void clusters_close(void *state)
{
    struct clusters *clusters = state;
    for (size_t c = 0; c < clusters->count; c++) {
        struct cluster *cluster = clusters->items[c];
        for (size_t i = 0; i < cluster->set_count; i++)
            pod_set_free(cluster->sets[i]);
        api_proxy_close(cluster->proxy);
        site_clear(&cluster->nodes);
        jsonfile_free(cluster->workloads);
        timer_free(cluster->timer);
        free(cluster->sets);
        free(cluster);
    }
    free(clusters->items);
    free(clusters);
}
