/* Finds the members whose set-up differs from that of most of their group. */
#include "core/judge/group/group_analysis.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/settings/table.h"

/* Hashes find the members that differ. A limited number are then compared setting by setting. */
enum {
    MAJORITY_MIN = 3,
    SAMPLE_MAX = 7,
    EXAMINED_MAX = 32,
    DIFFERENCES_MAX = 3,
    VALUE_SHOWN_BYTES = 60
};

enum trait { TRAIT_VERSION, TRAIT_DRIVER, TRAIT_MTU, TRAIT_ENVIRONMENT, TRAIT_ARGS, TRAIT_COUNT };

bool drift_was_found(const struct service_analysis *member)
{
    return member->drift.text != NULL;
}

struct differences {
    struct arena *arena;
    const char *names[2]; /* Of two members that are compared with each other, else NULL. */
    const char *text;
    int count;
};

static void add_difference(struct differences *found, const char *name, size_t name_length,
                           const char *own, const char *usual)
{
    if (found->count++ >= DIFFERENCES_MAX)
        return;
    char is[VALUE_SHOWN_BYTES], should_be[VALUE_SHOWN_BYTES];
    text_abridge(is, sizeof is, own ? own : "unset");
    text_abridge(should_be, sizeof should_be, usual ? usual : "unset");
    const char *values = found->names[0] ? arena_printf(found->arena, "%s on %s and %s on %s", is,
                                                        found->names[0], should_be, found->names[1])
                                         : arena_printf(found->arena, "%s, not %s", is, should_be);
    found->text =
        arena_join(found->arena, found->text, "; ",
                   arena_printf(found->arena, "%.*s is %s", (int)name_length, name, values));
}

/* Whether a variable must agree. Addresses, ranks and files are each node's own. */
static bool must_agree(const char *line, size_t name_length)
{
    static const char *const own[] = {"RANK", "HOSTID", "_ADDR", "_IP", "_FILE"};
    if (!text_starts_with(line, "NCCL_") && !text_starts_with(line, "GLOO_") &&
        !text_starts_with(line, "TORCH_NCCL_"))
        return false;
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        size_t length = strlen(own[i]);
        if (name_length >= length && memcmp(line + name_length - length, own[i], length) == 0)
            return false;
    }
    return true;
}

struct variable {
    const char *line;
    size_t name_length;
    size_t length;
};

static bool next_variable(const char **rest, struct variable *variable)
{
    while (**rest) {
        *variable = (struct variable){*rest, strcspn(*rest, "=\n"), strcspn(*rest, "\n")};
        *rest += variable->length + ((*rest)[variable->length] != '\0');
        if (variable->name_length < variable->length &&
            must_agree(variable->line, variable->name_length))
            return true;
    }
    return false;
}

static uint64_t hash_text(const char *text)
{
    return text && *text ? settings_hash(0, text, strlen(text)) : 0;
}

/* 0 where the trait is not known. */
static uint64_t trait_hash(const struct service_analysis *member, enum trait trait)
{
    const char *environment = member->run->unit.environment;
    uint64_t sum = 1;
    switch (trait) {
    case TRAIT_VERSION:
        return hash_text(member->memo->engine_version);
    case TRAIT_DRIVER:
        return hash_text(member->host->info.gpu_driver);
    case TRAIT_MTU:
        return (uint64_t)later_of(member->host->info.mtu, 0);
    case TRAIT_ENVIRONMENT:
        for (struct variable found; environment && next_variable(&environment, &found);)
            sum += settings_hash(0, found.line, found.length);
        return environment ? sum : 0;
    default:
        return member->memo->args_hash;
    }
}

/* The index of one whose hash more than half of those that are known share, or count. */
static size_t find_typical(const uint64_t *hashes, size_t count)
{
    size_t leader = 0, lead = 0, known = 0, votes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!hashes[i])
            continue;
        known++;
        leader = lead ? leader : i;
        lead = hashes[i] == hashes[leader] ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        votes += hashes[i] && hashes[i] == hashes[leader];
    return votes * 2 > known ? leader : count;
}

