/* What a pod belongs to, by the table in workloads.json. */
#ifndef CW_KINDS_KUBERNETES_WORKLOADS_H
#define CW_KINDS_KUBERNETES_WORKLOADS_H
#include <cjson/cJSON.h>

#include "core/base/jsonfile.h"
#include "core/event/spec.h"

/* Owns its strings, which are clean. */
struct membership {
    char *workload; /* A pod with no owner is its own. */
    char *group;    /* This and the next may be NULL. */
    char *deployment;
    char *history_name;
    char *restart_refusal;
    enum role role;
    int64_t rank; /* This and the next may be UNKNOWN. */
    int64_t size;
    bool serves;
};

struct jsonfile *workloads_load(void);
struct membership membership_of(const struct jsonfile *workloads, const cJSON *pod);
void membership_clear(struct membership *membership);

#endif
