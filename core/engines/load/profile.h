/* A profile as the matcher uses it. Private to core/engines; docs/engines.md has the format. */
#ifndef CW_ENGINES_LOAD_PROFILE_H
#define CW_ENGINES_LOAD_PROFILE_H
#include <stdint.h>

#include "core/base/jsonfile.h"
#include "core/base/pattern.h"
#include "core/engines/load/profiles.h"
#include "core/engines/match/literals.h"

enum { PROFILE_RULES_MAX = 1024, PROFILE_TRACK_MAX = 16, PROFILE_MATCHED_MAX = 16 };
/* A rule with no text is tried on every line, and so takes one of each line's hits. */
enum { PROFILE_BARE_PATTERNS_MAX = LITERAL_HITS_MAX * 2 / 3 };

/* The words of a rule's "is", in the order of their names in rules.c. They do not fit an enum. */
#define TRAIT(bit) (UINT64_C(1) << (bit))
#define IS_OPENER TRAIT(0)
#define IS_REOPENER TRAIT(1)
#define IS_RELOAD TRAIT(2)
#define IS_PER_RANK TRAIT(3)
#define IS_RESUME TRAIT(4)
#define IS_PROGRESS TRAIT(5)
#define IS_BAR TRAIT(6)
#define IS_READY TRAIT(7)
#define IS_TRAFFIC TRAIT(8)
#define IS_STOPPING TRAIT(9)
#define IS_STOPPED TRAIT(10)
#define IS_FATAL TRAIT(11)
#define IS_DOOM TRAIT(12)
#define IS_DECISIVE TRAIT(13)
#define IS_RETRY TRAIT(14)
#define IS_WRAPPER TRAIT(15)
#define IS_WEAK TRAIT(16)
#define IS_VAGUE TRAIT(17)
#define IS_CONTINUED TRAIT(18)
#define IS_HARMLESS TRAIT(19)
#define IS_EXCUSE TRAIT(20)
#define IS_NOISE TRAIT(21)
#define IS_PROBE TRAIT(22)
#define IS_FINAL TRAIT(23)
#define IS_MANAGER TRAIT(24)
#define IS_FRAME TRAIT(25)
#define IS_ADDITIVE TRAIT(26)
#define IS_WARNING TRAIT(27)
#define IS_TRACEBACK TRAIT(28)
#define IS_RELAYED TRAIT(29)
#define IS_AWAITS_NODES TRAIT(30)
#define IS_ANSWER TRAIT(31)
#define IS_CLOSING TRAIT(32)
#define IS_RESPONSE TRAIT(33)
#define IS_SERVER_ERROR TRAIT(34)
#define IS_TRANSFER_ERROR TRAIT(35)
#define IS_PEER_BLAME TRAIT(36)

enum dump_style { DUMP_NONE, DUMP_COMMAS, DUMP_SPACES, DUMP_NEXT_LINE, DUMP_BLOCK };
enum figure_kind {
    FIGURE_NONE,
    FIGURE_TOKENS_PER_S,
    FIGURE_RUNNING,
    FIGURE_QUEUED,
    FIGURE_KV_USAGE,
    FIGURE_TIME_PER_TOKEN,
};

/* Strings and JSON items are borrowed from the file. What was not given is NULL or 0. */
struct rule {
    const cJSON *texts; /* A string or a list. */
    struct pattern *match;
    uint64_t traits;
    uint64_t during; /* These two have a bit for each phase. */
    uint64_t ends;
    const char *id;
    const char *only_if;
    const char *unless;
    enum phase phase;
    enum phase again;
    const char *unit;
    enum cause cause;
    const char *detail;
    const cJSON *advice; /* A string or a list. */
    const cJSON *facts;
    const cJSON *measures;
    int finding; /* An enum finding_id, or -1. */
    enum dump_style dump;
    enum figure_kind figure;
    bool is_eventful; /* It can change a run's state, phase, facts or cause. */
    bool is_users;    /* It is from one of the user's files. */
};

enum prefix_group {
    GROUP_TIME,
    GROUP_UPTIME,
    GROUP_LEVEL,
    GROUP_RANK,
    GROUP_STAGE,
    GROUP_REPLICA,
    GROUP_CHILD, /* The line is of another server, which this one started. */
    GROUP_COUNT,
};

struct prefix {
    struct pattern *pattern;
    int groups[GROUP_COUNT];
};

/* How a fact follows from an argument. */
struct derivation {
    const char *fact;
    const char *arg;
    struct pattern *match;
    const char *value;
    const char *fallback;
    bool needs_log; /* The flag only asks for it. */
};

struct rule_list {
    struct rule *items;
    size_t count;
};

/* One file. */
struct layer {
    struct jsonfile *file;
    const cJSON *root;
    const char *name;
    struct pattern *command;
    struct pattern *per_node;
    struct pattern *remedy;
    struct rule_list rules;
    struct rule_list signs; /* "detect" */
    struct rule_list secrets;
    struct prefix *prefixes;
    size_t prefix_count;
    struct derivation *derivations;
    size_t derivation_count;
    bool is_users;
};

/* Rules of several files, in the order in which they apply. */
struct rule_set {
    const struct rule **rules;
    size_t count;
    struct literals *literals; /* Their owners are indices of rules. */
};

struct profile {
    struct engine engine;
    enum phase track[PROFILE_TRACK_MAX];
    const char *must_match[PROFILE_MATCHED_MAX + 1];
    const struct layer **layers; /* The user's first, the shared ones last. */
    size_t layer_count;
    struct rule_set rules;
    struct literals *openers;        /* Only the rules that begin a run. */
    struct literals *serving_events; /* Only those that can change a run that serves. */
};

struct profiles {
    struct layer **layers;
    size_t layer_count;
    struct profile **engines;
    size_t engine_count;
    struct profile *generic; /* For a service of no known engine. */
    struct rule_set signs;
    const struct profile **sign_owners;
    size_t sign_owner_count;
    struct rule_set secrets;
};

/* Takes the file, even when it fails. */
struct layer *layer_new(struct jsonfile *file, struct error *error);
void layer_free(struct layer *layer);

/* The first of the profile's files to have this key, or this key within that section. */
const cJSON *profile_item(const struct profile *profile, const char *key);
const char *profile_text(const struct profile *profile, const char *section, const char *key);

/* The profile whose command this is, with where its arguments begin. */
const struct profile *profile_for_command(const struct profiles *profiles, const char *command_line,
                                          size_t *arguments_at);
#endif
