#include "core/watch/watch.h"

#include <stdio.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/model/per_service.h"
#include "core/store/recorder.h"
#include "core/watch/requests.h"

enum {
    TICK_MS = 1000,
    GATHER_MS = 2, /* Lets the rest of a burst arrive. */
    NOTICE_GAP_MIN_MS = 30,
    NOTICE_GAP_MAX_MS = 250,
    SERVICES_PER_GAP_MS = 2,
    SERVICES_PER_WHOLE_GAP_MS = 4, /* Before a fleet is judged whole again. */
    RECHECKS_FROM_SERVICES = 64,   /* A smaller fleet is judged whole in no time. */
    SHOWN_MS = 1500,
    GIVE_BACK_TICKS = 30, /* Logging in to a large fleet leaves megabytes of holes in the heap. */
};

/* One source. It is the context of that source's sink. */
struct feed {
    struct watch *watch;
    struct source_context context;
    struct source *source;
};

struct host_record {
    struct feed *owner;
    int64_t shown_until_ms; /* By the loop's clock. */
};

struct watch {
    uv_loop_t *loop;
    struct feed **feeds;
    size_t feed_count;
    struct per_service hosts;
    struct watch_requests requests;
    struct fleet *fleet;
    struct recorder *recorder;
    struct judgement *judgement;
    struct judge_cache judge_cache;
    struct judgement **outdated; /* Callers may hold these until `sweep` fires. */
    size_t outdated_count;
    struct timer *sweep;
    enum { JUDGEMENT_STALE, JUDGEMENT_TO_RECHECK, JUDGEMENT_CURRENT } standing;
    struct timer *recheck;
    bool readonly;
    char *fleet_flags;
    bool notices_rarely;
    struct timer *tick;
    uint64_t ticks;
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
    int64_t count = (int64_t)watch->fleet->service_count;
    int64_t gap_ms = clamp(count / SERVICES_PER_GAP_MS, NOTICE_GAP_MIN_MS, NOTICE_GAP_MAX_MS);
    if (watch->standing != JUDGEMENT_STALE)
        return gap_ms;
    return clamp(count / SERVICES_PER_WHOLE_GAP_MS, gap_ms, TICK_MS);
}

static void schedule_notice(struct watch *watch)
{
    if (timer_is_set(watch->notice))
        return;
    int64_t wait_ms = watch->noticed_ms + notice_gap_ms(watch) - (int64_t)uv_now(watch->loop);
    timer_set(watch->notice, wait_ms > GATHER_MS ? wait_ms : GATHER_MS, 0);
}

static void note_change(struct watch *watch)
{
    watch->standing = JUDGEMENT_STALE;
    schedule_notice(watch);
}

static struct host_record *record_of(const struct watch *watch, size_t host)
{
    return per_service_find(&watch->hosts, (struct service_id){host, NO_SERVICE});
}

/* A key waits for the rechecks that are due, so a larger fleet does them in smaller steps. */
static int64_t recheck_gap_ms(const struct watch *watch)
{
    enum { SERVICE_MS_PER_STEP = 1000 * NOTICE_GAP_MAX_MS };
    if (watch->notices_rarely)
        return TICK_MS;
    return clamp(SERVICE_MS_PER_STEP / (int64_t)(watch->fleet->service_count + 1),
                 NOTICE_GAP_MIN_MS, NOTICE_GAP_MAX_MS);
}

/* In a large fleet most events change no verdict, and nobody need be told of them. */
static void note_event(struct watch *watch, const struct event *event)
{
    if (watch->standing == JUDGEMENT_STALE || !judgement_note_event(watch->judgement, event)) {
        note_change(watch);
        return;
    }
    watch->standing = JUDGEMENT_TO_RECHECK;
    const struct host_record *record = record_of(watch, event->id.host);
    if (record && record->shown_until_ms > (int64_t)uv_now(watch->loop))
        schedule_notice(watch);
    if (!timer_is_set(watch->recheck))
        timer_set(watch->recheck, recheck_gap_ms(watch), 0);
}

static void recheck(void *context)
{
    struct watch *watch = context;
    if (watch->standing == JUDGEMENT_TO_RECHECK &&
        !judgement_recheck(watch->judgement, watch_now(watch)))
        note_change(watch);
}

