/* Runs a simulation on the loop, as a source. */
#include "core/sources/demo/demo.h"

#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/sources/demo/sim_log.h"
#include "core/sources/demo/sim_samples.h"

/* Work is done in slices, between which keys are read. Where that cannot keep up, simulated time
 * slows: no more than LAG_MAX_MS of real time is made up for. */
enum { BEAT_MS = 50, SLICE_NS = 3000000, SLICE_GAP_MS = 2, LAG_MAX_MS = 1000 };

/* Waits for its answer. Exactly one callback is set. */
struct demo_request {
    struct demo *demo;
    struct timer *timer;
    struct service_id id;
    control_fn *controlled;
    log_page_fn *fetched;
    stack_text_fn *dumped;
    void *context;
    enum action_verb verb;
    struct log_request log; /* Owns its strings. */
};

struct demo {
    struct source source;
    struct simulation *simulation;
    uv_loop_t *loop;
    struct timer *beat;
    double speed;
    double now_ms;
    double goal_ms;
    uint64_t beat_ms;
};

static void answer(struct demo *demo, const struct demo_request *request)
{
    const struct sim_node *node = demo->simulation->nodes[request->id.host];
    const char *unreachable = node->link_is_up ? NULL : "the host cannot be reached";
    if (request->controlled) {
        struct error error;
        struct control_result result = {CONTROL_DONE, NULL};
        if (!simulation_control(demo->simulation, request->id, request->verb, &error))
            result = (struct control_result){CONTROL_FAILED, error.text};
        request->controlled(request->context, &result);
    } else if (request->fetched && unreachable) {
        request->fetched(request->context, &(struct log_page){.error = unreachable});
    } else if (request->fetched) {
        sim_log_fetch(demo->simulation, node, &request->log, request->fetched, request->context);
    } else if (unreachable || !sim_is_running(node)) {
        struct stack_text stacks = {.error = unreachable ? unreachable : "it has no processes"};
        request->dumped(request->context, &stacks);
    } else {
        struct strbuf text = {0};
        sim_samples_stacks(node, &text);
        request->dumped(request->context, &(struct stack_text){.text = strbuf_text(&text)});
        strbuf_free(&text);
    }
}

static void free_request(void *work)
{
    struct demo_request *request = work;
    timer_free(request->timer);
    free((char *)request->log.run_id);
    free((char *)request->log.containing);
    free(request);
}

static void on_due(void *context)
{
    answer(((struct demo_request *)context)->demo, context);
    free_request(context);
}

/* Gives whether it has reached its goal. */
static bool play_slice(struct demo *demo)
{
    for (uint64_t deadline_ns = uv_hrtime() + SLICE_NS; uv_hrtime() < deadline_ns;) {
        if (simulation_step(demo->simulation, (int64_t)demo->now_ms))
            continue;
        if (demo->now_ms >= demo->goal_ms)
            return true;
        demo->now_ms = fmin(demo->goal_ms, demo->now_ms + SIM_TICK_MS);
    }
    return false;
}

static void on_beat(void *context)
{
    struct demo *demo = context;
    double passed_ms = (double)(uv_now(demo->loop) - demo->beat_ms);
    demo->goal_ms =
        fmin(demo->goal_ms + passed_ms * demo->speed, demo->now_ms + LAG_MAX_MS * demo->speed);
    demo->beat_ms = uv_now(demo->loop);
    bool caught_up = play_slice(demo);
    uv_update_time(demo->loop);
    timer_set(demo->beat, caught_up ? BEAT_MS : SLICE_GAP_MS, 0);
}

static struct cancellation ask(struct source *source, struct demo_request wanted)
{
    struct demo_request *request = mem_copy(&wanted, 1, sizeof wanted);
    request->demo = (struct demo *)source;
    request->timer = timer_new(request->demo->loop, on_due, request);
    timer_set(request->timer, 0, 0);
    return (struct cancellation){free_request, request};
}

static struct cancellation demo_control(struct source *source, const struct service *service,
                                        enum action_verb verb, control_fn *done, void *context)
{
    return ask(source,
               (struct demo_request){
                   .id = service->id, .controlled = done, .context = context, .verb = verb});
}

static struct cancellation demo_fetch_log(struct source *source, const struct service *service,
                                          const struct log_request *request, log_page_fn *done,
                                          void *context)
{
    struct log_request log = *request;
    log.run_id = mem_strdup(request->run_id);
    log.containing = mem_strdup(request->containing);
    return ask(source, (struct demo_request){
                           .id = service->id, .fetched = done, .context = context, .log = log});
}

static struct cancellation demo_dump_stacks(struct source *source, const struct service *service,
                                            stack_text_fn *done, void *context)
{
    return ask(source,
               (struct demo_request){.id = service->id, .dumped = done, .context = context});
}

static int64_t demo_now(const struct source *source)
{
    return (int64_t)((const struct demo *)source)->now_ms;
}

static void demo_close(struct source *source)
{
    struct demo *demo = (struct demo *)source;
    timer_free(demo->beat);
    simulation_free(demo->simulation);
    free(demo);
}

struct source *demo_open(const struct source_context *context, const void *options,
                         struct error *error)
{
    static const struct source_ops ops = {.close = demo_close,
                                          .now = demo_now,
                                          .control = demo_control,
                                          .fetch_log = demo_fetch_log,
                                          .dump_stacks = demo_dump_stacks};
    const struct demo_options *wanted = options;
    struct simulation *simulation =
        simulation_new(wanted, context->profiles, clock_wall_ms(), context->sink, error);
    if (!simulation)
        return NULL;
    /* Only the scenario's own few hosts have a past. The others connect from time 0 on. */
    simulation_advance(simulation, -1);

    struct demo *demo = mem_alloc(1, sizeof *demo);
    demo->source.ops = &ops;
    demo->simulation = simulation;
    demo->speed = wanted->speed > 0 ? wanted->speed : 1;
    uv_update_time(context->loop);
    demo->beat_ms = uv_now(context->loop);
    demo->loop = context->loop;
    demo->beat = timer_new(demo->loop, on_beat, demo);
    on_beat(demo);
    return &demo->source;
}
