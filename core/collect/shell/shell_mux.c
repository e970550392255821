#include "core/collect/shell/shell_mux.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/unknown.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"

enum { FRAME_MAX_BYTES = 4096, KEPT_PIECES_BYTES = 2 * FRAME_MAX_BYTES, LOST_END_TICKS = 5 };

enum {
    CHUNK_BYTES = 16384,
    NARROW_CHUNK_BYTES = 1400,
    GRANTS_MIN = 4,
    GRANTS_MAX = 12,
    GRANT_MS = 16,       /* What one chunk takes at 1 MB/s. */
    LONG_WAIT_MS = 200,  /* A wait counts for no more: one long one is a hiccup, not a slow link. */
    BEHIND_WAIT_MS = 30, /* These two are averages: about 500 kB/s and 250 kB/s. */
    SLOW_WAIT_MS = 60,
    CALM_TICKS = 3,
    CATCH_UP_TICKS = 10,
};

struct strbuf *mux_request(struct shell_mux *mux, const char *command)
{
    if (mux->requests.length)
        strbuf_putc(&mux->requests, '\n');
    strbuf_puts(&mux->requests, command);
    return &mux->requests;
}

static void enlist(struct shell_mux *mux, struct shell_job *job,
                   const struct job_handlers *handlers, void *context)
{
    mux_stop(mux, job);
    mux->last_id = mux->last_id % 999999999 + 1;
    *job = (struct shell_job){.id = mux->last_id,
                              .started_ms = mux->now_ms,
                              .handlers = handlers,
                              .context = context,
                              .status = JOB_NO_STATUS};
    mux->jobs = mem_resize(mux->jobs, mux->job_count + 1, sizeof *mux->jobs);
    mux->jobs[mux->job_count++] = job;
}

struct strbuf *mux_job(struct shell_mux *mux, struct shell_job *job,
                       const struct job_handlers *handlers, void *context, const char *command)
{
    enlist(mux, job, handlers, context);
    strbuf_printf(mux_request(mux, "job"), " %" PRIu32 " %s", job->id, command);
    return &mux->requests;
}

struct strbuf *mux_stream(struct shell_mux *mux, struct shell_job *job,
                          const struct job_handlers *handlers, void *context, size_t batch,
                          int64_t guard_pid, const char *command)
{
    enlist(mux, job, handlers, context);
    job->is_stream = true;
    strbuf_printf(mux_request(mux, "stream"), " %zu %" PRId64 " %" PRIu32 " %s", batch, guard_pid,
                  job->id, command);
    return &mux->requests;
}

static void stop_process(struct shell_mux *mux, int64_t pid)
{
    if (pid > 1)
        remote_number(mux_request(mux, "stop"), pid);
}

void mux_interrupt(struct shell_mux *mux, struct shell_job *job)
{
    if (job_runs(job) && !job->is_interrupted && job->status == JOB_NO_STATUS)
        stop_process(mux, job->pid);
    job->is_interrupted = true;
}

void mux_stop(struct shell_mux *mux, struct shell_job *job)
{
    if (!job_runs(job))
        return;
    mux_interrupt(mux, job);
    for (size_t i = 0; i < mux->job_count; i++)
        if (mux->jobs[i] == job)
            mux->jobs[i] = mux->jobs[--mux->job_count];
    job->id = 0;
    strbuf_free(&job->text);
}

static void finish(struct shell_mux *mux, struct shell_job *job)
{
    char *output = strbuf_take(&job->text);
    mux_stop(mux, job);
    if (job->handlers->ended)
        job->handlers->ended(job->context, job->status);
    else
        job->handlers->done(job->context, output,
                            job->has_overflowed ? JOB_NO_STATUS : job->status);
    free(output);
}

static void take_line_piece(struct shell_job *job, char *text, size_t length, bool ends_line)
{
    if (ends_line && !job->text.length) {
        job->handlers->line(job->context, text, length);
        return;
    }
    /* The end of a journal entry may hold the fields that place it. */
    if (job->text.length > MUX_LINE_MAX_BYTES + 2 * KEPT_PIECES_BYTES) {
        memmove(job->text.data + MUX_LINE_MAX_BYTES,
                job->text.data + job->text.length - KEPT_PIECES_BYTES, KEPT_PIECES_BYTES);
        strbuf_truncate(&job->text, MUX_LINE_MAX_BYTES + KEPT_PIECES_BYTES);
    }
    strbuf_add(&job->text, text, length);
    if (!ends_line)
        return;
    length = job->text.length;
    char *line = strbuf_take(&job->text);
    job->handlers->line(job->context, line, length);
    free(line);
}

static void take_piece(struct shell_job *job, char *text, size_t length, bool ends_line)
{
    if (job->handlers->piece) {
        job->handlers->piece(job->context, text, length, ends_line);
    } else if (job->handlers->line) {
        take_line_piece(job, text, length, ends_line);
    } else if (job->text.length > MUX_OUTPUT_MAX_BYTES) {
        job->has_overflowed = true;
    } else {
        strbuf_add(&job->text, text, length);
        strbuf_add(&job->text, "\n", ends_line);
    }
}

void mux_open_window(struct shell_mux *mux, int64_t round_trip_ms)
{
    struct strbuf *request = mux_request(mux, "open_window");
    int64_t grants = clamp(GRANTS_MIN + round_trip_ms / GRANT_MS, GRANTS_MIN, GRANTS_MAX);
    mux->round_trip_ms = round_trip_ms;
    remote_number(request, mux->has_narrow_window ? 1 : grants);
    remote_number(request, mux->has_narrow_window ? NARROW_CHUNK_BYTES : CHUNK_BYTES);
    remote_number(request, CHUNK_BYTES);
}

