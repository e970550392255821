#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/json_line.h"
#include "core/engines/match/secrets.h"
#include "core/engines/run/state.h"

static void publish_outcome(struct log_parser *parser)
{
    parser->summary.outcome =
        parser->summary.engine || parser->ready ? parser->outcome : OUTCOME_NONE;
}

static void begin_run(struct log_parser *parser, int64_t position)
{
    struct summary *summary = &parser->summary;
    blame_withdraw(parser);
    parser->blame = (struct blame){0};
    parser->outcome = OUTCOME_STARTING;
    parser->throughput_ms = summary->ready_ms = summary->failed_ms = UNKNOWN;
    summary->first_line_ms = summary->last_progress_ms = parser->clock.now_ms;
    summary->last_line_ms = UNKNOWN;
    serving_clear(parser);
    memset(parser->fired, 0, sizeof parser->fired);
    phase_tracker_begin(parser, position);
}

static void adopt(struct log_parser *parser, const struct profile *profile, bool sure)
{
    parser->engine_is_sure = sure;
    if (profile == parser->profile)
        return;
    /* Rules are known by their place in the profile, so what they have done means nothing now. */
    memset(parser->fired, 0, sizeof parser->fired);
    parser->phases.step_count = parser->phases.closing_step = 0;
    for (size_t i = 0; i < parser->phases.rank_count; i++)
        parser->phases.ranks[i].passed = 0;
    parser->profile = parser->arguments.profile = profile;
    parser->summary.engine = &profile->engine;
    publish_outcome(parser);
}

struct log_parser *log_parser_new(const struct profiles *profiles, const char *engine,
                                  const char *ready)
{
    struct log_parser *parser = mem_alloc(1, sizeof *parser);
    struct error ignored; /* The fleet file's reader has checked both. */
    parser->profiles = profiles;
    parser->profile = parser->arguments.profile = profiles->generic;
    parser->ready = ready ? pattern_new(ready, PATTERN_PLAIN, &ignored) : NULL;
    parser->facts = mem_alloc(1, sizeof *parser->facts);
    parser->facts->tp_size = parser->facts->pp_size = 1;
    parser->clock =
        (struct log_clock){.stamp_ms = UNKNOWN, .offset_ms = UNKNOWN, .now_ms = UNKNOWN};
    parser->summary = (struct summary){
        .first_rank = -1,
        .cause_line = {NULL, UNKNOWN, UNKNOWN},
        .arguments = &parser->arguments,
    };
    begin_run(parser, UNKNOWN);
    for (size_t i = 0; i < profiles->engine_count; i++)
        if (text_equal(profiles->engines[i]->engine.name, engine))
            adopt(parser, profiles->engines[i], true);
    publish_outcome(parser);
    return parser;
}

void log_parser_free(struct log_parser *parser)
{
    if (!parser)
        return;
    blame_withdraw(parser);
    phase_tracker_clear(&parser->phases);
    serving_clear(parser);
    facts_free(parser->facts);
    arguments_clear(&parser->arguments);
    pattern_free(parser->ready);
    free(parser->ray_node);
    free(parser);
}

void log_parser_assume(struct log_parser *parser, const struct engine *engine)
{
    const struct profiles *profiles = parser->profiles;
    for (size_t i = 0; i < profiles->engine_count && !parser->summary.engine; i++)
        if (&profiles->engines[i]->engine == engine)
            adopt(parser, profiles->engines[i], false);
}

static void set_ray_node(struct log_parser *parser, const char *command_line)
{
    struct ray_node node;
    free(parser->ray_node);
    parser->ray_node = ray_node_parse(command_line, &node) ? mem_copy(&node, 1, sizeof node) : NULL;
    parser->summary.ray_node = parser->ray_node;
}

