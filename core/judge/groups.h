/* Which services form one deployment. */
#ifndef CW_JUDGE_GROUPS_H
#define CW_JUDGE_GROUPS_H
#include "core/judge/party.h"

struct grouping {
    struct group *groups;
    struct party *parties; /* The members of each, in the same order. */
    size_t count;
};

/* Also sets each member's status->group. */
struct grouping groups_form(struct arena *arena, struct dossier *dossiers, size_t count);
#endif
