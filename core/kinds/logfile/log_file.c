#include "core/kinds/logfile/log_file.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/logfile/file_runs.h"
#include "core/kinds/logfile/log_process.h"

enum { STILL_WRITTEN_MS = 10000 };

static void log_file_free(void *part)
{
    struct log_file *file = part;
    struct shell_mux *mux = &file->service->host->mux;
    mux_stop(mux, &file->look_job);
    mux_stop(mux, &file->reader.read_job);
    mux_stop(mux, &file->reader.follow_job);
    mux_stop(mux, &file->outline.job);
    file_reader_clear(&file->reader);
    file_head_forget(&file->head);
    file_outline_clear(&file->outline);
    log_parser_free(file->parser);
    free((char *)file->seen.path);
    free(file->pattern);
    free(file->problem);
    free(file->run_id);
    free(file);
}

static void log_file_connect(void *part)
{
    struct log_file *file = part;
    mem_set_string((char **)&file->seen.path, NULL);
    file->is_settled = file->is_stat_new = file->is_looked_at_apart = false;
    file->unchecked_ms = UNKNOWN;
    file->reader.target = file_reader_offset(&file->reader);
    file_poller_hurry(file->service->host);
}

void log_file_set_pattern(struct log_file *file, const char *pattern)
{
    if (text_equal(pattern, file->pattern))
        return;
    mem_set_string(&file->pattern, pattern);
    mem_set_string((char **)&file->seen.path, NULL);
    file_poller_hurry(file->service->host);
}

/* Two matches that are both written would otherwise take turns at being the newest. */
static bool stays(const struct log_file *file, const struct file_stat *newest,
                  const struct file_stat *current)
{
    const struct watched_service *service = file->service;
    if (current->verdict != FILE_READABLE || !text_equal(current->identity, file->identity) ||
        file->run_serial != service->run_serial || !log_process_of(service))
        return false;
    if (text_equal(newest->identity, file->left_identity))
        return current->modified_ms > host_now(service->host) - STILL_WRITTEN_MS;
    return service->watched_pid && newest->modified_ms < current->modified_ms + STILL_WRITTEN_MS &&
           text_equal(details_output(service->details)->identity, file->identity);
}

/* A device can get another number at boot. The bytes last read then tell if it is the same file. */
static void recognise_after_boot(struct log_file *file)
{
    const char *boot_id = file->service->host->boot_id;
    if (file->seen.verdict != FILE_READABLE || text_equal(file->boot_id, boot_id))
        return;
    text_copy(file->boot_id, sizeof file->boot_id, boot_id);
    if (text_equal(file->seen.path, file->reader.path) && file->reader.recent_length &&
        file->seen.size >= file_reader_offset(&file->reader))
        text_copy(file->identity, sizeof file->identity, file->seen.identity);
}

void log_file_take_stat(struct log_file *file, const struct file_stat *newest,
                        const struct file_stat *current)
{
    enum { FAST_GROWTH = 20 };
    struct watched_host *host = file->service->host;
    char *path = (char *)file->seen.path;
    int64_t size_before = file->seen.size;
    file->seen = stays(file, newest, current) ? *current : *newest;
    mem_set_string(&path, file->seen.path);
    file->seen.path = path;
    /* Such a file could be truncated and regrow between two looks that are further apart. */
    if (llabs(file->seen.size - size_before) > file->seen.size / FAST_GROWTH)
        pace_hold(&host->pace, host_now(host));
    recognise_after_boot(file);
    file->is_stat_new = true;
    if (!details_are_known(file->service->details) || !file->service->is_state_sent)
        file->size_before_details = file->seen.size;
    file->asked_offset = file->looked_offset;
    if (text_equal(file->seen.identity, file->identity)) {
        memmove(file->sizes + 1, file->sizes, (FILE_SIZES_KEPT - 1) * sizeof *file->sizes);
        file->sizes[0] = (struct size_seen){file->seen.size, file->seen.seen_ms};
    }
}

static void note_problem(struct log_file *file)
{
    const struct watched_service *service = file->service;
    const struct file_stat *seen = &file->seen;
    bool is_awaited = service->state.activity == UNIT_ACTIVE ||
                      (log_process_of(service) && !service->spec.process);
    free(file->problem);
    file->problem = NULL;
    if (seen->verdict == FILE_DENIED)
        file->problem = mem_printf(
            "no permission to read %s: give this login read access, or use --sudo", seen->path);
    else if (seen->verdict == FILE_IRREGULAR)
        file->problem = mem_printf("%s is not a regular file: `log` must name one", seen->path);
    else if (seen->verdict == FILE_MISSING && is_awaited && !file->reader.path)
        file->problem = mem_printf("the log file %s does not exist", seen->path);
}

