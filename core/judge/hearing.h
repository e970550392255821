/* One group under judgement. Each hearing_* that gives a bool says whether it reached the verdict.
 */
#ifndef CW_JUDGE_HEARING_H
#define CW_JUDGE_HEARING_H
#include "core/judge/party.h"

struct hearing {
    struct arena *arena;
    const struct group *group;
    struct party all;     /* By node rank. */
    struct dossier *head; /* NULL if it is not among them. */
    bool coupled;         /* They are known to be one server, so none can serve without the rest. */
    bool has_vacancy;     /* Fewer members show an engine than there are nodes. */
    const char *unwatched; /* "node ranks 2 and 3", if there are more nodes than members. */
    bool drift_told;
    struct verdict *verdict;
};

void hearing_hold(struct hearing *hearing);

bool hearing_failure(struct hearing *hearing);
bool hearing_split(struct hearing *hearing);
bool hearing_start(struct hearing *hearing);

/* When its ranks had met the others, after which nobody can join; or UNKNOWN. */
int64_t hearing_joined_at(const struct dossier *member);

/* Who among still members shows something that a mere waiter would not, and what. */
struct suspicion {
    struct party party;
    const char *why;
    bool weak; /* A difference, which need not be the cause. */
};
struct suspicion hearing_suspect(const struct hearing *hearing, struct party among);
struct suspicion hearing_cut_off(const struct hearing *hearing, struct party among);

/* Those of the others that are starting and still now wait, and with `dead` those that served.
 * Gives the sentence that says so, or NULL. */
const char *hearing_make_wait(struct hearing *hearing, struct party awaited, const char *why,
                              bool dead);
const char *hearing_hold_up(struct hearing *hearing, struct party others, struct party awaited,
                            const char *why, bool dead);

/* sentence has no full stop; sequel, which may be NULL, has one. */
void hearing_rule(struct hearing *hearing, enum state state, struct dossier *subject,
                  const char *sentence, const char *sequel);
void hearing_blame(struct hearing *hearing, struct party culprits);
#endif
