#include "core/kinds/logfile/file_reader.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"

enum {
    HEAD_BYTES = 256 << 10,
    TAIL_BYTES_PER_LINE = 256,
    FLOOD_TAIL_BYTES = 32 << 10,
    CALM_BYTES = 256 << 10, /* Less than this between two looks is no flood any more. */
    SKIM_MAX_BYTES = 256 << 20,
    SKIM_OVERLAP_BYTES = 32 << 10, /* So that the line in which the tail begins is whole. */
    READ_TICKS = 4 * HANG_TICKS,
    SKIM_TICKS = 300, /* A skim is silent for as long as it finds nothing. */
};

void file_reader_init(struct file_reader *reader, struct watched_service *service,
                      log_line_fn *deliver, void *context)
{
    *reader = (struct file_reader){.service = service};
    line_pipeline_init(&reader->pipeline, service->host->profiles, deliver, context);
}

void file_reader_clear(struct file_reader *reader)
{
    line_splitter_clear(&reader->pipeline.splitter);
    free(reader->path);
}

int64_t file_reader_offset(const struct file_reader *reader)
{
    return reader->pipeline.splitter.offset;
}

void file_reader_unfollow(struct file_reader *reader)
{
    mux_stop(&reader->service->host->mux, &reader->follow_job);
}

static void jump(struct file_reader *reader, int64_t offset)
{
    line_splitter_clear(&reader->pipeline.splitter);
    line_pipeline_skip(&reader->pipeline);
    reader->pipeline.splitter.offset = offset;
    reader->recent_length = 0;
    reader->is_in_bar = reader->drops_line = false;
}

void file_reader_seek(struct file_reader *reader, const char *path, int64_t offset)
{
    file_reader_unfollow(reader);
    mux_stop(&reader->service->host->mux, &reader->read_job);
    mem_set_string(&reader->path, path);
    jump(reader, offset);
    reader->begin = reader->target = offset;
    reader->skim_end = 0;
    reader->is_disowned = reader->is_flooded = false;
}

void file_reader_skip_to_line(struct file_reader *reader)
{
    jump(reader, file_reader_offset(reader) - 1);
    reader->drops_line = true;
}

static void remember(struct file_reader *reader, const char *bytes, size_t length)
{
    size_t added = length < FILE_RECENT_BYTES ? length : FILE_RECENT_BYTES;
    size_t kept = reader->recent_length < FILE_RECENT_BYTES - added ? reader->recent_length
                                                                    : FILE_RECENT_BYTES - added;
    memmove(reader->recent, reader->recent + reader->recent_length - kept, kept);
    memcpy(reader->recent + kept, bytes + length - added, added);
    reader->recent_length = kept + added;
}

static void take_bytes(struct file_reader *reader, int64_t *at, const char *bytes, size_t length)
{
    int64_t offset = file_reader_offset(reader);
    for (; length > 0 && *at < offset; ++*at, bytes++, length--) {
        size_t back = (size_t)(offset - *at);
        reader->is_disowned |=
            back <= reader->recent_length && reader->recent[reader->recent_length - back] != *bytes;
    }
    *at += (int64_t)length;
    if (length == 0 || reader->is_disowned)
        return;
    remember(reader, bytes, length);
    if (reader->drops_line) {
        size_t dropped = 0;
        while (dropped < length && bytes[dropped] != '\n' && bytes[dropped] != '\r')
            dropped++;
        reader->drops_line = dropped == length;
        dropped += !reader->drops_line;
        reader->pipeline.splitter.offset += (int64_t)dropped;
        bytes += dropped;
        length -= dropped;
    }
    reader->is_in_bar =
        memchr(bytes, '\r', length) || (reader->is_in_bar && !memchr(bytes, '\n', length));
    line_splitter_feed(&reader->pipeline.splitter, bytes, length);
}

/* The last line end of a read is the script's own. */
static void take_read_piece(void *context, const char *bytes, size_t length, bool ends_line)
{
    struct file_reader *reader = context;
    if (reader->owes_newline)
        take_bytes(reader, &reader->read_at, "\n", 1);
    take_bytes(reader, &reader->read_at, bytes, length);
    reader->owes_newline = ends_line;
}

/* A bar is drawn with one write, so it can be shown before the next redraw ends it. */
static void end_read(void *context, int status)
{
    (void)status;
    struct file_reader *reader = context;
    struct line_splitter *splitter = &reader->pipeline.splitter;
    if (splitter->offset == reader->read_from || reader->is_disowned)
        reader->target = splitter->offset;
    if (reader->is_in_bar && splitter->pending.length && splitter->offset >= reader->target) {
        line_splitter_feed(splitter, "\r", 1);
        splitter->offset--;
    }
}

static void read_bytes(struct file_reader *reader, int64_t length)
{
    static const struct job_handlers handlers = {.piece = take_read_piece, .ended = end_read};
    struct shell_mux *mux = &reader->service->host->mux;
    reader->read_from = file_reader_offset(reader);
    reader->read_at = reader->read_from - (int64_t)reader->recent_length;
    reader->owes_newline = false;
    if (!reader->is_backlog)
        service_log_allowance(reader->service, (size_t)length);
    struct strbuf *request = mux_job(mux, &reader->read_job, &handlers, reader, "file_read");
    remote_word(request, reader->path);
    remote_number(request, reader->read_at);
    remote_number(request, length + (int64_t)reader->recent_length);
}

void file_reader_verify(struct file_reader *reader)
{
    read_bytes(reader, 0);
}

