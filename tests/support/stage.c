#include "tests/support/stage.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/strbuf.h"
#include "core/base/text.h"
#include "tests/support/test.h"

enum { MAIN_PID = 4000, COMPILERS_MAX = 16, PORT = 30000 };

int stage_setup(void **state)
{
    struct stage *stage = *state = mem_alloc(1, sizeof *stage);
    struct error error;
    stage->profiles = profiles_load(NULL, &error);
    stage_reset(stage);
    return stage->profiles ? 0 : -1;
}

static void clear(struct stage *stage)
{
    judgement_free(stage->judgement);
    judge_cache_clear(&stage->cache);
    fleet_free(stage->fleet);
    for (size_t i = 0; i < stage->actor_count; i++)
        free(stage->actors[i]);
    free(stage->actors);
}

void stage_reset(struct stage *stage)
{
    struct profiles *profiles = stage->profiles;
    clear(stage);
    *stage = (struct stage){.profiles = profiles, .fleet = fleet_new(profiles), .step_ms = 1000};
}

int stage_teardown(void **state)
{
    struct stage *stage = *state;
    clear(stage);
    profiles_free(stage->profiles);
    free(stage);
    return 0;
}

void actor_send(struct actor *actor, struct event event)
{
    event.at_ms = actor->stage->now_ms;
    event.id = actor->id;
    fleet_apply(actor->stage->fleet, &event);
}

void actor_send_unit(struct actor *actor, enum unit_activity activity)
{
    actor->unit.activity = activity;
    actor_send(actor, (struct event){.kind = EVENT_UNIT, .unit = actor->unit});
}

static void send_processes(struct actor *actor, int64_t step_ms)
{
    struct process_sample tree[1 + COMPILERS_MAX];
    const struct labour *labour = &actor->labour;
    actor->process.state = actor->process_state;
    actor->process.cpu_ms += labour->cpu_percent * step_ms / 100;
    actor->process.page_faults += labour->page_faults * step_ms / 1000;
    actor->process.resident_kib += labour->resident_kib * step_ms / 1000;
    if (is_known(actor->process.read_bytes)) {
        actor->process.read_bytes += labour->read_bytes * step_ms / 1000;
        actor->process.written_bytes += labour->written_bytes * step_ms / 1000;
    }
    size_t count = 0;
    tree[count++] = actor->process;
    for (int i = 1; i <= labour->compilers && i <= COMPILERS_MAX; i++)
        tree[count++] = (struct process_sample){MAIN_PID + i, "cicc", 'R', PROCESS_COMPILER,
                                                .cpu_ms = actor->stage->now_ms};
    actor_send(actor, (struct event){.kind = EVENT_PROCESSES,
                                     .processes = {tree, actor->hidden ? 0 : count, NULL}});
}

static void send_samples(struct actor *actor, int64_t step_ms)
{
    actor->net_bytes += actor->labour.net_bytes * step_ms / 1000;
    for (size_t i = 0; i < STAGE_GPUS; i++)
        actor->gpus[i].memory_used_mib += actor->labour.vram_mib * step_ms / 1000;
    actor_send(actor, (struct event){.kind = EVENT_HOST_SAMPLE,
                                     .host_sample = {.net_received_bytes = actor->net_bytes}});
    actor_send(actor, (struct event){.kind = EVENT_GPUS, .gpus = {actor->gpus, STAGE_GPUS, NULL}});
    actor_send(actor,
               (struct event){.kind = EVENT_GPU_PROCESSES,
                              .gpu_processes = {actor->gpu_processes, actor->gpu_process_count}});
    actor_send(actor, (struct event){.kind = EVENT_SOCKETS,
                                     .sockets = {actor->sockets, actor->socket_count}});
    if (actor->unit.activity == UNIT_ACTIVE)
        send_processes(actor, step_ms);
}

void actor_link(struct actor *actor, enum link_state state)
{
    actor->mute = state != LINK_UP;
    actor_send(
        actor,
        (struct event){.kind = EVENT_LINK,
                       .link = {state, .error = state == LINK_DOWN ? "no route to host" : NULL}});
    if (state != LINK_UP)
        return;
    actor_send(actor, (struct event){.kind = EVENT_HOST_INFO, .host_info = &actor->info});
    actor_send(actor, (struct event){.kind = EVENT_SERVICES_LISTED});
    actor_send_unit(actor, actor->unit.activity);
    actor_send(actor, (struct event){.kind = EVENT_LOG_ACCESS});
    send_samples(actor, 0);
}

