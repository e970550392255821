#include "core/judge/readiness.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/hardware.h"
#include "core/judge/life.h"

enum {
    FIGURES_FRESH_MS = 20 * SECOND_MS, /* vLLM logs its statistics every 10 s. */
    QUEUE_ALLOWANCE_MS = 2 * MINUTE_MS,
    FIRST_SOCKETS_MS = 5 * SECOND_MS,
    PROBE_FAILURES = 2, /* One may be a blip, or the first moment of a stop. */
};

enum holder { HOLDER_UNSEEN, HOLDER_NOBODY, HOLDER_OTHER, HOLDER_MAYBE, HOLDER_ITSELF };

bool readiness_is_worker(const struct dossier *dossier)
{
    return dossier->summary->headless || dossier->memo->node_rank > 0;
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
static int64_t sockets_needed_since(const struct dossier *dossier)
{
    return later_of(dossier->host->link_changed_ms, dossier->run->first_seen_ms);
}

bool readiness_awaits_sockets(const struct dossier *dossier)
{
    int64_t since_ms = sockets_needed_since(dossier);
    return dossier->memo->port && dossier->host->sockets_ms < since_ms &&
           dossier_is_recent(dossier, since_ms, FIRST_SOCKETS_MS);
}

struct port_use {
    enum holder holder;
    const struct socket_sample *own;
    const struct socket_sample *other;
};

static struct port_use find_port_use(const struct dossier *dossier, int port)
{
    const struct host *host = dossier->host;
    struct port_use use = {HOLDER_UNSEEN, NULL, NULL};
    if (!port || host->sockets_ms < sockets_needed_since(dossier))
        return use;
    use.holder = HOLDER_NOBODY;
    for (size_t i = 0; i < host->socket_count; i++) {
        const struct socket_sample *socket = &host->sockets[i];
        if (socket->state != SOCKET_LISTENING || socket->port != port)
            continue;
        enum holder holder = HOLDER_OTHER;
        if (socket->owner == (int)dossier->service->id.service) {
            holder = HOLDER_ITSELF;
            use.own = socket;
        } else if (socket->owner == OWNER_UNKNOWN || is_forwarder(socket->name) ||
                   (socket->owner == OWNER_OTHER &&
                    dossier->run->unit.activity == UNIT_UNOBSERVED)) {
            holder = HOLDER_MAYBE;
        } else {
            use.other = socket;
        }
        use.holder = holder > use.holder ? holder : use.holder;
    }
    /* A container has ports of its own: the host's list proves nothing against it. */
    bool walled_in = dossier->service->spec.kind == SERVICE_CONTAINER &&
                     dossier->summary->cause != CAUSE_PORT_IN_USE;
    if (walled_in && use.holder < HOLDER_MAYBE)
        return (struct port_use){HOLDER_UNSEEN, NULL, NULL};
    return use;
}

void readiness_find_port_taken(struct dossier *dossier)
{
    int port = dossier->summary->headless ? 0 : dossier->memo->port;
    struct port_use use = find_port_use(dossier, port);
    bool shared = use.own && use.other && text_equal(use.own->address, use.other->address);
    if (!use.other || (use.holder != HOLDER_OTHER && !shared))
        return;
    const struct socket_sample *other = use.other;
    const char *who = "another process";
    if (other->owner >= 0 && (size_t)other->owner < dossier->host->service_count)
        who = dossier->host->services[other->owner]->spec.name;
    else if (other->pid > 0)
        who = arena_printf(dossier->arena, "pid %lld (%s)", (long long)other->pid, other->name);
    dossier->port_taken.text = arena_printf(dossier->arena, "port %d is %s %s", port,
                                            shared ? "shared with" : "held by", who);
}

static bool can_probe(const struct dossier *dossier)
{
    const struct engine *engine = dossier->summary->engine;
    const struct probe_record *probe = &dossier->run->probe;
    return engine && (engine->ready_path || engine->health_path) &&
           dossier->service->spec.probe != PROBE_NONE && !readiness_is_worker(dossier) &&
           !(is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE &&
             dossier_is_recent(dossier, probe->at_ms, MINUTE_MS));
}

static enum probe_mode probe_to_ask(const struct dossier *dossier)
{
    bool complete = dossier->service->spec.probe == PROBE_COMPLETION &&
                    dossier->summary->engine->completion_path;
    return complete ? PROBE_COMPLETION : PROBE_HEALTH;
}

static bool insists_on_probe(const struct dossier *dossier)
{
    const struct probe_record *probe = &dossier->run->probe;
    return dossier->service->spec.probe != PROBE_AUTO && can_probe(dossier) &&
           !(is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE);
}

static const char *describe_probe(const struct dossier *dossier, const char *what)
{
    const struct probe_record *probe = &dossier->run->probe;
    return arena_join(
        dossier->arena,
        arena_printf(dossier->arena, "its %s probe %s", probe_mode_names[probe->mode], what), ": ",
        probe->detail);
}

/* An idle engine and a hung one are equally silent, and SGLang's last line before it idles still
 * counts a running request. So requests must be left over, and nothing may show work. */
static const char *find_stalled_queue(struct dossier *dossier)
{
    const struct run *run = dossier->run;
    const struct serving_figures *last = &dossier->summary->serving;
    if (!is_known(last->at_ms) || (last->running <= 0 && last->queued <= 0))
        return NULL;
    int64_t moved_ms = last->at_ms;
    for (size_t i = run->throughput_count; last->tokens_per_s == 0 && i-- > 0;) {
        moved_ms = run->throughput[i].at_ms;
        if (run->throughput[i].tokens_per_s > 0)
            break;
    }
    /* Zero tokens a second is also what an embedding server and a long prefill report. */
    const struct sighting *signs = dossier->vitals->signs;
    int64_t set_ms = dossier->service->spec.stall_after_ms;
    int64_t allowance_ms = set_ms > 0 ? set_ms : QUEUE_ALLOWANCE_MS;
    int64_t calm_ms = later_of(moved_ms, signs[SIGN_COMPILERS].at_ms);
    if (set_ms <= 0)
        calm_ms = later_of(calm_ms, signs[SIGN_GPU_LOAD].at_ms);
    int64_t watched_ms = activity_watched(run->activity, calm_ms);
    if (watched_ms < allowance_ms / 2)
        return NULL;
    int64_t spinning_ms = dossier->vitals->spinning_ms;
    bool spins = dossier->host_status->gpus_current && is_known(spinning_ms) &&
                 activity_watched(run->activity, spinning_ms) >= allowance_ms;
    if (!spins && last->tokens_per_s != 0) {
        /* The clients may have given up, which no line tells. An answer would. */
        bool answered = run->probe.at_ms > last->at_ms && run->probe.outcome == PROBE_PASSED;
        if (last->queued <= 0 || answered)
            return NULL;
        if (can_probe(dossier))
            dossier->status->probe_wanted = PROBE_HEALTH;
    }
    if (watched_ms < allowance_ms)
        return NULL;
    return arena_printf(dossier->arena, "its queue has not moved for %s: %s running, %s queued%s",
                        format_span(span_between(moved_ms, dossier->now_ms)).text,
                        format_count(last->running).text, format_count(last->queued).text,
                        spins ? "; its GPUs spin" : "");
}

static const char *find_illness(struct dossier *dossier)
{
    const struct probe_record *probe = &dossier->run->probe;
    if (dossier->gpu_dead)
        return dossier->gpu_fault.text;
    if (life_is_frozen(dossier))
        return "its processes are suspended";
    bool never_passed = !is_known(probe->first_passed_ms);
    if (insists_on_probe(dossier) &&
        (probe->failures_in_a_row >= PROBE_FAILURES || (never_passed && probe->failures_in_a_row)))
        return describe_probe(dossier, "fails");
    return find_stalled_queue(dossier);
}

static void report_figures(struct dossier *dossier)
{
    struct serving_figures *figures = &dossier->status->serving;
    *figures = dossier->summary->serving;
    if (!is_known(figures->at_ms) || dossier_is_recent(dossier, figures->at_ms, FIGURES_FRESH_MS))
        return;
    figures->tokens_per_s = 0;
    if (dossier->status->state != STATE_READY)
        return;
    figures->running = is_known(figures->running) ? 0 : UNKNOWN;
    figures->queued = is_known(figures->queued) ? 0 : UNKNOWN;
    figures->kv_usage = isnan(figures->kv_usage) ? NAN : 0;
}

void readiness_accept(struct dossier *dossier, int64_t ready_ms)
{
    struct service_status *status = dossier->status;
    const struct probe_record *probe = &dossier->run->probe;
    dossier->starting = false;
    dossier->ready_ms = ready_ms;
    status->phase = PHASE_SERVING;
    status->phase_done = status->quiet = false;
    status->progress = NAN;
    status->still_ms = status->eta_ms = UNKNOWN;
    status->pace = NULL;
    status->behind_count = 0;
    const char *illness = find_illness(dossier);
    dossier_conclude(dossier, illness ? STATE_UNHEALTHY : STATE_READY, illness);
    if (illness && dossier->gpu_dead)
        status->advice = dossier->gpu_remedy;
    if (!illness && is_known(probe->at_ms) && probe->outcome == PROBE_UNAVAILABLE)
        status->reason = describe_probe(dossier, "could not be made");
    report_figures(dossier);
}

static void keep_starting(struct dossier *dossier, const char *reason)
{
    if (dossier->status->phase == PHASE_SERVING)
        dossier->status->phase = PHASE_WARMUP;
    hardware_find_laggards(dossier);
    life_assess(dossier);
    if (reason)
        dossier->status->reason = reason;
}

static void judge_by_port(struct dossier *dossier)
{
    enum holder holder = find_port_use(dossier, dossier->service->spec.port).holder;
    if (holder >= HOLDER_MAYBE)
        readiness_accept(dossier, UNKNOWN);
    else if (holder == HOLDER_UNSEEN)
        dossier_conclude(dossier, STATE_RUNNING, NULL);
    else
        keep_starting(dossier, NULL);
}

/* The ready line may have been dropped, hidden by a log level or rotated away. */
static bool log_may_be_mute(const struct dossier *dossier, enum holder holder)
{
    if (holder == HOLDER_NOBODY || holder == HOLDER_OTHER)
        return false;
    int64_t marked_ms = later_of(dossier->summary->last_progress_ms, dossier->run->started_ms);
    bool unmarked = !dossier_is_recent(dossier, marked_ms, life_quiet_after(dossier));
    return dossier->run->has_gap || unmarked || dossier->service->spec.probe != PROBE_AUTO;
}

static void judge_ready_line(struct dossier *dossier, enum holder holder)
{
    const struct probe_record *probe = &dossier->run->probe;
    int64_t ready_ms = dossier->ready_ms;
    if (holder == HOLDER_OTHER) {
        keep_starting(dossier, arena_join(dossier->arena, "its ready line counts for nothing", ": ",
                                          dossier->port_taken.text));
        return;
    }
    if (readiness_awaits_sockets(dossier)) {
        const char *reason = "checking who holds its port";
        if (ready_ms > dossier->host->link_changed_ms) {
            keep_starting(dossier, reason);
        } else {
            dossier_conclude(dossier, STATE_UNKNOWN, reason);
            dossier->status->settled = false;
        }
        return;
    }
    if (insists_on_probe(dossier) && !is_known(probe->first_passed_ms)) {
        dossier->status->probe_wanted = probe_to_ask(dossier);
        /* A request that was under way as the line came tells nothing. */
        if (!is_known(probe->at_ms) ||
            (is_known(ready_ms) && probe->at_ms - ready_ms < life_quiet_after(dossier))) {
            keep_starting(dossier, "its log says ready; waiting for its probe");
            return;
        }
    }
    readiness_accept(dossier, ready_ms);
    if (holder == HOLDER_NOBODY && dossier->run->unit.activity == UNIT_UNOBSERVED &&
        !dossier->status->reason && !readiness_is_worker(dossier))
        dossier->status->reason = arena_printf(
            dossier->arena, "by its log alone: nothing listens on port %d", dossier->memo->port);
}

void readiness_judge(struct dossier *dossier)
{
    const struct probe_record *probe = &dossier->run->probe;
    enum log_outcome outcome = dossier->summary->outcome;
    if (outcome == OUTCOME_NONE) {
        judge_by_port(dossier);
        return;
    }
    enum holder holder = find_port_use(dossier, dossier->memo->port).holder;
    if (holder == HOLDER_OTHER && !dossier->port_taken.text)
        holder = HOLDER_UNSEEN;
    if (outcome == OUTCOME_READY) {
        judge_ready_line(dossier, holder);
    } else if (is_known(probe->first_passed_ms) && holder != HOLDER_OTHER) {
        readiness_accept(dossier, probe->first_passed_ms);
        if (!dossier->status->reason)
            dossier->status->reason = "by its probe: no ready line was seen";
    } else {
        keep_starting(dossier, NULL);
        /* Where the port's holder cannot be seen, the answer may be another server's. */
        bool trusted = holder == HOLDER_ITSELF || dossier->run->has_gap ||
                       dossier->status->phase == PHASE_WARMUP ||
                       (dossier->status->phase <= PHASE_LAUNCH && !dossier->moving);
        if (trusted && can_probe(dossier) && log_may_be_mute(dossier, holder))
            dossier->status->probe_wanted = probe_to_ask(dossier);
    }
    bool serves = !dossier->starting && dossier->status->state != STATE_UNKNOWN;
    if (serves && dossier->service->spec.probe == PROBE_HEALTH && can_probe(dossier))
        dossier->status->probe_wanted = PROBE_HEALTH;
}
