#include "core/sources/replay/replay.h"

#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/store/recording.h"

/* A long seek is played in slices, between which keys work and the screen is drawn. */
enum { BEAT_MS = 50, SLICE_NS = 15000000 };

struct replay {
    struct source source;
    const struct source_context *context;
    struct recording *recording;
    struct timer *beat;
    uint64_t beat_ms;
    bool paused;
    double speed;
    int64_t now_ms; /* The model holds everything before this. */
    double goal_ms;
    bool seeking;
    bool warned;
};

/* Gives whether it has reached its goal. */
static bool play_slice(struct replay *replay)
{
    uint64_t deadline_ns = uv_hrtime() + SLICE_NS;
    const struct event *event = NULL;
    while ((event = recording_peek(replay->recording)) && (double)event->at_ms <= replay->goal_ms) {
        if (uv_hrtime() > deadline_ns)
            return false;
        replay->now_ms = event->at_ms;
        event_send(replay->context->sink, event);
        recording_step(replay->recording);
    }
    if (!event) {
        replay->goal_ms = (double)recording_end_ms(replay->recording);
        replay->paused = true;
    }
    replay->now_ms = (int64_t)floor(replay->goal_ms);
    return true;
}

static void on_beat(void *self)
{
    struct replay *replay = self;
    const struct source_context *context = replay->context;
    if ((double)replay->now_ms > replay->goal_ms) {
        replay->now_ms = recording_begin_ms(replay->recording);
        recording_rewind(replay->recording);
        context->reset(context->sink.context);
    }
    if (!replay->paused && !replay->seeking)
        replay->goal_ms += (double)(uv_now(context->loop) - replay->beat_ms) * replay->speed;
    replay->beat_ms = uv_now(context->loop);
    replay->seeking = !play_slice(replay);
    uv_update_time(context->loop);
    timer_set(replay->beat, replay->seeking ? 1 : BEAT_MS, 0);
    const char *flaw = recording_flaw(replay->recording);
    if (flaw && !replay->warned) {
        replay->warned = true;
        context->warn(context->sink.context, flaw);
    }
}

static int64_t replay_now(const struct source *source)
{
    return ((const struct replay *)source)->now_ms;
}

/* The position is the one that was asked for, so that seeks in quick succession add up. */
static struct playback replay_playback(const struct source *source)
{
    const struct replay *replay = (const struct replay *)source;
    int64_t begin_ms = recording_begin_ms(replay->recording);
    int64_t end_ms = recording_end_ms(replay->recording);
    return (struct playback){.paused = replay->paused,
                             .speed = replay->speed,
                             .position_ms =
                                 (int64_t)floor(fmin(replay->goal_ms, (double)end_ms)) - begin_ms,
                             .length_ms = end_ms - begin_ms};
}

static void replay_set_playback(struct source *source, const struct playback *wanted)
{
    struct replay *replay = (struct replay *)source;
    struct playback current = replay_playback(source);
    replay->paused = wanted->paused;
    if (wanted->speed > 0)
        replay->speed = wanted->speed;
    if (wanted->position_ms == current.position_ms)
        return;
    replay->goal_ms = (double)recording_begin_ms(replay->recording) +
                      fmax(0, fmin((double)wanted->position_ms, (double)current.length_ms));
    replay->seeking = true;
    timer_set(replay->beat, 0, 0);
}

static void replay_close(struct source *source)
{
    struct replay *replay = (struct replay *)source;
    timer_free(replay->beat);
    recording_close(replay->recording);
    free(replay);
}

struct source *replay_open(const struct source_context *context, const void *options,
                           struct error *error)
{
    static const struct source_ops ops = {.close = replay_close,
                                          .now = replay_now,
                                          .playback = replay_playback,
                                          .set_playback = replay_set_playback};
    const struct replay_options *wanted = options;
    struct recording *recording = recording_open(wanted->path, error);
    if (!recording)
        return NULL;
    struct replay *replay = mem_alloc(1, sizeof *replay);
    replay->source.ops = &ops;
    replay->context = context;
    replay->recording = recording;
    replay->speed = wanted->speed > 0 ? wanted->speed : 1;
    replay->now_ms = recording_begin_ms(recording);
    replay->goal_ms = (double)replay->now_ms;
    replay->seeking = true;
    replay->beat = timer_new(context->loop, on_beat, replay);
    play_slice(replay);
    timer_set(replay->beat, 0, 0);
    return &replay->source;
}
