/* Replicas of one role should be alike. Prefill and decode must agree only on a few settings. */
#include "core/base/text.h"
#include "core/engines/settings/table.h"
#include "core/judge/deployment/deployment_analysis.h"

static void compare_within(struct deployment_analysis *analysis, enum role role)
{
    struct replica_set set = analysis->roles[role];
    struct service_analysis **heads;
    if (set.count < 2)
        return;
    ARENA_ARRAY(analysis->arena, heads, set.count);
    for (size_t i = 0; i < set.count; i++) {
        heads[i] = set.items[i]->head;
        heads[i]->drift = (struct clue){0};
    }
    /* Two servers that only share a model may differ on purpose, as in a comparison. */
    bool is_declared = analysis->deployment->is_declared;
    drift_find(heads, set.count, is_declared || role);
    struct member_set all = {(const struct service_analysis **)heads, set.count};
    struct member_set drifted = members_where(all, drift_was_found);
    for (size_t i = 0; i < set.count; i++)
        if (heads[i]->drift.text)
            service_add_finding(heads[i],
                                (struct finding){FINDING_CONFIG_DRIFT, heads[i]->drift.text, NULL});
    if (!drifted.count)
        return;
    const char *who =
        set.count == 2
            ? arena_printf(analysis->arena, "%s differ", members_names(drifted))
            : arena_printf(analysis->arena, "%s %s from the rest", members_names(drifted),
                           members_says(drifted, "differs", "differ"));
    deployment_note(analysis,
                    arena_join(analysis->arena, who, ": ", drifted.members[0]->drift.text),
                    is_declared && set.count > 2);
}

/* NULL until the run has settled it. */
static const char *resolved_value(const struct service_analysis *head, const char *key)
{
    const struct setting *fact = summary_fact(head->summary, key);
    const char *value = fact ? fact->value : summary_arg_or_flag(head->summary, key);
    bool is_open = !value || text_equal(value, "auto") || text_equal(value, "null") ||
                   (!fact && text_ends_with(key, "dtype") && !head->memo->args_dumped);
    bool runs = head->status->state != STATE_STOPPED && head->status->state != STATE_UNKNOWN;
    return runs && !is_open ? arena_printf(head->arena, "%s", value) : NULL;
}

static const char *describe_mismatch(const struct replica_analysis *own,
                                     const struct replica_analysis *other)
{
    const struct engine *engine = own->head->summary->engine;
    const char *text = NULL;
    if (!engine || engine != other->head->summary->engine)
        return NULL;
    for (const char *const *key = engine->must_match; *key; key++) {
        const char *ours = resolved_value(own->head, *key),
                   *theirs = resolved_value(other->head, *key);
        if (ours && theirs && !value_same(ours, theirs))
            text = arena_join(own->head->arena, text, "; ",
                              arena_printf(own->head->arena,
                                           "%s is %s on %s (%s) and %s on %s (%s)", *key, ours,
                                           own->replica.name, role_names[own->replica.role], theirs,
                                           other->replica.name, role_names[other->replica.role]));
    }
    return text;
}

/* Each is held against one replica of the other role, since drift covers the rest. */
static const char *compare_across(struct replica_set own, struct replica_set others)
{
    const struct replica_analysis *other = others.items[0];
    const char *first = NULL;
    for (size_t i = others.count; i-- > 0;)
        if (others.items[i]->head->summary->arg_count && !others.items[i]->head->drift.text)
            other = others.items[i];
    for (size_t i = 0; i < own.count; i++) {
        const char *text = describe_mismatch(own.items[i], other);
        if (text)
            service_add_finding(own.items[i]->head,
                                (struct finding){FINDING_ROLE_MISMATCH, text, NULL});
        first = first ? first : text;
    }
    return first;
}

static bool calls_peer_dead(struct replica_set set)
{
    for (size_t i = 0; i < set.count; i++) {
        const struct service_analysis *head = set.items[i]->head;
        if (head->transfers_failing.text && head->summary->requests.blames_peer)
            return true;
    }
    return false;
}

void roles_compare(struct deployment_analysis *analysis)
{
    struct replica_set prefill = analysis->roles[ROLE_PREFILL],
                       decode = analysis->roles[ROLE_DECODE];
    for (enum role role = 0; role < ROLE_ROUTER; role++)
        compare_within(analysis, role);
    if (!prefill.count || !decode.count)
        return;
    const char *of_prefill = compare_across(prefill, decode);
    const char *of_decode = compare_across(decode, prefill);
    if (of_prefill || of_decode)
        deployment_note(analysis,
                        arena_join(analysis->arena, "Prefill and decode must agree, but", " ",
                                   of_prefill ? of_prefill : of_decode),
                        true);
    if (calls_peer_dead(prefill) && calls_peer_dead(decode))
        deployment_note(analysis,
                        "Prefill and decode each call the other dead, but both run: the transfers "
                        "between them fail",
                        true);
}
