/* The log of one run of a container: its backlog, then what follows, resumed by timestamp. */
#ifndef CW_KINDS_CONTAINER_CONTAINER_LOG_H
#define CW_KINDS_CONTAINER_CONTAINER_LOG_H
#include "core/collect/line_pipeline.h"
#include "core/collect/watched_service.h"

struct container_log {
    struct watched_service *service;
    enum { LOG_NO_RUN, LOG_RUN_BEFORE, LOG_BACKLOG, LOG_FOLLOW, LOG_SKIM, LOG_ENDED } stage;
    const char *engine;
    char container[65];
    struct shell_job job;
    int64_t due_tick;
    int64_t until_ns;
    int64_t last_ns;    /* Lines up to here have been taken, */
    size_t last_count;  /* this many of them at that very time. */
    int64_t resumed_ns; /* What those two were when this pass over the log began. */
    size_t resumed_count;
    size_t pass_bytes;
    bool is_rereading; /* The follower has ended, and what it may have dropped is fetched. */
    bool has_skipped;
    bool has_backlog;
    int64_t ends_ns; /* Where the next run begins, or 0 while none is known. */

    /* Podman's follower outlives a quick restart. So what it sends after the process has gone
     * waits here until an inspection tells whose it is. */
    bool is_wary;
    bool has_overflowed;
    struct strbuf unclaimed;

    char *problem;
    char *complaint;
    struct line_pipeline pipeline;
};

extern const struct log_ops container_log;

void container_log_init(struct container_log *log, struct watched_service *service);
void container_log_clear(struct container_log *log);

/* Reads into the service's current run: from since_ns on, or only the last lines before it. */
void container_log_begin(struct container_log *log, const char *engine, const char *container,
                         int64_t since_ns, bool only_before);
void container_log_resume(struct container_log *log); /* After a connect, or a follower's end. */
void container_log_advance(struct container_log *log, int64_t pid); /* 0 if it does not run. */
void container_log_claim(struct container_log *log); /* Takes what is unclaimed, up to ends_ns. */

/* Feeds one line of `logs --timestamps`, and changes it. False if it has no time. */
bool container_line_feed(char *text, size_t length, const struct watched_host *host,
                         struct line_pipeline *pipeline);
#endif