static void take_event(struct watch *watch, const struct event *event)
{
    bool is_removal = event_removes(event, event->id);
    if (!is_removal)
        fleet_apply(watch->fleet, event);
    if (watch->recorder)
        recorder_take(watch->recorder, event);
    note_event(watch, event);
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].event)
            watch->listeners[i].event(watch->listeners[i].context, event);
    if (!is_removal)
        return;
    fleet_apply(watch->fleet, event);
    per_service_follow(&watch->hosts, event, NULL);
    note_change(watch);
    requests_fail_removed(&watch->requests, event);
}

static void take_from_source(void *context, const struct event *event)
{
    struct feed *feed = context;
    struct watch *watch = feed->watch;
    struct service_id host = {event->id.host, NO_SERVICE};
    if (event->kind == EVENT_HOST && host.host == watch->fleet->next_host_id)
        *(struct host_record *)per_service_get(&watch->hosts, host, sizeof(struct host_record)) =
            (struct host_record){.owner = feed};
    take_event(watch, event);
}

static size_t next_host_id(void *context)
{
    return ((struct feed *)context)->watch->fleet->next_host_id;
}

static const struct fleet *current_model(void *context)
{
    return ((struct feed *)context)->watch->fleet;
}

static void reset_model(void *context)
{
    struct feed *feed = context;
    judge_cache_clear(&feed->watch->judge_cache);
    fleet_free(feed->watch->fleet);
    feed->watch->fleet = fleet_new(feed->context.profiles);
    note_change(feed->watch);
}

static void add_warning(void *context, const char *text)
{
    enum { WARNINGS_MAX = 8 }; /* A full disk would otherwise warn once for each service. */
    struct watch *watch = ((struct feed *)context)->watch;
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
        add_warning(watch->feeds[0], error.text);
    if (++watch->ticks % GIVE_BACK_TICKS == 0)
        mem_give_back();
    if (watch->standing == JUDGEMENT_CURRENT)
        watch->standing = JUDGEMENT_TO_RECHECK;
    schedule_notice(watch);
}

static void on_notice(void *context)
{
    struct watch *watch = context;
    watch->noticed_ms = (int64_t)uv_now(watch->loop);
    for (size_t i = 0; i < watch->feed_count; i++) {
        struct source *source = watch->feeds[i]->source;
        if (source->ops->judged)
            source->ops->judged(source, watch_judgement(watch));
    }
    tell_warnings(watch);
    for (size_t i = 0; i < watch->listener_count; i++)
        if (watch->listeners[i].changed)
            watch->listeners[i].changed(watch->listeners[i].context);
}

static void free_outdated(void *context)
{
    struct watch *watch = context;
    while (watch->outdated_count)
        judgement_free(watch->outdated[--watch->outdated_count]);
}

bool watch_add_source(struct watch *watch, source_open_fn *open, const void *options,
                      struct error *error)
{
    struct feed *feed = *ARRAY_PUSH(watch->feeds, watch->feed_count) = mem_alloc(1, sizeof *feed);
    *feed = (struct feed){watch, .context = {watch->loop,
                                             watch->fleet->profiles,
                                             {take_from_source, feed},
                                             next_host_id,
                                             reset_model,
                                             add_warning,
                                             current_model}};
    feed->source = open(&feed->context, options, error);
    if (feed->source)
        return true;
    free(watch->feeds[--watch->feed_count]);
    return false;
}

