#include "core/judge/recheck.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/judge/deployment/deployment_analysis.h"
#include "core/judge/group/ray.h"

enum {
    /* Time alone changes verdicts. The spread keeps the hosts from falling due together. */
    RECHECK_MS = SECOND_MS,
    AFTER_EVENT_MS = 3200, /* A host that was heard will be again by then, even if it is steady. */
    SPREAD_MS = 500,
    WHOLE_MS = 15 * SECOND_MS, /* Who is in which group also depends a little on samples. */
};

struct print {
    const struct arena *arena;
    uint64_t hash;
};

static void add_number(struct print *print, int64_t number)
{
    print->hash = hash_mix(print->hash, (uint64_t)number);
}

static void add_address(struct print *print, const void *address)
{
    add_number(print, address && arena_holds(print->arena, address) ? 1 : (intptr_t)address);
}

static void add_text(struct print *print, const char *text)
{
    add_address(print, text);
    if (text)
        print->hash = hash_bytes(print->hash, text, strlen(text));
}

static uint64_t host_fingerprint(const struct arena *arena, const struct host_status *status)
{
    struct print print = {arena, status->host->gpu_count};
    add_number(&print, status->current * 4 + status->gpus_current * 2 + status->settled);
    add_text(&print, status->error);
    add_text(&print, status->gpu_error);
    return print.hash;
}

/* What the names of groups and the ties to Ray nodes are made from, and borrow from. */
static uint64_t inputs_of(const struct service_analysis *analysis)
{
    const struct run *run = analysis->service->run, *previous = analysis->service->previous_run;
    struct print print = {analysis->arena, analysis->memo->inputs};
    add_number(&print, previous ? (int64_t)previous->summary->line_count : 0);
    add_number(&print, run->summary->awaits_nodes * 2 + (run->process_count > 0));
    add_number(&print, is_known(activity_vitals(run->activity)->ray_rank_seen_ms));
    add_text(&print, run->summary->rank_addresses);
    return print.hash;
}

static void add_lists(struct print *print, const struct service_status *status)
{
    for (size_t i = 0; i < status->behind_count; i++)
        add_number(print, status->behind_ranks[i]);
    for (size_t i = 0; i < status->check_count; i++) {
        add_number(print, status->checks[i].status);
        add_address(print, status->checks[i].actual);
        if (status->checks[i].actual)
            add_text(print, status->checks[i].actual->value);
        add_text(print, status->checks[i].note);
    }
    for (size_t i = 0; i < status->finding_count; i++) {
        add_text(print, status->findings[i].text);
        add_text(print, status->findings[i].evidence);
    }
    add_address(print, status->behind_ranks);
    add_address(print, status->slowdowns);
}

