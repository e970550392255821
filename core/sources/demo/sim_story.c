#include "core/sources/demo/sim_story.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/random.h"

enum { EXIT_MS = 1500, PEER_NOTICE_MS = 3000, AUTO_RESTART_MS = 5000, SLOWDOWN = 6 };

static unsigned all_gpus(const struct sim_node *node)
{
    return (1U << sim_gpu_count(node)) - 1;
}

static bool is_due(int64_t due_ms, int64_t now_ms)
{
    return is_known(due_ms) && now_ms >= due_ms;
}

static struct utterance utter(const struct sim_node *node, enum speaker speaker, const char *text,
                              int64_t now_ms)
{
    return (struct utterance){.text = text,
                              .speaker = speaker,
                              .gpus = speaker == EVERY_RANK ? all_gpus(node) : 1,
                              .at_ms = now_ms,
                              .took_ms = now_ms - node->progress.phase_began_ms,
                              .vram_mib = node->progress.vram_mib};
}

static void say(struct sim_node *node, struct utterance utterance)
{
    if (!utterance.text || (utterance.speaker == HEAD_NODE && node->rank != 0) ||
        (utterance.speaker == WORKER_NODE && node->rank == 0) ||
        (utterance.speaker == MANAGER && node->deployment->plan.kind != SERVICE_UNIT))
        return;
    *ARRAY_PUSH(node->run.said, node->run.said_count) = utterance;
}

int story_vram_target(const struct deployment_plan *plan, enum vram vram)
{
    int total = plan->hardware->vram_mib;
    const int targets[] = {[VRAM_CONTEXT] = 920,
                           [VRAM_WEIGHTS] = total * plan->model->weights_percent / 100,
                           [VRAM_CACHE] = total * 89 / 100,
                           [VRAM_GRAPHS] = total * 89 / 100 + 1640};
    return targets[vram];
}

static int64_t step_length_ms(const struct sim_node *node)
{
    const struct step *step = node->progress.step;
    if (step->work != WORK_READ)
        return step->seconds * 1000;
    return node->deployment->plan.model->load_seconds * 1000 + node->rank * 750;
}

int story_slowdown(const struct sim_node *node)
{
    const struct sim_progress *progress = &node->progress;
    const struct fault *fault = progress->fault;
    bool slow = fault && fault->kind == FAULT_SLOW && fault->phase == progress->step->phase;
    return slow ? SLOWDOWN : 1;
}

static void begin_step(struct sim_node *node, int64_t now_ms)
{
    struct sim_progress *progress = &node->progress;
    const struct step *step = progress->step;
    if (step != node->deployment->plan.playbook->steps && step->phase != step[-1].phase)
        progress->phase_began_ms = now_ms;
    progress->at_barrier = false;
    progress->worked_ms = 0;
    progress->bar_done = -1;
    progress->step_vram_mib = progress->vram_mib;
    progress->listening |= step->listens;
    struct utterance utterance = utter(node, step->speaker, step->text, now_ms);
    utterance.gpus &= ~progress->hung_gpus;
    say(node, utterance);
    if (step->phase == PHASE_SERVING) {
        node->run.ready_ms = now_ms;
        node->run.said_before_ready = node->run.said_count;
    }
}

static const struct fault *fault_for(const struct sim_node *node, const struct fault *fault)
{
    return fault && (fault->node == ALL_NODES || fault->node == node->rank) ? fault : NULL;
}

