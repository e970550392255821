#include "core/kinds/nodes/placement.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/nodes/member.h"
#include "core/kinds/nodes/node_samples.h"

enum { SAMPLE_GAP_MS = 1500, AGENT_SAMPLE_GAP_MS = STEADY_TICK_S * 1000 + SAMPLE_GAP_MS };

struct placement *placement_new(const struct placement_options *options)
{
    struct placement *placement = mem_alloc(1, sizeof *placement);
    placement->options = *options;
    return placement;
}

void placement_silence(struct placement *placement)
{
    placement->options.sink.take = NULL;
}

void placement_free(struct placement *placement)
{
    free(placement->nodes);
    free(placement);
}

int64_t placement_now(const struct placement *placement)
{
    return clock_now_ms(placement->options.loop);
}

struct node *placement_node(const struct placement *placement, size_t host_id)
{
    for (size_t i = 0; i < placement->node_count; i++)
        if (placement->nodes[i]->host.index == host_id)
            return placement->nodes[i];
    return NULL;
}

void node_send(struct node *node, struct event event)
{
    const struct placement *placement = node->site->placement;
    event.at_ms = placement_now(placement);
    event.id.host = node->host.index;
    if (event.kind == EVENT_HOST_SAMPLE)
        node->sampled_ms = event.at_ms;
    if (event.kind == EVENT_GPUS)
        node->gpus_sent_ms = event.at_ms;
    if (placement->options.sink.take)
        event_send(placement->options.sink, &event);
}

static void send_blank_sample(struct node *node)
{
    node_send(node, (struct event){
                        .kind = EVENT_HOST_SAMPLE,
                        .host_sample = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}});
}

static void send_link(struct node *node)
{
    const struct link_status *link = &node->site->link;
    for (size_t i = 0; link->state != LINK_UP && i < node->member_count; i++)
        member_lose_sight(node->members[i]);
    if (node->login || link->state == LINK_CONNECTING)
        return;
    node_send(node, (struct event){.kind = EVENT_LINK, .link = *link});
    if (link->state != LINK_UP)
        return;
    node->has_told_gpus = false;
    send_blank_sample(node);
    node_send(node, (struct event){.kind = EVENT_SERVICES_LISTED});
}

void site_set_link(struct site *site, const struct link_status *status)
{
    if (status->state == site->link.state && text_equal(status->error, site->link.error))
        return;
    char *error = mem_strdup(status->error);
    site_clear(site);
    site->link = *status;
    site->link.error = error;
    for (size_t i = 0; i < site->placement->node_count; i++)
        if (site->placement->nodes[i]->site == site)
            send_link(site->placement->nodes[i]);
}

void site_tick(struct site *site)
{
    const struct placement *placement = site->placement;
    for (size_t i = 0; site->link.state == LINK_UP && i < placement->node_count; i++) {
        struct node *node = placement->nodes[i];
        if (node->site != site || node->login)
            continue;
        int64_t gap_ms = node_lead_agent(node) ? AGENT_SAMPLE_GAP_MS : SAMPLE_GAP_MS;
        if (placement_now(placement) - node->sampled_ms >= gap_ms)
            send_blank_sample(node);
        node_samples_settle(node);
    }
}

void site_clear(struct site *site)
{
    free((char *)site->link.error);
    site->link.error = NULL;
}

static struct node *hold(struct site *site, const char *name, struct watched_host *login)
{
    struct placement *placement = site->placement;
    const struct placement_options *options = &placement->options;
    for (size_t i = 0; i < placement->node_count; i++) {
        struct node *node = placement->nodes[i];
        if (node->site == site && text_equal(node->name, name)) {
            node->holders++;
            return node;
        }
    }
    struct node *node = *ARRAY_PUSH(placement->nodes, placement->node_count) =
        mem_alloc(1, sizeof *node);
    *node = (struct node){
        .site = site,
        .name = mem_strdup(name),
        .login = login,
        .holders = 1,
        .host = {.profiles = options->profiles,
                 .index = login ? login->index : options->next_host_id(options->context)}};
    if (!login)
        node_send(node, (struct event){.kind = EVENT_HOST, .host = {.name = name}});
    send_link(node);
    return node;
}

struct node *site_hold_node(struct site *site, const char *name)
{
    return hold(site, name, NULL);
}

struct node *site_hold_login(struct site *site, struct watched_host *login)
{
    return hold(site, login->spec->name, login);
}

void node_release(struct node *node)
{
    if (!node || --node->holders)
        return;
    struct placement *placement = node->site->placement;
    if (!node->login)
        node_send(node, (struct event){.kind = EVENT_HOST_REMOVED});
    ARRAY_REMOVE(placement->nodes, placement->node_count, node);
    free(node->members);
    free(node->name);
    free(node);
}
