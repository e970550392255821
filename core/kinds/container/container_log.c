#include "core/kinds/container/container_log.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/container/container_info.h"
#include "core/kinds/container/container_source.h"

enum {
    DOCKER_PIECE_BYTES = 16384,
    RUN_BEFORE_LINES = 200,
    UNCLAIMED_MAX_BYTES = 1 << 20,
    OVERLAP_NS = 1000,       /* Podman's --since leaves out a line of that very time. */
    REREAD_BYTES = 32 << 10, /* A follower that sent less was never held up by its pipe. */
    SKIM_TICKS = 2,
    SKIM_LAG_MS = 200,
    NS_PER_MS = 1000000
};

void container_log_init(struct container_log *log, struct watched_service *service)
{
    *log = (struct container_log){.service = service};
    line_pipeline_init(&log->pipeline, service->host->profiles, service_send_line, service);
}

void container_log_clear(struct container_log *log)
{
    mux_stop(&log->service->host->mux, &log->job);
    line_splitter_clear(&log->pipeline.splitter);
    strbuf_free(&log->unclaimed);
    free(log->problem);
    free(log->complaint);
}

void container_log_begin(struct container_log *log, const char *engine, const char *container,
                         int64_t since_ns, bool only_before)
{
    struct watched_service *service = log->service;
    container_log_clear(log);
    container_log_init(log, service);
    log->stage = only_before ? LOG_RUN_BEFORE : LOG_BACKLOG;
    log->engine = engine;
    text_copy(log->container, sizeof log->container, container);
    *(only_before ? &log->until_ns : &log->last_ns) = since_ns;
    if (service->previous_run.log == &container_log && !only_before)
        service->previous_run.end = since_ns / 1000;
    service->run.log = &container_log;
    service->run.engine = engine;
    service->run.begin = log->last_ns / 1000;
    mem_set_string(&service->run.name, container);
}

void container_log_resume(struct container_log *log)
{
    strbuf_free(&log->unclaimed);
    log->has_overflowed = log->is_rereading = false;
    if (log->stage > LOG_RUN_BEFORE)
        log->stage = LOG_BACKLOG;
}

/* Docker cuts a long line into pieces, and prints the time again before each. */
bool container_line_feed(char *text, size_t length, const struct watched_host *host,
                         struct line_pipeline *pipeline)
{
    int64_t ns;
    size_t stamp = container_time_parse(text, &ns);
    if (stamp == 0)
        return false;
    pipeline->stamp.wall_ms = ns / NS_PER_MS;
    pipeline->stamp.written_ms =
        host_past(host, host_clock_from_wall(&host->clock, ns / NS_PER_MS));
    if (ns / 1000 > pipeline->stamp.position)
        pipeline->stamp.position = ns / 1000;
    const char *end = text + length;
    text += stamp + (text[stamp] == ' ');
    while (end - text > DOCKER_PIECE_BYTES &&
           (stamp = container_time_parse(text + DOCKER_PIECE_BYTES, &ns))) {
        line_splitter_feed(&pipeline->splitter, text, DOCKER_PIECE_BYTES);
        text += DOCKER_PIECE_BYTES + stamp;
        text += *text == ' ';
    }
    line_pipeline_put(pipeline, text, (size_t)(end - text));
    return true;
}

static void begin_pass(struct container_log *log)
{
    log->resumed_ns = log->last_ns;
    log->resumed_count = log->last_count;
}

static bool is_repeat(struct container_log *log, int64_t ns)
{
    if (ns == log->resumed_ns && log->resumed_count > 0) {
        log->resumed_count--;
        return true;
    }
    return ns < log->resumed_ns;
}

static void stop(struct container_log *log)
{
    mux_stop(&log->service->host->mux, &log->job);
    log->stage = LOG_ENDED;
}

static void take_claimed_line(struct container_log *log, char *text, size_t length)
{
    int64_t ns;
    if (text_equal(text, "skip")) {
        log->has_skipped = true;
        begin_pass(log);
        return;
    }
    if (!container_time_parse(text, &ns)) {
        mem_set_string(&log->complaint, text);
        return;
    }
    bool has_skipped = log->has_skipped;
    log->has_skipped = false;
    if (is_repeat(log, ns))
        return;
    /* A pass begins with the last line that was taken. If that is gone, so may others be. */
    if (log->resumed_count > 0 && ns > log->resumed_ns) {
        log->resumed_count = 0;
        has_skipped = true;
    }
    if (has_skipped) {
        line_pipeline_skip(&log->pipeline);
        service_send_gap(log->service, NULL, GAP_NOT_FETCHED, UNKNOWN);
    }
    if (log->ends_ns && ns >= log->ends_ns) {
        stop(log);
        return;
    }
    if (ns >= log->last_ns) {
        log->last_count = ns == log->last_ns ? log->last_count + 1 : 1;
        log->last_ns = ns;
    }
    container_line_feed(text, length, log->service->host, &log->pipeline);
    if (log->stage == LOG_FOLLOW && service_log_allowance(log->service, length) < 0) {
        mux_stop(&log->service->host->mux, &log->job);
        log->stage = LOG_SKIM;
        log->due_tick = log->service->host->tick + (log->is_wary ? 0 : SKIM_TICKS);
    }
}

