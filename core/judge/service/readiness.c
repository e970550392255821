#include "core/judge/service/service_analysis.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/manager.h"

enum {
    FIGURES_FRESH_MS = 20 * SECOND_MS, /* vLLM logs its statistics every 10 s. */
    QUEUE_ALLOWANCE_MS = 2 * MINUTE_MS,
    FIRST_SOCKETS_MS = 5 * SECOND_MS,
    PROBE_FAILURES = 2, /* One may be a blip, or the first moment of a stop. */
};

enum holder { HOLDER_UNSEEN, HOLDER_NOBODY, HOLDER_OTHER, HOLDER_MAYBE, HOLDER_ITSELF };

bool readiness_is_worker(const struct service_analysis *analysis)
{
    return analysis->summary->headless || analysis->memo->node_rank > 0 || analysis->ray_server;
}

/* These hold a port on behalf of a container or a socket unit. */
static bool is_forwarder(const char *name)
{
    static const char *const names[] = {"docker-proxy", "dockerd",    "rootlessport",
                                        "rootlesskit",  "conmon",     "slirp4netns",
                                        "pasta",        "pasta.avx2", "systemd"};
    return text_index(name, names, COUNT_OF(names)) >= 0;
}

/* An older list of sockets may call this run's predecessor its own. */
static int64_t sockets_needed_since(const struct service_analysis *analysis)
{
    return later_of(analysis->host->link_changed_ms, analysis->run->first_seen_ms);
}

bool readiness_awaits_sockets(const struct service_analysis *analysis)
{
    int64_t since_ms = sockets_needed_since(analysis);
    return analysis->memo->port && !scheduled_is_placed(analysis) &&
           analysis->host->sockets_ms < since_ms &&
           analysis_is_recent(analysis, since_ms, FIRST_SOCKETS_MS);
}

struct port_use {
    enum holder holder;
    const struct socket_sample *own;
    const struct socket_sample *other;
};

static struct port_use find_port_use(const struct service_analysis *analysis, int port)
{
    const struct host *host = analysis->host;
    struct port_use use = {HOLDER_UNSEEN, NULL, NULL};
    if (!port || host->sockets_ms < sockets_needed_since(analysis))
        return use;
    use.holder = HOLDER_NOBODY;
    for (size_t i = 0; i < host->socket_count; i++) {
        const struct socket_sample *socket = &host->sockets[i];
        if (socket->state != SOCKET_LISTENING || socket->port != port)
            continue;
        enum holder holder = HOLDER_OTHER;
        if (socket->owner == (int)analysis->service->id.service) {
            holder = HOLDER_ITSELF;
            use.own = socket;
        } else if (socket->owner == OWNER_UNKNOWN || is_forwarder(socket->name) ||
                   (socket->owner == OWNER_OTHER &&
                    analysis->run->unit.activity == UNIT_UNOBSERVED)) {
            holder = HOLDER_MAYBE;
        } else {
            use.other = socket;
        }
        use.holder = holder > use.holder ? holder : use.holder;
    }
    /* A container has ports of its own: the host's list proves nothing against it. */
    bool walled_in = manager_of(analysis->service->spec.kind)->has_own_ports &&
                     analysis->summary->cause != CAUSE_PORT_IN_USE;
    if (walled_in && use.holder < HOLDER_MAYBE)
        return (struct port_use){HOLDER_UNSEEN, NULL, NULL};
    return use;
}

void readiness_find_port_taken(struct service_analysis *analysis)
{
    int port = analysis->summary->headless ? 0 : analysis->memo->port;
    struct port_use use = find_port_use(analysis, port);
    /* The pods of one node each have a network of their own. */
    bool shared = use.own && use.other && !scheduled_is_placed(analysis) &&
                  text_equal(use.own->address, use.other->address);
    if (!use.other || (use.holder != HOLDER_OTHER && !shared))
        return;
    const struct socket_sample *other = use.other;
    const char *who = "another process";
    size_t owner = host_service_position(analysis->host, (size_t)other->owner);
    if (owner < analysis->host->service_count)
        who = analysis->host->services[owner]->spec.name;
    else if (other->pid > 0)
        who = arena_printf(analysis->arena, "pid %lld (%s)", (long long)other->pid, other->name);
    analysis->port_taken.text = arena_printf(analysis->arena, "port %d is %s %s", port,
                                             shared ? "shared with" : "held by", who);
}

static bool can_probe(const struct service_analysis *analysis)
{
    const struct engine *engine = analysis->summary->engine;
    const struct probe_record *probe = &analysis->run->probe;
    return engine && (engine->ready_path || engine->health_path) &&
           service_port(analysis->service) && analysis->service->spec.probe != PROBE_NONE &&
           !readiness_is_worker(analysis) &&
           !(is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE &&
             analysis_is_recent(analysis, probe->at_ms, MINUTE_MS));
}

