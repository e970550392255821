/* A pod, or a job on one node: a service whose state and log come from its scheduler. */
#ifndef CW_KINDS_NODES_MEMBER_H
#define CW_KINDS_NODES_MEMBER_H
#include "core/collect/watched_service.h"
#include "core/event/requests.h"
#include "core/kinds/nodes/placement.h"

/* One way to run a shell beside the member's processes. */
struct agent_route {
    struct host_spec host;
    struct connection *connection; /* As for link_open_over. */
    bool is_costly;                /* Each command leaves a record, so no probes are made. */
};

/* Each is given the member's `owner`. */
struct member_ops {
    struct cancellation (*restart)(void *owner, control_fn *done, void *context);
    struct cancellation (*fetch_log)(void *owner, const struct log_request *request,
                                     log_page_fn *done, void *context);
    /* The routes are tried in turn, from 0. False if there is no such route. */
    bool (*route)(void *owner, size_t attempt, struct agent_route *route);
    void (*shell_host)(void *owner, struct host_spec *host); /* Where the user's own shell goes. */
};

struct member {
    struct node *node;
    struct watched_service service;
    const struct member_ops *ops;
    void *owner;                /* NULL if it only says that what was asked for is not there. */
    char address[ADDRESS_SIZE]; /* Its own, or "". */
    struct agent *agent;
};

/* Takes over the hold on the node. With `former`, it takes over that one's runs, and removes it. */
struct member *member_new(struct node *node, const struct service_spec *spec,
                          const struct member_ops *ops, void *owner, struct member *former);
void member_remove(struct member *member);                              /* Accepts NULL. */
struct member *node_member(const struct node *node, size_t service_id); /* Or NULL. Accepts NULL. */

/* As service_report. While its engine runs, it is given an agent. */
void member_report(struct member *member, const struct unit_state *state);
void member_set_address(struct member *member, const char *address);
void member_lose_sight(struct member *member); /* Its state and its access will be sent again. */

struct cancellation member_refuse_page(struct member *member, const char *why, log_page_fn *done,
                                       void *context);

#endif
