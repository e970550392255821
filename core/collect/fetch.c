#include "core/collect/fetch.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"

enum { FETCH_TIMEOUT_MS = 60000, FETCH_MAX_BYTES = 32 << 20, PAGE_MAX_LINES = 50000 };

struct fetch {
    struct fetch *next;
    struct fetch **list;
    struct command *command;
    const struct watched_service *service;
    const struct log_ops *log;
    struct page_query query;
    void *context;
    struct strbuf output;
    struct line_pipeline pipeline;
    struct log_line *lines; /* Their text is owned. */
    size_t count;

    void (*each_run)(void *context, const struct earlier_run *run);

    log_page_fn *done;
    struct log_request request; /* Its strings are owned. */
    bool is_placeless;
    bool spans_runs;
    struct link *link;
};

static void keep_line(void *context, struct log_line *line)
{
    struct fetch *fetch = context;
    if (fetch->request.containing && !strcasestr(line->text, fetch->request.containing))
        return;
    line->text = mem_strdup(line->text);
    *ARRAY_PUSH(fetch->lines, fetch->count) = *line;
}

static void drop_lines(struct fetch *fetch)
{
    for (size_t i = 0; i < fetch->count; i++)
        free((char *)fetch->lines[i].text);
    free(fetch->lines);
    fetch->lines = NULL;
    fetch->count = 0;
}

static void unlist(struct fetch *fetch)
{
    struct fetch **slot = fetch->list;
    while (*slot != fetch)
        slot = &(*slot)->next;
    *slot = fetch->next;
}

static void release(struct fetch *fetch)
{
    drop_lines(fetch);
    line_splitter_clear(&fetch->pipeline.splitter);
    strbuf_free(&fetch->output);
    free((char *)fetch->request.run_id);
    free((char *)fetch->request.containing);
    free(fetch);
}

void fetch_cancel(void *fetch)
{
    unlist(fetch);
    command_cancel(((struct fetch *)fetch)->command);
    release(fetch);
}

static void gather(void *context, const char *bytes, size_t length)
{
    struct fetch *fetch = context;
    if (fetch->output.length < FETCH_MAX_BYTES)
        strbuf_add(&fetch->output, bytes, length);
}

static struct fetch *fetch_new(struct fetch **list, const struct watched_service *service,
                               void *context)
{
    struct fetch *fetch = mem_alloc(1, sizeof *fetch);
    *fetch = (struct fetch){.next = *list, .list = list, .service = service, .context = context};
    line_pipeline_init(&fetch->pipeline, service->host->profiles, keep_line, fetch);
    strbuf_puts(&fetch->output, "");
    *list = fetch;
    return fetch;
}

static void run(struct fetch *fetch, struct link *link,
                void (*done)(void *context, const struct command_result *result))
{
    struct strbuf *script = &fetch->query.script;
    strbuf_puts(script, "\n:\n");
    fetch->command = link_run(link, &(struct command_request){.script = script->data,
                                                              .timeout_ms = FETCH_TIMEOUT_MS,
                                                              .output = gather,
                                                              .done = done,
                                                              .context = fetch});
    strbuf_free(script);
}

static void feed_record(struct fetch *fetch, char *record)
{
    if (fetch->request.containing || text_equal(record, "skip"))
        line_pipeline_skip(&fetch->pipeline);
    if (fetch->log)
        fetch->log->feed(fetch->service, &fetch->query, record, &fetch->pipeline);
}

/* Where a log does not keep runs apart, the previous one begins at the last opening line. */
static void drop_older_runs(const struct fetch *fetch, struct log_page *page)
{
    struct log_parser *parser = service_new_parser(fetch->service);
    for (const struct log_line *line = page->lines, *end = line + page->count; line < end; line++) {
        if (log_parser_is_next_run(parser, line)) {
            *page = (struct log_page){line, (size_t)(end - line), true, NULL};
            log_parser_free(parser);
            parser = service_new_parser(fetch->service);
        }
        log_parser_feed(parser, line);
    }
    log_parser_free(parser);
}

static void take_page(void *context, const struct command_result *result)
{
    struct fetch *fetch = context;
    unlist(fetch);
    char **records = NULL;
    size_t record_count = 0;
    for (char *rest = fetch->output.data, *record; (record = tokens_line(&rest));)
        *ARRAY_PUSH(records, record_count) = record;
    for (size_t i = 0; i < record_count; i++)
        feed_record(fetch, records[fetch->query.is_reversed ? record_count - 1 - i : i]);
    line_splitter_finish(&fetch->pipeline.splitter);
    free(records);

    struct log_page page = {fetch->lines, fetch->count,
                            !fetch->query.is_partial && record_count < fetch->request.max_lines,
                            NULL};
    if (result->end != COMMAND_EXITED)
        page = (struct log_page){.error = result->end == COMMAND_TIMED_OUT
                                              ? "the host took too long to search its log"
                                              : "the host cannot be reached"};
    else if (fetch->is_placeless)
        page = (struct log_page){
            .error = "that run was not watched, and only a journal keeps runs apart"};
    else if (record_count == 0 && result->errors && *result->errors)
        page = (struct log_page){.error = result->errors};
    else if (fetch->output.length >= FETCH_MAX_BYTES)
        page = (struct log_page){.error = "that part of the log is too large to fetch"};
    if (fetch->spans_runs && page.count)
        drop_older_runs(fetch, &page);
    fetch->done(fetch->context, &page);
    release(fetch);
}

