#include "tui/log/reader.h"

#include "core/base/mem.h"
#include "core/base/text.h"

enum { HELD_BYTES = 12 << 20, BUFFER_MIN_BYTES = 32 << 10 };

static const struct service *service_of(const struct log_reader *reader, size_t source)
{
    return fleet_service(watch_fleet(reader->watch), reader->buffers[source].id);
}

/* The run before the current one, where only history knows of it. */
static const char *past_run_id(const struct service *service)
{
    for (size_t i = service->past_start_count; i-- > 0;)
        if (!text_equal(service->past_starts[i].run_id, service->run->id))
            return service->past_starts[i].run_id;
    return NULL;
}

static bool has_previous_run(const struct log_reader *reader)
{
    bool can_fetch = reader_can_fetch(reader);
    for (size_t source = 0; source < reader->buffer_count; source++) {
        const struct service *service = service_of(reader, source);
        if (service && (service->previous_run || (can_fetch && past_run_id(service))))
            return true;
    }
    return false;
}

static void reopen(struct log_reader *reader, size_t source)
{
    struct log_buffer *buffer = &reader->buffers[source];
    const struct service *service = service_of(reader, source);
    if (service && !reader->previous)
        log_buffer_open(buffer, buffer->id, service->run);
    else if (service && service->previous_run)
        log_buffer_open(buffer, buffer->id, service->previous_run);
    else
        log_buffer_open_past(buffer, buffer->id, service ? past_run_id(service) : NULL);
    reader->stale = true;
}

static void reopen_all(struct log_reader *reader)
{
    reader_cancel(reader);
    for (size_t source = 0; source < reader->buffer_count; source++)
        reopen(reader, source);
    reader->following = true;
}

bool reader_choose_run(struct log_reader *reader, bool previous)
{
    if (previous && !has_previous_run(reader))
        return false;
    reader->previous = previous;
    reopen_all(reader);
    reader_sync(reader);
    return true;
}

void reader_open(struct log_reader *reader, const struct service_id *ids, size_t count)
{
    reader->buffers = mem_alloc(count, sizeof *reader->buffers);
    reader->buffer_count = count;
    reader->options.rank = -1;
    reader->synced_ms = UNKNOWN;
    for (size_t source = 0; source < count; source++)
        reader->buffers[source].id = ids[source];
    reader->options.joins_gaps = !reader_can_fetch(reader);
    reader_choose_run(reader, false);
}

void reader_close(struct log_reader *reader)
{
    reader_cancel(reader);
    for (size_t source = 0; source < reader->buffer_count; source++)
        log_buffer_clear(&reader->buffers[source]);
    free(reader->buffers);
    free(reader->digest.rows);
    pattern_free(reader->options.filter);
}

static bool is_early_in(const struct log_reader *reader, size_t source)
{
    const struct log_buffer *buffer = &reader->buffers[source];
    if (reader->following)
        return false;
    if (reader->anchor.source == source)
        return log_buffer_find(buffer, reader->anchor.serial) < buffer->count / 2;
    return reader->cursor < reader->digest.count / 2;
}

static void sync_buffer(struct log_reader *reader, size_t source)
{
    struct log_buffer *buffer = &reader->buffers[source];
    buffer->id = fleet_follow(watch_fleet(reader->watch), buffer->id);
    const struct service *service = service_of(reader, source);
    if (service && !reader->previous && log_buffer_run(buffer, service) != service->run) {
        if (reader->following)
            reopen(reader, source);
        else
            reader->outdated = true;
    }
    const struct run *run = log_buffer_run(buffer, service);
    reader->stale |= run && log_buffer_sync(buffer, run);
    size_t share = HELD_BYTES / reader->buffer_count + BUFFER_MIN_BYTES;
    if (buffer->bytes > share)
        reader->stale |= log_buffer_trim(buffer, share, is_early_in(reader, source));
}

static void anchor_at(struct log_reader *reader, size_t row)
{
    const struct digest *digest = &reader->digest;
    reader->cursor = digest->count == 0 ? 0 : row < digest->count ? row : digest->count - 1;
    if (digest->count)
        reader->anchor = (struct line_ref){digest->rows[reader->cursor].source,
                                           digest->rows[reader->cursor].line->serial};
}

void reader_sync(struct log_reader *reader)
{
    int64_t now_ms = watch_now(reader->watch);
    if (now_ms < reader->synced_ms) /* A replay went back. */
        reopen_all(reader);
    reader->synced_ms = now_ms;
    reader->outdated = false;
    for (size_t source = 0; source < reader->buffer_count; source++)
        sync_buffer(reader, source);
    size_t row = reader->cursor;
    if (reader->stale)
        row = digest_build(&reader->digest, reader->buffers, reader->buffer_count, &reader->options,
                           reader->anchor);
    reader->stale = false;
    anchor_at(reader, reader->following ? SIZE_MAX : row == LOG_NO_INDEX ? reader->cursor : row);
}

void reader_set_cursor(struct log_reader *reader, size_t row)
{
    reader->following = false;
    anchor_at(reader, row);
}

void reader_jump(struct log_reader *reader, struct line_ref line)
{
    reader->following = false;
    reader->anchor = reader->options.pinned = line;
    reader->stale = true;
    reader->jumps++;
    reader_sync(reader);
}
