#include "core/judge/group/group_analysis.h"
#include "core/kinds/manager.h"

enum { NAMED_MAX = 4 };

struct member_set members_with_room(struct member_set like)
{
    struct member_set set = {0};
    if (like.count)
        ARENA_ARRAY(like.members[0]->arena, set.members, like.count);
    return set;
}

struct member_set members_of(const struct service_analysis *member)
{
    struct member_set set = members_with_room((struct member_set){&member, 1});
    set.members[set.count++] = member;
    return set;
}

struct member_set members_where(struct member_set from, member_test *holds)
{
    struct member_set set = members_with_room(from);
    for (size_t i = 0; i < from.count; i++)
        if (holds(from.members[i]))
            set.members[set.count++] = from.members[i];
    return set;
}

struct member_set members_in_state(struct member_set from, enum state state)
{
    struct member_set set = members_with_room(from);
    for (size_t i = 0; i < from.count; i++)
        if (from.members[i]->status->state == state)
            set.members[set.count++] = from.members[i];
    return set;
}

struct member_set members_without(struct member_set from, struct member_set some)
{
    struct member_set set = members_with_room(from);
    for (size_t i = 0, next = 0; i < from.count; i++) {
        if (next < some.count && some.members[next] == from.members[i])
            next++;
        else
            set.members[set.count++] = from.members[i];
    }
    return set;
}

struct motion members_motion(struct member_set set)
{
    struct motion motion = {UNKNOWN, UNKNOWN};
    for (size_t i = 0; i < set.count; i++)
        motion = motion_merge(motion, set.members[i]->motion);
    return motion;
}

/* Its host's name, unless the group has several members there. */
static const char *member_name(const struct service_analysis *member)
{
    const struct scheduler *scheduler = manager_of(member->service->spec.kind)->scheduler;
    if (scheduler && scheduler->names_members)
        return arena_join(member->arena, member->host->name, "/", member->service->spec.name);
    for (size_t i = 0; i < member->host_status->service_count; i++) {
        const struct service_status *other = &member->host_status->services[i];
        if (other->service != member->service && other->group == member->status->group)
            return arena_join(member->arena, member->host->name, "/", member->service->spec.name);
    }
    return member->host->name;
}

const char *members_names(struct member_set set)
{
    if (!set.count)
        return "nobody";
    struct arena *arena = set.members[0]->arena;
    size_t named = set.count > NAMED_MAX ? NAMED_MAX - 1 : set.count;
    const char *text = NULL;
    for (size_t i = 0; i < named; i++)
        text = arena_join(arena, text, i + 1 == set.count ? " and " : ", ",
                          member_name(set.members[i]));
    return named == set.count ? text
                              : arena_printf(arena, "%s and %zu more", text, set.count - named);
}

const char *members_everyone(struct member_set all)
{
    return all.count == 2 ? "both members"
                          : arena_printf(all.members[0]->arena, "all %zu members", all.count);
}