void log_parser_set_command_line(struct log_parser *parser, const char *command_line)
{
    size_t arguments_at = 0;
    const struct profile *profile =
        command_line ? profile_for_command(parser->profiles, command_line, &arguments_at) : NULL;
    set_ray_node(parser, profile ? NULL : command_line);
    if (!profile)
        return;
    if (!parser->engine_is_sure)
        adopt(parser, profile, true);
    struct table former = parser->arguments.flags;
    parser->arguments.flags = (struct table){0};
    arguments_read_flags(&parser->arguments, command_line + arguments_at);
    const struct strbuf *flags = &parser->arguments.flags.text;
    if (flags->length != former.text.length ||
        memcmp(strbuf_text(flags), strbuf_text(&former.text), flags->length) != 0)
        facts_derive(parser, SOURCE_FLAG);
    table_clear(&former);
}

static void detect(struct log_parser *parser, const struct log_line *line)
{
    const struct profiles *profiles = parser->profiles;
    struct literal_hit hits[LITERAL_HITS_MAX];
    size_t count = literals_find(profiles->signs.literals, line->text, line->length, hits);
    for (size_t i = 0; i < count && !parser->engine_is_sure; i++) {
        const struct rule *sign = profiles->signs.rules[hits[i].owner];
        bool sure = !(sign->traits & IS_WEAK);
        if ((sure || !parser->summary.engine) &&
            (!sign->match || pattern_find(sign->match, line->text, line->length, 0)))
            adopt(parser, profiles->sign_owners[hits[i].owner], sure);
    }
    parser->summary.recognised |= parser->engine_is_sure;
}

bool condition_is_met(const struct log_parser *parser, const char *name)
{
    const struct rule_set *set = &parser->profile->rules;
    for (size_t i = 0; i < set->count; i++)
        if (has_fired(parser, i) && text_equal(set->rules[i]->id, name))
            return true;
    const char *value = facts_lookup(parser, name);
    return value && !text_equal(value, "false") && !text_equal(value, "null");
}

static bool applies(const struct log_parser *parser, const struct rule *rule,
                    enum log_origin origin)
{
    return (!rule->during || rule->during >> parser->summary.phase & 1) &&
           (!(rule->traits & IS_MANAGER) || origin == LOG_FROM_MANAGER) &&
           (!rule->only_if || condition_is_met(parser, rule->only_if)) &&
           (!rule->unless || !condition_is_met(parser, rule->unless));
}

/* Leaves the line with the rules that apply at this point of the run. */
static void select_rules(const struct log_parser *parser, struct line *line, enum log_origin origin)
{
    size_t found = line->hit_count;
    bool quoted = found > 0 && blame_is_source_code(parser, line);
    bool of_child = line->groups[GROUP_CHILD].length > 0;
    line->hit_count = 0;
    line->traits = 0;
    for (size_t i = 0; i < found && !(line->traits & (IS_FINAL | IS_HARMLESS | IS_PROBE)); i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if ((quoted && !(rule->traits & IS_OPENER)) || (of_child && rule->is_eventful) ||
            !applies(parser, rule, origin))
            continue;
        line->hits[line->hit_count++] = line->hits[i];
        line->traits |= rule->traits;
    }
}

static bool opens_next_run(const struct log_parser *parser, const struct log_line *log_line)
{
    struct line line;
    if (parser->summary.line_count == 0 ||
        literals_find(parser->profile->openers, log_line->text, log_line->length, line.hits) == 0)
        return false;
    line_read(&line, parser->profile, log_line->text, log_line->length);
    select_rules(parser, &line, log_line->origin);
    bool over = parser->outcome != OUTCOME_STARTING && parser->outcome != OUTCOME_READY;
    for (size_t i = 0; i < line.hit_count; i++) {
        uint64_t traits = rule_of(parser, &line.hits[i])->traits;
        bool under_way =
            parser->summary.phase != PHASE_LAUNCH || has_fired(parser, line.hits[i].owner);
        if ((traits & (IS_OPENER | IS_REOPENER) && over) || (traits & IS_OPENER && under_way))
            return true;
    }
    return false;
}

