/* Some of a group's members, and how a sentence names them. */
#ifndef CW_JUDGE_GROUP_MEMBER_SET_H
#define CW_JUDGE_GROUP_MEMBER_SET_H
#include "core/judge/service/service_analysis.h"

struct member_set {
    struct service_analysis **members;
    size_t count;
};

typedef bool member_test(const struct service_analysis *member);

struct member_set members_where(struct member_set from, member_test *holds);
struct member_set members_in_state(struct member_set from, enum state state);
struct member_set members_without(struct member_set from,
                                  struct member_set some); /* some keeps from's order. */
struct member_set members_of(struct service_analysis *member);
struct member_set members_with_room(struct member_set like); /* Empty, with room for as many. */

struct motion members_motion(struct member_set set);

const char *members_names(struct member_set set); /* "a", "a and b", "a, b, c and 7 more" */

const char *members_everyone(struct member_set all); /* "both members", "all 4 members" */

static inline const char *members_says(struct member_set set, const char *one, const char *several)
{
    return set.count == 1 ? one : several;
}
#endif
