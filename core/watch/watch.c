#include "core/watch/watch.h"

#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/store/recorder.h"

enum {
    TICK_MS = 1000,
    GATHER_MS = 2, /* Lets the rest of a burst arrive. */
    NOTICE_GAP_MIN_MS = 30,
    NOTICE_GAP_MAX_MS = 250,
    SERVICES_PER_GAP_MS = 2,
};

struct watch {
    uv_loop_t *loop;
    struct source_context source_context;
    struct source *source;
    struct fleet *fleet;
    struct recorder *recorder;
    struct judgement *judgement;
    struct judge_cache judge_cache;
    bool judgement_is_stale;
    bool readonly;
    bool notices_rarely;
    struct timer *tick;
    struct timer *notice;
    int64_t noticed_ms;
    /* One that has left is zeroed, so a loop over them is safe. */
    struct watch_listener *listeners;
    size_t listener_count;
    char **warnings; /* Not yet told. */
    size_t warning_count;
};

/* Judging and drawing cost more in a larger fleet, so they are done less often there. */
static int64_t notice_gap_ms(const struct watch *watch)
{
    if (watch->notices_rarely)
        return TICK_MS;
    size_t gap = watch->fleet->service_count / SERVICES_PER_GAP_MS;
    if (gap < NOTICE_GAP_MIN_MS)
        return NOTICE_GAP_MIN_MS;
    return gap > NOTICE_GAP_MAX_MS ? NOTICE_GAP_MAX_MS : (int64_t)gap;
}

static void note_change(struct watch *watch)
{
    watch->judgement_is_stale = true;
    if (timer_is_set(watch->notice))
        return;
    int64_t wait_ms = watch->noticed_ms + notice_gap_ms(watch) - (int64_t)uv_now(watch->loop);
    timer_set(watch->notice, wait_ms > GATHER_MS ? wait_ms : GATHER_MS, 0);
}

static void take_event(void *context, const struct event *event)
{
    struct watch *watch = context;
    fleet_apply(watch->fleet, event);
    if (watch->recorder)
        recorder_take(watch->recorder, event);
    note_change(watch);
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].event)
            watch->listeners[i].event(watch->listeners[i].context, event);
}

static void reset_model(void *context)
{
    struct watch *watch = context;
    judge_cache_clear(&watch->judge_cache);
    fleet_free(watch->fleet);
    watch->fleet = fleet_new(watch->source_context.profiles);
    note_change(watch);
}

static void add_warning(void *context, const char *text)
{
    enum { WARNINGS_MAX = 8 }; /* A full disk would otherwise warn once for each service. */
    struct watch *watch = context;
    if (watch->warning_count < WARNINGS_MAX)
        *ARRAY_PUSH(watch->warnings, watch->warning_count) = mem_strdup(text);
    note_change(watch);
}

static void tell_warnings(struct watch *watch)
{
    for (size_t w = 0; w < watch->warning_count; w++)
        for (size_t i = 0; i < watch->listener_count; i++)
            if (watch->listeners[i].warned)
                watch->listeners[i].warned(watch->listeners[i].context, watch->warnings[w]);
    mem_free_strings(watch->warnings, watch->warning_count);
    watch->warnings = NULL;
    watch->warning_count = 0;
}

static void on_tick(void *context)
{
    struct watch *watch = context;
    struct error error;
    if (watch->recorder && !recorder_flush(watch->recorder, &error))
        add_warning(watch, error.text);
    note_change(watch);
}

static void on_notice(void *context)
{
    struct watch *watch = context;
    watch->noticed_ms = (int64_t)uv_now(watch->loop);
    if (watch->source->ops->judged)
        watch->source->ops->judged(watch->source, watch_judgement(watch));
    tell_warnings(watch);
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].changed)
            watch->listeners[i].changed(watch->listeners[i].context);
}

struct watch *watch_open(const struct watch_options *options, struct error *error)
{
    struct watch *watch = mem_alloc(1, sizeof *watch);
    watch->loop = options->loop;
    watch->readonly = options->readonly;
    watch->fleet = fleet_new(options->profiles);
    watch->tick = timer_new(watch->loop, on_tick, watch);
    watch->notice = timer_new(watch->loop, on_notice, watch);
    watch->source_context = (struct source_context){
        .loop = options->loop,
        .profiles = options->profiles,
        .sink = {take_event, watch},
        .reset = reset_model,
        .warn = add_warning,
    };
    uv_update_time(watch->loop);
    if (options->record_path)
        watch->recorder = recorder_open(options->record_path, options->profiles, error);
    if (watch->recorder || !options->record_path)
        watch->source =
            options->open_source(&watch->source_context, options->source_options, error);
    if (!watch->source) {
        if (watch->recorder)
            remove(options->record_path); /* We made it, and it would block the next try. */
        watch_close(watch);
        return NULL;
    }
    timer_set(watch->tick, 0, TICK_MS);
    return watch;
}

void watch_close(struct watch *watch)
{
    if (watch->source)
        watch->source->ops->close(watch->source);
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].closed)
            watch->listeners[i].closed(watch->listeners[i].context);
    struct error error;
    if (!recorder_close(watch->recorder, &error))
        fprintf(stderr, "coldwatch: %s\n", error.text);
    timer_free(watch->tick);
    timer_free(watch->notice);
    judgement_free(watch->judgement);
    judge_cache_clear(&watch->judge_cache);
    fleet_free(watch->fleet);
    mem_free_strings(watch->warnings, watch->warning_count);
    free(watch->listeners);
    free(watch);
}

void watch_listen(struct watch *watch, const struct watch_listener *listener)
{
    size_t slot = 0;
    while (slot < watch->listener_count && watch->listeners[slot].context)
        slot++;
    if (slot == watch->listener_count)
        (void)ARRAY_PUSH(watch->listeners, watch->listener_count);
    watch->listeners[slot] = *listener;
}

void watch_unlisten(struct watch *watch, const void *context)
{
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].context == context)
            watch->listeners[i] = (struct watch_listener){0};
}

void watch_notice_rarely(struct watch *watch)
{
    watch->notices_rarely = true;
}

const struct judgement *watch_judgement(struct watch *watch)
{
    if (watch->judgement_is_stale || !watch->judgement) {
        judgement_free(watch->judgement);
        watch->judgement = judge_cached(watch->fleet, watch_now(watch), &watch->judge_cache);
        watch->judgement_is_stale = false;
    }
    return watch->judgement;
}

const struct fleet *watch_fleet(const struct watch *watch)
{
    return watch->fleet;
}

int64_t watch_now(const struct watch *watch)
{
    return watch->source->ops->now(watch->source);
}

struct source *watch_source(const struct watch *watch)
{
    return watch->source;
}

uv_loop_t *watch_loop(const struct watch *watch)
{
    return watch->loop;
}

bool watch_is_readonly(const struct watch *watch)
{
    return watch->readonly || !watch->source->ops->control;
}

void watch_send(struct watch *watch, struct event event)
{
    event.at_ms = watch_now(watch);
    take_event(watch, &event);
}