static enum probe_mode probe_to_ask(const struct service_analysis *analysis)
{
    bool complete = analysis->service->spec.probe == PROBE_COMPLETION &&
                    analysis->summary->engine->completion_path;
    return complete ? PROBE_COMPLETION : PROBE_HEALTH;
}

static bool insists_on_probe(const struct service_analysis *analysis)
{
    const struct probe_record *probe = &analysis->run->probe;
    return analysis->service->spec.probe != PROBE_AUTO && can_probe(analysis) &&
           !(is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE);
}

static const char *describe_probe(const struct service_analysis *analysis, const char *what)
{
    const struct probe_record *probe = &analysis->run->probe;
    return arena_join(
        analysis->arena,
        arena_printf(analysis->arena, "its %s probe %s", probe_mode_names[probe->mode], what), ": ",
        probe->detail);
}

/* An idle engine and a hung one are equally silent, and SGLang's last line before it idles still
 * counts a running request. So requests must be left over, and nothing may show work. */
static const char *find_stalled_queue(struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    const struct serving_figures *last = &analysis->summary->serving;
    if (!is_known(last->at_ms) || (last->running <= 0 && last->queued <= 0))
        return NULL;
    int64_t moved_ms = last->at_ms;
    for (size_t i = run->throughput_count; last->tokens_per_s == 0 && i-- > 0;) {
        moved_ms = run->throughput[i].at_ms;
        if (run->throughput[i].tokens_per_s > 0)
            break;
    }
    /* Zero tokens a second is also what an embedding server and a long prefill report. */
    const struct sighting *signs = analysis->vitals->signs;
    int64_t set_ms = analysis->service->spec.stall_after_ms;
    int64_t allowance_ms = set_ms > 0 ? set_ms : QUEUE_ALLOWANCE_MS;
    int64_t calm_ms = later_of(moved_ms, signs[SIGN_COMPILERS].at_ms);
    if (set_ms <= 0)
        calm_ms = later_of(calm_ms, signs[SIGN_GPU_LOAD].at_ms);
    int64_t watched_ms = activity_watched(run->activity, calm_ms);
    if (watched_ms < allowance_ms / 2)
        return NULL;
    int64_t spinning_ms = analysis->vitals->spinning_ms;
    bool spins = analysis->host_status->gpus_current && is_known(spinning_ms) &&
                 activity_watched(run->activity, spinning_ms) >= allowance_ms;
    if (!spins && last->tokens_per_s != 0) {
        /* The clients may have given up, which no line tells. An answer would. */
        bool answered = run->probe.at_ms > last->at_ms && run->probe.outcome == PROBE_PASSED;
        if (last->queued <= 0 || answered)
            return NULL;
        if (can_probe(analysis))
            analysis->status->probe_wanted = PROBE_HEALTH;
    }
    if (watched_ms < allowance_ms)
        return NULL;
    return arena_printf(analysis->arena, "its queue has not moved for %s: %s running, %s queued%s",
                        format_span(span_between(moved_ms, analysis->now_ms)).text,
                        format_count(last->running).text, format_count(last->queued).text,
                        spins ? "; its GPUs spin" : "");
}

static const char *find_illness(struct service_analysis *analysis)
{
    const struct probe_record *probe = &analysis->run->probe;
    if (analysis->gpu_dead)
        return analysis->gpu_fault.text;
    if (life_is_frozen(analysis))
        return "its processes are suspended";
    bool never_passed = !is_known(probe->first_passed_ms);
    if (insists_on_probe(analysis) &&
        (probe->failures_in_a_row >= PROBE_FAILURES || (never_passed && probe->failures_in_a_row)))
        return describe_probe(analysis, "fails");
    const char *failing = requests_judge(analysis);
    return failing ? failing : find_stalled_queue(analysis);
}

static void report_figures(struct service_analysis *analysis)
{
    struct serving_figures *figures = &analysis->status->serving;
    *figures = analysis->summary->serving;
    if (!is_known(figures->at_ms) || analysis_is_recent(analysis, figures->at_ms, FIGURES_FRESH_MS))
        return;
    figures->tokens_per_s = 0;
    if (analysis->status->state != STATE_READY)
        return;
    figures->running = is_known(figures->running) ? 0 : UNKNOWN;
    figures->queued = is_known(figures->queued) ? 0 : UNKNOWN;
    figures->kv_usage = isnan(figures->kv_usage) ? NAN : 0;
}

void readiness_accept(struct service_analysis *analysis, int64_t ready_ms)
{
    struct service_status *status = analysis->status;
    const struct probe_record *probe = &analysis->run->probe;
    analysis->starting = false;
    analysis->ready_ms = ready_ms;
    const struct run *run = analysis->run;
    if (ready_ms == analysis->summary->ready_ms || readiness_is_worker(analysis))
        status->ready_after_ms = span_between(
            is_known(run->started_ms) ? run->started_ms : run->summary->first_line_ms, ready_ms);
    status->phase = PHASE_SERVING;
    status->phase_done = status->quiet = false;
    status->progress = NAN;
    status->still_ms = status->eta_ms = UNKNOWN;
    status->pace = NULL;
    status->behind_count = 0;
    const char *illness = find_illness(analysis);
    analysis_conclude(analysis, illness ? STATE_UNHEALTHY : STATE_READY, illness);
    if (illness && analysis->gpu_dead)
        status->advice = analysis->gpu_remedy;
    if (!illness && is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE)
        status->reason = describe_probe(analysis, "could not be made");
    report_figures(analysis);
}

