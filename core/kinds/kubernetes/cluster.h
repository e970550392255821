/* One context of a kubeconfig, the namespaces that are watched in it, and their pods. */
#ifndef CW_KINDS_KUBERNETES_CLUSTER_H
#define CW_KINDS_KUBERNETES_CLUSTER_H
#include "core/kinds/kubernetes/api_proxy.h"
#include "core/kinds/kubernetes/api_watch.h"
#include "core/kinds/kubernetes/pod_command.h"
#include "core/kinds/kubernetes/pod_log.h"
#include "core/kinds/kubernetes/pod_state.h"
#include "core/kinds/kubernetes/workloads.h"

struct cluster {
    struct placement *placement;
    struct api_access access;
    struct api_proxy *proxy;
    struct site nodes;
    struct jsonfile *workloads;
    struct timer *timer;
    bool is_hurried;
    struct pod_set **sets;
    size_t set_count;
    bool qualifies_names; /* Several namespaces are watched, and may have workloads of one name. */
};

/* The pods of one namespace that one selector chooses. */
struct pod_set {
    struct cluster *cluster;
    const struct host_spec *host;
    const char *name; /* The namespace. */
    const char *selector;
    const struct service_spec **wanted; /* Each names a workload, and gives its pods their keys. */
    size_t wanted_count;

    /* The host that stands for the namespace, while there is no node to show instead. */
    struct site home_site;
    struct node *home;

    struct api_watch *pod_watch;
    struct api_watch *event_watch;
    struct http_call *namespace_call;
    bool are_pods_listed;
    bool are_events_listed;
    bool was_found_empty; /* It had no server, so the namespace itself was asked for. */
    bool is_missing;      /* There is no such namespace. */
    bool was_shown;       /* It has had a member. */
    struct pod **pods;    /* Those that are or may be servers, oldest first. */
    size_t pod_count;
};

struct pod {
    struct pod_set *set;
    const struct service_spec *wanted; /* NULL if only its predecessor was asked for. */
    char *uid;
    char *name;
    char *path;
    cJSON *object;
    struct membership membership;
    struct pod_command command;
    struct pod_events events;
    struct pod_memory memory;
    struct pod_state state;
    bool is_stale;   /* The list that is under way has not had it so far. */
    int64_t gone_ms; /* UNKNOWN while it exists. */
    int64_t left_ms; /* When it was first seen to leave, or UNKNOWN. */
    int64_t first_seen_ms;
    int64_t died_ms;     /* When it was seen to go from living to dead, or UNKNOWN. */
    int64_t ended_run;   /* The restart count of the last run that was seen to end. */
    int64_t end_seen_ms; /* When that was seen. */
    bool is_replaced;    /* Another pod has its member now. */
    bool is_restarted;   /* We deleted it. */

    struct http_call *sniff; /* A look at the log of a pod whose command tells nothing. */
    int64_t sniffed_ms;
    bool is_sniff_answered; /* The last one was, or was forbidden. */

    struct member *member;

    int64_t earlier_restarts; /* Those of the pods that it replaced after their failures. */
    bool skips_last_run;      /* Its predecessor's last run was only cut short. */
    bool has_told_readiness;
    struct pod_log **logs; /* The first is being read. */
    size_t log_count;
};

/* cluster.c. The first two are the scheduler's `open` and `close`. */
void *clusters_open(struct placement *placement, const struct fleet_spec *fleet);
void clusters_close(void *state);
void cluster_hurry(void *context); /* Takes a cluster in which something has changed. */
const char *cluster_namespace(const char *host_name); /* "llm" for "k8s:llm". */

/* pod_set.c */
struct pod_set *pod_set_new(struct cluster *cluster, const struct host_spec *host,
                            const char *selector);
void pod_set_free(struct pod_set *set);
void pod_set_link_changed(struct pod_set *set, const struct link_status *status);
void pod_set_advance(struct pod_set *set);

/* pod.c */
struct pod *pod_new(struct pod_set *set, const cJSON *object); /* NULL if it is surely no server. */
void pod_free(struct pod *pod);
void pod_update(struct pod *pod, const cJSON *object);
void pod_read_state(struct pod *pod);
void pod_sniff(struct pod *pod); /* If one is due. It may turn out to be a server. */
bool pod_is_server(const struct pod *pod);
void pod_pause(struct pod *pod);

/* pod_member.c */
/* Gives it a member where it stands now, in place of its predecessor's if that is not NULL. */
void pod_place(struct pod *pod, struct pod *predecessor);
void pod_report(struct pod *pod); /* Its state and its log. */
void pod_drop_logs(struct pod *pod);
bool pod_died(const struct pod *pod); /* By itself, now or just before it was deleted. */

extern const struct member_ops pod_requests; /* pod_requests.c */

#endif
