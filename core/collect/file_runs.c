#include "core/collect/file_runs.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/collect/log_process.h"
#include "core/collect/remote.h"

enum {
    CLOCK_SLACK_MS = 100,
    JUST_BEFORE_MS = 4000,
    OUTLINE_MAX_BYTES = 128 << 20,
    SLOW_OUTLINE_MAX_BYTES = 2 << 20,
    UNFINISHED_LINE_BYTES = 2, /* The most that can follow a file's last line. */
};

static bool has_no_process(const struct log_file *file)
{
    return file->service->process && !service_has_processes(file->service);
}

static void renew_reading(struct log_file *file, bool is_needed)
{
    const struct watched_service *service = file->service;
    reading_free(file->reading);
    file->reading =
        is_needed ? reading_new(service->host->profiles, service->spec.engine, service->spec.ready)
                  : NULL;
}

/* The reader's next bytes are the service's current run's. */
static void adopt_run(struct log_file *file, int64_t begin)
{
    struct watched_service *service = file->service;
    if (service->previous_run.kind == PLACE_FILE && !is_known(service->previous_run.end))
        service->previous_run.end =
            service->previous_run.base + (begin > 0 ? begin : file_reader_offset(&file->reader));
    file->run_serial = service->run_serial;
    mem_set_string(&file->run_id, service->run.id);
    file->reader.outlet.stamp.run_id = file->run_id;
    file->base = 0;
    if (!service->run.id)
        return;
    service->run.kind = PLACE_FILE;
    service->run.begin = begin;
    mem_set_string(&service->run.name, file->sight.path);
}

static void begin_run_of_its_own(struct log_file *file, int64_t begin)
{
    struct watched_service *service = file->service;
    char *id = mem_printf("%s+%" PRId64, file->sight.identity, begin);
    if (service->run_serial > 0) {
        char *unique =
            mem_printf("%s@%" PRId64 ".%" PRIu64, id,
                       host_clock_to_wall(&service->host->clock, host_now(service->host)),
                       service->run_serial);
        free(id);
        id = unique;
    }
    log_process_begin_file_run(service->process, id,
                               file->is_settled ? host_now(service->host) : UNKNOWN,
                               file->sight.modified_ms);
    free(id);
    adopt_run(file, begin);
    renew_reading(file, true);
}

static void move_reader(struct log_file *file, int64_t offset)
{
    line_splitter_finish(&file->reader.outlet.splitter);
    if (!text_equal(file->identity, file->sight.identity))
        text_copy(file->left_identity, sizeof file->left_identity, file->identity);
    text_copy(file->identity, sizeof file->identity, file->sight.identity);
    file_reader_seek(&file->reader, file->sight.path, offset);
    memset(file->sizes, 0, sizeof file->sizes);
    file->sizes[0] = (struct size_seen){file->sight.size, file->sight.seen_ms};
    file->looked_offset = file->asked_offset = 0;
    file->followed_tick = 0;
    file->unchecked_ms = UNKNOWN;
    file->was_read_out = false;
    file->is_sight_new = true;
}

/* A run that ended while we were away may have lines left. False while those are being read. */
static bool leave_run(struct log_file *file, int64_t begin, bool is_guess)
{
    struct file_reader *reader = &file->reader;
    if (!file->run_id || file->run_serial == file->service->run_serial)
        return true;
    bool is_kept = text_equal(file->identity, file->sight.identity) && !reader->is_disowned &&
                   begin >= file_reader_offset(reader);
    bool has_rest = is_kept && begin > file_reader_offset(reader);
    if (has_rest && !is_guess) {
        reader->target = begin;
        return false;
    }
    if (has_rest || (!is_kept && !file->is_settled))
        service_send_gap(file->service, file->run_id, is_kept ? GAP_NOT_FETCHED : GAP_LOST,
                         UNKNOWN);
    return true;
}

/* A guess may fall within a line. */
static void start_at(struct log_file *file, int64_t begin, bool is_guess)
{
    if (!leave_run(file, begin, is_guess))
        return;
    move_reader(file, begin);
    if (file->run_serial != file->service->run_serial) {
        adopt_run(file, begin);
        renew_reading(file, false);
    } else if (file->sight.size > 0 || file->service->state.activity == UNIT_UNOBSERVED) {
        begin_run_of_its_own(file, begin);
    }
    if (is_guess)
        file_reader_skip_to_line(&file->reader);
}

static void take_outline_line(void *context, struct log_line *line)
{
    struct log_file *file = context;
    if (reading_is_next_run(file->reading, line)) {
        file->outline_begin = line->position;
        renew_reading(file, true);
    }
    reading_feed(file->reading, line);
}

static void take_outline_text(void *context, char *text, size_t length)
{
    struct log_file *file = context;
    file_found_line_feed(text, length, file->outline_from, &file->outline);
}

static void end_outline(void *context, int status)
{
    (void)status;
    struct log_file *file = context;
    file->is_outlining = false;
    if (file->outline_serial != file->service->run_serial || !file->sight.path ||
        file->sight.size < file->outline_begin)
        return;
    bool is_guess = file->outline_begin == file->outline_from && file->outline_from > 0 &&
                    file->outline_from != file_reader_offset(&file->reader);
    start_at(file, file->outline_begin, is_guess);
    if (is_guess && file->is_outline_clipped)
        service_send_gap(file->service, file->run_id, GAP_NOT_FETCHED, UNKNOWN);
}