static bool is_live(const struct log_file *file)
{
    const struct watched_service *service = file->service;
    return file->run_serial == service->run_serial &&
           (service->state.activity == UNIT_UNOBSERVED ||
            (service->watched_pid && service_has_processes(service) && !service->wants_check));
}

/* The size that may be read up to, which is fixed while the check is made; else UNKNOWN. */
static int64_t checked_size(struct log_file *file)
{
    struct watched_service *service = file->service;
    if (!is_known(file->unchecked_ms)) {
        file->unchecked_ms = file->seen.seen_ms;
        file->unchecked_size = file->seen.size;
        service->wants_check |= service->checked_ms < file->unchecked_ms;
    }
    if (service->checked_ms < file->unchecked_ms)
        return UNKNOWN;
    file->unchecked_ms = UNKNOWN;
    return file->unchecked_size < file->seen.size ? file->unchecked_size : file->seen.size;
}

/* A new file that is still empty waits, since its writer may not have left the old one. */
static bool is_replaced(struct log_file *file)
{
    const struct file_stat *seen = &file->seen;
    if (!text_equal(seen->identity, file->identity))
        return seen->size > 0 || !job_runs(&file->reader.follow_job);
    return file->reader.is_disowned || (file->is_stat_new && seen->size < file->asked_offset);
}

static void read_on(struct log_file *file)
{
    struct file_reader *reader = &file->reader;
    int64_t offset = file_reader_offset(reader);
    int64_t size = file->seen.size;
    if (job_runs(&reader->follow_job)) {
        if (file->sizes[1].size > offset)
            reader->target = size; /* An unfinished line, or more than the follower can pass. */
    } else if (size > offset) {
        if (is_live(file))
            file->unchecked_ms = UNKNOWN;
        else
            size = checked_size(file);
        if (!is_known(size))
            return;
        reader->is_backlog = !file->is_settled;
        reader->target = size;
        file_runs_note_news(file);
    } else {
        reader->is_flooded = false;
        file->unchecked_ms = UNKNOWN;
    }
    file->is_stat_new = file->seen.size > size;
}

/* A later look must rule out a rotation or a plain truncation. What has come since cannot be taken
 * back, so within a run the lines before it are only marked. */
static void check_head(struct log_file *file)
{
    struct file_head *head = &file->head;
    if (is_known(head->changed_ms) && file->seen.asked_ms > head->changed_ms) {
        head->changed_ms = UNKNOWN;
        if (file->service->state.activity == UNIT_UNOBSERVED)
            file->reader.is_disowned = true;
        else
            service_send_gap(file->service, file->run_id, GAP_LOST, UNKNOWN);
    }
    file_head_compare(head, file->reader.path, file->seen.size);
}

static void rest(struct log_file *file)
{
    struct watched_service *service = file->service;
    struct file_reader *reader = &file->reader;
    reader->is_backlog = false;
    file->is_settled |= !is_known(file->unchecked_ms);
    if (is_live(file) && file->followed_tick != service->host->tick && reader->path &&
        !file->is_stat_new && !job_runs(&reader->follow_job) &&
        text_equal(file->seen.identity, file->identity)) {
        file->followed_tick = service->host->tick;
        file_reader_follow(reader, service->watched_pid);
    } else if (!is_live(file) && !service->wants_check && !service->watched_pid) {
        file_reader_unfollow(reader);
        if (file->seen.modified_ms < host_now(service->host) - 1000 ||
            service->gone_pid == service->state.main_pid)
            line_splitter_finish(&reader->pipeline.splitter);
    }
    if (job_runs(&reader->follow_job) && !is_replaced(file))
        check_head(file);
}

/* The follower may look at a file only once a second, so it is given time for the last lines that
 * went to one which was renamed. */
static bool is_reading_out(struct log_file *file)
{
    enum { READ_OUT_MS = 2000 };
    int64_t now = host_now(file->service->host);
    if (!job_runs(&file->reader.follow_job) || file->reader.is_disowned)
        return false;
    if (!file->was_read_out)
        file->read_out_ms = now + READ_OUT_MS;
    file->was_read_out = true;
    return now < file->read_out_ms;
}

