#include "core/collect/channel.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/collect/remote.h"
#include "core/collect/tokens.h"

enum { FRAME_MAX_BYTES = 4096, KEPT_PIECES_BYTES = 2 * FRAME_MAX_BYTES, LOST_END_TICKS = 5 };

struct strbuf *channel_request(struct channel *channel, const char *command)
{
    if (channel->requests.length)
        strbuf_putc(&channel->requests, '\n');
    strbuf_puts(&channel->requests, command);
    return &channel->requests;
}

static void enlist(struct channel *channel, struct job *job, const struct job_handlers *handlers,
                   void *context)
{
    channel_stop(channel, job);
    channel->last_id = channel->last_id % 999999999 + 1;
    *job = (struct job){.id = channel->last_id,
                        .started_ms = channel->now_ms,
                        .handlers = handlers,
                        .context = context,
                        .status = JOB_NO_STATUS};
    channel->jobs = mem_resize(channel->jobs, channel->job_count + 1, sizeof *channel->jobs);
    channel->jobs[channel->job_count++] = job;
}

struct strbuf *channel_job(struct channel *channel, struct job *job,
                           const struct job_handlers *handlers, void *context, const char *command)
{
    enlist(channel, job, handlers, context);
    strbuf_printf(channel_request(channel, "job"), " %" PRIu32 " %s", job->id, command);
    return &channel->requests;
}

struct strbuf *channel_stream(struct channel *channel, struct job *job,
                              const struct job_handlers *handlers, void *context, size_t batch,
                              int64_t guard_pid, const char *command)
{
    enlist(channel, job, handlers, context);
    strbuf_printf(channel_request(channel, "stream"), " %zu %" PRId64 " %" PRIu32 " %s", batch,
                  guard_pid, job->id, command);
    return &channel->requests;
}

static void stop_process(struct channel *channel, int64_t pid)
{
    if (pid > 1)
        remote_number(channel_request(channel, "stop"), pid);
}

void channel_interrupt(struct channel *channel, struct job *job)
{
    if (job_runs(job) && !job->is_interrupted && job->status == JOB_NO_STATUS)
        stop_process(channel, job->pid);
    job->is_interrupted = true;
}

void channel_stop(struct channel *channel, struct job *job)
{
    if (!job_runs(job))
        return;
    channel_interrupt(channel, job);
    for (size_t i = 0; i < channel->job_count; i++)
        if (channel->jobs[i] == job)
            channel->jobs[i] = channel->jobs[--channel->job_count];
    job->id = 0;
    strbuf_free(&job->text);
}

static void finish(struct channel *channel, struct job *job)
{
    char *output = strbuf_take(&job->text);
    channel_stop(channel, job);
    if (job->handlers->ended)
        job->handlers->ended(job->context, job->status);
    else
        job->handlers->done(job->context, output,
                            job->has_overflowed ? JOB_NO_STATUS : job->status);
    free(output);
}

static void take_line_piece(struct job *job, char *text, size_t length, bool ends_line)
{
    if (ends_line && !job->text.length) {
        job->handlers->line(job->context, text, length);
        return;
    }
    /* The end of a journal entry may hold the fields that place it. */
    if (job->text.length > CHANNEL_LINE_MAX_BYTES + 2 * KEPT_PIECES_BYTES) {
        memmove(job->text.data + CHANNEL_LINE_MAX_BYTES,
                job->text.data + job->text.length - KEPT_PIECES_BYTES, KEPT_PIECES_BYTES);
        strbuf_truncate(&job->text, CHANNEL_LINE_MAX_BYTES + KEPT_PIECES_BYTES);
    }
    strbuf_add(&job->text, text, length);
    if (!ends_line)
        return;
    length = job->text.length;
    char *line = strbuf_take(&job->text);
    job->handlers->line(job->context, line, length);
    free(line);
}

static void take_piece(struct job *job, char *text, size_t length, bool ends_line)
{
    if (job->handlers->piece) {
        job->handlers->piece(job->context, text, length, ends_line);
    } else if (job->handlers->line) {
        take_line_piece(job, text, length, ends_line);
    } else if (job->text.length > CHANNEL_OUTPUT_MAX_BYTES) {
        job->has_overflowed = true;
    } else {
        strbuf_add(&job->text, text, length);
        strbuf_add(&job->text, "\n", ends_line);
    }
}

static void take_frame(struct channel *channel, char *frame, size_t length)
{
    uint32_t id = 0;
    size_t digits = 0;
    for (; digits < 9 && isdigit((unsigned char)frame[digits]); digits++)
        id = id * 10 + (uint32_t)(frame[digits] - '0');
    if (digits == 0 || digits == length)
        return;
    char sign = frame[digits];
    char *text = frame + digits + 1;
    struct job *job = NULL;
    for (size_t i = 0; i < channel->job_count && !job; i++)
        if (channel->jobs[i]->id == id)
            job = channel->jobs[i];

    if (id == 0)
        channel->control(channel->context, text);
    else if (sign == '@' && (!job || job->is_interrupted))
        stop_process(channel, tokens_number(text));
    if (!job)
        return;
    job->quiet_ticks = 0;
    if (sign == ' ' || sign == '+')
        take_piece(job, text, length - digits - 1, sign == ' ');
    else if (sign == '@')
        job->pid = tokens_number(text);
    else if (sign == '=')
        job->status = (int)(tokens_number(text) & 0xff);
    else if (sign == '.')
        finish(channel, job);
}

void channel_feed(struct channel *channel, const char *bytes, size_t length)
{
    while (length > 0) {
        const char *newline = memchr(bytes, '\n', length);
        size_t part = newline ? (size_t)(newline - bytes) : length;
        size_t room = FRAME_MAX_BYTES - channel->frame.length;
        strbuf_add(&channel->frame, bytes, part < room ? part : room);
        if (!newline)
            return;
        take_frame(channel, channel->frame.data, channel->frame.length);
        strbuf_clear(&channel->frame);
        bytes += part + 1;
        length -= part + 1;
    }
    if (!channel->frame.length)
        strbuf_free(&channel->frame); /* A fleet has a thousand of these. */
}

void channel_tick(struct channel *channel)
{
    struct job *orphan = NULL; /* Its command has exited, and its awk was killed. */
    for (size_t i = 0; i < channel->job_count; i++) {
        struct job *job = channel->jobs[i];
        if (++job->quiet_ticks > LOST_END_TICKS && job->status != JOB_NO_STATUS)
            orphan = job;
    }
    if (orphan) {
        orphan->status = JOB_NO_STATUS;
        finish(channel, orphan);
    }
}

void channel_reset(struct channel *channel)
{
    while (channel->job_count)
        channel_stop(channel, channel->jobs[0]);
    free(channel->jobs);
    channel->jobs = NULL;
    strbuf_free(&channel->requests);
    strbuf_free(&channel->frame);
}