static const char *variable_value(const struct service_analysis *member,
                                  const struct variable *wanted)
{
    const char *rest = member->run->unit.environment;
    for (struct variable found; next_variable(&rest, &found);)
        if (found.name_length == wanted->name_length &&
            memcmp(found.line, wanted->line, found.name_length) == 0)
            return arena_printf(member->arena, "%.*s", (int)(found.length - found.name_length - 1),
                                found.line + found.name_length + 1);
    return NULL;
}

/* The value that most of the sample have, where NULL is a value too. */
static bool most_say(const char *const *values, size_t count, const char **usual)
{
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++)
            votes += text_equal(values[i], values[j]);
        *usual = values[i];
        if (votes * 2 > count)
            return true;
    }
    return false;
}

/* Looks at the variables that `source` has: the member's own, then those that it lacks. */
static void compare_environment(const struct service_analysis *member,
                                const struct service_analysis *source, struct member_set sample,
                                struct differences *differences)
{
    const char *rest = source->run->unit.environment;
    for (struct variable found; next_variable(&rest, &found);) {
        const char *values[SAMPLE_MAX] = {0}, *usual = NULL, *own = variable_value(member, &found);
        if (source != member && own)
            continue;
        for (size_t i = 0; i < sample.count; i++)
            values[i] = variable_value(sample.members[i], &found);
        if (most_say(values, sample.count, &usual) && !text_equal(own, usual))
            add_difference(differences, found.line, found.name_length, own, usual);
    }
}

static const char *arg_value(const struct service_analysis *member, const char *key)
{
    struct setting arg;
    return summary_find_arg(member->summary, key, &arg) ? arg.value : NULL;
}

/* Looks at the arguments that `source` has. That one lacks a flag counts only between workers: a
 * head has flags of its own, and a dump lacks only what its version does not know. */
static void compare_args_of(const struct service_analysis *member,
                            const struct service_analysis *source, struct member_set sample,
                            struct differences *differences)
{
    bool lack_counts = !member->memo->args_dumped && readiness_is_worker(member);
    for (size_t a = 0; a < source->summary->arg_count; a++) {
        struct setting arg = summary_arg(source->summary, a);
        const char *values[SAMPLE_MAX] = {0}, *usual = NULL;
        const char *own = source == member ? arg.value : arg_value(member, arg.key);
        if (arg.per_node || (source != member && (own || !lack_counts)))
            continue;
        size_t count = 0;
        for (size_t i = 0; i < sample.count; i++) {
            const struct service_analysis *peer = sample.members[i];
            values[count] = arg_value(peer, arg.key);
            count += peer->memo->args_dumped == member->memo->args_dumped &&
                     (values[count] || (lack_counts && readiness_is_worker(peer)));
        }
        if (most_say(values, count, &usual) && !text_equal(own, usual))
            add_difference(differences, arg.key, strlen(arg.key), own, usual);
    }
}

/* Of two members, one often logs its arguments and the other shows only flags, which spell lists
 * in another way. So only the plain values that both state are compared. */
static void compare_shared_args(const struct service_analysis *member,
                                const struct service_analysis *other,
                                struct differences *differences)
{
    bool same_source = member->memo->args_dumped == other->memo->args_dumped;
    for (size_t a = 0; a < member->summary->arg_count; a++) {
        struct setting arg = summary_arg(member->summary, a);
        const char *theirs = arg.per_node ? NULL : arg_value(other, arg.key);
        if (!theirs || value_same(arg.value, theirs))
            continue;
        bool both_numbers = !isnan(text_to_double(arg.value)) && !isnan(text_to_double(theirs));
        bool plain =
            arg.type != VALUE_NUMBER && !strpbrk(arg.value, "[{(,") && !strpbrk(theirs, "[{(,");
        if (same_source || both_numbers || plain)
            add_difference(differences, arg.key, strlen(arg.key), arg.value, theirs);
    }
}

