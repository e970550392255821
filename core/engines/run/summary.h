/* What the log and the command line of one run say. Read-only outside core/engines. */
#ifndef CW_ENGINES_RUN_SUMMARY_H
#define CW_ENGINES_RUN_SUMMARY_H
#include "core/base/strbuf.h"
#include "core/base/unknown.h"
#include "core/engines/load/profiles.h"
#include "core/engines/settings/ray_node.h"

enum log_outcome {
    OUTCOME_NONE, /* No engine is known, and no `ready` pattern is set. */
    OUTCOME_STARTING,
    OUTCOME_READY,
    OUTCOME_FAILED,
    OUTCOME_STOPPING,
    OUTCOME_STOPPED,
};

/* A line that is evidence of something. With no such line, text is NULL. */
struct quote {
    const char *text; /* Cut to a readable length around what matters. */
    int64_t position; /* As in the line that was fed. */
    int64_t at_ms;
};

/* One stay in a phase; phases repeat. It lasts until the next one begins. */
struct phase_span {
    enum phase phase;
    int64_t begin_ms;
    int64_t done_ms; /* When every rank here had printed its end marker; else UNKNOWN. */
    int64_t longest_silence_ms;
    int64_t position;
};

struct progress_bar {
    int64_t done; /* UNKNOWN, as is total, if the current phase has shown no bar. */
    int64_t total;
    int64_t at_ms;
    int64_t left_ms;  /* The bar's own estimate at at_ms, or UNKNOWN. */
    const char *unit; /* "shard", "batch"; may be NULL. */
};

enum value_type { VALUE_NULL, VALUE_BOOL, VALUE_NUMBER, VALUE_STRING };

/* A resolved fact or an engine argument. Lists and dicts are strings, as the engine wrote them. */
struct setting {
    const char *key; /* With underscores. */
    enum value_type type;
    const char *value;     /* "true", "8", "bf16", "null". */
    const char *requested; /* For a fact: what was asked for, if that is known and differs. */
    struct quote evidence;
    bool per_node; /* It differs by nature between the members of a group, or between starts. */
};

struct log_finding {
    enum finding_id id;
    const char *text; /* A sentence with this run's figures. */
    struct quote evidence;
};

/* The newest statistics line. Unknown figures are NAN or UNKNOWN. */
struct serving_figures {
    int64_t at_ms;
    double tokens_per_s;
    int64_t running;
    int64_t queued;
    double kv_usage; /* 0 to 1. */
};

enum { TALLY_STEPS = 6, TALLY_STEP_MS = 10000 };

/* How the requests of a minute went, up to the log's last sign of one. */
struct request_tally {
    int64_t at_ms; /* When steps[0] began. The later steps are older. */
    struct request_counts {
        int responses;
        int errors; /* Those of the responses that were 5xx. */
        int failed_transfers;
    } steps[TALLY_STEPS];
    int successes_in_a_row;
    bool blames_peer; /* The last transfer error calls the other side dead. */
    struct quote error;
    struct quote transfer_error;
    struct quote rdma_error; /* The last while it served. The server lives on after one. */
};

/* What a run had more of than is kept. */
enum drop { DROP_ARGUMENTS = 1, DROP_FACTS = 2, DROP_RANKS = 4, DROP_PHASES = 8 };

struct summary {
    const struct engine *engine; /* NULL until it is known. */
    enum log_outcome outcome;
    enum phase phase;
    unsigned drops; /* Of enum drop. */
    const struct phase_span *spans;
    size_t span_count;
    struct progress_bar bar;

    /* How far it is, to compare with a peer: the count of markers that every rank prints and that
     * the foremost rank on this host has passed. */
    int milestone;
    const int *behind_ranks; /* Ascending; only while starting. */
    size_t behind_count;
    const char *rank_addresses; /* Whence Ray relayed lines, each between spaces; or NULL. */
    int first_rank;             /* The lowest rank seen on this host, or -1. */
    bool headless;     /* A worker that will never say it is ready: its head's word counts. */
    bool awaits_nodes; /* Its last word is that its Ray cluster is too small. */
    const struct ray_node *ray_node; /* Set if its command is a Ray node's, and no engine's. */

    int64_t first_line_ms;
    int64_t last_line_ms;     /* Not counting the lines that probes cause. */
    int64_t last_progress_ms; /* The last new marker, or bar that moved. */
    int64_t ready_ms;         /* UNKNOWN if it serves but the line that said so was not seen. */
    const char *last_line;    /* The last that means something, without its prefix; may be NULL. */
    int64_t line_count;
    bool recognised; /* Some line was of a kind that the profile knows. */

    /* When failed, the root cause. A run that has not failed by its log alone holds here the best
     * candidate, if any, for when its process turns out to have ended. */
    enum cause cause;
    struct quote cause_line;
    int64_t failed_ms;

    const struct setting *facts;       /* Among them, where known: engine_version, model, port, */
    size_t fact_count;                 /* tp_size, nnodes, node_rank, rendezvous (HOST:PORT). */
    const struct arguments *arguments; /* Packed, being hundreds: read them with summary_arg. */
    size_t arg_count;
    const struct log_finding *findings;
    size_t finding_count;
    struct serving_figures serving;
    struct request_tally requests;
    double peak_tokens_per_s; /* 0 if none was seen. */
    uint64_t measures_revision;
    uint64_t settings_revision; /* Rises whenever facts, args or findings change. */
};

const struct setting *summary_fact(const struct summary *summary, const char *key); /* Or NULL. */
int64_t summary_fact_int(const struct summary *summary, const char *key); /* Or UNKNOWN. */

/* An engine argument, by an index below arg_count. Its strings are good until the next line. */
struct setting summary_arg(const struct summary *summary, size_t index);
bool summary_find_arg(const struct summary *summary, const char *key, struct setting *found);
/* Only its value, or else that of a flag which the logged arguments leave out; or NULL. */
const char *summary_arg_or_flag(const struct summary *summary, const char *key);
bool summary_has_flag(const struct summary *summary, const char *key); /* On its command line. */

void summary_describe_drops(const struct summary *summary, struct strbuf *out); /* If it has any. */
#endif
