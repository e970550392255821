/* Keeps a judgement current without judging the whole fleet again. Private to core/judge.
 *
 * A *fingerprint* covers all that is concluded of a host, a group or a lone service, and the
 * address of all that this borrows from the model, but not the figures that move all the time.
 * While each that is judged again has its old fingerprint, the rest of the judgement must be as it
 * was too. */
#ifndef CW_JUDGE_RECHECK_H
#define CW_JUDGE_RECHECK_H
#include "core/judge/service/service_analysis.h"

struct host_print {
    uint64_t fingerprint;
    int64_t due_ms;
    bool is_noted; /* It has sent something, or is shown. */
};

struct service_print {
    uint64_t inputs;
    uint64_t fingerprint; /* Of its group, if it is the first member; or of itself alone. */
    uint64_t round;       /* In which that was last judged. */
};

struct owned_judgement {
    struct judgement judgement;
    struct arena arena;
    struct judge_cache cache; /* Used if the caller keeps none. */
    struct per_service *memos;
    struct service_analysis *analyses;
    struct host_print *host_prints; /* NULL if it cannot be rechecked. */
    struct service_print *service_prints;
    int64_t judged_ms;
    uint64_t round;
};

struct host_status host_judge(struct arena *arena, const struct host *host, int64_t now_ms);

/* What service_judge starts from. */
struct service_analysis analysis_begin(const struct owned_judgement *owned, struct arena *arena,
                                       const struct host_status *host,
                                       const struct service *service,
                                       struct service_status *status);

/* For the full judgement to call, before deployments are judged. A lone service may have no
 * verdict.
 */
void recheck_note_host(struct owned_judgement *owned, size_t position);
void recheck_note_members(struct owned_judgement *owned, struct service_analysis *const *members,
                          size_t count, const struct verdict *verdict);
#endif
