#include "core/judge/judge.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/deployment/deployment_analysis.h"
#include "core/judge/recheck.h"

/* Even a steady host sends a sample every three seconds, and one of its GPUs every five. */
enum { HOST_SILENCE_MS = 8 * SECOND_MS, GPU_SILENCE_MS = 10 * SECOND_MS };

const char *const state_names[STATE_COUNT] = {
    [STATE_UNKNOWN] = "unknown",   [STATE_STOPPED] = "stopped",     [STATE_RUNNING] = "running",
    [STATE_STARTING] = "starting", [STATE_WAITING] = "waiting",     [STATE_STUCK] = "stuck",
    [STATE_READY] = "ready",       [STATE_UNHEALTHY] = "unhealthy", [STATE_FAILED] = "failed",
    [STATE_STOPPING] = "stopping", [STATE_QUEUED] = "queued",
};

int state_urgency(enum state state)
{
    static const int urgencies[STATE_COUNT] = {
        [STATE_READY] = 0,     [STATE_RUNNING] = 1, [STATE_STOPPED] = 2, [STATE_STOPPING] = 3,
        [STATE_STARTING] = 4,  [STATE_WAITING] = 5, [STATE_QUEUED] = 6,  [STATE_UNKNOWN] = 7,
        [STATE_UNHEALTHY] = 8, [STATE_STUCK] = 9,   [STATE_FAILED] = 10,
    };
    return urgencies[state];
}

bool state_is_problem(enum state state)
{
    return state_urgency(state) >= state_urgency(STATE_UNKNOWN);
}

const char *service_group_name(const struct service_status *status)
{
    const char *named = status->service->spec.group;
    return named || !status->group ? named : status->group->name;
}

const struct check *status_failed_check(const struct service_status *status)
{
    for (size_t i = 0; i < status->check_count; i++)
        if (status->checks[i].status == CHECK_FAIL)
            return &status->checks[i];
    return NULL;
}

static void judge_gpus(struct arena *arena, struct host_status *status, int64_t now_ms)
{
    const struct host *host = status->host;
    bool heard = host->gpus_ms >= host->link_changed_ms;
    int64_t silent_ms = span_between(heard ? host->gpus_ms : host->link_changed_ms, host->heard_ms);
    status->gpus_current = heard && (silent_ms < GPU_SILENCE_MS || !host->gpu_count);
    if (status->gpus_current)
        status->gpu_error = host->gpu_error;
    else if (heard || !service_patience_lasts(host, now_ms))
        status->gpu_error =
            arena_printf(arena, "nvidia-smi has not answered for %s", format_span(silent_ms).text);
}

struct host_status host_judge(struct arena *arena, const struct host *host, int64_t now_ms)
{
    struct host_status status = {
        .host = host, .service_count = host->service_count, .judged_ms = now_ms};
    int64_t silent_ms = span_between(host->heard_ms, now_ms);
    if (host->link != LINK_UP) {
        const char *plain = host->link == LINK_DOWN ? "the link is down" : "connecting";
        status.error = host->link_error ? host->link_error : plain;
        status.settled = host->link == LINK_DOWN;
    } else if (silent_ms >= HOST_SILENCE_MS) {
        status.error =
            arena_printf(arena, "nothing heard from it for %s", format_span(silent_ms).text);
        status.settled = true;
    } else {
        status.current = true;
        judge_gpus(arena, &status, now_ms);
        bool gpus_told = status.gpus_current &&
                         (!host->gpu_count || host->gpu_processes_ms >= host->link_changed_ms);
        status.settled = (gpus_told || !service_patience_lasts(host, now_ms)) &&
                         (host->services_listed || !service_long_patience_lasts(host, now_ms));
    }
    return status;
}

struct service_analysis analysis_begin(const struct owned_judgement *owned, struct arena *arena,
                                       const struct host_status *host,
                                       const struct service *service, struct service_status *status)
{
    return (struct service_analysis){.arena = arena,
                                     .now_ms = owned->judgement.now_ms,
                                     .fleet = owned->judgement.fleet,
                                     .host = host->host,
                                     .host_status = host,
                                     .service = service,
                                     .memo = settings_memo(owned->memos, service),
                                     .status = status};
}

static void find_logins(struct host_status *hosts, size_t count)
{
    const char *last = NULL;
    for (size_t h = 0; h < count; h++) {
        for (size_t s = 0; s < hosts[h].service_count; s++) {
            const char *home = hosts[h].host->services[s]->spec.placed.home;
            for (size_t i = 0; home && !text_equal(home, last) && i < count; i++)
                hosts[i].is_only_login |= hosts[i].current && !hosts[i].service_count &&
                                          text_equal(hosts[i].host->name, home);
            last = home ? home : last;
        }
    }
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct verdict *a = left, *b = right;
    struct service_id a_id = a->subject->service->id, b_id = b->subject->service->id;
    if (a->trouble != b->trouble)
        return b->trouble - a->trouble;
    if (!a->deployment != !b->deployment)
        return a->deployment ? -1 : 1;
    if (a->state != b->state)
        return state_urgency(b->state) - state_urgency(a->state);
    if (a_id.host != b_id.host)
        return a_id.host < b_id.host ? -1 : 1;
    return (a_id.service > b_id.service) - (a_id.service < b_id.service);
}