static void add_member(struct print *print, const struct service_analysis *member)
{
    const struct service_status *status = member->status;
    const struct request_tally *requests = &member->summary->requests;
    const int64_t numbers[] = {
        status->state,
        status->phase,
        status->settled * 4 + status->phase_done * 2 + status->quiet,
        status->eta_ms / SECOND_MS,
        status->ready_after_ms,
        status->restarts,
        (int64_t)status->gpus,
        status->cause,
        status->cause_position,
        status->probe_wanted,
        (int64_t)member->memo->slowdown_inputs,
        requests->blames_peer * 2 + (requests->successes_in_a_row == 0),
    };
    const char *const texts[] = {status->reason, status->pace,         status->cause_line,
                                 status->advice, status->last_failure, status->comeback};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        add_number(print, numbers[i]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(print, texts[i]);
    add_lists(print, status);
}

static uint64_t members_fingerprint(struct service_analysis *const *members, size_t count,
                                    const struct verdict *verdict)
{
    struct print print = {members[0]->arena, count};
    for (size_t i = 0; i < count; i++)
        add_member(&print, members[i]);
    if (!verdict)
        return print.hash;
    add_number(&print, verdict->state * 2 + verdict->trouble);
    add_address(&print, verdict->subject->service);
    add_text(&print, verdict->text);
    for (size_t i = 0; i < verdict->culprit_count; i++)
        add_address(&print, verdict->culprits[i]);
    for (size_t i = 0; i < verdict->evidence_count; i++)
        add_text(&print, verdict->evidence[i]);
    return print.hash;
}

void recheck_note_host(struct owned_judgement *owned, size_t position)
{
    if (owned->host_prints)
        owned->host_prints[position] =
            (struct host_print){host_fingerprint(&owned->arena, &owned->judgement.hosts[position]),
                                owned->judged_ms + RECHECK_MS, false};
}

void recheck_note_members(struct owned_judgement *owned, struct service_analysis *const *members,
                          size_t count, const struct verdict *verdict)
{
    if (!owned->host_prints)
        return;
    for (size_t i = 0; i < count; i++)
        owned->service_prints[members[i] - owned->analyses].inputs = inputs_of(members[i]);
    owned->service_prints[members[0] - owned->analyses].fingerprint =
        members_fingerprint(members, count, verdict);
}

static size_t position_of(const struct owned_judgement *owned, const struct service_status *status)
{
    return (size_t)(status - owned->analyses->status);
}

/* Judges it alone, and gives it the place that it had in its group. NULL if that may be another. */
static struct service_analysis *judge_member(const struct owned_judgement *owned,
                                             struct arena *scratch, size_t position)
{
    const struct service_analysis *old = &owned->analyses[position];
    struct service_analysis *member = arena_alloc(scratch, sizeof *member);
    struct service_status *status = arena_alloc(scratch, sizeof *status);
    *member = analysis_begin(owned, scratch, old->host_status, old->service, status);
    if (old->service->run->unit.is_saved || /* Their clocks are aligned across the fleet. */
        inputs_of(member) != owned->service_prints[position].inputs)
        return NULL;
    service_judge(member);
    status->group = old->status->group;
    status->counts = old->status->counts;
    status->node_rank = old->status->node_rank;
    status->node_count = old->status->node_count;
    member->member_index = old->member_index;
    member->is_told_apart = old->is_told_apart;
    member->ray_cluster = old->ray_cluster;
    if (!old->ray_server)
        ray_describe_untied(member);
    return member;
}

static void copy_figures(struct service_status *to, const struct service_status *from)
{
    to->progress = from->progress;
    to->elapsed_ms = from->elapsed_ms;
    to->silent_ms = from->silent_ms;
    to->still_ms = from->still_ms;
    to->eta_ms = from->eta_ms;
    to->serving = from->serving;
}

/* Says whether the service, with its group, is judged as before. */
static bool recheck_service(struct owned_judgement *owned, struct arena *scratch,
                            const struct service_status *status)
{
    const struct group *group = status->group;
    const struct service_status *const *olds = group ? group->members : &status;
    size_t count = group ? group->member_count : 1;
    struct service_print *print = &owned->service_prints[position_of(owned, olds[0])];
    if (print->round == owned->round)
        return true;
    print->round = owned->round;
    struct service_analysis **members;
    ARENA_ARRAY(scratch, members, count);
    for (size_t i = 0; i < count; i++)
        if (!(members[i] = judge_member(owned, scratch, position_of(owned, olds[i]))))
            return false;
    for (size_t i = 0; i < count; i++) {
        const struct service_analysis *server =
            owned->analyses[position_of(owned, olds[i])].ray_server;
        if (server && (!group || server->status->group != group))
            return false;
        members[i]->ray_server = server ? members[server->member_index] : NULL;
    }
    struct verdict verdict;
    bool has_verdict = group || verdict_for_lone(members[0], &verdict);
    if (group)
        verdict = group_judge(group, members);
    else
        service_finish(members[0]);
    for (size_t i = 0; i < count; i++)
        copy_figures(owned->analyses[position_of(owned, olds[i])].status, members[i]->status);
    return members_fingerprint(members, count, has_verdict ? &verdict : NULL) == print->fingerprint;
}

static bool is_due(const struct owned_judgement *owned, size_t position)
{
    const struct host_print *print = &owned->host_prints[position];
    return print->is_noted ||
           owned->judgement.now_ms >= print->due_ms + (int64_t)(position * 37 % SPREAD_MS);
}

static bool recheck_hosts(struct owned_judgement *owned, struct arena *scratch)
{
    const struct judgement *judgement = &owned->judgement;
    for (size_t h = 0; h < judgement->host_count; h++) {
        struct host_print *print = &owned->host_prints[h];
        if (!is_due(owned, h))
            continue;
        struct host_status status =
            host_judge(scratch, judgement->hosts[h].host, judgement->now_ms);
        if (host_fingerprint(scratch, &status) != print->fingerprint)
            return false;
    }
    return true;
}

static bool recheck_services(struct owned_judgement *owned, struct arena *scratch)
{
    const struct judgement *judgement = &owned->judgement;
    for (size_t h = 0; h < judgement->host_count; h++) {
        if (!is_due(owned, h))
            continue;
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            arena_empty(scratch);
            if (!recheck_service(owned, scratch, &judgement->hosts[h].services[s]))
                return false;
        }
        struct host_print *print = &owned->host_prints[h];
        print->due_ms = judgement->now_ms + (print->is_noted ? AFTER_EVENT_MS : RECHECK_MS);
        print->is_noted = false;
        ((struct host_status *)&judgement->hosts[h])->judged_ms = judgement->now_ms; /* Ours. */
    }
    return true;
}

bool judgement_note_event(struct judgement *judgement, const struct event *event)
{
    struct owned_judgement *owned = (struct owned_judgement *)judgement;
    enum event_kind kind = event->kind;
    if (kind != EVENT_LOG && kind != EVENT_HOST_SAMPLE && kind != EVENT_GPUS &&
        kind != EVENT_GPU_PROCESSES && kind != EVENT_SOCKETS && kind != EVENT_PROCESSES &&
        kind != EVENT_PROBE)
        owned->host_prints = NULL;
    judgement_note_host(judgement, event->id.host);
    return owned->host_prints != NULL;
}

void judgement_note_host(struct judgement *judgement, size_t host_id)
{
    struct owned_judgement *owned = (struct owned_judgement *)judgement;
    size_t at = owned->host_prints ? fleet_host_position(judgement->fleet, host_id) : SIZE_MAX;
    if (at < judgement->host_count)
        owned->host_prints[at].is_noted = true;
}

bool judgement_recheck(struct judgement *judgement, int64_t now_ms)
{
    struct owned_judgement *owned = (struct owned_judgement *)judgement;
    if (!owned->host_prints || now_ms < judgement->now_ms ||
        now_ms - owned->judged_ms >= WHOLE_MS) {
        owned->host_prints = NULL;
        return false;
    }
    struct arena scratch = {0};
    judgement->now_ms = now_ms;
    owned->round++;
    if (!recheck_hosts(owned, &scratch) || !recheck_services(owned, &scratch))
        owned->host_prints = NULL;
    arena_free(&scratch);
    return owned->host_prints != NULL;
}

void judgement_add_up(struct judgement *judgement)
{
    for (size_t i = 0; i < judgement->deployment_count; i++)
        deployment_add_up((struct deployment *)&judgement->deployments[i]); /* It is ours. */
}