static void begin_run(struct sim_node *node, int64_t now_ms)
{
    const struct deployment_plan *plan = &node->deployment->plan;
    int number = node->run.number + 1;
    uint64_t seed = (uint64_t)node->host << 24 | (uint64_t)number;
    free(node->previous_run.said);
    node->previous_run = node->run;
    node->run = (struct sim_run){.number = number,
                                 .pid = (int)random_between(&seed, 4000, 900000),
                                 .started_ms = now_ms,
                                 .ended_ms = UNKNOWN,
                                 .ready_ms = UNKNOWN,
                                 .hung_ms = UNKNOWN,
                                 .serving_end_ms = UNKNOWN};
    uint64_t high = random_next(&seed);
    snprintf(node->run.id, sizeof node->run.id, "%016" PRIx64 "%016" PRIx64, high,
             random_next(&seed));
    node->progress =
        (struct sim_progress){.fault = fault_for(node, number == 1 ? plan->fault : plan->relapse),
                              .step = plan->playbook->steps,
                              .phase_began_ms = now_ms,
                              .peer_lost_ms = UNKNOWN,
                              .exit_ms = UNKNOWN};
    node->activity = UNIT_ACTIVE;
    node->start_ms = UNKNOWN;
    say(node, utter(node, MANAGER, "Started ${service}.service.\n", now_ms));
    begin_step(node, now_ms);
}

/* A peer's crash breaks the sockets that the others use. After a plain stop, only those who serve
 * use them; those who load find out when they wait in vain. */
static void begin_exit(struct sim_node *node, int64_t now_ms)
{
    node->progress.exit_ms = now_ms + EXIT_MS;
    if (!is_known(node->run.serving_end_ms))
        node->run.serving_end_ms = now_ms;
    for (size_t i = 0; i < node->deployment->node_count; i++) {
        struct sim_node *peer = &node->deployment->nodes[i];
        if (peer != node && peer->activity == UNIT_ACTIVE && node->progress.session &&
            peer->progress.session == node->progress.session &&
            !is_known(peer->progress.peer_lost_ms) &&
            (node->progress.crashed || sim_is_serving(peer))) {
            peer->progress.peer_lost_ms = now_ms + PEER_NOTICE_MS + peer->rank * SIM_TICK_MS;
            peer->run.lost_peer = node->rank;
        }
    }
}

static void crash(struct sim_node *node, struct utterance error)
{
    node->progress.crashed = true;
    begin_exit(node, error.at_ms);
    say(node, error);
    if (error.text)
        say(node, utter(node, EVERY_NODE, node->deployment->plan.playbook->cascade, error.at_ms));
}

static const char *exit_text(const struct sim_node *node)
{
    if (node->activity == UNIT_STOPPING)
        return "${service}.service: Deactivated successfully.\nStopped ${service}.service.\n";
    if (node->progress.oom_killed)
        return "${service}.service: A process of this unit has been killed by the OOM killer.\n"
               "${service}.service: Failed with result 'oom-kill'.\n";
    if (node->deployment->plan.playbook->crash_signal)
        return "${service}.service: Main process exited, code=killed, status=9/KILL\n"
               "${service}.service: Failed with result 'signal'.\n";
    return "${service}.service: Main process exited, code=exited, status=1/FAILURE\n"
           "${service}.service: Failed with result 'exit-code'.\n";
}

static void end_run(struct sim_node *node, int64_t now_ms)
{
    say(node, utter(node, MANAGER, exit_text(node), now_ms));
    node->run.ended_ms = now_ms;
    if (node->activity == UNIT_STOPPING) {
        node->activity = UNIT_INACTIVE;
    } else if (node->deployment->plan.restarts_itself) {
        node->activity = UNIT_AWAITING_RESTART;
        node->start_ms = now_ms + AUTO_RESTART_MS;
    } else {
        node->activity = UNIT_FAILED;
    }
}

void story_control(struct sim_node *node, enum action_verb verb, int64_t now_ms)
{
    if (verb == ACTION_START && node->activity == UNIT_ACTIVE)
        return;
    if (node->activity == UNIT_ACTIVE) {
        bool serving = sim_is_serving(node);
        begin_exit(node, now_ms);
        node->activity = UNIT_STOPPING;
        say(node, utter(node, MANAGER, "Stopping ${service}.service...\n", now_ms));
        if (serving)
            say(node, utter(node, HEAD_NODE, node->deployment->plan.playbook->stopping, now_ms));
    } else if (node->activity == UNIT_AWAITING_RESTART) {
        node->activity = UNIT_INACTIVE;
    }
    node->restarts = 0;
    node->start_ms = verb == ACTION_STOP ? UNKNOWN : now_ms;
}