static void keep_starting(struct service_analysis *analysis, const char *reason)
{
    if (analysis->status->phase == PHASE_SERVING)
        analysis->status->phase = PHASE_WARMUP;
    hardware_find_laggards(analysis);
    life_assess(analysis);
    if (reason)
        analysis->status->reason = reason;
}

static void judge_by_port(struct service_analysis *analysis)
{
    enum holder holder = find_port_use(analysis, analysis->service->spec.port).holder;
    if (holder >= HOLDER_MAYBE)
        readiness_accept(analysis, UNKNOWN);
    else if (holder == HOLDER_UNSEEN)
        analysis_conclude(analysis, STATE_RUNNING, NULL);
    else
        keep_starting(analysis, NULL);
}

/* The ready line may have been dropped, hidden by a log level or rotated away. */
static bool log_may_be_mute(const struct service_analysis *analysis, enum holder holder)
{
    if (holder == HOLDER_NOBODY || holder == HOLDER_OTHER)
        return false;
    int64_t marked_ms = later_of(analysis->summary->last_progress_ms, analysis->run->started_ms);
    bool unmarked = !analysis_is_recent(analysis, marked_ms, life_quiet_after(analysis));
    return analysis->run->has_gap || unmarked || analysis->service->spec.probe != PROBE_AUTO;
}

static void judge_ready_line(struct service_analysis *analysis, enum holder holder)
{
    const struct probe_record *probe = &analysis->run->probe;
    int64_t ready_ms = analysis->ready_ms;
    if (holder == HOLDER_OTHER) {
        keep_starting(analysis, arena_join(analysis->arena, "its ready line counts for nothing",
                                           ": ", analysis->port_taken.text));
        return;
    }
    if (readiness_awaits_sockets(analysis)) {
        const char *reason = "checking who holds its port";
        if (ready_ms > analysis->host->link_changed_ms) {
            keep_starting(analysis, reason);
        } else {
            analysis_conclude(analysis, STATE_UNKNOWN, reason);
            analysis->status->settled = false;
        }
        return;
    }
    if (insists_on_probe(analysis) && !is_known(probe->first_passed_ms)) {
        analysis->status->probe_wanted = probe_to_ask(analysis);
        /* A request that was under way as the line came tells nothing. */
        if (!is_known(probe->at_ms) ||
            (is_known(ready_ms) && probe->at_ms - ready_ms < life_quiet_after(analysis))) {
            keep_starting(analysis, "its log says ready; waiting for its probe");
            return;
        }
    }
    readiness_accept(analysis, ready_ms);
    if (holder == HOLDER_NOBODY && analysis->run->unit.activity == UNIT_UNOBSERVED &&
        !analysis->status->reason && !readiness_is_worker(analysis))
        analysis->status->reason = arena_printf(
            analysis->arena, "by its log alone: nothing listens on port %d", analysis->memo->port);
}

void readiness_judge(struct service_analysis *analysis)
{
    const struct probe_record *probe = &analysis->run->probe;
    enum log_outcome outcome = analysis->summary->outcome;
    if (outcome == OUTCOME_NONE) {
        judge_by_port(analysis);
        return;
    }
    enum holder holder = find_port_use(analysis, analysis->memo->port).holder;
    if (holder == HOLDER_OTHER && !analysis->port_taken.text)
        holder = HOLDER_UNSEEN;
    if (outcome == OUTCOME_READY) {
        judge_ready_line(analysis, holder);
    } else if (is_known(probe->first_passed_ms) && holder != HOLDER_OTHER) {
        readiness_accept(analysis, probe->first_passed_ms);
        if (!analysis->status->reason)
            analysis->status->reason = "by its probe: no ready line was seen";
    } else {
        keep_starting(analysis, NULL);
        /* Where the port's holder cannot be seen, the answer may be another server's. */
        bool trusted = holder == HOLDER_ITSELF || analysis->run->has_gap ||
                       analysis->status->phase == PHASE_WARMUP ||
                       (analysis->status->phase <= PHASE_LAUNCH && !analysis->moving);
        if (trusted && can_probe(analysis) && log_may_be_mute(analysis, holder))
            analysis->status->probe_wanted = probe_to_ask(analysis);
    }
    bool serves = !analysis->starting && analysis->status->state != STATE_UNKNOWN;
    if (serves && analysis->service->spec.probe == PROBE_HEALTH && can_probe(analysis))
        analysis->status->probe_wanted = PROBE_HEALTH;
}
