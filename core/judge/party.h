/* Some of a group's members, and how a sentence names them. */
#ifndef CW_JUDGE_PARTY_H
#define CW_JUDGE_PARTY_H
#include "core/judge/dossier.h"

struct party {
    struct dossier **members;
    size_t count;
};

typedef bool member_test(const struct dossier *member);

struct party party_where(struct party from, member_test *holds);
struct party party_in_state(struct party from, enum state state);
struct party party_without(struct party from, struct party some); /* some keeps from's order. */
struct party party_of(struct dossier *member);
struct party party_with_room(struct party like); /* Empty, with room for as many. */

struct motion party_motion(struct party party);

const char *party_names(struct party party); /* "a", "a and b", "a, b, c and 7 more" */

const char *party_everyone(struct party all); /* "both members", "all 4 members" */

static inline const char *party_says(struct party party, const char *one, const char *several)
{
    return party.count == 1 ? one : several;
}
#endif
