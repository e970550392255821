/* The judgement of a group: an ordered table of rules, each of which reads the members and gives a
 * diagnosis. A rule changes nothing else. The table is in group_analysis.c. */
#ifndef CW_JUDGE_GROUP_GROUP_ANALYSIS_H
#define CW_JUDGE_GROUP_GROUP_ANALYSIS_H
#include "core/judge/service/service_analysis.h"

struct member_set {
    const struct service_analysis **members;
    size_t count;
};

typedef bool member_test(const struct service_analysis *member);

struct member_set members_where(struct member_set from, member_test *holds);
struct member_set members_in_state(struct member_set from, enum state state);
struct member_set members_without(struct member_set from,
                                  struct member_set some); /* some keeps from's order. */
struct member_set members_of(const struct service_analysis *member);
struct member_set members_with_room(struct member_set like); /* Empty, with room for as many. */

struct motion members_motion(struct member_set set);

const char *members_names(struct member_set set); /* "a", "a and b", "a, b, c and 7 more" */

const char *members_everyone(struct member_set all); /* "both members", "all 4 members" */

static inline const char *members_says(struct member_set set, const char *one, const char *several)
{
    return set.count == 1 ? one : several;
}

struct group_analysis {
    struct arena *arena;
    struct member_set all;               /* By node rank. */
    struct member_set unblamed;          /* Those that no earlier rule has named as culprits. */
    const struct service_analysis *head; /* NULL if it is not among them. */
    bool coupled;     /* They are known to be one server, so none can serve without the rest. */
    bool has_vacancy; /* Fewer members show an engine than there are nodes. */
    const char *unwatched; /* "node ranks 2 and 3", if there are more nodes than members. */
};

struct diagnosis {
    enum state state;
    const struct service_analysis *subject;
    const char *sentence;       /* It has no full stop. */
    const char *sequel;         /* Whole sentences, or NULL. */
    struct member_set culprits; /* Some of group->unblamed, in that order. */
    bool trouble;
    bool blocks; /* The other members cannot serve, and are shown as waiting for the culprits. */
    const char *why; /* What follows "waits for gpu02, which", or NULL. */
    bool mentions_drift;
    bool explains_all; /* The failures of other members follow from it, so no later rule runs. */
    struct service_analysis **revised; /* By member_index. See diagnosis_revise. */
    struct arena scratch;
};

/* Fills in the result, or returns false if the rule does not apply. */
typedef bool group_rule(const struct group_analysis *group, struct diagnosis *result);
group_rule rule_rank_taken, rule_wrong_address, rule_stuck_before_failure, rule_failure,
    rule_broken, rule_held, rule_absence, rule_split, rule_start, rule_serving;

void diagnose(struct diagnosis *result, enum state state, const struct service_analysis *subject,
              const char *sentence, const char *sequel);
/* Names the culprits, for which all the other members then wait. */
void diagnosis_blame(struct diagnosis *result, struct member_set culprits, const char *why);

/* The result's own copy of a member. What a rule changes there is adopted with the result. */
struct service_analysis *diagnosis_revise(struct diagnosis *result,
                                          const struct service_analysis *member);

/* Those of the others that are starting and still now wait, and with `dead` so do those that
 * served. Gives the sentence that says so, or NULL. */
const char *diagnose_waiting(const struct group_analysis *group, struct diagnosis *result,
                             struct member_set others, struct member_set awaited, const char *why,
                             bool dead);

/* For a group that its scheduler has made anew: which member died first, and why. Or NULL. */
const char *describe_first_death(const struct group_analysis *group);

/* The members that show something that one which only waits would not, and what that is. */
struct outliers {
    struct member_set set;
    const char *why;
    bool weak; /* It is only a difference, which need not be the cause. */
};
struct outliers outliers_find(const struct group_analysis *group, struct member_set among);
struct outliers outliers_cut_off(const struct group_analysis *group, struct member_set among);

/* Whether the address that a member dials leads to the place where its head listens. */
bool group_dials_head(const struct service_analysis *member, const struct service_analysis *head);

/* Sets the drift of each member whose set-up differs from that of most of the group. Of two members
 * neither is the usual one, so both get the same words. */
void drift_find(struct service_analysis **members, size_t count, bool compares_pairs);
bool drift_was_found(const struct service_analysis *member);

/* Gives the members their final states. */
struct verdict group_judge(const struct group *named, struct service_analysis **members);

struct grouping {
    struct group *groups;
    struct service_analysis ***members; /* Of each group, in the order of its own list. */
    size_t count;
};

/* Finds which services form one deployment, and sets each member's status->group. */
struct grouping groups_form(struct arena *arena, struct service_analysis *analyses, size_t count);

/* What follows its name: "failed in weights: out of GPU memory". */
const char *verdict_predicate(const struct service_analysis *analysis);

const char *verdict_sentence(struct arena *arena, const char *text); /* With one full stop. */

/* Lists what each one shows, the verdict's subject first. */
void verdict_add_evidence(struct verdict *verdict, struct member_set set);

void verdict_blame(struct verdict *verdict, struct member_set culprits);

/* Judges a service that is in no group. False if there is nothing to say of it. */
bool verdict_for_lone(struct service_analysis *analysis, struct verdict *verdict);
#endif