void file_found_line_feed(char *text, size_t length, int64_t from, struct line_pipeline *pipeline)
{
    char *line = text;
    int64_t offset = tokens_number(tokens_until(&line, ':'));
    if (offset < 0 || !*line)
        return;
    if (from + offset > pipeline->splitter.offset + 1) /* One is the \n of a CRLF. */
        line_pipeline_skip(pipeline);
    pipeline->splitter.offset = from + offset;
    line_pipeline_put(pipeline, line, length - (size_t)(line - text));
}

static void mark_gap(const struct file_reader *reader)
{
    service_send_gap(reader->service, reader->pipeline.stamp.run_id, GAP_NOT_FETCHED, UNKNOWN);
}

static void take_landmark(void *context, char *text, size_t length)
{
    struct file_reader *reader = context;
    int64_t offset = strtoll(text, NULL, 10);
    if (offset < 0 || offset >= reader->skim_end - reader->skim_from || text_equal(text, "skip"))
        return;
    if (reader->skim_from + offset > file_reader_offset(reader))
        mark_gap(reader);
    file_found_line_feed(text, length, reader->skim_from, &reader->pipeline);
}

static void end_skim(void *context, int status)
{
    (void)status;
    struct file_reader *reader = context;
    if (file_reader_offset(reader) < reader->skim_end) {
        mark_gap(reader);
        jump(reader, reader->skim_end);
        file_reader_skip_to_line(reader);
    }
    if (reader->target > file_reader_offset(reader))
        read_bytes(reader, reader->target - file_reader_offset(reader));
}

static void skim(struct file_reader *reader, int64_t tail_bytes)
{
    static const struct job_handlers handlers = {.line = take_landmark, .ended = end_skim};
    struct watched_host *host = reader->service->host;
    const struct line_splitter *splitter = &reader->pipeline.splitter;
    jump(reader, splitter->offset - (int64_t)(splitter->pending.length + splitter->overflow));
    reader->skim_end = reader->target - tail_bytes;
    reader->skim_from = file_reader_offset(reader);
    if (reader->skim_end - reader->skim_from > SKIM_MAX_BYTES)
        reader->skim_from = reader->skim_end - SKIM_MAX_BYTES;
    host_need_landmarks(host);
    struct strbuf *request =
        mux_job(&host->mux, &reader->read_job, &handlers, reader, "file_landmarks");
    remote_word(request, reader->path);
    remote_number(request, reader->skim_from);
    remote_number(request, reader->skim_end - reader->skim_from + SKIM_OVERLAP_BYTES);
    service_add_landmarks(reader->service, request);
}

bool file_reader_work(struct file_reader *reader)
{
    if (job_runs(&reader->read_job))
        return true;
    int64_t left = reader->target - file_reader_offset(reader);
    if (left <= 0 || reader->is_disowned)
        return false;
    int64_t tail_bytes =
        reader->is_backlog ? (int64_t)reader->service->host->tail_lines * TAIL_BYTES_PER_LINE : 0;
    tail_bytes = tail_bytes > FLOOD_TAIL_BYTES ? tail_bytes : FLOOD_TAIL_BYTES;
    int64_t allowance =
        reader->is_backlog || reader->is_flooded ? 0 : service_log_allowance(reader->service, 0);
    if (left <= HEAD_BYTES + tail_bytes || left <= allowance) {
        reader->is_flooded &= left > CALM_BYTES;
        /* In steps, so that the rest can be skimmed if the link turns out to be slow. */
        read_bytes(reader, left <= HEAD_BYTES + tail_bytes ? left : HEAD_BYTES);
        return true;
    }
    file_reader_unfollow(reader);
    reader->is_flooded = !reader->is_backlog;
    if (file_reader_offset(reader) <= reader->begin)
        read_bytes(reader, HEAD_BYTES);
    else
        skim(reader, tail_bytes);
    return true;
}

bool file_reader_hangs(const struct file_reader *reader)
{
    bool is_skimming = file_reader_offset(reader) < reader->skim_end;
    return job_hangs(&reader->read_job, is_skimming ? SKIM_TICKS : READ_TICKS);
}

static void end_follow(void *context, int status)
{
    (void)status;
    ((struct file_reader *)context)->needs_look = true;
}

/* tail says so when the file is truncated, and then its bytes have other offsets. */
static bool is_notice(const char *bytes, size_t length)
{
    const char *notice = memmem(bytes, length, "tail: ", strlen("tail: "));
    return notice && (strstr(notice, "/proc/self/fd/4") || strstr(notice, "inotify") ||
                      strstr(notice, ": file truncated"));
}

static void take_followed_piece(void *context, const char *bytes, size_t length, bool ends_line)
{
    struct file_reader *reader = context;
    bool is_over = is_notice(bytes, length);
    if (!is_over) {
        take_bytes(reader, &reader->follow_at, bytes, length);
        take_bytes(reader, &reader->follow_at, "\n", ends_line);
        reader->is_flooded = service_log_allowance(reader->service, length + 1) < 0;
    }
    if (is_over || reader->is_flooded || reader->is_disowned) {
        file_reader_unfollow(reader);
        reader->needs_look = true;
    }
}

void file_reader_follow(struct file_reader *reader, int64_t guard_pid)
{
    static const struct job_handlers handlers = {.piece = take_followed_piece, .ended = end_follow};
    if (job_runs(&reader->follow_job) || reader->is_flooded || reader->is_disowned)
        return;
    reader->follow_at = file_reader_offset(reader) - (int64_t)reader->recent_length;
    struct strbuf *request = mux_stream(&reader->service->host->mux, &reader->follow_job, &handlers,
                                        reader, 1, guard_pid, "file_follow");
    remote_word(request, reader->path);
    remote_number(request, reader->follow_at);
}
