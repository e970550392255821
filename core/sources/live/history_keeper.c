#include "core/sources/live/history_keeper.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/model/per_service.h"
#include "core/store/history.h"

enum { EARLIER_RUNS = 5, STUDIED_RUNS = 20, STUDIES_AT_ONCE = 8, THROUGHPUT_GAP_MS = 30000 };

enum load_stage { LOAD_NOT_BEGUN, LOAD_RUNNING, LOAD_DONE };

struct history_keeper {
    const struct source_context *context;
    struct event_sink sink;
    struct per_service records;
    size_t jobs;
    size_t loads;
    size_t studies;
    size_t awaited_studies;
    bool studies_all;
    bool closed;
};

struct record {
    struct history_keeper *keeper;
    const struct service *service;
    enum load_stage load;
    bool first_sight; /* Nothing was stored of it. */
    bool studied;
    struct fetch *study; /* NULL unless it is under way. */
    bool study_is_awaited;
    uint64_t stored_serial;
    char *run_id; /* Of that run, whose throughput may still rise. */
    int64_t tokens_per_s;
    int64_t stored_tokens_per_s;
    int64_t stored_ms;
    struct history learnt; /* Of the study that is under way. */
};

/* File work on the pool. It may outlive the model, so it has its own copy of the names. */
struct history_task {
    uv_work_t work;
    struct history_keeper *keeper;
    struct service_id id;
    char *host;
    char *service;
    bool is_load;
    struct history history;
};

static void end_study(struct record *record)
{
    record->study = NULL;
    record->keeper->studies--;
    record->keeper->awaited_studies -= record->study_is_awaited;
}

static void clear_record(void *item)
{
    struct record *record = item;
    if (record->study) {
        fetch_cancel(record->study);
        end_study(record);
    }
    history_clear(&record->learnt);
    free(record->run_id);
}

static void free_if_idle(struct history_keeper *keeper)
{
    if (keeper->closed && !keeper->jobs)
        free(keeper);
}

static void work(uv_work_t *request)
{
    struct history_task *job = request->data;
    struct history *history = &job->history;
    if (job->is_load)
        *history = history_load_recent(job->host, job->service, PAST_STARTS_MAX);
    else
        history->warning = history_append(job->host, job->service, history->starts, history->count);
}

static void announce(const struct record *record, const struct history *history)
{
    const struct history_keeper *keeper = record->keeper;
    for (size_t i = 0; i < history->count && history->starts[i].engine; i++)
        event_send(keeper->sink, &(struct event){
                                     .kind = EVENT_PAST_START,
                                     .at_ms = clock_now_ms(keeper->context->loop),
                                     .id = record->service->id,
                                     .past_start = &history->starts[i],
                                 });
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    struct history_task *job = request->data;
    struct history_keeper *keeper = job->keeper;
    struct record *record = per_service_find(&keeper->records, job->id);
    keeper->loads -= job->is_load;
    if (record && job->is_load) {
        record->load = LOAD_DONE;
        record->first_sight = job->history.count == 0;
    }
    if (record)
        announce(record, &job->history);
    if (job->history.warning && keeper->closed)
        fprintf(stderr, "coldwatch: %s\n", job->history.warning);
    else if (job->history.warning)
        keeper->context->warn(keeper->context->sink.context, job->history.warning);
    history_clear(&job->history);
    free(job->host);
    free(job->service);
    free(job);
    keeper->jobs--;
    free_if_idle(keeper);
}

/* Stores the starts and takes them over; with NULL, loads. */
static void queue_job(struct record *record, struct history *to_store)
{
    struct history_task *job = mem_alloc(1, sizeof *job);
    job->work.data = job;
    job->keeper = record->keeper;
    job->id = record->service->id;
    struct history_key key =
        service_history_key(&record->service->spec, record->service->host->name);
    job->host = mem_strdup(key.host);
    job->service = mem_strdup(key.service);
    job->is_load = !to_store;
    if (to_store) {
        job->history = *to_store;
        *to_store = (struct history){0};
    }
    record->keeper->jobs++;
    uv_queue_work(record->keeper->context->loop, &job->work, work, after_work);
}

static void add_start(struct history *history, const struct start_outcome *outcome,
                      const struct summary *summary)
{
    struct past_start start;
    if (history_describe_start(outcome, summary, &start))
        *ARRAY_PUSH(history->starts, history->count) = start;
}

static void learn_run(struct record *record, const struct earlier_run *run)
{
    const struct service_spec *spec = &record->service->spec;
    struct log_parser *parser =
        log_parser_new(record->keeper->context->profiles, spec->engine, spec->ready);
    for (size_t i = 0; i < run->count; i++)
        log_parser_feed(parser, &run->lines[i]);
    const struct summary *summary = log_parser_summary(parser);
    bool ready = is_known(summary->ready_ms);
    bool stopped = !ready && summary->outcome >= OUTCOME_STOPPING;
    int64_t ended_ms = stopped ? summary->last_line_ms : summary->failed_ms;
    add_start(&record->learnt,
              &(struct start_outcome){run->run_id, run->started_ms, run->started_wall_ms,
                                      ready ? summary->ready_ms : ended_ms, ready, stopped,
                                      .cause = ready || stopped ? CAUSE_NONE : summary->cause},
              summary);
    log_parser_free(parser);
}

