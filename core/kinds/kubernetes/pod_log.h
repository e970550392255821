/* The log of one run of one container. Its backlog is fetched, and then it is followed. A stream
 * that ends proves nothing, so it is resumed until a fetch that began after the run's end is
 * whole. */
#ifndef CW_KINDS_KUBERNETES_POD_LOG_H
#define CW_KINDS_KUBERNETES_POD_LOG_H
#include "core/collect/line_pipeline.h"
#include "core/kinds/kubernetes/api_proxy.h"
#include "core/kinds/kubernetes/stamped_lines.h"
#include "core/kinds/nodes/member.h"

struct pod_log {
    /* Given by its owner. The strings are owned, but for the path. */
    struct api_proxy *proxy;
    struct member **member;
    const char *pod_path;
    char *container;
    char *run_id;
    int64_t restart_count;
    int64_t started_ms;
    enum log_origin origin;
    void (*changed)(void *context); /* Called when a request has ended. */
    void *context;

    /* Kept current by its owner. */
    bool is_over;
    int64_t runs_since; /* How many runs of its container have begun after this one. */
    bool is_lost;       /* The kubelet no longer serves it. */

    bool has_backlog; /* Since the last pause. */
    bool is_done;
    bool has_gap;
    char *problem;
    char last_line[200];

    /* Private. */
    struct http_call *call;
    bool is_following;
    bool is_last_call;
    bool doubts_loss; /* Lines seemed lost once. It is believed the second time. */
    bool accepts_loss;
    int64_t due_ms;
    struct stamped_lines lines;
    struct line_pipeline pipeline;
};

struct pod_log *pod_log_new(struct pod_log given);
void pod_log_free(struct pod_log *log);
void pod_log_advance(struct pod_log *log);
void pod_log_pause(struct pod_log *log); /* The API is out of reach. */

/* Appends the path that asks for a container's log. */
void pod_log_path(struct strbuf *path, const char *pod_path, const char *container,
                  bool is_previous);

#endif
