/* The judgement of deployments, which follows that of services and groups. Private to core/judge.
 */
#ifndef CW_JUDGE_DEPLOYMENT_DEPLOYMENT_ANALYSIS_H
#define CW_JUDGE_DEPLOYMENT_DEPLOYMENT_ANALYSIS_H
#include "core/judge/group/group_analysis.h"

/* What ties a replica to the others of its deployment. Equal ties make one deployment. */
struct tie {
    enum { TIE_NONE, TIE_MODEL, TIE_SPLIT_MODEL, TIE_ROUTER, TIE_DECLARED } kind;
    const char *key; /* A model, a router or the fleet file's name. */
};

struct listed_worker {
    const char *address; /* HOST:PORT, as the router has it. */
    enum role role;
    struct replica_analysis *replica; /* These two are NULL if it is not watched. */
    const struct service_analysis *member;
};

struct replica_analysis {
    struct replica replica;
    struct service_analysis **members;
    struct service_analysis *head;
    const struct service_analysis *subject; /* The member that tells why it does not serve. */
    const struct verdict *verdict;          /* NULL for a lone service with no trouble. */
    const char *model;                      /* NULL if it is not known. */
    struct tie tie;
    struct listed_worker *workers; /* Of a router. */
    size_t worker_count;
    bool lacks_workers;
    bool is_listed; /* By a router. */
};

struct replica_set {
    struct replica_analysis **items;
    size_t count;
};

struct deployment_analysis {
    struct arena *arena;
    struct deployment *deployment;
    struct replica_set all; /* In the order of deployment->replicas. */
    struct replica_set roles[ROLE_COUNT];
    const char *notes; /* Sentences that follow the verdict's first, or NULL. */
    bool trouble;      /* One of them is about something that breaks requests. */
    const struct service_analysis *culprit; /* A router with a wrong list, or NULL. */
};

/* replicas.c: one for each group and each lone service that counts. The verdicts are those of the
 * groups, in their order, and then those of lone services. */
struct replica_set replicas_find(struct arena *arena, struct service_analysis *analyses,
                                 size_t count, const struct grouping *grouping,
                                 const struct verdict *verdicts, size_t verdict_count);

/* Gives each replica its tie. */
void replicas_tie(struct replica_set all);
int tie_compare(struct tie a, struct tie b);

/* routers.c */
/* Finds the workers that each router lists, and gives a router and its workers one tie. */
void routers_tie(struct replica_set all);
/* Takes `ready` from a router that lacks a worker, and notes what is wrong with its list. */
void routers_judge(struct deployment_analysis *analysis);

/* roles.c: settings within a role, what must match across roles, and transfers between them. */
void roles_compare(struct deployment_analysis *analysis);

/* deployment_verdict.c: the one sentence. */
struct verdict deployment_verdict(const struct deployment_analysis *analysis);
void deployment_note(struct deployment_analysis *analysis, const char *sentence, bool trouble);

/* deployments.c: fills in the judgement's deployments, and appends their verdicts to those that
 * have been reached. Gives the number that it appended, which is less than that of the services. */
size_t deployments_judge(struct judgement *judgement, struct arena *arena,
                         struct service_analysis *analyses, const struct grouping *grouping,
                         struct verdict *verdicts, size_t verdict_count);

void deployment_add_up(struct deployment *deployment); /* The figures of its roles and replicas. */
#endif