static void on_earlier_run(void *context, const struct earlier_run *run)
{
    struct record *record = context;
    if (run) {
        learn_run(record, run);
        return;
    }
    end_study(record);
    announce(record, &record->learnt);
    if (record->learnt.count)
        queue_job(record, &record->learnt);
}

static void consider_study(struct record *record, struct collector *collector,
                           const struct service_status *status)
{
    struct history_keeper *keeper = record->keeper;
    bool lacks_basis =
        keeper->studies_all || (status->state == STATE_STARTING && !status->previous_start);
    if (!collector || record->studied || record->load != LOAD_DONE ||
        !(status->counts || keeper->studies_all) || !status->settled ||
        status->state == STATE_UNKNOWN || !(lacks_basis || record->first_sight) ||
        (keeper->studies >= STUDIES_AT_ONCE && !lacks_basis))
        return;
    record->studied = true;
    record->study_is_awaited = lacks_basis;
    keeper->studies++;
    keeper->awaited_studies += lacks_basis;
    record->study = collector_fetch_earlier_runs(collector, status->service->id.service,
                                                 keeper->studies_all ? STUDIED_RUNS : EARLIER_RUNS,
                                                 on_earlier_run, record);
}

/* UNKNOWN if the moment was not seen: a probe may pass long after a server became ready. */
static int64_t ready_time(const struct run *run)
{
    if (is_known(run->summary->ready_ms))
        return run->summary->ready_ms;
    return run->summary->headless && !run->has_gap ? run->summary->last_progress_ms : UNKNOWN;
}

static void store_throughput(struct record *record)
{
    struct history update = {0};
    if (record->tokens_per_s <= record->stored_tokens_per_s)
        return;
    record->stored_tokens_per_s = record->tokens_per_s;
    *ARRAY_PUSH(update.starts, update.count) = (struct past_start){
        .run_id = mem_strdup(record->run_id), .tokens_per_s = record->tokens_per_s};
    queue_job(record, &update);
}

static void follow_throughput(struct record *record, const struct judgement *judgement)
{
    const struct run *run = record->service->run;
    if (record->run_id && run->serial == record->stored_serial)
        record->tokens_per_s = history_tokens_per_s(run->summary);
    if (run->serial == record->stored_serial &&
        judgement->now_ms - record->stored_ms < THROUGHPUT_GAP_MS)
        return;
    record->stored_ms = judgement->now_ms;
    store_throughput(record);
}

static void consider_storing(struct record *record, const struct judgement *judgement,
                             const struct service_status *status)
{
    const struct run *run = status->service->run;
    bool is_over = status->state == STATE_FAILED || status->state == STATE_STOPPED;
    bool ready = status->state == STATE_READY || is_known(run->summary->ready_ms);
    if (run->serial == record->stored_serial || !status->settled || !is_known(run->started_ms) ||
        !(is_over || status->state == STATE_READY))
        return;
    record->stored_serial = run->serial;
    if (!ready && run->summary->phase == PHASE_SERVING)
        return; /* It is not the start that ended. */
    bool stopped = !ready && status->state == STATE_STOPPED;
    int64_t ended_ms =
        is_known(run->summary->failed_ms) ? run->summary->failed_ms : run->unit.ended_ms;
    struct history seen = {0};
    add_start(&seen,
              &(struct start_outcome){run->id, run->started_ms,
                                      run->started_ms + judgement->fleet->wall_offset_ms,
                                      ready ? ready_time(run) : ended_ms, ready, stopped,
                                      ready ? CAUSE_NONE : status->cause, run->unit.environment,
                                      status->service->host->info.gpu_driver},
              run->summary);
    mem_set_string(&record->run_id, run->id);
    record->tokens_per_s = record->stored_tokens_per_s = history_tokens_per_s(run->summary);
    if (seen.count)
        queue_job(record, &seen);
}

void history_keeper_consider(struct history_keeper *keeper, struct collector *collector,
                             const struct judgement *judgement, const struct service_status *status)
{
    struct record *record = per_service_get(&keeper->records, status->service->id, sizeof *record);
    if (record->load == LOAD_NOT_BEGUN) {
        *record = (struct record){keeper, status->service, .load = LOAD_RUNNING};
        keeper->loads++;
        queue_job(record, NULL);
    }
    consider_study(record, collector, status);
    if (record->load != LOAD_DONE)
        return;
    follow_throughput(record, judgement);
    consider_storing(record, judgement, status);
}

bool history_keeper_is_learning(const struct history_keeper *keeper)
{
    return keeper->loads || keeper->awaited_studies;
}

struct history_keeper *history_keeper_new(const struct source_context *context,
                                          struct event_sink sink, bool studies_all)
{
    struct history_keeper *keeper = mem_alloc(1, sizeof *keeper);
    keeper->context = context;
    keeper->sink = sink;
    keeper->studies_all = studies_all;
    return keeper;
}

void history_keeper_follow(struct history_keeper *keeper, const struct event *event)
{
    per_service_follow(&keeper->records, event, clear_record);
}

void history_keeper_close(struct history_keeper *keeper)
{
    for (size_t i = 0; i < keeper->records.count; i++)
        store_throughput(keeper->records.entries[i].record);
    per_service_free(&keeper->records, clear_record);
    keeper->closed = true;
    free_if_idle(keeper);
}
