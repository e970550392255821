#include "core/kinds/kubernetes/pod_state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/watched_service.h"
#include "core/kinds/kubernetes/api_json.h"

enum { STAMP_SLACK_MS = 2000, PROBE_MAX_S = 1000000 };

static void note_event(struct pod_event *kept, int64_t wall_ms, const char *message)
{
    if (wall_ms < kept->wall_ms)
        return;
    kept->wall_ms = wall_ms;
    text_abridge(kept->message, sizeof kept->message, message);
}

void pod_events_add(struct pod_events *events, const cJSON *event, const char *container)
{
    static const char *const times[] = {"series.lastObservedTime", "lastTimestamp", "eventTime"};
    static const char *const troubles[] = {"FailedMount", "FailedAttachVolume",
                                           "FailedCreatePodSandBox", "NetworkNotReady"};
    const char *reason = api_text(event, "reason"), *message = api_text(event, "message");
    int64_t wall_ms = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(times) && !is_known(wall_ms); i++)
        wall_ms = api_time(event, times[i]);
    if (!reason || !message || !is_known(wall_ms))
        return;
    char server[300];
    snprintf(server, sizeof server, "spec.containers{%s}", container);
    if (text_equal(reason, "Killing") && strstr(message, " probe") &&
        text_equal(api_text(event, "involvedObject.fieldPath"), server))
        note_event(&events->probe_kill, wall_ms, message);
    else if (text_equal(reason, "Pulling"))
        note_event(&events->pulling, wall_ms, message);
    else if (text_equal(reason, "Pulled"))
        note_event(&events->pulled, wall_ms, message);
    else if (text_index(reason, troubles, COUNT_OF(troubles)) >= 0)
        note_event(&events->setup_trouble, wall_ms, message);
    if (text_equal(reason, "Pulled") && text_starts_with(message, "Successfully") &&
        events->pulling.wall_ms && wall_ms - events->pulling.wall_ms > events->pull_ms)
        events->pull_ms = wall_ms - events->pulling.wall_ms;
}

__attribute__((format(printf, 2, 3))) static void say(struct pod_run *run, const char *format, ...)
{
    struct strbuf text = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&text, format, arguments);
    va_end(arguments);
    text_abridge(run->problem, sizeof run->problem, text.data);
    strbuf_free(&text);
}

static const char *text_or(const cJSON *object, const char *path, const char *otherwise)
{
    const char *text = api_text(object, path);
    return text ? text : otherwise;
}

/* Conditions, statuses and container states all have a reason and a message. */
static void quote(struct pod_run *run, const cJSON *object)
{
    const char *reason = text_or(object, "reason", ""), *message = text_or(object, "message", "");
    if (text_equal(reason, "Evicted"))
        reason = ""; /* Its cause says that. */
    say(run, "%s%s%s", reason, *reason && *message ? ": " : "", message);
}

static void fail(struct pod_run *run, enum cause cause, const cJSON *words)
{
    run->unit.activity = UNIT_FAILED;
    run->unit.cause = cause;
    if (words)
        quote(run, words);
}

static const cJSON *condition_of(const cJSON *pod, const char *type, const char *status)
{
    const cJSON *condition = api_item(api_find(pod, "status.conditions"), "type", type);
    return text_equal(api_text(condition, "status"), status) ? condition : NULL;
}

static void note_probe_kill(struct pod_run *run, const struct pod_events *events)
{
    int64_t kill_ms = events->probe_kill.wall_ms;
    if (kill_ms <= run->unit.started_ms || !is_known(run->unit.started_ms) ||
        (is_known(run->unit.ended_ms) && kill_ms > run->unit.ended_ms + STAMP_SLACK_MS))
        return;
    run->unit.cause = CAUSE_PROBE_KILLED;
    say(run, "%s", events->probe_kill.message);
}

static void read_ending(struct pod_run *run, const cJSON *ended, const cJSON *spec,
                        const struct pod_events *events)
{
    const char *reason = api_text(ended, "reason"),
               *limit = api_text(spec, "resources.limits.memory");
    run->unit.activity = UNIT_AWAITING_RESTART;
    run->unit.started_ms = api_time(ended, "startedAt");
    run->unit.ended_ms = api_time(ended, "finishedAt");
    run->unit.exit_status = api_number(ended, "exitCode", UNKNOWN);
    if (text_equal(reason, "OOMKilled")) {
        run->unit.cause = CAUSE_HOST_OOM;
        say(run, "OOMKilled%s%s", limit ? ", with a memory limit of " : "", limit ? limit : "");
    } else if (text_equal(reason, "StartError") || text_equal(reason, "ContainerCannotRun")) {
        run->unit.cause = CAUSE_OTHER;
        quote(run, ended);
    } else {
        note_probe_kill(run, events);
    }
}