static void log_file_advance(void *part)
{
    struct log_file *file = part;
    struct watched_service *service = file->service;
    struct file_reader *reader = &file->reader;
    if (reader->is_flooded) /* The end of a flood is told by the growth between two ticks. */
        pace_hold(&service->host->pace, host_now(service->host));
    if (reader->needs_look) {
        reader->needs_look = false;
        service->wants_check = true;
        file_poller_hurry(service->host);
    }
    if (!file->seen.path || !service->is_state_sent || job_runs(&file->outline.job) ||
        file_reader_work(reader))
        return;
    if (file->is_stat_new)
        note_problem(file);
    if (file->seen.verdict != FILE_READABLE) {
        file->is_stat_new = false;
        file->is_settled = true;
        return;
    }
    reader->is_disowned |= text_equal(file->seen.identity, file->identity) && is_replaced(file);
    if (file->run_serial != service->run_serial) {
        file_runs_enter(file);
    } else if (is_replaced(file)) {
        if (is_reading_out(file))
            return;
        file_reader_unfollow(reader);
        if (is_known(checked_size(file)))
            file_runs_replace(file);
    } else if (file->is_stat_new) {
        read_on(file);
    }
    bool is_placed = file->run_serial == service->run_serial && !job_runs(&file->outline.job);
    if (is_placed && file->is_stat_new && !is_known(file->unchecked_ms) && !is_replaced(file))
        read_on(file);
    if (!file_reader_work(reader) && is_placed)
        rest(file);
}

static bool is_settled(const void *part, const char **problem)
{
    const struct log_file *file = part;
    bool hangs = file_hangs(file) || file_reader_hangs(&file->reader);
    *problem = hangs ? LOG_DISK_HANGS : file->problem;
    if (!*problem && file->is_in_doubt && file->run_serial == file->service->run_serial)
        *problem = "cannot tell whether its log's last lines are this run's or an earlier one's: "
                   "give each run a new file, or send its output there with > or >> and watch as "
                   "its user or with --sudo";
    return file->is_settled || *problem;
}

bool log_file_is_drained(const struct log_file *file, int64_t since_ms)
{
    if (!file->seen.path || file->seen.asked_ms < since_ms)
        return false;
    return file->seen.verdict != FILE_READABLE ||
           (file->run_serial == file->service->run_serial && !job_runs(&file->outline.job) &&
            !job_runs(&file->reader.read_job) && !file->reader.pipeline.splitter.pending.length &&
            file_reader_offset(&file->reader) >= file->seen.size);
}

/* Without a search, only a window that can hold the page is read. */
static void ask_page(const struct watched_service *service, const struct run_place *place,
                     const struct log_request *request, struct page_query *query)
{
    enum { WINDOW_BYTES_PER_LINE = 2048, FILE_SIZE_BITS = 50 };
    struct strbuf *script = &query->script;
    int64_t known_end =
        is_known(place->end) ? place->end : place->base + log_file_of(service)->seen.size;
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
    query->is_partial = !request->containing && is_older && window_begin > first;
    query->from = query->is_partial ? window_begin : first;
    remote_include(script, "files.sh");
    strbuf_puts(script, "file_page");
    remote_word(script, place->name);
    remote_number(script, query->from - place->base);
    remote_number(script, span_between(query->from, last) + LOG_LINE_MAX_BYTES);
    remote_word(script, request->containing ? request->containing : "");
    remote_number(script, last - query->from);
    strbuf_printf(script, " %s %zu", is_older ? "tail" : "head", request->max_lines);
}

static void feed(const struct watched_service *service, const struct page_query *query,
                 char *record, struct line_pipeline *pipeline)
{
    (void)service;
    file_found_line_feed(record, strlen(record), query->from, pipeline);
}

const struct log_ops file_log = {.is_settled = is_settled, .ask_page = ask_page, .feed = feed};

static void advance_with_process(void *part)
{
    log_file_advance(part);
    struct log_process *process = log_process_of(((struct log_file *)part)->service);
    if (process)
        log_process_advance(process); /* The file may just have been drained. */
}

static const struct part_ops ops = {
    .free = log_file_free,
    .connect = log_file_connect,
    .advance = advance_with_process,
    .log = &file_log,
};

void log_file_add(struct watched_service *service, const char *pattern)
{
    struct log_file *file = mem_alloc(1, sizeof *file);
    file->service = service;
    file->pattern = mem_strdup(pattern);
    file_reader_init(&file->reader, service, file_runs_deliver, file);
    file_head_init(&file->head, service->host);
    log_file_connect(file);
    parts_add(&service->parts, &ops, file);
}

struct log_file *log_file_of(const struct watched_service *service)
{
    return parts_find(&service->parts, &ops);
}
