#include "core/kinds/fetch.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/container/container_info.h"
#include "core/kinds/container/container_log.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/systemd/unit_lines.h"

enum {
    FETCH_TIMEOUT_MS = 60000,
    FETCH_MAX_BYTES = 32 << 20,
    PAGE_MAX_LINES = 50000,
    WINDOW_BYTES_PER_LINE = 2048,
    FILE_SIZE_BITS = 50,
};

struct fetch {
    struct fetch *next;
    struct fetch **list;
    struct command *command;
    const struct watched_host *host;
    void *context;
    struct strbuf output;
    struct line_pipeline pipeline;
    struct log_line *lines; /* Their text is owned. */
    size_t count;

    void (*each_run)(void *context, const struct earlier_run *run);

    log_page_fn *done;
    struct log_request request; /* Its strings are owned. */
    struct run_place place;     /* Without its strings. */
    int64_t file_from;          /* The position at which the file's window begins. */
    bool reaches_bound;
    bool is_placeless;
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
    *fetch = (struct fetch){.next = *list, .list = list, .host = service->host, .context = context};
    line_pipeline_init(&fetch->pipeline, service->host->profiles, keep_line, fetch);
    strbuf_puts(&fetch->output, "");
    *list = fetch;
    return fetch;
}

static void run(struct fetch *fetch, struct link *link, struct strbuf *script,
                void (*done)(void *context, const struct command_result *result))
{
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
    size_t length = strlen(record);
    struct journal_entry entry;
    if (fetch->request.containing || text_equal(record, "skip"))
        line_pipeline_skip(&fetch->pipeline);
    if (fetch->place.kind == PLACE_FILE)
        file_found_line_feed(record, length, fetch->file_from, &fetch->pipeline);
    else if (fetch->place.kind == PLACE_CONTAINER)
        container_line_feed(record, length, fetch->host, &fetch->pipeline);
    else if (journal_entry_parse(record, length, &entry))
        journal_entry_feed(&entry, fetch->host, &fetch->pipeline);
}

static void take_page(void *context, const struct command_result *result)
{
    struct fetch *fetch = context;
    unlist(fetch);
    char **records = NULL;
    size_t record_count = 0;
    for (char *rest = fetch->output.data, *record; (record = tokens_line(&rest));)
        *ARRAY_PUSH(records, record_count) = record;
    bool is_reversed = fetch->place.kind == PLACE_JOURNAL && fetch->request.direction == LOG_OLDER;
    for (size_t i = 0; i < record_count; i++)
        feed_record(fetch, records[is_reversed ? record_count - 1 - i : i]);
    line_splitter_finish(&fetch->pipeline.splitter);
    free(records);

    struct log_page page = {fetch->lines, fetch->count,
                            fetch->reaches_bound && record_count < fetch->request.max_lines, NULL};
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
    fetch->done(fetch->context, &page);
    release(fetch);
}

static void ask_journal(const struct log_request *request, const struct run_place *place,
                        struct strbuf *script)
{
    remote_include(script, "journal.sh");
    strbuf_puts(script, "journal_prepare\njournal_page");
    remote_word(script, place->id);
    remote_number(script, (int64_t)request->max_lines);
    remote_number(script, request->position);
    if (request->direction == LOG_OLDER)
        strbuf_puts(script, " --reverse");
    if (is_known(request->position))
        remote_wordf(script, "--cursor=t=%" PRIx64, (uint64_t)request->position);
    if (!request->containing)
        return;
    struct strbuf pattern = {0};
    for (const char *at = request->containing; *at; at++)
        strbuf_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *at) ? "\\" : "", *at);
    remote_wordf(script, "--grep=(?i)%s", strbuf_text(&pattern));
    strbuf_free(&pattern);
}

static void ask_container(const struct log_request *request, const struct run_place *place,
                          struct strbuf *script)
{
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

/* Without a search, only a window that can hold the page is read. */
static void ask_file(struct fetch *fetch, const struct run_place *place, int64_t known_end,
                     struct strbuf *script)
{
    const struct log_request *request = &fetch->request;
    bool is_older = request->direction == LOG_OLDER;
    int64_t last =
        is_known(place->end) ? place->end - 1 : place->base + (INT64_C(1) << FILE_SIZE_BITS);
    int64_t first = place->begin;
    if (is_older && is_known(request->position) && request->position < last)
        last = request->position;
    if (!is_older && request->position > first)
        first = request->position;
    int64_t window = LOG_LINE_MAX_BYTES + (int64_t)request->max_lines * WINDOW_BYTES_PER_LINE;
    int64_t window_begin = (last < known_end ? last : known_end) - window;
    fetch->reaches_bound = request->containing || !is_older || window_begin <= first;
    fetch->file_from = fetch->reaches_bound ? first : window_begin;
    remote_include(script, "files.sh");
    strbuf_puts(script, "file_page");
    remote_word(script, place->name);
    remote_number(script, fetch->file_from - place->base);
    remote_number(script, span_between(fetch->file_from, last) + LOG_LINE_MAX_BYTES);
    remote_word(script, request->containing ? request->containing : "");
    remote_number(script, last - fetch->file_from);
    strbuf_printf(script, " %s %zu", is_older ? "tail" : "head", request->max_lines);
}

static bool is_invocation_id(const char *id)
{
    enum { DIGITS = 32 };
    return id && strspn(id, "0123456789abcdef") == DIGITS && !id[DIGITS];
}

struct fetch *fetch_log(struct fetch **list, struct link *link,
                        const struct watched_service *service, const struct log_request *request,
                        log_page_fn *done, void *context)
{
    const struct run_place *place = service_run_place(service, request->run_id);
    struct fetch *fetch = fetch_new(list, service, context);
    /* A run that ended before coldwatch came is still in the journal, under its id. */
    struct run_place unwatched = {.id = (char *)request->run_id, .kind = PLACE_JOURNAL};
    if (!place && service->unit && is_invocation_id(request->run_id))
        place = &unwatched;
    fetch->is_placeless = !place;
    fetch->done = done;
    fetch->request = *request;
    fetch->request.run_id = fetch->pipeline.stamp.run_id = mem_strdup(request->run_id);
    fetch->request.containing =
        request->containing && *request->containing ? mem_strdup(request->containing) : NULL;
    if (request->max_lines == 0 || request->max_lines > PAGE_MAX_LINES)
        fetch->request.max_lines = PAGE_MAX_LINES;
    fetch->reaches_bound = true;
    struct strbuf script = {0};
    if (place)
        fetch->place.kind = place->kind;
    if (place && place->kind == PLACE_FILE)
        ask_file(fetch, place,
                 is_known(place->end) || !service->file ? place->end
                                                        : place->base + service->file->seen.size,
                 &script);
    else if (place && place->kind == PLACE_CONTAINER)
        ask_container(&fetch->request, place, &script);
    else if (place && service->unit)
        ask_journal(&fetch->request, place, &script);
    run(fetch, link, &script, take_page);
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
    struct strbuf script = {0};
    if (service->unit && !service->file) {
        remote_include(&script, "journal.sh runs.awk sift.awk");
        strbuf_printf(&script, "journal_prepare\njournal_earlier_runs %zu", max_runs);
        remote_word(&script, service->run.id ? service->run.id : "none");
        unit_lines_add_manager_match(service->unit, &script);
    }
    run(fetch, link, &script, take_earlier_runs);
    return fetch;
}