/* A phase's main work is its step of more than a second. */
static bool fault_is_due(const struct sim_node *node, int64_t now_ms)
{
    const struct sim_progress *progress = &node->progress;
    const struct fault *fault = progress->fault;
    if (!fault || fault->kind == FAULT_SLOW || fault->phase != progress->step->phase)
        return false;
    if (fault->phase == PHASE_SERVING)
        return now_ms >= fault->at_s * 1000;
    int64_t length_ms = step_length_ms(node);
    return length_ms > 1000 && progress->worked_ms * 100 >= length_ms * fault->percent;
}

static void strike(struct sim_node *node, int64_t now_ms)
{
    struct sim_progress *progress = &node->progress;
    const struct fault *fault = progress->fault;
    struct utterance error = utter(node, EVERY_NODE, fault->log, now_ms);
    error.gpus = 1U << fault->gpu;
    node->kernel = error;
    node->kernel.text = fault->kernel;
    node->lost_gpus |= fault->loses_gpu ? error.gpus : 0;
    node->unreachable = fault->kind == FAULT_UNREACHABLE;
    progress->fault = NULL;
    progress->oom_killed = fault->oom_killed;
    if (fault->kind == FAULT_CRASH) {
        crash(node, error);
    } else if (fault->kind == FAULT_RESTART) {
        story_control(node, ACTION_RESTART, now_ms);
    } else {
        progress->hung_gpus = fault->one_rank ? error.gpus : all_gpus(node);
        progress->hung_work = fault->work;
        progress->hung_vram_mib = progress->vram_mib;
        progress->hung = progress->working;
        node->run.hung_ms = now_ms;
    }
}

static void draw_bar(struct sim_node *node, int64_t now_ms)
{
    struct sim_progress *progress = &node->progress;
    const struct step *step = progress->step;
    struct utterance bar = utter(node, EVERY_NODE, step->bar, now_ms);
    bar.total = step->bar_total ? step->bar_total : node->deployment->plan.model->shards;
    bar.done = (int)(bar.total * progress->worked_ms / step_length_ms(node));
    if (bar.done != progress->bar_done)
        say(node, bar);
    progress->bar_done = bar.done;
}

static void work(struct sim_node *node, int64_t now_ms)
{
    struct sim_progress *progress = &node->progress;
    int64_t length_ms = step_length_ms(node);
    progress->worked_ms += SIM_TICK_MS / story_slowdown(node);
    if (progress->worked_ms > length_ms)
        progress->worked_ms = length_ms;
    if (progress->step->vram != VRAM_SAME) {
        int64_t growth = story_vram_target(&node->deployment->plan, progress->step->vram) -
                         progress->step_vram_mib;
        progress->vram_mib =
            progress->step_vram_mib + (int)(growth * progress->worked_ms / length_ms);
    }
    if (progress->step->bar)
        draw_bar(node, now_ms);
    if (progress->worked_ms < length_ms)
        return;
    progress->step++;
    progress->at_barrier = progress->step->barrier != WORK_NONE;
    if (!progress->at_barrier)
        begin_step(node, now_ms);
}

static void tick_node(struct sim_node *node, int64_t now_ms)
{
    struct sim_progress *progress = &node->progress;
    if (!sim_is_running(node)) {
        if (is_due(node->start_ms, now_ms)) {
            node->restarts += node->activity == UNIT_AWAITING_RESTART;
            begin_run(node, now_ms);
        }
    } else if (is_known(progress->exit_ms)) {
        if (now_ms >= progress->exit_ms)
            end_run(node, now_ms);
    } else if (progress->hung_gpus == all_gpus(node)) {
        return;
    } else if (is_due(progress->peer_lost_ms, now_ms)) {
        crash(node, utter(node, EVERY_RANK, node->deployment->plan.playbook->peer_lost, now_ms));
    } else if (!progress->at_barrier && fault_is_due(node, now_ms)) {
        strike(node, now_ms);
    } else if (!progress->at_barrier && !sim_is_serving(node)) {
        work(node, now_ms);
    }
}