bool log_parser_is_next_run(const struct log_parser *parser, const struct log_line *log_line)
{
    struct strbuf plain = {0};
    if (!json_line_to_text(log_line->text, log_line->length, &plain))
        return opens_next_run(parser, log_line);
    struct log_line first = *log_line;
    first.text = plain.data;
    first.length = strcspn(plain.data, "\n");
    bool opens = opens_next_run(parser, &first);
    strbuf_free(&plain);
    return opens;
}

bool log_parser_is_routine(const struct log_parser *parser, const char *text, size_t length)
{
    if (parser->outcome != OUTCOME_READY || !parser->engine_is_sure || parser->arguments.awaited ||
        !blame_is_idle(parser))
        return false;
    struct literal_hit hits[LITERAL_HITS_MAX];
    return literals_find(parser->profile->serving_events, text, length, hits) == 0;
}

static void note_time(struct log_parser *parser, const struct line *line)
{
    struct summary *summary = &parser->summary;
    struct phase_tracker *phases = &parser->phases;
    if (summary->line_count == 1)
        phases->spans[0].position = line->position;
    if (!is_known(summary->first_line_ms) && is_known(line->at_ms)) {
        summary->first_line_ms = summary->last_progress_ms = line->at_ms;
        for (size_t i = 0; i < phases->span_count; i++)
            phases->spans[i].begin_ms = line->at_ms;
    }
    if (line->traits & IS_PROBE)
        return;
    struct phase_span *span = &phases->spans[phases->span_count - 1];
    int64_t silence_ms = span_between(summary->last_line_ms, line->at_ms);
    if (silence_ms > span->longest_silence_ms && !phases->after_gap)
        span->longest_silence_ms = silence_ms;
    phases->after_gap = false;
    summary->last_line_ms = line->at_ms;
}

static void take_settings(struct log_parser *parser, const struct line *line)
{
    struct arguments *arguments = &parser->arguments;
    if (arguments->awaited && arguments_continue_dump(arguments, line))
        facts_derive(parser, SOURCE_DUMP);
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (rule->dump && arguments_begin_dump(arguments, line, &line->hits[i], rule->dump))
            facts_derive(parser, SOURCE_DUMP);
        if (rule->facts || rule->finding >= 0)
            facts_take(parser, line, &line->hits[i]);
        if (rule->measures)
            slowdowns_measure(parser, line, rule);
    }
}

static void follow_start(struct log_parser *parser, const struct line *line)
{
    struct summary *summary = &parser->summary;
    phase_tracker_follow(parser, line);
    if (line->traits & IS_AWAITS_NODES || !(line->traits & (IS_NOISE | IS_PROBE)))
        summary->awaits_nodes = line->traits & IS_AWAITS_NODES;
    /* With no markers to go by, any line that says something new is progress. */
    if (!summary->engine && !(line->traits & (IS_NOISE | IS_PROBE | IS_BAR)))
        phase_tracker_pass_any_line(parser, line);
    bool said = line->traits & IS_READY ||
                (parser->ready && pattern_find(parser->ready, line->text, line->length, 0));
    bool shown = parser->phases.unsure ? line->traits & (IS_TRAFFIC | IS_ANSWER)
                                       : line->traits & IS_ANSWER && summary->phase != PHASE_LAUNCH;
    if (!said && !(shown && summary->engine))
        return;
    phase_tracker_enter(parser, PHASE_SERVING, line);
    parser->outcome = OUTCOME_READY;
    summary->awaits_nodes = false;
    summary->ready_ms = said ? line->at_ms : UNKNOWN;
    ranks_publish(parser);
}