struct watch *watch_open(const struct watch_options *options, struct error *error)
{
    struct watch *watch = mem_alloc(1, sizeof *watch);
    watch->loop = options->loop;
    watch->readonly = options->readonly;
    watch->fleet_flags = mem_strdup(options->fleet_flags ? options->fleet_flags : "");
    watch->fleet = fleet_new(options->profiles);
    watch->tick = timer_new(watch->loop, on_tick, watch);
    watch->notice = timer_new(watch->loop, on_notice, watch);
    watch->recheck = timer_new(watch->loop, recheck, watch);
    watch->sweep = timer_new(watch->loop, free_outdated, watch);
    uv_update_time(watch->loop);
    if (options->record_path)
        watch->recorder = recorder_open(options->record_path, options->profiles, error);
    if ((options->record_path && !watch->recorder) ||
        !watch_add_source(watch, options->open_source, options->source_options, error)) {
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
    requests_cancel_all(&watch->requests);
    for (size_t i = watch->feed_count; i-- > 0;) {
        watch->feeds[i]->source->ops->close(watch->feeds[i]->source);
        free(watch->feeds[i]);
    }
    free(watch->feeds);
    per_service_free(&watch->hosts, NULL);
    struct error error;
    if (!recorder_close(watch->recorder, &error))
        fprintf(stderr, "coldwatch: %s\n", error.text);
    timer_free(watch->tick);
    timer_free(watch->notice);
    timer_free(watch->recheck);
    timer_free(watch->sweep);
    free_outdated(watch);
    free(watch->outdated);
    judgement_free(watch->judgement);
    judge_cache_clear(&watch->judge_cache);
    fleet_free(watch->fleet);
    mem_free_strings(watch->warnings, watch->warning_count);
    free(watch->listeners);
    free(watch->fleet_flags);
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

void watch_keep_few_lines(struct watch *watch)
{
    watch->fleet->keeps_few_lines = true;
}

const struct judgement *watch_judgement(struct watch *watch)
{
    recheck(watch);
    if (watch->standing == JUDGEMENT_TO_RECHECK)
        judgement_add_up(watch->judgement);
    if (watch->standing == JUDGEMENT_STALE) {
        watch->judge_cache.allows_rechecks = watch->fleet->service_count >= RECHECKS_FROM_SERVICES;
        *ARRAY_PUSH(watch->outdated, watch->outdated_count) = watch->judgement;
        timer_set(watch->sweep, 0, 0);
        watch->judgement = judge_cached(watch->fleet, watch_now(watch), &watch->judge_cache);
    }
    watch->standing = JUDGEMENT_CURRENT;
    timer_stop(watch->recheck);
    return watch->judgement;
}

const struct fleet *watch_fleet(const struct watch *watch)
{
    return watch->fleet;
}

int64_t watch_now(const struct watch *watch)
{
    return watch_source(watch)->ops->now(watch_source(watch));
}

struct source *watch_source(const struct watch *watch)
{
    return watch->feeds[0]->source;
}

struct watch_requests *watch_requests(struct watch *watch)
{
    return &watch->requests;
}

struct source *watch_owner_of(const struct watch *watch, size_t host)
{
    const struct host_record *record = record_of(watch, host);
    return record ? record->owner->source : NULL;
}

const struct source_ops *watch_host_ops(const struct watch *watch, size_t host)
{
    static const struct source_ops none;
    return watch_owner_of(watch, host) ? watch_owner_of(watch, host)->ops : &none;
}

void watch_note_shown(struct watch *watch, size_t host)
{
    struct host_record *record = record_of(watch, host);
    if (!record)
        return;
    record->shown_until_ms = (int64_t)uv_now(watch->loop) + SHOWN_MS;
    if (watch->standing != JUDGEMENT_STALE)
        judgement_note_host(watch->judgement, host);
    if (record->owner->source->ops->shown)
        record->owner->source->ops->shown(record->owner->source, host);
}

bool watch_is_learning(const struct watch *watch)
{
    for (size_t i = 0; i < watch->feed_count; i++) {
        const struct source *source = watch->feeds[i]->source;
        if (source->ops->is_learning && source->ops->is_learning(source))
            return true;
    }
    return false;
}

bool watch_reconnect(struct watch *watch, size_t host)
{
    const struct source_ops *ops = watch_host_ops(watch, host);
    if (ops->reconnect)
        ops->reconnect(watch_owner_of(watch, host), host);
    return ops->reconnect != NULL;
}

bool watch_terminal_command(struct watch *watch, struct service_id subject, bool edits,
                            struct names *words, struct error *error)
{
    const struct source_ops *ops = watch_host_ops(watch, subject.host);
    if (!ops->terminal_command)
        return error_set(error, "There is no real host to open here.");
    return ops->terminal_command(watch_owner_of(watch, subject.host), subject, edits, words, error);
}

const char *watch_fleet_flags(const struct watch *watch)
{
    return watch->fleet_flags;
}

uv_loop_t *watch_loop(const struct watch *watch)
{
    return watch->loop;
}

bool watch_is_readonly(const struct watch *watch)
{
    return watch->readonly || !watch_source(watch)->ops->control;
}

void watch_send(struct watch *watch, struct event event)
{
    event.at_ms = watch_now(watch);
    take_event(watch, &event);
}
