#include "core/kinds/logfile/file_runs.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/kinds/logfile/log_process.h"

enum {
    CLOCK_SLACK_MS = 100,
    JUST_BEFORE_MS = 4000,
    LATEST_OPENING_MS = 600000, /* After this, a wrong clock is as likely as a slow start. */
    STRAY_WRITE_BYTES = 4096,
    UNFINISHED_LINE_BYTES = 2, /* The most that can follow a file's last line. */
};

static bool has_no_process(const struct log_file *file)
{
    return log_process_of(file->service) && !service_has_processes(file->service);
}

static void renew_parser(struct log_file *file, bool is_needed)
{
    log_parser_free(file->parser);
    file->parser = is_needed ? service_new_parser(file->service) : NULL;
}

/* The reader's next bytes are the service's current run's. */
static void adopt_run(struct log_file *file, int64_t begin)
{
    struct watched_service *service = file->service;
    if (service->previous_run.log == &file_log && !is_known(service->previous_run.end))
        service->previous_run.end =
            service->previous_run.base + (begin > 0 ? begin : file_reader_offset(&file->reader));
    file->run_serial = service->run_serial;
    mem_set_string(&file->run_id, service->run.id);
    file->reader.pipeline.stamp.run_id = file->run_id;
    file->base = 0;
    file->is_in_doubt = false;
    if (!service->run.id)
        return;
    service->run.log = &file_log;
    service->run.begin = begin;
    mem_set_string(&service->run.name, file->seen.path);
}

static void begin_run_of_its_own(struct log_file *file, int64_t begin)
{
    struct watched_service *service = file->service;
    char *id = mem_printf("%s+%" PRId64, file->seen.identity, begin);
    if (service->run_serial > 0) {
        char *unique =
            mem_printf("%s@%" PRId64 ".%" PRIu64, id,
                       host_clock_to_wall(&service->host->clock, host_now(service->host)),
                       service->run_serial);
        free(id);
        id = unique;
    }
    log_process_begin_file_run(log_process_of(service), id,
                               file->is_settled ? host_now(service->host) : UNKNOWN,
                               file->seen.modified_ms);
    free(id);
    adopt_run(file, begin);
    renew_parser(file, true);
}

static void move_reader(struct log_file *file, int64_t offset)
{
    line_splitter_finish(&file->reader.pipeline.splitter);
    if (!text_equal(file->identity, file->seen.identity))
        text_copy(file->left_identity, sizeof file->left_identity, file->identity);
    text_copy(file->identity, sizeof file->identity, file->seen.identity);
    file_reader_seek(&file->reader, file->seen.path, offset);
    file_head_forget(&file->head);
    memset(file->sizes, 0, sizeof file->sizes);
    file->sizes[0] = (struct size_seen){file->seen.size, file->seen.seen_ms};
    file->looked_offset = file->asked_offset = 0;
    file->followed_tick = 0;
    file->unchecked_ms = UNKNOWN;
    file->was_read_out = false;
    file->is_stat_new = true;
}

/* A run that ended while we were away may have lines left. False while those are being read. */
static bool leave_run(struct log_file *file, int64_t begin, bool is_guess)
{
    struct file_reader *reader = &file->reader;
    if (!file->run_id || file->run_serial == file->service->run_serial)
        return true;
    bool is_kept = text_equal(file->identity, file->seen.identity) && !reader->is_disowned &&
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
        renew_parser(file, false);
    } else if (file->seen.size > 0 || file->service->state.activity == UNIT_UNOBSERVED) {
        begin_run_of_its_own(file, begin);
    }
    if (is_guess)
        file_reader_skip_to_line(&file->reader);
}

static bool has_grown_in_run(const struct log_file *file)
{
    return file->seen.modified_ms > file->service->state.started_ms + CLOCK_SLACK_MS;
}

/* If the run's processes have written nothing and yet the file has grown, another writes it. */
static bool counts_writes(const struct log_file *file, const struct run_output *output)
{
    return text_equal(output->identity, file->seen.identity) && is_known(output->written_bytes) &&
           (output->written_bytes > 0 || !has_grown_in_run(file));
}

/* A process that has yet to print its opening line finds the run before it last in the file. */
static enum tristate is_outline_of_earlier_run(const struct log_file *file)
{
    const struct watched_service *service = file->service;
    const struct file_outline *outline = &file->outline;
    const struct run_output *output = details_output(service->details);
    int64_t started_ms = service->state.started_ms;
    if (!service_has_processes(service) || !is_known(started_ms))
        return TRI_NO;
    bool is_counted = counts_writes(file, output);
    bool is_file_new = file->seen.born_ms > started_ms - CLOCK_SLACK_MS;
    bool fits_writes = is_counted && outline->is_opened &&
                       output->written_bytes <= outline->until - outline->begin + STRAY_WRITE_BYTES;
    if (is_file_new || fits_writes || (has_grown_in_run(file) && outline->is_told_by_end))
        return TRI_NO;
    const struct host_clock *clock = &service->host->clock;
    enum tristate by_stamps =
        file_outline_predates(outline, host_clock_to_wall(clock, started_ms),
                              host_clock_to_wall(clock, file->seen.modified_ms));
    if (by_stamps == TRI_YES && host_now(service->host) - started_ms > LATEST_OPENING_MS)
        return TRI_UNKNOWN;
    if (by_stamps != TRI_UNKNOWN)
        return by_stamps;
    /* The engines that stamp no line print their opening one at once. */
    bool has_opened_itself = outline->is_opened && !output->is_from_script;
    enum log_outcome outcome = log_parser_summary(outline->parser)->outcome;
    bool is_harmless = outcome == OUTCOME_NONE || outcome == OUTCOME_STARTING;
    return is_counted || has_opened_itself || is_harmless ? TRI_NO : TRI_UNKNOWN;
}

