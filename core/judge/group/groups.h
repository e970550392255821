/* Which services form one deployment. */
#ifndef CW_JUDGE_GROUP_GROUPS_H
#define CW_JUDGE_GROUP_GROUPS_H
#include "core/judge/group/member_set.h"

struct grouping {
    struct group *groups;
    struct member_set *parties; /* The members of each, in the same order. */
    size_t count;
};

/* Also sets each member's status->group. */
struct grouping groups_form(struct arena *arena, struct service_analysis *analyses, size_t count);
#endif