/* The first probe that can kill a container which is still loading. */
static int64_t probe_allowance_ms(const cJSON *spec)
{
    const cJSON *probe =
        api_find(spec, api_find(spec, "startupProbe") ? "startupProbe" : "livenessProbe");
    int64_t tries_s =
        api_number(probe, "periodSeconds", 10) * api_number(probe, "failureThreshold", 3);
    return probe
               ? clamp(api_number(probe, "initialDelaySeconds", 0) + tries_s, 0, PROBE_MAX_S) * 1000
               : 0;
}

/* A container that has never run. */
static void read_waiting(struct pod_run *run, const cJSON *waiting, const struct pod_events *events)
{
    const char *reason = text_or(waiting, "reason", "");
    if (strstr(reason, "Image") || text_equal(reason, "RegistryUnavailable")) {
        run->unit.stage = PHASE_IMAGE_PULL;
        fail(run, CAUSE_IMAGE_PULL, waiting);
    } else if (text_ends_with(reason, "Error")) {
        fail(run, text_equal(reason, "CreateContainerConfigError") ? CAUSE_BAD_CONFIG : CAUSE_OTHER,
             waiting);
    } else if (events->pulling.wall_ms > events->pulled.wall_ms) {
        run->unit.stage = PHASE_IMAGE_PULL;
        say(run, "%s", events->pulling.message);
    } else if (events->setup_trouble.wall_ms > events->pulled.wall_ms) {
        say(run, "%s", events->setup_trouble.message);
    } else {
        say(run, "its containers are being created");
    }
}

/* The first init container that is neither done nor a sidecar that has started. */
static const cJSON *find_open_init(const cJSON *pod)
{
    const cJSON *statuses = api_find(pod, "status.initContainerStatuses");
    FOR_EACH_ITEM(status, statuses)
    {
        const cJSON *spec =
            api_item(api_find(pod, "spec.initContainers"), "name", api_text(status, "name"));
        bool is_sidecar = text_equal(api_text(spec, "restartPolicy"), "Always");
        if (spec && (is_sidecar ? !cJSON_IsTrue(api_find(status, "started"))
                                : api_number(status, "state.terminated.exitCode", UNKNOWN) != 0))
            return status;
    }
    return NULL;
}

static const cJSON *ending_of(const cJSON *status)
{
    if (api_find(status, "state.running"))
        return NULL;
    const cJSON *ended = api_find(status, "state.terminated");
    return ended ? ended : api_find(status, "lastState.terminated");
}

static void choose_log(struct pod_state *state, const cJSON *status)
{
    state->log_container = api_text(status, "name");
    state->log_restart_count = api_number(status, "restartCount", 0);
    state->is_log_over = ending_of(status) != NULL;
}

static void read_setup(struct pod_state *state, const cJSON *pod, const cJSON *server,
                       const struct pod_events *events)
{
    const cJSON *init = find_open_init(pod), *ended = ending_of(init);
    struct pod_run *run = &state->run;
    run->unit.stage = PHASE_INIT;
    if (!ended && !api_find(init, "state.running")) {
        read_waiting(run, api_find(init ? init : server, "state.waiting"), events);
        return;
    }
    choose_log(state, init);
    if (ended) {
        fail(run, CAUSE_OTHER, NULL);
        say(run, "its init container %s exited with status %d", state->log_container,
            (int)api_number(ended, "exitCode", -1));
    } else {
        say(run, "its init container %s runs", state->log_container);
    }
}

static void read_server(struct pod_state *state, const cJSON *pod, const cJSON *spec,
                        const cJSON *status, const struct pod_events *events)
{
    struct pod_run *run = &state->run;
    const cJSON *ended = ending_of(status), *last = api_find(status, "lastState.terminated");
    const char *policy = api_text(pod, "spec.restartPolicy");
    choose_log(state, status);
    state->has_last_run = last && last != ended && state->restart_count > 0;
    if (state->has_last_run) {
        state->last_run.unit = run->unit;
        read_ending(&state->last_run, last, spec, events);
    }
    if (!ended) {
        run->unit.started_ms = api_time(status, "state.running.startedAt");
        state->passes_readiness =
            api_find(spec, "readinessProbe.httpGet") && cJSON_IsTrue(api_find(status, "ready"));
        note_probe_kill(run, events);
        return;
    }
    read_ending(run, ended, spec, events);
    if (state->is_leaving || text_equal(policy, "Never") ||
        (text_equal(policy, "OnFailure") && !run->unit.exit_status))
        run->unit.activity = run->unit.exit_status ? UNIT_FAILED : UNIT_INACTIVE;
}

