/* What a log parser holds, and the parts that work on it. Private to core/engines. */
#ifndef CW_ENGINES_RUN_STATE_H
#define CW_ENGINES_RUN_STATE_H
#include "core/engines/run/log_parser.h"
#include "core/engines/settings/arguments.h"

enum { EVIDENCE_SIZE = 320, CAUSE_LINE_SIZE = 640, LAST_LINE_SIZE = 256 };

/* Who said so; a later one overrules an earlier. */
enum fact_source { SOURCE_DEFAULT, SOURCE_FLAG, SOURCE_GUESS, SOURCE_DUMP, SOURCE_LOG };

struct fact_origin {
    enum fact_source source;
    bool of_load; /* It goes with the model that is loaded now. */
};

struct facts {
    struct setting *settings; /* They own their strings, as do findings and cited. */
    struct fact_origin *origins;
    size_t count;
    struct table asked;
    struct table measures; /* Figures about the start itself, for its slowdowns. */
    struct log_finding *findings;
    size_t finding_count;
    struct setting **cited; /* The arguments that checks have pointed to. */
    size_t cited_count;
    int64_t tp_size; /* These three place each line's rank, so they are kept at hand. */
    int64_t pp_size;
    bool replicas_share_ranks;
};

struct rank_place {
    int rank;     /* -1 stands for all lines that name none. */
    int passed;   /* How many steps lie behind it. */
    bool current; /* It has been heard since the last gap. */
};

/* Phases, and how far each rank is. A step is a marker that every rank prints. */
struct phase_tracker {
    struct phase_span *spans;
    size_t span_count;
    uint16_t *steps; /* Rules, in the order in which the foremost rank printed them. */
    size_t step_count;
    struct rank_place *ranks;
    size_t rank_count;
    int *behind;
    size_t closing_step; /* Counted from 1: the step that ends this phase; else 0. */
    enum phase interrupted;
    enum phase own_phase; /* The last that a line began which was not relayed. */
    struct strbuf rank_addresses;
    uint64_t last_marker;
    bool has_gap;
    bool after_gap;
    bool unsure; /* No marker has come since the start or the last gap. */
};

enum weight {
    WEIGHT_NONE,
    WEIGHT_CASCADE,
    WEIGHT_VAGUE,
    WEIGHT_VICTIM,
    WEIGHT_GENERAL,
    WEIGHT_LIKELY,
    WEIGHT_SPECIFIC,
};

/* The search for the root cause. */
struct blame {
    enum weight weight;
    char *line;
    char *detail;
    bool wrapped;
    bool wants_next_line;
    int64_t line_number;   /* As the others here, by summary.line_count. */
    int64_t frame_line;    /* The last line of a Python traceback's frames. */
    int64_t chain_line;    /* Where the chain of tracebacks began. */
    int64_t link_line;     /* Where it last went on. */
    int64_t excused_until; /* Errors up to this line are harmless. */
    bool chain_goes_on;
    bool chain_excused;
    enum cause frame_cause;
    bool outlived;           /* Ordinary lines have come since the last error. */
    bool closed;             /* A closing line has come, and no ordinary line since. */
    bool terse;              /* The exception has no message, or only a key. */
    bool ended_from_outside; /* By a manager or a scheduler. What follows is its teardown. */
    bool doomed;             /* A fatal traceback has begun. */
};

/* Lines of a file's backlog are dated by their own stamps, until one comes with a true time. */
struct log_clock {
    bool has_start; /* See log_parser_set_start. */
    int64_t started_ms;
    int64_t started_wall_ms;
    int64_t stamp_ms;
    int64_t offset_ms; /* From stamps to true times; UNKNOWN until then. */
    int64_t now_ms;
    bool has_true_time;
    bool stamp_is_date;
    char last_stamp[40];
    size_t last_stamp_length;
};

