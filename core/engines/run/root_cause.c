/* Finds the root cause of a failure: the first specific error, past wrappers and cascades.
 * An error is only a candidate until a fatal line proves that the run is over. */
#include <ctype.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/engines/run/state.h"

enum {
    FRAME_REACH = 12,      /* Lines from a frame to its exception, when ranks interleave. */
    EXCUSE_REACH = 3,      /* Lines from a harmless message to its traceback. */
    LAST_WORDS_LINES = 60, /* Lines that may follow the error with which a saved log ends. */
    AFTERMATH_MS = 120000, /* What comes later than this after an error does not explain it. */
};

struct suspect {
    enum cause cause;
    enum weight weight;
    const struct literal_hit *hit;
    bool continued;
};

static bool follows_frames(const struct log_parser *parser)
{
    return parser->blame.frame_line > 0 &&
           parser->summary.line_count - parser->blame.frame_line <= FRAME_REACH;
}

bool blame_is_idle(const struct log_parser *parser)
{
    return parser->blame.weight == WEIGHT_NONE && !follows_frames(parser) &&
           parser->summary.line_count > parser->blame.excused_until;
}

bool blame_is_source_code(const struct log_parser *parser, const struct line *line)
{
    return line_starts_with(line, "│") ||
           (follows_frames(parser) && line_starts_with(line, "    "));
}

/* "module.SomeError: text", or any class name right below the frames. */
static bool is_exception(const struct log_parser *parser, const struct line *line)
{
    if (!follows_frames(parser))
        return false;
    const char *name = line->body;
    const char *at = name;
    const char *end = name + line->body_length;
    for (; at < end && (isalnum((unsigned char)*at) || *at == '_' || *at == '.'); at++)
        if (*at == '.')
            name = at + 1;
    size_t length = (size_t)(at - name);
    if (length < 3 || (at < end && *at != ':') || !isupper((unsigned char)name[0]) ||
        !islower((unsigned char)at[-1]) || memmem(name, length, "Warning", 7))
        return false;
    return memmem(name, length, "Error", 5) || memmem(name, length, "Exception", 9) ||
           parser->summary.line_count - parser->blame.frame_line == 1;
}

/* A frame or an exception shows that its whole chain is harmless, such as a client's. Inside a
 * fatal traceback the client is the engine itself. */
static void excuse_chain(struct log_parser *parser)
{
    struct blame *blame = &parser->blame;
    if (blame->doomed || parser->outcome == OUTCOME_FAILED)
        return;
    if (blame->line_number > blame->chain_line)
        blame_withdraw(parser);
    blame->excused_until = parser->summary.line_count;
    blame->chain_excused = true;
}

static void follow_traceback(struct log_parser *parser, const struct line *line, bool exception)
{
    struct blame *blame = &parser->blame;
    int64_t number = parser->summary.line_count;
    bool frame = line_starts_with(line, "  File \"");
    if (line->traits & IS_EXCUSE && (frame || exception)) {
        excuse_chain(parser);
    } else if (line->traits & IS_EXCUSE) {
        blame->excused_until = number + EXCUSE_REACH;
        blame->chain_excused = true;
    }
    if (line_starts_with(line, "During handling of the above exception") ||
        line_starts_with(line, "The above exception was the direct cause")) {
        blame->chain_goes_on = true;
        blame->link_line = number;
        return;
    }
    if (frame) {
        blame->frame_cause = CAUSE_NONE;
    } else if (line->traits & IS_TRACEBACK) {
        if (!blame->chain_goes_on) {
            blame->chain_line = number;
            blame->chain_excused = number <= blame->excused_until;
        }
        blame->chain_goes_on = false;
    } else if (!blame_is_source_code(parser, line)) {
        return;
    }
    blame->frame_line = number;
    if (blame->chain_excused)
        blame->excused_until = number + 1;
}

static enum weight weigh(const struct rule *rule)
{
    if (rule->traits & IS_VAGUE)
        return WEIGHT_VAGUE;
    if (rule->traits & IS_WEAK)
        return WEIGHT_LIKELY;
    static const enum weight by_rank[] = {
        [CAUSE_RANK_LAST_RESORT] = WEIGHT_VAGUE,
        [CAUSE_RANK_FOLLOWER] = WEIGHT_VICTIM,
        [CAUSE_RANK_GENERAL] = WEIGHT_GENERAL,
        [CAUSE_RANK_SPECIFIC] = WEIGHT_SPECIFIC,
    };
    return by_rank[cause_kinds[rule->cause].rank];
}