static void take_line(void *context, char *text, size_t length)
{
    struct container_log *log = context;
    log->pass_bytes += length;
    if (text_equal(text, "gone")) {
        log->is_wary = true;
    } else if (!log->is_wary || log->ends_ns) {
        take_claimed_line(log, text, length);
    } else if (log->unclaimed.length < UNCLAIMED_MAX_BYTES) {
        strbuf_printf(&log->unclaimed, "%s\n", text);
    } else {
        stop(log);
        log->has_overflowed = true;
    }
}

void container_log_claim(struct container_log *log)
{
    struct strbuf lines = log->unclaimed;
    log->unclaimed = (struct strbuf){0};
    for (char *rest = lines.data, *line; rest && (line = tokens_line(&rest));)
        take_claimed_line(log, line, strlen(line));
    strbuf_free(&lines);
    if (log->has_overflowed)
        container_log_resume(log);
}

static void end_job(void *context, int status)
{
    struct container_log *log = context;
    if (log->stage == LOG_SKIM && log->until_ns > log->last_ns) {
        log->last_ns = log->until_ns;
        log->last_count = 0;
        log->has_skipped = true;
    }
    if (log->stage == LOG_BACKLOG || log->stage == LOG_SKIM) {
        log->has_backlog = true;
        log->stage = LOG_FOLLOW;
        free(log->problem);
        log->problem = log->complaint && log->last_count == 0 && !log->has_skipped
                           ? mem_printf("%s logs failed: %.300s", log->engine, log->complaint)
                           : NULL;
        return;
    }
    log->service->wants_check |= log->stage == LOG_FOLLOW;
    /* Podman's follower ends with the container, and drops the lines that it has yet to send. */
    if (log->stage == LOG_FOLLOW && text_equal(log->engine, "podman") && !log->is_rereading &&
        log->pass_bytes > REREAD_BYTES) {
        strbuf_free(&log->unclaimed);
        log->is_rereading = true;
        return;
    }
    log->due_tick = log->service->host->tick + (status == 0 ? 1 : 5 * SKIM_TICKS);
    log->stage = LOG_ENDED;
}

static struct strbuf *start(struct container_log *log, const char *command, int64_t pid)
{
    static const struct job_handlers handlers = {.line = take_line, .ended = end_job};
    struct shell_mux *mux = &log->service->host->mux;
    begin_pass(log);
    log->pass_bytes = 0;
    mem_set_string(&log->complaint, NULL);
    log->is_wary = log->stage == LOG_FOLLOW && !pid;
    struct strbuf *request = log->stage == LOG_FOLLOW
                                 ? mux_stream(mux, &log->job, &handlers, log, 1, -pid, command)
                                 : mux_job(mux, &log->job, &handlers, log, command);
    remote_word(request, log->engine);
    remote_word(request, log->container);
    int64_t ns = log->stage == LOG_RUN_BEFORE ? log->until_ns : log->last_ns - OVERLAP_NS;
    remote_word(request, container_time_format(ns).text);
    return request;
}

void container_log_advance(struct container_log *log, int64_t pid)
{
    struct watched_host *host = log->service->host;
    log->service->is_catching_up =
        log->stage == LOG_SKIM || (log->stage == LOG_FOLLOW && log->is_rereading);
    if (job_runs(&log->job) || host->tick < log->due_tick)
        return;
    if (log->stage == LOG_RUN_BEFORE) {
        log->has_skipped = true;
        remote_number(start(log, "container_before", pid), RUN_BEFORE_LINES);
    } else if (log->stage == LOG_BACKLOG) {
        remote_number(start(log, "container_backlog", pid), (int64_t)host->tail_lines);
    } else if (log->stage == LOG_FOLLOW) {
        start(log, log->is_rereading ? "container_rest" : "container_follow", pid);
    } else if (log->stage == LOG_SKIM) {
        host_need_landmarks(host);
        log->until_ns = host_clock_to_wall(&host->clock, host_now(host) - SKIM_LAG_MS) * NS_PER_MS;
        struct strbuf *request = start(log, "container_skim", pid);
        service_add_landmarks(log->service, request);
        remote_word(request, container_time_format(log->until_ns).text);
        service_send_gap(log->service, NULL, GAP_NOT_FETCHED, UNKNOWN);
    }
}

static void ask_page(const struct watched_service *service, const struct run_place *place,
                     const struct log_request *request, struct page_query *query)
{
    (void)service;
    struct strbuf *script = &query->script;
    bool is_older = request->direction == LOG_OLDER;
    int64_t since =
        !is_older && request->position > place->begin ? request->position : place->begin;
    int64_t until = is_older && is_known(request->position) ? request->position + 1 : place->end;
    remote_include(script, "containers.sh");
    strbuf_puts(script, "container_page");
    remote_word(script, request->containing ? request->containing : "");
    strbuf_printf(script, " %s %zu %s", is_older ? "tail" : "head", request->max_lines,
                  place->engine);
    remote_word(script, place->name);
    strbuf_printf(script, " --since %s", container_time_format(since * 1000).text);
    if (is_known(until))
        strbuf_printf(script, " --until %s", container_time_format(until * 1000).text);
}

static void feed(const struct watched_service *service, const struct page_query *query,
                 char *record, struct line_pipeline *pipeline)
{
    (void)query;
    container_line_feed(record, strlen(record), service->host, pipeline);
}

const struct log_ops container_log = {
    .is_settled = container_log_is_settled, .ask_page = ask_page, .feed = feed};