static void follow_outcome(struct log_parser *parser, const struct line *line)
{
    if (line->traits & IS_RETRY) {
        blame_withdraw(parser);
        parser->blame.doomed = false;
        parser->summary.failed_ms = UNKNOWN;
        if (parser->outcome == OUTCOME_FAILED)
            parser->outcome = OUTCOME_STARTING;
    }
    if (line->traits & (IS_STOPPING | IS_STOPPED) && parser->outcome != OUTCOME_FAILED) {
        bool over = line->traits & IS_STOPPED || parser->outcome == OUTCOME_STOPPED;
        parser->outcome = over ? OUTCOME_STOPPED : OUTCOME_STOPPING;
        ranks_publish(parser);
    }
    blame_follow(parser, line);
    /* A fatal traceback would have ended by now, so that was none. */
    if (line->traits & IS_READY && parser->outcome == OUTCOME_STARTING)
        parser->blame.doomed = false;
    if (parser->blame.doomed)
        return;
    if (parser->outcome == OUTCOME_STARTING)
        follow_start(parser, line);
    if (parser->outcome == OUTCOME_READY && line->traits & IS_TRAFFIC)
        blame_withdraw(parser);
}

static void take_line(struct log_parser *parser, struct line *line, const struct log_line *source)
{
    struct summary *summary = &parser->summary;
    line->position = source->position;
    line->at_ms = clock_date(parser, line, source);
    line->rank = ranks_of_line(parser, line);
    if (line->rank >= 0 && (summary->first_rank < 0 || line->rank < summary->first_rank))
        summary->first_rank = line->rank;
    select_rules(parser, line, source->origin);
    if (line->traits & IS_RELOAD) {
        facts_forget_load(parser);
        parser->has_loaded = true;
        begin_run(parser, line->position);
    }
    note_time(parser, line);
    summary->recognised |= line->hit_count > 0 || line->groups[GROUP_TIME].length > 0;
    size_t indent = line_indent(line);
    if (indent == line->body_length)
        return;
    take_settings(parser, line);
    follow_outcome(parser, line);
    if (parser->outcome == OUTCOME_READY || parser->outcome == OUTCOME_STOPPING)
        serving_take(parser, line);
    for (size_t i = 0; i < line->hit_count; i++)
        parser->fired[line->hits[i].owner / 64] |= UINT64_C(1) << line->hits[i].owner % 64;
    if (!(line->traits & (IS_NOISE | IS_HARMLESS | IS_PROBE)) &&
        (indent < 2 || line->traits & IS_BAR) &&
        summary->line_count > parser->blame.excused_until) {
        line_excerpt(line, 0, parser->last_line, sizeof parser->last_line);
        summary->last_line = parser->last_line;
    }
}

static void feed_text(struct log_parser *parser, const struct log_line *log_line)
{
    parser->summary.line_count++;
    if (!parser->engine_is_sure)
        detect(parser, log_line);
    struct line line;
    for (size_t at = 0; at < log_line->length; at += line.length) {
        line_read(&line, parser->profile, log_line->text + at, log_line->length - at);
        take_line(parser, &line, log_line);
    }
}

/* Escapes may have hidden a secret from the mask that the record went through. */
static void feed_record(struct log_parser *parser, struct log_line line, const char *text)
{
    struct secrets_state secrets = {0};
    struct strbuf row = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        strbuf_clear(&row);
        strbuf_add(&row, text, length);
        secrets_mask(parser->profiles, &secrets, &row);
        line.text = strbuf_text(&row);
        line.length = row.length;
        feed_text(parser, &line);
        text += length + (text[length] == '\n');
    }
    strbuf_free(&row);
}

void log_parser_feed(struct log_parser *parser, const struct log_line *log_line)
{
    struct strbuf plain = {0};
    if (json_line_to_text(log_line->text, log_line->length, &plain)) {
        feed_record(parser, *log_line, plain.data);
        strbuf_free(&plain);
    } else {
        feed_text(parser, log_line);
    }
    publish_outcome(parser);
}

void log_parser_skip(struct log_parser *parser)
{
    phase_tracker_skip(parser);
    arguments_break_dump(&parser->arguments);
    parser->blame.excused_until = 0;
    parser->blame.chain_excused = parser->blame.wants_next_line = false;
}

void log_parser_end(struct log_parser *parser)
{
    blame_end(parser);
    if (parser->outcome == OUTCOME_STOPPING)
        parser->outcome = OUTCOME_STOPPED;
    publish_outcome(parser);
}

const struct summary *log_parser_summary(const struct log_parser *parser)
{
    return &parser->summary;
}