static struct suspect find_suspect(struct log_parser *parser, const struct line *line,
                                   bool exception)
{
    struct blame *blame = &parser->blame;
    struct suspect found = {0};
    for (size_t i = 0; i < line->hit_count && found.weight < WEIGHT_SPECIFIC; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (!rule->cause ||
            (rule->cause == CAUSE_OTHER && (exception || line->traits & IS_WRAPPER)))
            continue;
        if (rule->traits & IS_FRAME)
            blame->frame_cause = rule->cause;
        else if (!found.cause || weigh(rule) == WEIGHT_SPECIFIC)
            found = (struct suspect){rule->cause, weigh(rule), &line->hits[i],
                                     rule->traits & IS_CONTINUED};
    }
    if (found.cause)
        return found;
    if (exception && !(line->traits & IS_WRAPPER))
        return (struct suspect){blame->frame_cause ? blame->frame_cause : CAUSE_OTHER,
                                blame->frame_cause ? WEIGHT_LIKELY : WEIGHT_GENERAL, NULL,
                                line->body[line->body_length - 1] == ':'};
    if (exception || line->traits & (IS_FATAL | IS_DOOM))
        return (struct suspect){CAUSE_OTHER, WEIGHT_CASCADE, NULL, false};
    return (struct suspect){0};
}

static bool has_outlived_error(const struct log_parser *parser)
{
    return parser->blame.outlived && !parser->blame.doomed && parser->outcome != OUTCOME_FAILED;
}

static bool outweighs(const struct log_parser *parser, const struct line *line,
                      const struct suspect *suspect)
{
    const struct blame *blame = &parser->blame;
    const struct summary *summary = &parser->summary;
    if (line->traits & IS_CLOSING && blame->weight >= WEIGHT_VICTIM && !has_outlived_error(parser))
        return false;
    if (blame->weight < WEIGHT_GENERAL)
        return suspect->weight > blame->weight;
    if (parser->outcome == OUTCOME_FAILED && !(line->traits & IS_DECISIVE) &&
        span_between(summary->failed_ms, line->at_ms) > AFTERMATH_MS)
        return false;
    if (blame->wrapped && !(line->traits & IS_WRAPPER) && suspect->cause == summary->cause)
        return suspect->weight >= blame->weight;
    if (summary->cause != CAUSE_OTHER)
        return suspect->weight > blame->weight;
    /* An exception that no profile knows is still this host's own error. It gives way to a sure
     * cause, or to what its own chain of tracebacks goes on to say. */
    bool same_chain = blame->chain_line < blame->line_number &&
                      blame->line_number < blame->link_line && follows_frames(parser);
    return suspect->weight == WEIGHT_SPECIFIC || (same_chain && suspect->weight >= WEIGHT_GENERAL &&
                                                  (suspect->cause != CAUSE_OTHER || blame->terse));
}

static void take_detail(struct log_parser *parser, const struct line *line)
{
    struct strbuf detail = {0};
    for (size_t i = 0; i < line->hit_count && detail.length == 0; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (rule->detail &&
            !template_expand(parser, rule->detail, rule->match, line->body, &detail))
            strbuf_clear(&detail);
    }
    mem_set_string(&parser->blame.detail,
                   detail.length && detail.length < EVIDENCE_SIZE ? detail.data : NULL);
    strbuf_free(&detail);
}

static void accuse(struct log_parser *parser, const struct line *line,
                   const struct suspect *suspect)
{
    struct blame *blame = &parser->blame;
    char excerpt[CAUSE_LINE_SIZE];
    line_excerpt(line, suspect->hit ? suspect->hit->start : 0, excerpt, sizeof excerpt);
    mem_set_string(&blame->line, excerpt);
    take_detail(parser, line);
    blame->weight = suspect->weight;
    blame->wrapped = line->traits & IS_WRAPPER;
    blame->terse =
        line_starts_with(line, "KeyError") || !memchr(line->body, ' ', line->body_length);
    blame->wants_next_line = suspect->continued;
    blame->line_number = parser->summary.line_count;
    parser->summary.cause = suspect->cause;
    parser->summary.cause_line = (struct quote){blame->line, line->position, line->at_ms};
}

static void add_next_line(struct log_parser *parser, const struct line *line)
{
    struct blame *blame = &parser->blame;
    blame->wants_next_line = false;
    if (blame->chain_goes_on || blame->frame_line == parser->summary.line_count)
        return;
    char excerpt[EVIDENCE_SIZE];
    line_excerpt(line, 0, excerpt, sizeof excerpt);
    char *joined = mem_printf("%s %s", blame->line, excerpt);
    free(blame->line);
    parser->summary.cause_line.text = blame->line = joined;
}

