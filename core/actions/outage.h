/* Which roles of a deployment an action would leave with no replica that serves. */
#ifndef CW_ACTIONS_OUTAGE_H
#define CW_ACTIONS_OUTAGE_H
#include "core/judge/judge.h"

struct replica_list {
    const struct replica **items; /* The caller frees the array. */
    size_t count;
};

/* The replicas that these services are members of, each once. */
struct replica_list replica_list_of(const struct judgement *judgement, const struct service_id *ids,
                                    size_t count);
bool replica_list_has(struct replica_list list, const struct replica *replica);

char *replica_role_title(const struct replica *replica); /* "replica of chat", "prefill of pd" */

struct outage {
    char *text;         /* A sentence for each such role, or NULL. The caller frees it. */
    bool rolling_helps; /* A rolling restart of the same services would keep one of them serving. */
};

/* A server that stands alone is left out: its loss is plain, and its peers may not be watched. */
struct outage outage_without(const struct judgement *judgement, const struct service_id *ids,
                             size_t count);
#endif