/* The run begins at `earliest` or after. */
static void find_beginning(struct log_file *file, int64_t earliest)
{
    static const struct job_handlers handlers = {.line = take_outline_text, .ended = end_outline};
    struct watched_host *host = file->service->host;
    int64_t size = file->sight.size;
    if (earliest >= size) {
        start_at(file, size, false);
        return;
    }
    file_reader_unfollow(&file->reader);
    file->is_outlining = true;
    file->outline_serial = file->service->run_serial;
    int64_t reach = host->has_fast_grep ? OUTLINE_MAX_BYTES : SLOW_OUTLINE_MAX_BYTES;
    file->is_outline_clipped = size - earliest > reach;
    file->outline_from = file->is_outline_clipped ? size - reach : earliest;
    file->outline_begin = file->outline_from;
    renew_reading(file, true);
    line_splitter_clear(&file->outline.splitter);
    line_outlet_init(&file->outline, host->profiles, take_outline_line, file);
    if (size - earliest > FILE_OUTLINE_WHOLE_BYTES)
        host_need_landmarks(host);
    struct strbuf *request =
        channel_job(&host->channel, &file->outline_job, &handlers, file,
                    size - earliest > FILE_OUTLINE_WHOLE_BYTES ? "file_outline" : "file_search");
    remote_word(request, file->sight.path);
    remote_number(request, file->outline_from);
    remote_number(request, size - file->outline_from);
    if (size - earliest > FILE_OUTLINE_WHOLE_BYTES)
        service_add_landmarks(file->service, request);
}

/* What the run's processes have written, to anywhere, bounds its length. If they have written
 * nothing and yet the file has grown, someone else writes it. */
static int64_t earliest_by_writes(const struct log_file *file, const struct run_output *output)
{
    const struct file_sight *sight = &file->sight;
    int64_t size = sight->seen_ms <= output->seen_ms ? sight->size : file->size_before_details;
    bool has_grown = sight->modified_ms > file->service->state.started_ms + CLOCK_SLACK_MS;
    if (!text_equal(output->identity, sight->identity) || !is_known(output->written_bytes) ||
        (output->written_bytes == 0 && has_grown) || size > sight->size)
        return 0;
    return size > output->written_bytes ? size - output->written_bytes : 0;
}

static const struct size_seen *size_before(const struct log_file *file, int64_t moment_ms)
{
    for (size_t i = 0; i < FILE_SIZES_KEPT && file->sizes[i].seen_ms; i++)
        if (file->sizes[i].seen_ms < moment_ms)
            return &file->sizes[i];
    return NULL;
}

void file_runs_enter(struct log_file *file)
{
    struct watched_service *service = file->service;
    const struct file_sight *sight = &file->sight;
    int64_t started_ms = service->state.started_ms;
    file_reader_unfollow(&file->reader);
    if (service->checked_ms < started_ms || !details_are_known(service->details))
        return;
    if (sight->asked_ms < started_ms + CLOCK_SLACK_MS / 2) {
        file_poller_hurry(service->host->files);
        return;
    }
    const struct run_output *output = details_output(service->details);
    bool is_same_file = text_equal(sight->identity, file->identity) && !file->reader.is_disowned;
    int64_t offset = is_same_file ? file_reader_offset(&file->reader) : 0;
    const struct size_seen *before = is_same_file ? size_before(file, started_ms) : NULL;
    if (text_equal(output->identity, sight->identity) && output->appends == TRI_NO) {
        start_at(file, 0, false);
    } else if (before && before->size > offset && before->size <= sight->size) {
        file->reader.target = before->size; /* The last run's last lines come first. */
    } else if (sight->modified_ms < started_ms - CLOCK_SLACK_MS) {
        start_at(file, sight->size, false);
    } else if (is_same_file && !file->is_verified) {
        file->is_verified = true;
        file_reader_verify(&file->reader);
        return;
    } else if (before && before->seen_ms > started_ms - JUST_BEFORE_MS) {
        start_at(file, offset, false);
    } else {
        int64_t earliest = earliest_by_writes(file, output);
        find_beginning(file, earliest > offset ? earliest : offset);
    }
    file->is_verified = false;
}

void file_runs_replace(struct log_file *file)
{
    struct watched_service *service = file->service;
    if (has_no_process(file)) {
        find_beginning(file, 0);
        return;
    }
    bool may_have_lost = file->reader.path && !file->was_read_out;
    file->base += file_reader_offset(&file->reader);
    move_reader(file, service->run.id ? 0 : file->sight.size);
    if (!service->run.id)
        return;
    if (may_have_lost)
        service_send_gap(service, file->run_id, GAP_LOST, UNKNOWN);
    service->run.kind = PLACE_FILE;
    service->run.base = service->run.begin = file->base;
    mem_set_string(&service->run.name, file->sight.path);
}

void file_runs_note_news(struct log_file *file)
{
    if (!has_no_process(file) || file->reading || !log_process_is_long_over(file->service->process))
        return;
    line_splitter_finish(&file->reader.outlet.splitter);
    begin_run_of_its_own(file, file_reader_offset(&file->reader));
}

void file_runs_deliver(void *context, struct log_line *line)
{
    struct log_file *file = context;
    const struct watched_host *host = file->service->host;
    const struct file_reader *reader = &file->reader;
    if (!reader->is_backlog)
        line->written_ms = host_now(host);
    else if (file_reader_offset(reader) + UNFINISHED_LINE_BYTES >= reader->target)
        line->written_ms = host_past(host, file->sight.modified_ms);
    line->wall_ms = host_clock_to_wall(&host->clock, line->written_ms);
    if (file->reading && file->run_serial == file->service->run_serial) {
        if (reading_is_next_run(file->reading, line))
            begin_run_of_its_own(file, line->position);
        reading_feed(file->reading, line);
    }
    line->run_id = file->run_id;
    line->position += file->base;
    if (file->run_id)
        service_send_line(file->service, line);
}