static const struct part *keeper_of_runs(const struct watched_service *service)
{
    const struct parts *parts = &service->parts;
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].ops->log && parts->items[i].ops->log->knows_run)
            return &parts->items[i];
    return NULL;
}

static void ask_page(struct fetch *fetch, const struct run_place *place)
{
    const struct part *keeper = keeper_of_runs(fetch->service);
    fetch->is_placeless = !place;
    if (place && (place->log || keeper)) {
        fetch->log = place->log ? place->log : keeper->ops->log;
        fetch->log->ask_page(fetch->service, place, &fetch->request, &fetch->query);
    }
    run(fetch, fetch->link, take_page);
}

static void take_previous_id(void *context, const struct command_result *result)
{
    struct fetch *fetch = context;
    char *rest = fetch->output.data, *record = tokens_line(&rest);
    bool is_found = result->end == COMMAND_EXITED && record && tokens_skip(&record, "run ") &&
                    keeper_of_runs(fetch->service)->ops->log->knows_run(record);
    char *id = is_found ? mem_strdup(record) : NULL;
    strbuf_clear(&fetch->output);
    fetch->request.run_id = fetch->pipeline.stamp.run_id = id;
    if (id)
        ask_page(fetch, &(struct run_place){.id = id});
    else
        take_page(fetch, result);
}

static void ask_previous(struct fetch *fetch)
{
    const struct watched_service *service = fetch->service;
    const struct part *keeper = keeper_of_runs(service);
    struct run_place before = service->run;
    if (before.id && before.log && !before.log->knows_run) {
        before.end = before.begin;
        before.begin = before.base;
        fetch->spans_runs = true;
        if (before.end > before.begin)
            ask_page(fetch, &before);
        else
            run(fetch, fetch->link, take_page);
        return;
    }
    if (keeper)
        keeper->ops->log->ask_earlier_runs(keeper->state, 1, &fetch->query.script);
    run(fetch, fetch->link, take_previous_id);
}

struct fetch *fetch_log(struct fetch **list, struct link *link,
                        const struct watched_service *service, const struct log_request *request,
                        log_page_fn *done, void *context)
{
    const struct run_place *place = service_run_place(service, request->run_id);
    struct fetch *fetch = fetch_new(list, service, context);
    const struct part *keeper = keeper_of_runs(service);
    struct run_place unwatched = {.id = (char *)request->run_id};
    if (!place && keeper && keeper->ops->log->knows_run(request->run_id))
        place = &unwatched;
    fetch->link = link;
    fetch->done = done;
    fetch->request = *request;
    fetch->request.run_id = fetch->pipeline.stamp.run_id = mem_strdup(request->run_id);
    fetch->request.containing =
        request->containing && *request->containing ? mem_strdup(request->containing) : NULL;
    if (request->max_lines == 0 || request->max_lines > PAGE_MAX_LINES)
        fetch->request.max_lines = PAGE_MAX_LINES;
    if (request->is_previous)
        ask_previous(fetch);
    else
        ask_page(fetch, place);
    return fetch;
}

static void take_earlier_runs(void *context, const struct command_result *result)
{
    struct fetch *fetch = context;
    struct earlier_run *runs = NULL;
    size_t run_count = 0;
    for (char *rest = fetch->output.data, *record; (record = tokens_line(&rest));) {
        size_t before = fetch->count;
        if (tokens_skip(&record, "run ")) {
            line_splitter_clear(&fetch->pipeline.splitter);
            ARRAY_PUSH(runs, run_count)->run_id = record;
        } else if (run_count) {
            feed_record(fetch, record);
            runs[run_count - 1].count += fetch->count - before;
        }
    }
    unlist(fetch);
    const struct log_line *lines = fetch->lines;
    for (size_t i = 0; i < run_count && result->end == COMMAND_EXITED; i++) {
        if (runs[i].count == 0)
            continue;
        runs[i].lines = lines;
        runs[i].started_ms = lines->written_ms;
        runs[i].started_wall_ms = lines->wall_ms;
        lines += runs[i].count;
        fetch->each_run(fetch->context, &runs[i]);
    }
    fetch->each_run(fetch->context, NULL);
    free(runs);
    release(fetch);
}

struct fetch *fetch_earlier_runs(struct fetch **list, struct link *link,
                                 const struct watched_service *service, size_t max_runs,
                                 void (*each)(void *context, const struct earlier_run *run),
                                 void *context)
{
    struct fetch *fetch = fetch_new(list, service, context);
    fetch->each_run = each;
    const struct part *keeper = keeper_of_runs(service);
    if (keeper) {
        fetch->log = keeper->ops->log;
        fetch->log->ask_earlier_runs(keeper->state, max_runs, &fetch->query.script);
    }
    run(fetch, link, take_earlier_runs);
    return fetch;
}
