#include "core/kinds/logfile/file_outline.h"

#include <stdlib.h>
#include <string.h>

#include "core/collect/shell/remote.h"
#include "core/kinds/logfile/file_reader.h"

enum {
    WHOLE_MAX_BYTES = 256 << 10,
    REACH_BYTES = 128 << 20,
    SLOW_REACH_BYTES = 2 << 20,
    CRLF_BYTES = 2,

    ZONE_STEP_MS = 15 * 60 * 1000,
    FILE_CLOCK_SLACK_MS = 10000, /* A file server has a clock of its own. */
    STAMP_SLACK_MS = 1500,       /* Most stamps drop the fraction of a second. */
};

static void renew_parser(struct file_outline *outline)
{
    log_parser_free(outline->parser);
    outline->parser = service_new_parser(outline->service);
    outline->is_opened = false;
    outline->opened_ms = UNKNOWN;
}

enum log_outcome file_line_outcome(const struct watched_service *service,
                                   const struct log_line *line)
{
    struct log_parser *parser = service_new_parser(service);
    log_parser_skip(parser);
    log_parser_feed(parser, line);
    const struct summary *summary = log_parser_summary(parser);
    bool tells = summary->outcome != OUTCOME_STARTING || summary->phase != PHASE_LAUNCH;
    enum log_outcome outcome = tells ? summary->outcome : OUTCOME_NONE;
    log_parser_free(parser);
    return outcome;
}

static void take_line(void *context, struct log_line *line)
{
    struct file_outline *outline = context;
    if (log_parser_is_next_run(outline->parser, line)) {
        outline->begin = line->position;
        renew_parser(outline);
    }
    log_parser_feed(outline->parser, line);
    const struct summary *summary = log_parser_summary(outline->parser);
    /* An opening line is one that would begin another run if it came again. */
    if (!outline->is_opened && log_parser_is_next_run(outline->parser, line)) {
        outline->is_opened = true;
        outline->opened_ms = summary->last_line_ms;
    }
    if (outline->is_at_end)
        outline->is_told_by_end = summary->outcome != OUTCOME_NONE &&
                                  summary->outcome == file_line_outcome(outline->service, line);
}

static void take_text(void *context, char *text, size_t length)
{
    struct file_outline *outline = context;
    int64_t bytes = (int64_t)(length - strcspn(text, ":")) - 1;
    outline->is_at_end =
        strtoll(text, NULL, 10) >= outline->until - outline->from - bytes - CRLF_BYTES;
    file_found_line_feed(text, length, outline->from, &outline->pipeline);
}

static void end(void *context, int status)
{
    (void)status;
    struct file_outline *outline = context;
    outline->done(outline->context);
    file_outline_clear(outline);
}

void file_outline_start(struct file_outline *outline, struct watched_service *service,
                        const char *path, int64_t from, int64_t until, void (*done)(void *context),
                        void *context)
{
    static const struct job_handlers handlers = {.line = take_text, .ended = end};
    struct watched_host *host = service->host;
    int64_t reach = host->has_fast_grep ? REACH_BYTES : SLOW_REACH_BYTES;
    file_outline_clear(outline);
    outline->service = service;
    outline->done = done;
    outline->context = context;
    outline->until = until;
    outline->is_told_by_end = false;
    outline->is_clipped = until - from > reach;
    outline->begin = outline->from = outline->is_clipped ? until - reach : from;
    renew_parser(outline);
    line_pipeline_init(&outline->pipeline, host->profiles, take_line, outline);

    bool is_whole = until - from <= WHOLE_MAX_BYTES;
    if (!is_whole)
        host_need_landmarks(host);
    struct strbuf *request = mux_job(&host->mux, &outline->job, &handlers, outline,
                                     is_whole ? "file_search" : "file_outline");
    remote_word(request, path);
    remote_number(request, outline->from);
    remote_number(request, until - outline->from);
    if (!is_whole)
        service_add_landmarks(service, request);
}

void file_outline_clear(struct file_outline *outline)
{
    log_parser_free(outline->parser);
    outline->parser = NULL;
    line_splitter_clear(&outline->pipeline.splitter);
}

/* A stamp's zone is not known, and may change from line to line; but zones differ by whole quarter
 * hours. So this is the least time that can have passed. */
static int64_t least_span(int64_t from_ms, int64_t to_ms)
{
    return ((to_ms - from_ms) % ZONE_STEP_MS + ZONE_STEP_MS) % ZONE_STEP_MS;
}

enum tristate file_outline_predates(const struct file_outline *outline, int64_t started_wall_ms,
                                    int64_t modified_wall_ms)
{
    const int64_t earliest_date_ms = INT64_C(500000000000); /* Less is a time since launch. */
    const struct summary *summary = log_parser_summary(outline->parser);
    int64_t first_ms = is_known(outline->opened_ms) ? outline->opened_ms : summary->first_line_ms;
    if (first_ms < earliest_date_ms || !is_known(started_wall_ms) || !is_known(modified_wall_ms))
        return TRI_UNKNOWN;
    int64_t ready_ms = summary->ready_ms > first_ms ? summary->ready_ms : first_ms;
    int64_t last_ms = summary->last_line_ms > ready_ms ? summary->last_line_ms : ready_ms;
    int64_t end_ms = modified_wall_ms + FILE_CLOCK_SLACK_MS;
    int64_t opened_by_ms = end_ms - least_span(last_ms, end_ms) - least_span(ready_ms, last_ms) -
                           least_span(first_ms, ready_ms);
    return opened_by_ms + STAMP_SLACK_MS < started_wall_ms ? TRI_YES : TRI_NO;
}
