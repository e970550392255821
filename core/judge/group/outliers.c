/* Among members that the log does not tell apart, the signs that single one out. */
#include "core/judge/group/group_analysis.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { PEERS_SEARCHED_MAX = 64, VRAM_BEHIND_PERCENT = 80, VRAM_BEHIND_MIB = 2048 };

static bool is_member_address(const struct group_analysis *group, const char *address)
{
    for (size_t i = 0; i < group->all.count && i < PEERS_SEARCHED_MAX; i++) {
        const struct host_info *info = &group->all.members[i]->host->info;
        for (size_t j = 0; j < info->address_count; j++)
            if (strcmp(info->addresses[j], address) == 0)
                return true;
    }
    return false;
}

/* Engines also dial out to report usage, and that hangs on many a healthy network. */
static const struct socket_sample *unanswered_call(const struct group_analysis *group,
                                                   const struct service_analysis *member)
{
    const struct host *host = member->host;
    const char *colon = member->memo->rendezvous ? strrchr(member->memo->rendezvous, ':') : NULL;
    for (size_t i = 0; host->sockets_ms >= member->run->first_seen_ms && i < host->socket_count;
         i++) {
        const struct socket_sample *socket = &host->sockets[i];
        if (socket->state != SOCKET_CONNECTING)
            continue;
        bool own = socket->owner == (int)member->service->id.service;
        if ((colon && socket->port == text_to_int(colon + 1) && (own || socket->owner < 0)) ||
            (own && is_member_address(group, socket->address)))
            return socket;
    }
    return NULL;
}

struct outliers outliers_cut_off(const struct group_analysis *group, struct member_set among)
{
    struct outliers found = {.set = members_with_room(among)};
    const struct socket_sample *first = NULL;
    for (size_t i = 0; i < among.count; i++) {
        const struct service_analysis *member = among.members[i];
        const struct socket_sample *call =
            member->starting && !member->moving ? unanswered_call(group, member) : NULL;
        if (!call)
            continue;
        first = first ? first : call;
        found.set.members[found.set.count++] = member;
    }
    if (!first)
        return found;
    struct member_set rest = members_without(group->all, found.set);
    if (found.set.count > 1 && rest.count == 1 && rest.members[0]->starting) {
        found.why =
            arena_printf(group->arena, "nobody can reach it at %s:%d", first->address, first->port);
        found.set = rest;
    } else {
        found.why = arena_printf(group->arena, "cannot reach %s:%d, which does not answer",
                                 first->address, first->port);
    }
    return found;
}

static struct outliers find_least_vram(const struct group_analysis *group, struct member_set among)
{
    const struct service_analysis *least = NULL;
    int64_t least_mib = INT64_MAX, next_mib = INT64_MAX;
    for (size_t i = 0; i < among.count; i++) {
        int64_t mib = hardware_vram_per_gpu(among.members[i]);
        if (!is_known(mib))
            return (struct outliers){0};
        if (mib < least_mib) {
            next_mib = least_mib;
            least_mib = mib;
            least = among.members[i];
        } else if (mib < next_mib) {
            next_mib = mib;
        }
    }
    if (among.count < 2 || least_mib > next_mib - VRAM_BEHIND_MIB ||
        least_mib >= next_mib / 100 * VRAM_BEHIND_PERCENT)
        return (struct outliers){0};
    return (struct outliers){members_of(least),
                             arena_printf(group->arena, "its GPUs hold %s each, the others' %s",
                                          format_mib(least_mib).text, format_mib(next_mib).text),
                             false};
}

static bool is_halted(const struct service_analysis *member)
{
    return life_is_frozen(member) || life_is_blocked(member);
}

static bool lost_a_process(const struct service_analysis *member)
{
    return member->oom_kill.text || member->gpu_fault.text;
}

static bool has_laggards(const struct service_analysis *member)
{
    return member->laggards != NULL;
}

static bool is_obstructed(const struct service_analysis *member)
{
    return member->port_taken.text || member->vram_held.text;
}

static bool singles_out(struct member_set some, struct member_set among)
{
    return some.count && some.count < among.count;
}

struct outliers outliers_find(const struct group_analysis *group, struct member_set among)
{
    /* What these find is among a member's symptoms already. */
    static member_test *const tests[] = {lost_a_process, is_halted, has_laggards, is_obstructed};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        struct member_set some = members_where(among, tests[i]);
        if (singles_out(some, among))
            return (struct outliers){.set = some};
    }
    struct outliers by_vram = find_least_vram(group, among);
    if (by_vram.set.count)
        return by_vram;
    struct member_set drifted = members_where(among, drift_was_found);
    if (drifted.count == 1 && among.count > 1)
        return (struct outliers){drifted, drifted.members[0]->drift.text, true};
    return (struct outliers){0};
}
