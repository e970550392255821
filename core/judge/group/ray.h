/* A server that runs its ranks on the nodes of a Ray cluster. Such a node shows no engine and logs
 * nothing, so all that is known of it comes from its processes and from its server's log. */
#ifndef CW_JUDGE_GROUP_RAY_H
#define CW_JUDGE_GROUP_RAY_H
#include "core/judge/group/group_analysis.h"

/* Sets ray_server of each node, and ray_cluster of each server that is to have a group. */
void ray_tie_nodes(struct service_analysis *analyses, size_t count);

/* The address of the rank that a failed server's error names, or NULL. */
const char *ray_named_address(const struct service_analysis *server);
bool ray_is_at(const struct service_analysis *member, const char *address);

/* A node that runs takes the phase of its server's start. */
void ray_assess_node(struct service_analysis *node);

group_rule rule_ray_rank_lost, rule_ray_too_few_nodes;

void ray_describe_untied(struct service_analysis *analysis); /* Leaves all but a Ray node alone. */
#endif