static void forget_exit(struct unit_state *unit)
{
    unit->ended_ms = unit->exit_status = unit->exit_signal = UNKNOWN;
    unit->result = "success";
}

struct actor *stage_add(struct stage *stage, struct service_spec spec)
{
    static char unit_name[] = "llm.service", service_name[] = "llm";
    struct actor *actor = mem_alloc(1, sizeof *actor);
    *actor = (struct actor){.stage = stage,
                            .id = {stage->actor_count, 0},
                            .nodes = 1,
                            .process_state = 'S',
                            .unit = {UNIT_INACTIVE, .started_ms = UNKNOWN},
                            .info = {.gpu_driver = "580.95.05", .mtu = 9000, .address_count = 1}};
    *ARRAY_PUSH(stage->actors, stage->actor_count) = actor;
    forget_exit(&actor->unit);
    snprintf(actor->info.hostname, sizeof actor->info.hostname, "gpu%02zu", stage->actor_count);
    snprintf(actor->info.addresses[0], ADDRESS_SIZE, "10.0.0.%zu", stage->actor_count);
    for (int i = 0; i < STAGE_GPUS; i++) {
        actor->gpus[i] =
            (struct gpu_sample){i, .memory_total_mib = 97887, .power_w = 60, .power_limit_w = 600};
        snprintf(actor->gpus[i].bus_id, sizeof actor->gpus[i].bus_id, "0000:a%d:00.0", i);
    }
    spec.name = service_name;
    spec.source = unit_name;
    actor_send(actor, (struct event){.kind = EVENT_HOST, .host = {.name = actor->info.hostname}});
    actor_send(actor, (struct event){.kind = EVENT_SERVICE, .service = &spec});
    actor_link(actor, LINK_UP);
    return actor;
}

struct actor **stage_add_group(struct stage *stage, int nodes, struct service_spec spec)
{
    for (int rank = 0; rank < nodes; rank++) {
        struct actor *actor = stage_add(stage, spec);
        actor->rank = rank;
        actor->nodes = nodes;
        actor_start_sglang(actor, "");
    }
    return stage->actors + stage->actor_count - nodes;
}

void stage_pass(struct stage *stage, int64_t seconds)
{
    for (int64_t left_ms = seconds * 1000, step_ms; left_ms > 0; left_ms -= step_ms) {
        step_ms = left_ms < stage->step_ms ? left_ms : stage->step_ms;
        stage->now_ms += step_ms;
        for (size_t i = 0; i < stage->actor_count; i++)
            if (!stage->actors[i]->mute)
                send_samples(stage->actors[i], step_ms);
    }
}

const struct judgement *stage_judge(struct stage *stage)
{
    judgement_free(stage->judgement);
    return stage->judgement = judge_cached(stage->fleet, stage->now_ms, &stage->cache);
}

const struct verdict *stage_verdict(struct stage *stage)
{
    assert_true(stage_judge(stage)->verdict_count > 0);
    return stage->judgement->verdicts;
}

const struct service_status *actor_status(struct actor *actor)
{
    return judgement_service(stage_judge(actor->stage), actor->id);
}

const char *actor_finding(struct actor *actor, enum finding_id id)
{
    const struct service_status *status = actor_status(actor);
    for (size_t i = 0; i < status->finding_count; i++)
        if (status->findings[i].id == id)
            return status->findings[i].text;
    return NULL;
}

void actor_launch(struct actor *actor, const char *command_line)
{
    snprintf(actor->run_id, sizeof actor->run_id, "run%d", ++actor->runs);
    actor->unit.run_id = actor->run_id;
    actor->unit.started_ms = actor->stage->now_ms;
    actor->unit.command_line = command_line;
    actor->process = (struct process_sample){MAIN_PID, "python3", .resident_kib = 1 << 20};
    forget_exit(&actor->unit);
    actor_send_unit(actor, UNIT_ACTIVE);
}

void actor_exit(struct actor *actor, enum unit_activity activity, int64_t status, int64_t signal)
{
    actor->unit.ended_ms = actor->stage->now_ms;
    actor->unit.exit_status = status;
    actor->unit.exit_signal = signal;
    if (activity != UNIT_INACTIVE && text_equal(actor->unit.result, "success"))
        actor->unit.result = is_known(signal) ? "signal" : "exit-code";
    actor->socket_count = 0;
    actor_send_unit(actor, activity);
}