void blame_withdraw(struct log_parser *parser)
{
    struct blame *blame = &parser->blame;
    if (blame->weight == WEIGHT_NONE)
        return;
    mem_set_string(&blame->line, NULL);
    mem_set_string(&blame->detail, NULL);
    blame->weight = WEIGHT_NONE;
    blame->wants_next_line = false;
    parser->summary.cause = CAUSE_NONE;
    parser->summary.cause_line = (struct quote){NULL, UNKNOWN, UNKNOWN};
}

static void fail(struct log_parser *parser, int64_t at_ms)
{
    if (parser->outcome == OUTCOME_FAILED)
        return;
    parser->outcome = OUTCOME_FAILED;
    parser->summary.failed_ms = at_ms;
    ranks_publish(parser);
}

/* The end begins here: an earlier traceback that the run outlived makes way for it. */
static void demote_outlived(struct log_parser *parser, const struct line *line)
{
    struct blame *blame = &parser->blame;
    enum cause cause = parser->summary.cause;
    bool same_chain = line_starts_with(line, "  ") && blame->line_number > blame->chain_line;
    if (!blame->doomed && !same_chain && (cause == CAUSE_OTHER || cause == CAUSE_IMPORT_ERROR))
        blame->weight = WEIGHT_VAGUE;
}

static bool is_excused(const struct log_parser *parser, const struct line *line)
{
    char level = line_level_letter(line);
    if (line->traits & IS_HARMLESS)
        return true;
    if (line->traits & IS_FATAL || (line->traits & IS_DOOM && !line_starts_with(line, "  ")))
        return false;
    return parser->summary.line_count <= parser->blame.excused_until || level == 'W' ||
           level == 'I' || level == 'D';
}

/* Whether the line is one that a run prints when it carries on. */
static bool shows_life(const struct line *line)
{
    char level = line_level_letter(line);
    bool is_error = level == 'E' || level == 'C' || level == 'F';
    return line->traits & IS_BAR || (line->groups[GROUP_TIME].length > 0 && !is_error &&
                                     !(line->traits & (IS_HARMLESS | IS_CLOSING)));
}

void blame_follow(struct log_parser *parser, const struct line *line)
{
    struct blame *blame = &parser->blame;
    bool exception = is_exception(parser, line);
    follow_traceback(parser, line, exception);
    if (blame->wants_next_line)
        add_next_line(parser, line);
    bool alive = shows_life(line);
    blame->outlived |= alive;
    blame->closed = line->traits & IS_CLOSING || (blame->closed && !alive);
    if (parser->outcome == OUTCOME_READY && blame->weight && !blame->doomed &&
        span_between(parser->summary.cause_line.at_ms, line->at_ms) > AFTERMATH_MS)
        blame_withdraw(parser);
    /* A stop tears processes down, and the errors that they print are no failure. */
    bool stopping = parser->outcome == OUTCOME_STOPPING || parser->outcome == OUTCOME_STOPPED ||
                    blame->ended_from_outside || line->traits & (IS_STOPPING | IS_STOPPED);
    if ((stopping && !(line->traits & IS_DECISIVE)) || is_excused(parser, line))
        return;
    if (line->traits & (IS_FATAL | IS_DOOM)) {
        blame->excused_until = 0;
        blame->chain_excused = false;
    }
    if (line->traits & IS_CLOSING && line->traits & IS_DECISIVE) {
        blame->ended_from_outside = true;
        if (has_outlived_error(parser))
            blame_withdraw(parser);
    }
    struct suspect suspect = find_suspect(parser, line, exception);
    if (suspect.weight == WEIGHT_NONE)
        return;
    bool begins_end =
        line->traits & IS_CLOSING
            ? blame->outlived
            : line->traits & IS_DOOM || (line->traits & IS_FATAL && suspect.cause != CAUSE_OTHER);
    if (parser->outcome != OUTCOME_FAILED && begins_end)
        demote_outlived(parser, line);
    blame->doomed |= (line->traits & IS_DOOM) != 0;
    /* Of two cascade lines, an exception says more than the line that announced it. */
    if (outweighs(parser, line, &suspect) ||
        (exception && blame->weight == WEIGHT_CASCADE && parser->outcome != OUTCOME_FAILED))
        accuse(parser, line, &suspect);
    blame->outlived = false;
    if (line->traits & IS_FATAL || (blame->doomed && exception))
        fail(parser, line->at_ms);
}

void blame_end(struct log_parser *parser)
{
    const struct blame *blame = &parser->blame;
    bool last_words = blame->weight >= WEIGHT_VAGUE && !blame->outlived &&
                      parser->summary.line_count - blame->line_number <= LAST_WORDS_LINES;
    if ((parser->outcome == OUTCOME_STARTING && (blame->doomed || last_words)) ||
        (parser->outcome == OUTCOME_READY && (blame->doomed || (blame->closed && last_words))))
        fail(parser, parser->summary.cause_line.at_ms);
}
