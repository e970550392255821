#include "core/kinds/kubernetes/pod_log.h"

#include <stdlib.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/kubernetes/api_json.h"

enum {
    FETCH_PATIENCE_S = 10,
    /* A restarted container serves the new run's log before its status says so. */
    STATUS_WITHIN_MS = 1500,
    RETRY_MS = 3000,
    /* The kubelet serves only its newest file, and does not say that there were others. */
    FIRST_LINE_WITHIN_MS = 5 * 60 * 1000,
};

static int64_t now_of(const struct pod_log *log)
{
    return placement_now((*log->member)->node->site->placement);
}

static void mark_gap(struct pod_log *log, enum log_gap_kind kind)
{
    log->has_gap = true;
    line_pipeline_skip(&log->pipeline);
    service_send_gap(&(*log->member)->service, log->run_id, kind, UNKNOWN);
}

static void deliver(void *context, struct log_line *line)
{
    struct pod_log *log = context;
    if (line->length)
        text_abridge(log->last_line, sizeof log->last_line, line->text);
    service_send_line(&(*log->member)->service, line);
}

static bool fetches_only_tail(const struct pod_log *log)
{
    return (*log->member)->node->site->placement->options.scope.logs_only;
}

static void check_beginning(struct pod_log *log, int64_t first_ms)
{
    if (!log->has_backlog && !log->has_gap && !fetches_only_tail(log) &&
        span_between(log->started_ms, first_ms) > FIRST_LINE_WITHIN_MS)
        mark_gap(log, GAP_LOST);
}

static void take_line(void *context, int64_t wall_ns, const char *bytes, size_t length)
{
    struct pod_log *log = context;
    struct log_line *stamp = &log->pipeline.stamp;
    bool is_first = !is_known(stamp->wall_ms);
    stamp->wall_ms = wall_ns / 1000000;
    stamp->written_ms = api_proxy_local_ms(log->proxy, stamp->wall_ms);
    stamp->position = log->lines.latest_ns / 1000;
    if (is_first)
        check_beginning(log, stamp->written_ms);
    line_pipeline_put(&log->pipeline, bytes, length);
}

static void take_data(void *context, const char *bytes, size_t length)
{
    struct pod_log *log = context;
    stamped_lines_feed(&log->lines, bytes, length);
    if (log->lines.stage == STAMPED_NEW)
        log->doubts_loss = false;
    if (log->lines.stage != STAMPED_LOST)
        return;
    http_cancel(&log->call);
    log->due_ms = now_of(log) + STATUS_WITHIN_MS;
    log->accepts_loss = log->doubts_loss || log->runs_since;
    log->doubts_loss = true;
}

static void note_refusal(struct pod_log *log, const struct http_result *result)
{
    char *words = api_refusal(result);
    if (result->status == 403)
        log->problem = mem_strdup("this login may not read its log: it needs `get` on pods/log");
    else if (result->status != 400 && result->status != 404) /* Its container is not there. */
        log->problem = mem_printf("its log cannot be read: %s", words);
    log->is_done = log->is_last_call && (log->runs_since || !log->problem);
    free(words);
}

static void take_end(void *context, const struct http_result *result)
{
    struct pod_log *log = context;
    bool is_whole = result->status == 200 && result->is_whole;
    log->call = NULL;
    mem_set_string(&log->problem, NULL);
    if (result->status != 200) {
        note_refusal(log, result);
    } else if (is_whole && log->is_last_call) {
        stamped_lines_finish(&log->lines);
        log->is_done = true;
    } else if (is_whole && !log->lines.last_ns) {
        check_beginning(log, now_of(log));
    }
    int64_t pause_ms = result->status != 200 ? RETRY_MS : log->has_backlog ? STATUS_WITHIN_MS : 0;
    log->due_ms = now_of(log) + pause_ms;
    log->has_backlog |= is_whole || result->status != 200;
    log->changed(log->context);
}

void pod_log_path(struct strbuf *path, const char *pod_path, const char *container,
                  bool is_previous)
{
    strbuf_printf(path, "%s/log?timestamps=true%s", pod_path, is_previous ? "&previous=true" : "");
    http_add_escaped(path, "&container=", container);
}

static void ask(struct pod_log *log)
{
    struct strbuf path = {0};
    int64_t since_ms = stamped_lines_resume(&log->lines);
    bool follows = log->has_backlog && !log->is_over && !log->problem;
    size_t tail_lines = (*log->member)->node->site->placement->options.scope.tail_lines;
    pod_log_path(&path, log->pod_path, log->container, log->runs_since > 0);
    if (since_ms)
        http_add_escaped(&path, "&sinceTime=", format_utc(since_ms).text);
    else if (fetches_only_tail(log) && tail_lines && !follows)
        strbuf_printf(&path, "&tailLines=%zu", tail_lines);
    strbuf_puts(&path, follows ? "&follow=true" : "");
    if (log->accepts_loss) {
        log->lines.stage = STAMPED_NEW;
        log->accepts_loss = false;
        mark_gap(log, GAP_LOST);
    }
    log->is_last_call = log->is_over;
    log->is_following = follows;
    log->call = http_start(api_proxy_http(log->proxy),
                           &(struct http_request){.path = path.data,
                                                  .patience_s = follows ? 0 : FETCH_PATIENCE_S,
                                                  .data = take_data,
                                                  .done = take_end,
                                                  .context = log});
    strbuf_free(&path);
}

void pod_log_advance(struct pod_log *log)
{
    if (log->is_over && log->is_following) {
        http_cancel(&log->call);
        log->is_following = false;
        log->due_ms = 0;
    }
    if (log->call || log->is_done || now_of(log) < log->due_ms)
        return;
    if (log->is_lost) {
        mark_gap(log, GAP_LOST);
        log->is_done = log->has_backlog = true;
    } else {
        ask(log);
    }
}

void pod_log_pause(struct pod_log *log)
{
    http_cancel(&log->call);
    log->has_backlog = log->is_done;
}

struct pod_log *pod_log_new(struct pod_log given)
{
    struct pod_log *log = mem_copy(&given, 1, sizeof given);
    log->lines = (struct stamped_lines){.take = take_line, .context = log};
    line_pipeline_init(&log->pipeline, (*log->member)->node->host.profiles, deliver, log);
    log->pipeline.stamp.run_id = log->run_id;
    log->pipeline.stamp.origin = log->origin;
    return log;
}

void pod_log_free(struct pod_log *log)
{
    http_cancel(&log->call);
    stamped_lines_clear(&log->lines);
    line_splitter_clear(&log->pipeline.splitter);
    free(log->container);
    free(log->run_id);
    free(log->problem);
    free(log);
}
