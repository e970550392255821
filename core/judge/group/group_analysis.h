/* One group under judgement. Each hearing_* that gives a bool says whether it reached the verdict.
 */
#ifndef CW_JUDGE_GROUP_GROUP_ANALYSIS_H
#define CW_JUDGE_GROUP_GROUP_ANALYSIS_H
#include "core/judge/group/member_set.h"

struct group_analysis {
    struct arena *arena;
    const struct group *group;
    struct member_set all;         /* By node rank. */
    struct service_analysis *head; /* NULL if it is not among them. */
    bool coupled;     /* They are known to be one server, so none can serve without the rest. */
    bool has_vacancy; /* Fewer members show an engine than there are nodes. */
    const char *unwatched; /* "node ranks 2 and 3", if there are more nodes than members. */
    bool drift_told;
    struct verdict *verdict;
};

void group_hold(struct group_analysis *group_analysis);

bool group_failure(struct group_analysis *group_analysis);
bool group_split(struct group_analysis *group_analysis);
bool group_start(struct group_analysis *group_analysis);

/* When its ranks had met the others, after which nobody can join; or UNKNOWN. */
int64_t group_joined_at(const struct service_analysis *member);

/* Who among still members shows something that a mere waiter would not, and what. */
struct suspicion {
    struct member_set set;
    const char *why;
    bool weak; /* A difference, which need not be the cause. */
};
struct suspicion group_suspect(const struct group_analysis *group_analysis,
                               struct member_set among);
struct suspicion group_cut_off(const struct group_analysis *group_analysis,
                               struct member_set among);

/* Those of the others that are starting and still now wait, and with `dead` those that served.
 * Gives the sentence that says so, or NULL. */
const char *group_make_wait(struct group_analysis *group_analysis, struct member_set awaited,
                            const char *why, bool dead);
const char *group_hold_up(struct group_analysis *group_analysis, struct member_set others,
                          struct member_set awaited, const char *why, bool dead);

/* sentence has no full stop; sequel, which may be NULL, has one. */
void group_rule(struct group_analysis *group_analysis, enum state state,
                struct service_analysis *subject, const char *sentence, const char *sequel);
void group_blame(struct group_analysis *group_analysis, struct member_set culprits);
#endif