static enum cause disruption_cause(const char *reason)
{
    static const struct {
        const char *word;
        enum cause cause;
    } causes[] = {
        {"Preempt", CAUSE_PREEMPTED},
        {"Evict", CAUSE_EVICTED},
        {"TerminationByKubelet", CAUSE_EVICTED},
        {"TaintManager", CAUSE_NODE_LOST},
        {"PodGC", CAUSE_NODE_LOST},
        {"Node", CAUSE_NODE_LOST},
        {"DeadlineExceeded", CAUSE_TIME_LIMIT},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (strstr(reason, causes[i].word))
            return causes[i].cause;
    return CAUSE_OTHER;
}

/* Nobody is left to update the containers' statuses. The node controller turns Ready off, and
 * unlike the kubelet it gives no reason. */
static bool is_node_lost(const cJSON *pod)
{
    const cJSON *unready = condition_of(pod, "Ready", "False");
    return unready && !api_text(unready, "reason") && condition_of(pod, "ContainersReady", "True");
}

static void read_deletion(struct pod_state *state, const cJSON *pod, struct pod_memory *memory)
{
    struct unit_state *unit = &state->run.unit;
    int64_t deadline_ms = api_time(pod, "metadata.deletionTimestamp");
    if (is_known(deadline_ms) && !is_known(memory->deleted_ms))
        memory->deleted_ms =
            deadline_ms - api_number(pod, "metadata.deletionGracePeriodSeconds", 0) * 1000;
    if (unit->activity == UNIT_AWAITING_RESTART)
        memory->dead_run = state->restart_count;
    if (!is_known(deadline_ms) || (unit->cause && !unit->stage))
        return;
    if (unit->activity == UNIT_ACTIVE || unit->activity == UNIT_QUEUED || unit->stage) {
        unit->activity = UNIT_STOPPING;
    } else if (unit->ended_ms >= memory->deleted_ms && memory->dead_run != state->restart_count) {
        unit->activity = UNIT_INACTIVE;
        unit->exit_status = UNKNOWN;
    }
    unit->cause = CAUSE_NONE;
}

struct pod_state pod_state_read(const cJSON *pod, const char *container,
                                const struct pod_events *events, struct pod_memory *memory)
{
    const cJSON *spec = api_item(api_find(pod, "spec.containers"), "name", container);
    const cJSON *status = api_item(api_find(pod, "status.containerStatuses"), "name", container);
    const cJSON *disruption = condition_of(pod, "DisruptionTarget", "True");
    const char *phase = api_text(pod, "status.phase");
    int64_t created_ms = api_time(pod, "metadata.creationTimestamp");
    int64_t placed_ms = api_time(condition_of(pod, "PodScheduled", "True"), "lastTransitionTime");
    struct pod_state state = {
        .restart_count = clamp(api_number(status, "restartCount", 0), 0, INT32_MAX),
        .run.unit = unit_state_blank(UNIT_ACTIVE),
        .is_leaving = api_find(pod, "metadata.deletionTimestamp") || text_equal(phase, "Failed") ||
                      text_equal(phase, "Succeeded"),
    };
    struct unit_state *unit = &state.run.unit;
    unit->started_ms = is_known(placed_ms) ? placed_ms : created_ms;
    unit->limit_ms = probe_allowance_ms(spec);
    if (!state.restart_count) {
        unit->queue_ms = clamp(span_between(created_ms, placed_ms), 0, INT32_MAX);
        unit->pull_ms = events->pull_ms;
    }
    if (!api_text(pod, "spec.nodeName")) {
        unit->activity = UNIT_QUEUED;
        quote(&state.run, condition_of(pod, "PodScheduled", "False"));
        if (!*state.run.problem)
            say(&state.run, "it waits for the scheduler");
    } else if (api_find(status, "state.running") || ending_of(status)) {
        read_server(&state, pod, spec, status, events);
    } else {
        read_setup(&state, pod, status, events);
    }
    if (text_equal(phase, "Failed") && api_text(pod, "status.reason")) {
        fail(&state.run, disruption_cause(api_text(pod, "status.reason")), api_find(pod, "status"));
    } else if (disruption && state.is_leaving) {
        fail(&state.run, disruption_cause(text_or(disruption, "reason", "")), disruption);
    } else if (is_node_lost(pod)) {
        fail(&state.run, CAUSE_NODE_LOST, NULL);
        say(&state.run, "%s is not ready", text_or(pod, "spec.nodeName", "it"));
    }
    if (unit->cause == CAUSE_NODE_LOST)
        state.log_container = NULL;
    read_deletion(&state, pod, memory);
    return state;
}
