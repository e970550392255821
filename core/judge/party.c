#include "core/judge/party.h"

enum { NAMED_MAX = 4 };

struct party party_with_room(struct party like)
{
    struct party party = {0};
    if (like.count)
        ARENA_ARRAY(like.members[0]->arena, party.members, like.count);
    return party;
}

struct party party_of(struct dossier *member)
{
    struct party party = party_with_room((struct party){&member, 1});
    party.members[party.count++] = member;
    return party;
}

struct party party_where(struct party from, member_test *holds)
{
    struct party party = party_with_room(from);
    for (size_t i = 0; i < from.count; i++)
        if (holds(from.members[i]))
            party.members[party.count++] = from.members[i];
    return party;
}

struct party party_in_state(struct party from, enum state state)
{
    struct party party = party_with_room(from);
    for (size_t i = 0; i < from.count; i++)
        if (from.members[i]->status->state == state)
            party.members[party.count++] = from.members[i];
    return party;
}

struct party party_without(struct party from, struct party some)
{
    struct party party = party_with_room(from);
    for (size_t i = 0, next = 0; i < from.count; i++) {
        if (next < some.count && some.members[next] == from.members[i])
            next++;
        else
            party.members[party.count++] = from.members[i];
    }
    return party;
}

struct motion party_motion(struct party party)
{
    struct motion motion = {UNKNOWN, UNKNOWN};
    for (size_t i = 0; i < party.count; i++)
        motion = motion_merge(motion, party.members[i]->motion);
    return motion;
}

/* Its host's name, unless the group has several members there. */
static const char *member_name(const struct dossier *member)
{
    for (size_t i = 0; i < member->host_status->service_count; i++) {
        const struct service_status *other = &member->host_status->services[i];
        if (other != member->status && other->group == member->status->group)
            return arena_join(member->arena, member->host->name, "/", member->service->spec.name);
    }
    return member->host->name;
}

const char *party_names(struct party party)
{
    if (!party.count)
        return "nobody";
    struct arena *arena = party.members[0]->arena;
    size_t named = party.count > NAMED_MAX ? NAMED_MAX - 1 : party.count;
    const char *text = NULL;
    for (size_t i = 0; i < named; i++)
        text = arena_join(arena, text, i + 1 == party.count ? " and " : ", ",
                          member_name(party.members[i]));
    return named == party.count ? text
                                : arena_printf(arena, "%s and %zu more", text, party.count - named);
}

const char *party_everyone(struct party all)
{
    return all.count == 2 ? "both members"
                          : arena_printf(all.members[0]->arena, "all %zu members", all.count);
}