void actor_log(struct actor *actor, const char *format, ...)
{
    struct strbuf text = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&text, format, arguments);
    va_end(arguments);
    actor_send(actor, (struct event){.kind = EVENT_LOG,
                                     .log = {.text = text.data,
                                             .length = text.length,
                                             .written_ms = actor->stage->now_ms,
                                             .wall_ms = UNKNOWN,
                                             .position = ++actor->stage->position}});
    strbuf_free(&text);
}

void actor_kernel(struct actor *actor, const char *text)
{
    actor_send(actor,
               (struct event){.kind = EVENT_KERNEL_LINE, .kernel = {text, actor->stage->now_ms}});
}

void actor_probe(struct actor *actor, enum probe_mode mode, enum probe_outcome outcome)
{
    actor_send(actor, (struct event){
                          .kind = EVENT_PROBE,
                          .probe = {actor->run_id, mode, outcome, outcome ? "HTTP 503" : NULL}});
}

void actor_load_gpus(struct actor *actor, int64_t utilization, int64_t power_w)
{
    for (size_t i = 0; i < STAGE_GPUS; i++) {
        actor->gpus[i].utilization = utilization;
        actor->gpus[i].power_w = power_w;
    }
}

void actor_listen(struct actor *actor, int owner)
{
    actor->sockets[0] =
        (struct socket_sample){SOCKET_LISTENING, "0.0.0.0", PORT, owner, 77, "nginx"};
    actor->socket_count = 1;
}

void actor_start_sglang(struct actor *actor, const char *more_args)
{
    actor_launch(actor, "/srv/serve.sh");
    actor_log(actor,
              "[2026-03-06 14:02:11] server_args=ServerArgs(model_path='/srv/k2', port=%d, "
              "tp_size=%d, nnodes=%d, node_rank=%d, dist_init_addr=%s, random_seed=%d, "
              "kv_cache_dtype='auto', disable_cuda_graph=False%s)",
              PORT, STAGE_GPUS * actor->nodes, actor->nodes, actor->rank,
              actor->nodes > 1 ? "'10.0.0.1:5000'" : "None", (int)actor->stage->position,
              more_args);
}

void actor_play(struct actor *actor, enum cue first, enum cue last)
{
    static const char *const markers[] = {
        "Init torch distributed begin.",
        "Init torch distributed ends. mem usage=0.31 GB",
        "Load weight begin. avail mem=93.80 GB",
        "Load weight end. type=K2, dtype=torch.bfloat16, avail mem=63.10 GB, mem usage=30.70 GB.",
        "Memory pool end. avail mem=13.50 GB",
        "Capture cuda graph begin. This can take up to several minutes. avail mem=13.40 GB",
        "Capture cuda graph end. Time elapsed: 2.10 s. mem usage=0.90 GB. avail mem=12.50 GB.",
    };
    for (enum cue cue = first; cue <= last; cue++) {
        if (cue == CUE_POOL)
            actor_log(actor,
                      "[2026-03-06 14:02:11 TP%d] KV Cache is allocated. dtype: torch.bfloat16, "
                      "#tokens: 318554",
                      actor->rank * STAGE_GPUS);
        for (int i = 0; cue < CUE_WARMUP && i < STAGE_GPUS; i++)
            actor_log(actor, "[2026-03-06 14:02:11 TP%d] %s", actor->rank * STAGE_GPUS + i,
                      markers[cue]);
        if (cue == CUE_WARMUP && actor->rank) {
            actor_log(actor,
                      "[2026-03-06 14:02:11] Dummy health check server started in background");
        } else if (cue == CUE_WARMUP) {
            actor_log(actor, "[2026-03-06 14:02:11 TP0] max_total_num_tokens=318554, "
                             "max_running_requests=64, context_len=40960");
            actor_log(actor, "[2026-03-06 14:02:11] INFO:     Started server process [4000]");
        } else if (cue == CUE_READY && !actor->rank) {
            actor_log(actor, "[2026-03-06 14:02:11] The server is fired up and ready to roll!");
        }
    }
}

void actor_crash(struct actor *actor, const char *exception)
{
    actor_log(
        actor,
        "[2026-03-06 14:02:11 TP%d] Scheduler hit an exception: Traceback (most recent call last):",
        actor->rank * STAGE_GPUS);
    actor_log(actor, "  File \"/opt/sglang/srt/managers/scheduler.py\", line 2937, in run");
    actor_log(actor, "%s", exception);
    actor_log(actor, "[2026-03-06 14:02:11] Received sigquit from a child process.");
}