static void take_outline(void *context)
{
    struct log_file *file = context;
    const struct file_outline *outline = &file->outline;
    if (file->outline_serial != file->service->run_serial || !file->seen.path ||
        file->seen.size < outline->begin)
        return;
    enum tristate is_earlier = is_outline_of_earlier_run(file);
    if (is_earlier == TRI_NO) {
        bool is_guess = outline->begin == outline->from && outline->from > 0 &&
                        outline->from != file_reader_offset(&file->reader);
        start_at(file, outline->begin, is_guess);
        if (is_guess && outline->is_clipped)
            service_send_gap(file->service, file->run_id, GAP_NOT_FETCHED, UNKNOWN);
    } else if (file->seen.size >= outline->until) {
        start_at(file, outline->until, true);
        service_send_gap(file->service, file->run_id, GAP_NOT_FETCHED, UNKNOWN);
        if (is_earlier == TRI_UNKNOWN) {
            file->is_in_doubt = true;
            file->service->run.begin = outline->begin; /* The user may still look at it. */
        }
    }
}

/* The run begins at `earliest` or after. */
static void find_beginning(struct log_file *file, int64_t earliest)
{
    if (earliest >= file->seen.size) {
        start_at(file, file->seen.size, false);
        return;
    }
    file_reader_unfollow(&file->reader);
    file->outline_serial = file->service->run_serial;
    file_outline_start(&file->outline, file->service, file->seen.path, earliest, file->seen.size,
                       take_outline, file);
}

/* What the run's processes have written, to anywhere, bounds its length. */
static int64_t earliest_by_writes(const struct log_file *file, const struct run_output *output)
{
    const struct file_stat *seen = &file->seen;
    int64_t size = seen->seen_ms <= output->seen_ms ? seen->size : file->size_before_details;
    if (!counts_writes(file, output) || size > seen->size)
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
    const struct file_stat *seen = &file->seen;
    int64_t started_ms = service->state.started_ms;
    file_reader_unfollow(&file->reader);
    if (service->checked_ms < started_ms || !details_are_known(service->details))
        return;
    if (seen->asked_ms < started_ms + CLOCK_SLACK_MS / 2) {
        file_poller_hurry(service->host);
        return;
    }
    const struct run_output *output = details_output(service->details);
    bool is_same_file = text_equal(seen->identity, file->identity) && !file->reader.is_disowned;
    int64_t offset = is_same_file ? file_reader_offset(&file->reader) : 0;
    const struct size_seen *before = is_same_file ? size_before(file, started_ms) : NULL;
    if (text_equal(output->identity, seen->identity) && output->appends == TRI_NO) {
        start_at(file, 0, false);
    } else if (before && before->size > offset && before->size <= seen->size) {
        file->reader.target = before->size; /* The last run's last lines come first. */
    } else if (seen->modified_ms < started_ms - CLOCK_SLACK_MS) {
        start_at(file, seen->size, false);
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
    move_reader(file, service->run.id ? 0 : file->seen.size);
    if (!service->run.id)
        return;
    if (may_have_lost)
        service_send_gap(service, file->run_id, GAP_LOST, UNKNOWN);
    service->run.log = &file_log;
    service->run.base = service->run.begin = file->base;
    mem_set_string(&service->run.name, file->seen.path);
}

void file_runs_note_news(struct log_file *file)
{
    if (!has_no_process(file) || file->parser ||
        !log_process_is_long_over(log_process_of(file->service)))
        return;
    line_splitter_finish(&file->reader.pipeline.splitter);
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
        line->written_ms = host_past(host, file->seen.modified_ms);
    line->wall_ms = host_clock_to_wall(&host->clock, line->written_ms);
    if (file->parser && file->run_serial == file->service->run_serial) {
        if (log_parser_is_next_run(file->parser, line))
            begin_run_of_its_own(file, line->position);
        log_parser_feed(file->parser, line);
    }
    if (file->is_in_doubt && file_line_outcome(file->service, line) != OUTCOME_NONE)
        file->is_in_doubt = false;
    line->run_id = file->run_id;
    line->position += file->base;
    if (file->run_id)
        service_send_line(file->service, line);
}
