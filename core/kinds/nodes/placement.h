/* The hosts and services of schedulers, which come and go by themselves.
 *
 * A site is one scheduler's set of nodes, which are reached or lost together. A node is a host of
 * the model for as long as something holds it. A member (member.h) is a service on a node. */
#ifndef CW_KINDS_NODES_PLACEMENT_H
#define CW_KINDS_NODES_PLACEMENT_H
#include <uv.h>

#include "core/collect/collect_scope.h"
#include "core/collect/watched_host.h"
#include "core/event/event.h"
#include "core/transport/transport.h"

struct placement_options {
    uv_loop_t *loop;
    struct transport *transport;
    const struct profiles *profiles;
    struct collect_scope scope;
    bool readonly;
    struct event_sink sink;
    size_t (*next_host_id)(void *context);
    void (*warn)(void *context, const char *text);
    void *context;
};

struct placement {
    struct placement_options options;
    struct node **nodes;
    size_t node_count;
};

struct site {
    struct placement *placement;
    struct link_status link;      /* Owns its error. */
    void (*retry)(void *context); /* For the user's wish to reconnect. */
    void *context;
};

struct node {
    struct site *site;
    char *name;
    struct watched_host host;   /* Only what a service needs in order to report. */
    struct watched_host *login; /* If it is a collector's host, which then speaks for it. */
    size_t holders;
    size_t next_service;
    struct member **members;
    size_t member_count;
    int64_t sampled_ms;
    int64_t gpus_sent_ms;
    bool has_told_gpus; /* Since the link came up. */
};

struct placement *placement_new(const struct placement_options *options);
void placement_silence(struct placement *placement); /* No event follows. */
void placement_free(struct placement *placement);    /* Once every node has been released. */
int64_t placement_now(const struct placement *placement);
struct node *placement_node(const struct placement *placement, size_t host_id); /* Or NULL. */

void site_set_link(struct site *site, const struct link_status *status);
void site_tick(struct site *site); /* The scheduler has just answered, so its nodes are current. */
void site_clear(struct site *site);
struct node *site_hold_node(struct site *site, const char *name); /* Declares it if it is new. */
struct node *site_hold_login(struct site *site, struct watched_host *login);

void node_release(struct node *node); /* Accepts NULL. */
void node_send(struct node *node, struct event event);

#endif
