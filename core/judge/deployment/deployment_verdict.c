/* The one sentence for a deployment: how much of it serves, and why the rest does not. */
#include "core/judge/deployment/deployment_analysis.h"

#include "core/base/format.h"
#include "core/base/text.h"

enum { NAMED_MAX = 2 };

static const char *describe_start(const struct service_analysis *member)
{
    static const char *const doings[PHASE_COUNT] = {
        [PHASE_IMAGE_PULL] = "is pulling its image",   [PHASE_INIT] = "is being set up",
        [PHASE_DOWNLOAD] = "is downloading",           [PHASE_DIST_INIT] = "is joining its ranks",
        [PHASE_WEIGHTS] = "is loading weights",        [PHASE_DRAFT] = "is loading its draft model",
        [PHASE_KV_CACHE] = "is sizing its KV cache",   [PHASE_COMPILE] = "is compiling",
        [PHASE_GRAPH_CAPTURE] = "is capturing graphs", [PHASE_WARMUP] = "is warming up",
    };
    const struct service_status *status = member->status;
    const char *doing = doings[status->phase] ? doings[status->phase] : "is starting";
    if (!is_known(status->eta_ms))
        return doing;
    return arena_printf(member->arena, "%s, about %s left", doing,
                        format_stopwatch(status->eta_ms).text);
}

static const char *describe_replica(const struct replica_analysis *replica)
{
    const struct service_analysis *member = replica->subject;
    const struct service_status *status = member->status;
    const char *name = status->group ? members_names(members_of(member)) : replica->replica.name;
    const char *predicate;
    if (status->state == STATE_STARTING)
        predicate = describe_start(member);
    else if (status->state == STATE_FAILED && status->cause == CAUSE_GPU_OOM)
        predicate = "ran out of GPU memory";
    else if (status->state == STATE_UNKNOWN && !status->settled)
        predicate = "has not answered yet";
    else if (status->state == STATE_RUNNING)
        predicate = "runs, but nothing tells whether it serves";
    else
        predicate = verdict_predicate(member);
    return arena_join(member->arena, name, " ", predicate);
}

static bool is_out(const struct role_status *role)
{
    return role->replica_count && !role->serving_count;
}

/* "5 of 6 replicas serve", or "2 of 2 prefill and 1 of 3 decode replicas serve". */
static const char *describe_counts(const struct deployment_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct role_status *roles = analysis->deployment->roles;
    bool is_split = roles[ROLE_PREFILL].replica_count || roles[ROLE_DECODE].replica_count;
    const char *text = NULL;
    for (enum role role = 0; is_split && role < ROLE_ROUTER; role++)
        if (roles[role].replica_count)
            text = arena_join(arena, text, " and ",
                              arena_printf(arena, "%zu of %zu %s", roles[role].serving_count,
                                           roles[role].replica_count,
                                           role ? role_names[role] : "other"));
    if (text)
        return arena_join(arena, text, " ", "replicas serve");
    bool only_routers = !roles[ROLE_NONE].replica_count;
    const struct role_status *role = &roles[only_routers ? ROLE_ROUTER : ROLE_NONE];
    const char *noun = only_routers ? "router" : "replica";
    if (role->serving_count < role->replica_count)
        return arena_printf(arena, "%zu of %zu %ss %s", role->serving_count, role->replica_count,
                            noun, role->serving_count == 1 ? "serves" : "serve");
    if (role->replica_count < 3)
        return arena_printf(arena, role->replica_count == 1 ? "its %s serves" : "both %ss serve",
                            noun);
    return arena_printf(arena, "all %zu %ss serve", role->replica_count, noun);
}

