/* The parts that speak for a service, or for all services of one kind on a host. A kind gives a
 * service the part that manages its state and the part that reads its log. A unit gains a
 * container's or a file's part when it turns out to wrap the one or to log to the other. */
#ifndef CW_COLLECT_PARTS_H
#define CW_COLLECT_PARTS_H
#include "core/collect/line_pipeline.h"
#include "core/event/link_state.h"

struct watched_service;
struct run_place;

/* How a page of older log is fetched. */
struct page_query {
    struct strbuf script; /* It prints one record a line. */
    int64_t from;         /* What the positions in the records count from. */
    bool is_reversed;     /* The newest record comes first. */
    bool is_partial;      /* It reads only a window, so a short page is not the run's end. */
};

struct log_ops {
    /* Whether its backlog has come since the link came up, or *problem says why it cannot. */
    bool (*is_settled)(const void *part, const char **problem);
    void (*ask_page)(const struct watched_service *service, const struct run_place *place,
                     const struct log_request *request, struct page_query *query);
    void (*feed)(const struct watched_service *service, const struct page_query *query,
                 char *record, struct line_pipeline *pipeline);

    /* The rest may be NULL. The last two are for a log that keeps runs which were not watched. */
    bool (*is_behind)(const void *part);
    bool (*knows_run)(const char *run_id);
    void (*ask_earlier_runs)(const void *part, size_t max_runs, struct strbuf *script);
};

/* How the host reaches a port that a service listens on. */
struct port_route {
    int port;            /* The host's own port for it. */
    int64_t hiding_pid;  /* A process in the only network that has the port, or 0. */
    const char *address; /* On that network, with its gateway. Either may be NULL or empty. */
    const char *gateway;
};

/* See watched_host.h for `connect` and `advance`. All but `free` and `advance` may be NULL. */
struct part_ops {
    void (*free)(void *part);
    void (*connect)(void *part);
    void (*disconnect)(void *part, const struct link_status *status); /* Only a host's parts. */
    void (*advance)(void *part);
    bool (*is_placing)(const void *part); /* It has yet to learn where its processes are. */
    bool (*publishes)(const void *part, int host_port);
    struct port_route (*route)(const void *part, int port);
    const struct log_ops *log;
};

/* Start it as {0}. */
struct parts {
    struct part {
        const struct part_ops *ops;
        void *state;
    } * items;
    size_t count;
};

void parts_add(struct parts *parts, const struct part_ops *ops, void *state);
void *parts_find(const struct parts *parts, const struct part_ops *ops); /* Its state, or NULL. */
void parts_connect(const struct parts *parts);
void parts_disconnect(const struct parts *parts, const struct link_status *status);
void parts_advance(const struct parts *parts);
void parts_free(struct parts *parts);

bool parts_are_placing(const struct parts *parts);
bool parts_publish(const struct parts *parts, int host_port);
struct port_route parts_route(const struct parts *parts, int port);
#endif