static void reach_verdicts(struct owned_judgement *owned)
{
    struct judgement *judgement = &owned->judgement;
    struct arena *arena = &owned->arena;
    struct service_analysis *analyses = owned->analyses;
    size_t count = judgement->fleet->service_count;
    struct grouping grouping = groups_form(arena, analyses, count);
    struct verdict *verdicts;
    ARENA_ARRAY(arena, verdicts, count + count / 2); /* A deployment has two replicas at least. */
    size_t reached = 0;
    for (size_t i = 0; i < grouping.count; i++, reached++) {
        verdicts[i] = group_judge(&grouping.groups[i], grouping.members[i]);
        recheck_note_members(owned, grouping.members[i], grouping.groups[i].member_count,
                             &verdicts[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (analyses[i].status->group)
            continue;
        struct service_analysis *lone = &analyses[i];
        bool has_verdict = verdict_for_lone(lone, &verdicts[reached]);
        service_finish(lone);
        recheck_note_members(owned, &lone, 1, has_verdict ? &verdicts[reached] : NULL);
        reached += has_verdict;
    }
    reached += deployments_judge(judgement, arena, analyses, &grouping, verdicts, reached);
    qsort(verdicts, reached, sizeof *verdicts, compare_verdicts);
    judgement->groups = grouping.groups;
    judgement->group_count = grouping.count;
    judgement->verdicts = verdicts;
    judgement->verdict_count = reached;
}

static void count_host(struct judgement *judgement, struct host_status *host)
{
    struct fleet_tally *tally = &judgement->tally;
    for (size_t s = 0; s < host->service_count; s++) {
        const struct service_status *status = &host->services[s];
        host->settled &= status->settled;
        judgement->state_counts[status->state] += status->counts;
        tally->services += status->counts;
        tally->failed_checks += status->counts && status_failed_check(status);
    }
    tally->gpus += host->current ? host->host->gpu_count : 0;
    tally->down += !host->current && host->settled;
    tally->connecting += !host->current && !host->settled;
}

void judge_cache_clear(struct judge_cache *cache)
{
    per_service_free(&cache->memos, settings_clear_memo);
}

struct judgement *judge(const struct fleet *fleet, int64_t now_ms)
{
    return judge_cached(fleet, now_ms, NULL);
}

struct judgement *judge_cached(const struct fleet *fleet, int64_t now_ms, struct judge_cache *cache)
{
    struct owned_judgement *owned = mem_alloc(1, sizeof *owned);
    struct per_service *memos = cache ? &cache->memos : &owned->cache.memos;
    per_service_prune(memos, fleet, settings_clear_memo);
    struct arena *arena = &owned->arena;
    struct host_status *hosts;
    struct service_status *statuses;
    struct service_analysis *analyses;
    ARENA_ARRAY(arena, hosts, fleet->host_count);
    ARENA_ARRAY(arena, statuses, fleet->service_count);
    owned->analyses = ARENA_ARRAY(arena, analyses, fleet->service_count);
    owned->memos = memos;
    owned->judged_ms = now_ms;
    if (cache && cache->allows_rechecks) {
        ARENA_ARRAY(arena, owned->host_prints, fleet->host_count);
        ARENA_ARRAY(arena, owned->service_prints, fleet->service_count);
    }
    struct judgement *judgement = &owned->judgement;
    *judgement = (struct judgement){
        .fleet = fleet, .now_ms = now_ms, .hosts = hosts, .host_count = fleet->host_count};
    judgement->serial = cache ? ++cache->serial : 0;

    size_t count = 0;
    for (size_t h = 0; h < fleet->host_count; h++) {
        const struct host *host = fleet->hosts[h];
        hosts[h] = host_judge(arena, host, now_ms);
        hosts[h].services = &statuses[count];
        recheck_note_host(owned, h);
        for (size_t s = 0; s < host->service_count; s++, count++) {
            analyses[count] =
                analysis_begin(owned, arena, &hosts[h], host->services[s], &statuses[count]);
            service_judge(&analyses[count]);
        }
    }
    find_logins(hosts, fleet->host_count);
    judgement->clock_caveat = saved_align_clocks(analyses, count);
    reach_verdicts(owned);
    for (size_t h = 0; h < fleet->host_count; h++)
        count_host(judgement, &hosts[h]);
    return judgement;
}

void judgement_free(struct judgement *judgement)
{
    struct owned_judgement *owned = (struct owned_judgement *)judgement;
    if (!owned)
        return;
    arena_free(&owned->arena);
    judge_cache_clear(&owned->cache);
    free(owned);
}

const struct host_status *judgement_host(const struct judgement *judgement, size_t host_id)
{
    size_t at = fleet_host_position(judgement->fleet, host_id);
    return at < judgement->host_count ? &judgement->hosts[at] : NULL;
}

const struct service_status *judgement_service(const struct judgement *judgement,
                                               struct service_id id)
{
    const struct host_status *host = judgement_host(judgement, id.host);
    size_t at = host ? host_service_position(host->host, id.service) : 0;
    return host && at < host->service_count ? &host->services[at] : NULL;
}