/* "no prefill serves", or NULL. A replica that cannot be seen may still serve. */
static const char *describe_outage(const struct deployment_analysis *analysis)
{
    const char *missing = NULL;
    bool is_certain = true;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (!is_out(&analysis->deployment->roles[role]) || (role == ROLE_ROUTER && missing))
            continue;
        missing = arena_join(analysis->arena, missing, " or ", role ? role_names[role] : "replica");
        for (size_t i = 0; i < analysis->roles[role].count; i++) {
            enum state state = analysis->roles[role].items[i]->replica.state;
            is_certain &= state != STATE_UNKNOWN && state != STATE_RUNNING;
        }
    }
    if (!missing)
        return NULL;
    return arena_printf(analysis->arena, "no %s %s", missing,
                        is_certain ? "serves" : "is seen to serve");
}

/* How much a replica that does not serve explains: most in a role of which none serves. */
static int weight_of(const struct deployment_analysis *analysis,
                     const struct replica_analysis *replica)
{
    bool role_is_out = is_out(&analysis->deployment->roles[replica->replica.role]);
    return role_is_out * STATE_COUNT + state_urgency(replica->replica.state);
}

/* Fills in the replicas to name, the weightiest first, and gives the number that do not serve. */
static size_t find_idle(const struct deployment_analysis *analysis,
                        const struct replica_analysis **named)
{
    size_t count = 0;
    for (size_t i = 0; i < analysis->all.count; i++) {
        const struct replica_analysis *replica = analysis->all.items[i];
        /* A router that only lacks workers has nothing to add to what is said of those. */
        if (replica->replica.serves || replica->lacks_workers)
            continue;
        count++;
        for (size_t n = 0; replica && n < NAMED_MAX; n++) {
            const struct replica_analysis *held = named[n];
            if (held && weight_of(analysis, held) >= weight_of(analysis, replica))
                continue;
            named[n] = replica;
            replica = held;
        }
    }
    return count;
}

/* A script that asks for the culprits of a named group gets those of all its replicas. */
static void collect_culprits(const struct deployment_analysis *analysis, struct verdict *verdict)
{
    size_t room = 0;
    for (size_t i = 0; i < analysis->all.count; i++)
        room += analysis->all.items[i]->replica.member_count;
    const struct host **hosts;
    verdict->culprits = ARENA_ARRAY(analysis->arena, hosts, room);
    for (size_t i = 0; i < analysis->all.count; i++) {
        const struct verdict *own = analysis->all.items[i]->verdict;
        for (size_t c = 0; own && c < own->culprit_count; c++)
            if (!verdict->culprit_count || hosts[verdict->culprit_count - 1] != own->culprits[c])
                hosts[verdict->culprit_count++] = own->culprits[c];
    }
}

void deployment_note(struct deployment_analysis *analysis, const char *sentence, bool trouble)
{
    analysis->notes = arena_join(analysis->arena, analysis->notes, " ",
                                 verdict_sentence(analysis->arena, sentence));
    analysis->trouble |= trouble;
}

struct verdict deployment_verdict(const struct deployment_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct replica_analysis *named[NAMED_MAX] = {0};
    size_t idle = find_idle(analysis, named);
    const char *outage = describe_outage(analysis);
    const char *text = outage ? outage : describe_counts(analysis);
    for (size_t i = 0; i < NAMED_MAX && named[i]; i++)
        text = arena_join(arena, text, "; ", describe_replica(named[i]));
    if (idle > NAMED_MAX)
        text = arena_printf(arena, "%s; %zu more %s not serve", text, idle - NAMED_MAX,
                            idle - NAMED_MAX == 1 ? "does" : "do");
    const struct replica_analysis *worst =
        idle ? named[0] : analysis->all.items[outage ? analysis->all.count - 1 : 0];
    struct verdict verdict = {
        .deployment = analysis->deployment,
        .subject = worst->subject->status,
        .state = worst->replica.state,
        .trouble = analysis->trouble || (outage && worst->verdict && worst->verdict->trouble),
        .text = verdict_sentence(arena, arena_join(arena, analysis->deployment->name, ": ", text))};
    verdict.text = arena_join(arena, verdict.text, " ", analysis->notes);
    if (analysis->culprit)
        verdict_blame(&verdict, members_of(analysis->culprit));
    else if (analysis->deployment->is_group)
        collect_culprits(analysis, &verdict);
    return verdict;
}