static const char *compare_args(const struct service_analysis *member, struct member_set sample,
                                struct differences found)
{
    struct memo *memo = member->memo;
    uint64_t inputs = found.names[0] != NULL;
    for (size_t i = 0; i < sample.count; i++)
        inputs += sample.members[i]->memo->args_hash;
    if (memo->drift_inputs != inputs) {
        if (found.names[0])
            compare_shared_args(member, sample.members[0], &found);
        else
            compare_args_of(member, member, sample, &found);
        if (!found.names[0] && !memo->args_dumped)
            compare_args_of(member, sample.members[sample.count - 1], sample, &found);
        memo->drift_inputs = inputs;
        mem_set_string(&memo->drift, found.text);
    }
    return memo->drift ? arena_printf(member->arena, "%s", memo->drift) : NULL;
}

static const char *trait_text(const struct service_analysis *member, enum trait trait)
{
    if (trait == TRAIT_MTU)
        return arena_printf(member->arena, "%lld", (long long)member->host->info.mtu);
    return trait == TRAIT_DRIVER ? member->host->info.gpu_driver : member->memo->engine_version;
}

static void compare(struct service_analysis *member, enum trait trait, struct member_set sample,
                    bool is_pair)
{
    static const char *const names[] = {"the engine's version", "the GPU driver", "the MTU"};
    struct differences found = {.arena = member->arena};
    if (is_pair) {
        found.names[0] = members_names(members_of(member));
        found.names[1] = members_names(sample);
    }
    if (trait == TRAIT_ARGS) {
        found.text = compare_args(member, sample, found);
    } else if (trait == TRAIT_ENVIRONMENT) {
        compare_environment(member, member, sample, &found);
        compare_environment(member, sample.members[sample.members[0] == member], sample, &found);
    } else {
        add_difference(&found, names[trait], strlen(names[trait]), trait_text(member, trait),
                       trait_text(sample.members[0], trait));
    }
    member->drift.text = arena_join(member->arena, member->drift.text, "; ", found.text);
}

static bool is_comparable(const struct service_analysis *member)
{
    return member->status->state != STATE_UNKNOWN && member->status->state != STATE_STOPPED;
}

static void compare_pair(struct service_analysis *first, struct service_analysis *second)
{
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        uint64_t own = trait_hash(first, trait), other = trait_hash(second, trait);
        if (own && other && own != other)
            compare(first, trait, members_of(second), true);
    }
    second->drift = first->drift;
}

void drift_find(struct service_analysis **members, size_t count, bool compares_pairs)
{
    struct member_set all = {(const struct service_analysis **)members, count};
    struct member_set seen = members_where(all, is_comparable);
    if (count == 2 && seen.count == 2 && compares_pairs)
        compare_pair(members[0], members[1]);
    if (seen.count < MAJORITY_MIN)
        return;
    struct arena *arena = seen.members[0]->arena;
    uint64_t *hashes;
    ARENA_ARRAY(arena, hashes, seen.count);
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        const struct service_analysis *sampled[SAMPLE_MAX];
        struct member_set sample = {sampled, 0};
        for (size_t i = 0; i < seen.count; i++)
            if ((hashes[i] = trait_hash(seen.members[i], trait)) && sample.count < SAMPLE_MAX)
                sampled[sample.count++] = seen.members[i];
        size_t typical = find_typical(hashes, seen.count);
        if (sample.count < MAJORITY_MIN || (typical == seen.count && trait < TRAIT_ENVIRONMENT))
            continue;
        if (typical < seen.count)
            sample = members_of(seen.members[typical]);
        for (size_t i = 0, examined = 0; i < seen.count && examined < EXAMINED_MAX; i++) {
            if (!hashes[i] || (typical < seen.count && hashes[i] == hashes[typical]))
                continue;
            compare((struct service_analysis *)seen.members[i], trait, sample, false);
            examined++;
        }
    }
}