struct log_parser {
    struct summary summary;
    const struct profiles *profiles;
    const struct profile *profile;
    bool engine_is_sure;
    struct pattern *ready;
    struct ray_node *ray_node;
    enum log_outcome outcome; /* Also with no engine, when the summary has none. */
    bool has_loaded;
    uint64_t fired[PROFILE_RULES_MAX / 64];
    struct arguments arguments;
    struct facts *facts;
    struct phase_tracker phases;
    struct blame blame;
    struct log_clock clock;
    int64_t throughput_ms;
    uint64_t failed_requests[4]; /* Hashes of the last ones, whose error every rank repeats. */
    const struct table *figures; /* Only in the copy that finds slowdowns. */
    int phrase_depth;            /* Above 0 only in the copy that expands a phrase. */
    char last_line[LAST_LINE_SIZE];
};

static inline const struct rule *rule_of(const struct log_parser *parser,
                                         const struct literal_hit *hit)
{
    return parser->profile->rules.rules[hit->owner];
}

static inline bool has_fired(const struct log_parser *parser, size_t rule)
{
    return parser->fired[rule / 64] >> rule % 64 & 1;
}

/* log_parser.c: name is a rule that has applied in this run, or a fact or argument that is set. */
bool condition_is_met(const struct log_parser *parser, const char *name);

/* line_time.c */
int64_t clock_date(struct log_parser *parser, const struct line *line,
                   const struct log_line *source);

/* phase_tracker.c */
void phase_tracker_begin(struct log_parser *parser, int64_t position);
void phase_tracker_enter(struct log_parser *parser, enum phase phase, const struct line *line);
void phase_tracker_follow(struct log_parser *parser, const struct line *line);
void phase_tracker_pass_any_line(struct log_parser *parser, const struct line *line);
void phase_tracker_skip(struct log_parser *parser);
void phase_tracker_clear(struct phase_tracker *phases);

/* ranks.c */
int ranks_of_line(const struct log_parser *parser, const struct line *line);
size_t ranks_pass(struct log_parser *parser, int rank, size_t rule); /* The step, from 1; or 0. */
bool ranks_is_behind(const struct log_parser *parser, int rank);
bool ranks_all_passed(const struct log_parser *parser, size_t step);
void ranks_note_address(struct log_parser *parser, const struct line *line);
void ranks_publish(struct log_parser *parser);

/* root_cause.c */
bool blame_is_source_code(const struct log_parser *parser, const struct line *line);
bool blame_is_idle(const struct log_parser *parser); /* No error or traceback is open. */
void blame_follow(struct log_parser *parser, const struct line *line);
void blame_withdraw(struct log_parser *parser); /* It went on, so what went before was harmless. */
void blame_end(struct log_parser *parser);

/* facts.c */
void facts_derive(struct log_parser *parser, enum fact_source source);
void facts_take(struct log_parser *parser, const struct line *line, const struct literal_hit *hit);
void facts_forget_load(struct log_parser *parser);
enum fact_source facts_source(const struct log_parser *parser, const struct setting *fact);
const char *facts_lookup(const struct log_parser *parser, const char *key); /* Or an argument. */
const char *facts_respell(const struct log_parser *parser, const char *key, const char *value);
void facts_free(struct facts *facts);
void setting_assign(struct setting *to, const struct setting *from); /* Copies the strings. */

/* findings.c */
void findings_raise(struct log_parser *parser, enum finding_id id, struct quote evidence);
void findings_review(struct log_parser *parser);
void findings_clear(struct facts *facts);

/* slowdowns.c */
void slowdowns_measure(struct log_parser *parser, const struct line *line, const struct rule *rule);

/* serving.c */
void serving_take(struct log_parser *parser, const struct line *line);
void serving_clear(struct log_parser *parser);

/* template.c: {1} is a group of the pattern, which matched subject; {name} is a fact or argument.
 * False if one outside [brackets] is not known; a part in brackets is then just left out. */
bool template_expand(const struct log_parser *parser, const char *template,
                     const struct pattern *pattern, const char *subject, struct strbuf *out);
/* Appends the first of the choices, a template or a list of them, in which all is known. */
bool template_choose(const struct log_parser *parser, const cJSON *choices,
                     const struct pattern *pattern, const char *subject, struct strbuf *out);
/* The same, through the profile's files in turn. */
bool template_look_up(const struct log_parser *parser, const char *section, const char *key,
                      struct strbuf *out);
#endif