static void take_used_grant(struct shell_mux *mux, char *text)
{
    mux_request(mux, "grant 1");
    int64_t asked_ms = tokens_seconds_as_ms(tokens_word(&text));
    int64_t waited_ms = clamp(span_between(asked_ms, tokens_seconds_as_ms(text)), 0, INT32_MAX);
    if (mux->has_narrow_window) /* The one grant is always on its way there and back. */
        waited_ms -= mux->round_trip_ms;
    waited_ms = clamp(waited_ms, 0, LONG_WAIT_MS);
    mux->grant_wait_ms += (waited_ms - mux->grant_wait_ms) / 8;
    if (mux->grant_wait_ms >= BEHIND_WAIT_MS) {
        mux->is_behind = true;
        mux->calm_ticks = 0;
    }
}

bool mux_is_slow(const struct shell_mux *mux)
{
    return mux->is_behind && mux->grant_wait_ms >= SLOW_WAIT_MS;
}

/* Says whether it was a line of a routine job. */
static bool take_frame(struct shell_mux *mux, char *frame, size_t length)
{
    uint32_t id = 0;
    size_t digits = 0;
    for (; digits < 9 && isdigit((unsigned char)frame[digits]); digits++)
        id = id * 10 + (uint32_t)(frame[digits] - '0');
    if (digits == 0 || digits == length)
        return false;
    char sign = frame[digits];
    char *text = frame + digits + 1;
    struct shell_job *job = NULL;
    for (size_t i = 0; i < mux->job_count && !job; i++)
        if (mux->jobs[i]->id == id)
            job = mux->jobs[i];

    if (id == 0)
        mux->control(mux->context, text);
    else if (sign == '~')
        take_used_grant(mux, text);
    else if (sign == '@' && (!job || job->is_interrupted))
        stop_process(mux, tokens_number(text));
    if (!job)
        return false;
    bool is_routine = job->handlers->is_routine && sign == ' ';
    job->quiet_ticks = 0;
    if (sign == ' ' || sign == '+')
        take_piece(job, text, length - digits - 1, sign == ' ');
    else if (sign == '@')
        job->pid = tokens_number(text);
    else if (sign == '=')
        job->status = (int)(tokens_number(text) & 0xff);
    else if (sign == '.')
        finish(mux, job);
    return is_routine;
}

bool mux_feed(struct shell_mux *mux, const char *bytes, size_t length)
{
    bool is_routine = true;
    while (length > 0) {
        const char *newline = memchr(bytes, '\n', length);
        size_t part = newline ? (size_t)(newline - bytes) : length;
        size_t room = FRAME_MAX_BYTES - mux->frame.length;
        strbuf_add(&mux->frame, bytes, part < room ? part : room);
        if (!newline)
            return false;
        is_routine &= take_frame(mux, mux->frame.data, mux->frame.length);
        strbuf_clear(&mux->frame);
        bytes += part + 1;
        length -= part + 1;
    }
    if (!mux->frame.length)
        strbuf_free(&mux->frame); /* A fleet has a thousand of these. */
    return is_routine;
}

/* A log that fell behind is searched on the host, during which nothing comes. */
static bool reads_backlog(const struct shell_mux *mux)
{
    for (size_t i = 0; i < mux->job_count; i++)
        if (!mux->jobs[i]->is_stream && mux->jobs[i]->handlers->ended)
            return true;
    return false;
}

bool mux_has_late_job(const struct shell_mux *mux, int ticks)
{
    for (size_t i = 0; i < mux->job_count; i++)
        if (!mux->jobs[i]->is_stream && job_hangs(mux->jobs[i], ticks))
            return true;
    return false;
}

int64_t mux_routine_pid(const struct shell_mux *mux)
{
    for (size_t i = 0; i < mux->job_count; i++)
        if (mux->jobs[i]->handlers->is_routine && mux->jobs[i]->pid > 1)
            return mux->jobs[i]->pid;
    return 0;
}

void mux_tick(struct shell_mux *mux)
{
    bool is_link_full = mux->is_behind && mux->calm_ticks == 0;
    if (mux->calm_ticks < CATCH_UP_TICKS)
        mux->calm_ticks++;
    if (!is_link_full)
        mux->grant_wait_ms /= 2;
    if (mux->calm_ticks > CALM_TICKS && (mux->calm_ticks == CATCH_UP_TICKS || !reads_backlog(mux)))
        mux->is_behind = false;
    if (is_link_full)
        return; /* A job that is silent may only be waiting for its turn. */

    struct shell_job *orphan = NULL; /* Its command has exited, and its awk was killed. */
    for (size_t i = 0; i < mux->job_count; i++) {
        struct shell_job *job = mux->jobs[i];
        if (++job->quiet_ticks > LOST_END_TICKS && job->status != JOB_NO_STATUS)
            orphan = job;
    }
    if (orphan) {
        orphan->status = JOB_NO_STATUS;
        finish(mux, orphan);
    }
}

void mux_reset(struct shell_mux *mux)
{
    while (mux->job_count)
        mux_stop(mux, mux->jobs[0]);
    free(mux->jobs);
    mux->jobs = NULL;
    mux->grant_wait_ms = 0;
    mux->is_behind = false;
    strbuf_free(&mux->requests);
    strbuf_free(&mux->frame);
}
