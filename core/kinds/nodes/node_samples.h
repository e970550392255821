/* What the agents on one node see, as the samples of one host. Each pod sees only its own GPUs. */
#ifndef CW_KINDS_NODES_NODE_SAMPLES_H
#define CW_KINDS_NODES_NODE_SAMPLES_H
#include "core/kinds/nodes/placement.h"

const struct agent *node_lead_agent(const struct node *node); /* The first that is up, or NULL. */

/* Each agent reports its GPUs at its own pace. The node's go out about once a second at most. */
bool node_samples_want_gpus(const struct node *node, const struct agent *reporter);

/* kind is EVENT_HOST_INFO, EVENT_GPUS, EVENT_GPU_PROCESSES or EVENT_SOCKETS. */
void node_samples_send(struct node *node, enum event_kind kind);
void node_samples_send_all(struct node *node);

/* Says that it has no GPUs to show, once no agent is there or on its way. */
void node_samples_settle(struct node *node);

#endif