static bool all_have_come(const struct sim_deployment *deployment)
{
    const struct sim_progress *first = &deployment->nodes[0].progress;
    for (size_t i = 0; i < deployment->node_count; i++) {
        const struct sim_node *node = &deployment->nodes[i];
        const struct sim_progress *progress = &node->progress;
        if (node->activity != UNIT_ACTIVE || is_known(progress->exit_ms) || !progress->at_barrier ||
            progress->step != first->step || progress->session != first->session ||
            progress->hung_gpus || sim_is_firewalled(node))
            return false;
    }
    return deployment->plan.absent_nodes == 0;
}

void story_tick(struct sim_deployment *deployment, int64_t now_ms)
{
    for (size_t i = 0; i < deployment->node_count; i++)
        tick_node(&deployment->nodes[i], now_ms);
    if (!all_have_come(deployment))
        return;
    deployment->sessions += deployment->nodes[0].progress.session == 0;
    for (size_t i = 0; i < deployment->node_count; i++) {
        deployment->nodes[i].progress.session = deployment->sessions;
        begin_step(&deployment->nodes[i], now_ms);
    }
}

void story_catch_up(struct sim_deployment *deployment, int64_t until_ms)
{
    size_t serving = 0;
    for (int64_t now_ms = deployment->plan.age_s * INT64_C(-1000);
         now_ms < until_ms && serving < deployment->node_count; now_ms += SIM_TICK_MS) {
        story_tick(deployment, now_ms);
        serving = 0;
        for (size_t i = 0; i < deployment->node_count; i++)
            serving += sim_is_serving(&deployment->nodes[i]);
    }
}

enum work story_work(const struct sim_node *node, int gpu)
{
    const struct sim_progress *progress = &node->progress;
    if (!sim_is_running(node))
        return WORK_NONE;
    if (progress->hung_gpus >> gpu & 1)
        return progress->hung_work;
    if (is_known(progress->exit_ms))
        return WORK_WAIT;
    return progress->at_barrier ? progress->step->barrier : progress->step->work;
}

int story_vram_mib(const struct sim_node *node, int gpu)
{
    const struct sim_progress *progress = &node->progress;
    if (!sim_is_running(node))
        return 0;
    return progress->hung_gpus >> gpu & 1 ? progress->hung_vram_mib : progress->vram_mib;
}

struct sim_deployment *story_new(const struct deployment_plan *plan, size_t first_host)
{
    struct sim_deployment *deployment = mem_alloc(1, sizeof *deployment);
    deployment->plan = *plan;
    while (deployment->node_count < SIM_NODES_MAX && plan->hosts[deployment->node_count])
        deployment->node_count++;
    deployment->nodes = mem_alloc(deployment->node_count, sizeof *deployment->nodes);
    for (size_t i = 0; i < deployment->node_count; i++) {
        struct sim_node *node = &deployment->nodes[i];
        *node = (struct sim_node){.deployment = deployment,
                                  .host = first_host + i,
                                  .rank = (int)i,
                                  .activity = UNIT_INACTIVE,
                                  .start_ms = plan->age_s * INT64_C(-1000),
                                  .progress.step = plan->playbook->steps};
        if (plan->oddity.node == node->rank)
            node->oddity = plan->oddity;
        if (fault_for(node, plan->fault) && plan->fault->kind == FAULT_STOPPED)
            node->start_ms = UNKNOWN;
    }
    return deployment;
}

void story_free(struct sim_deployment *deployment)
{
    for (size_t i = 0; i < deployment->node_count; i++) {
        free(deployment->nodes[i].run.said);
        free(deployment->nodes[i].previous_run.said);
    }
    free(deployment->nodes);
    free(deployment);
}
