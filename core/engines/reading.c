#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/state.h"

static void publish_outcome(struct reading *reading)
{
    reading->summary.outcome =
        reading->summary.engine || reading->ready ? reading->outcome : OUTCOME_NONE;
}

static void begin_run(struct reading *reading, int64_t position)
{
    struct summary *summary = &reading->summary;
    blame_acquit(reading);
    reading->blame = (struct blame){0};
    reading->outcome = OUTCOME_STARTING;
    reading->throughput_ms = summary->ready_ms = summary->failed_ms = UNKNOWN;
    summary->first_line_ms = summary->last_progress_ms = reading->clock.now_ms;
    summary->serving = (struct serving_figures){UNKNOWN, NAN, UNKNOWN, UNKNOWN, NAN};
    memset(reading->fired, 0, sizeof reading->fired);
    course_begin(reading, position);
}

static void adopt(struct reading *reading, const struct profile *profile, bool sure)
{
    reading->engine_is_sure = sure;
    if (profile == reading->profile)
        return;
    /* Rules are known by their place in the profile, so what they have done means nothing now. */
    memset(reading->fired, 0, sizeof reading->fired);
    reading->course.step_count = reading->course.closing_step = 0;
    for (size_t i = 0; i < reading->course.rank_count; i++)
        reading->course.ranks[i].passed = 0;
    reading->profile = reading->arguments.profile = profile;
    reading->summary.engine = &profile->engine;
    publish_outcome(reading);
}

struct reading *reading_new(const struct profiles *profiles, const char *engine, const char *ready)
{
    struct reading *reading = mem_alloc(1, sizeof *reading);
    struct error ignored; /* The fleet file's reader has checked both. */
    reading->profiles = profiles;
    reading->profile = reading->arguments.profile = profiles->generic;
    reading->ready = ready ? pattern_new(ready, PATTERN_PLAIN, &ignored) : NULL;
    reading->facts = mem_alloc(1, sizeof *reading->facts);
    reading->facts->tp_size = reading->facts->pp_size = 1;
    reading->clock =
        (struct log_clock){.stamp_ms = UNKNOWN, .offset_ms = UNKNOWN, .now_ms = UNKNOWN};
    reading->summary = (struct summary){
        .first_rank = -1,
        .last_line_ms = UNKNOWN,
        .cause_line = {NULL, UNKNOWN, UNKNOWN},
        .arguments = &reading->arguments,
    };
    begin_run(reading, UNKNOWN);
    for (size_t i = 0; i < profiles->engine_count; i++)
        if (text_equal(profiles->engines[i]->engine.name, engine))
            adopt(reading, profiles->engines[i], true);
    publish_outcome(reading);
    return reading;
}

void reading_free(struct reading *reading)
{
    if (!reading)
        return;
    blame_acquit(reading);
    course_clear(&reading->course);
    facts_free(reading->facts);
    arguments_clear(&reading->arguments);
    pattern_free(reading->ready);
    free(reading);
}

void reading_assume(struct reading *reading, const struct engine *engine)
{
    const struct profiles *profiles = reading->profiles;
    for (size_t i = 0; i < profiles->engine_count && !reading->summary.engine; i++)
        if (&profiles->engines[i]->engine == engine)
            adopt(reading, profiles->engines[i], false);
}

void reading_set_command_line(struct reading *reading, const char *command_line)
{
    size_t arguments_at = 0;
    const struct profile *profile =
        command_line ? profile_for_command(reading->profiles, command_line, &arguments_at) : NULL;
    if (!profile)
        return;
    if (!reading->engine_is_sure)
        adopt(reading, profile, true);
    struct table former = reading->arguments.flags;
    reading->arguments.flags = (struct table){0};
    arguments_read_flags(&reading->arguments, command_line + arguments_at);
    const struct strbuf *flags = &reading->arguments.flags.text;
    if (flags->length != former.text.length ||
        memcmp(strbuf_text(flags), strbuf_text(&former.text), flags->length) != 0)
        facts_derive(reading, SOURCE_FLAG);
    table_clear(&former);
}

static void detect(struct reading *reading, const struct log_line *line)
{
    const struct profiles *profiles = reading->profiles;
    struct literal_hit hits[LITERAL_HITS_MAX];
    size_t count = literals_find(profiles->signs.literals, line->text, line->length, hits);
    for (size_t i = 0; i < count && !reading->engine_is_sure; i++) {
        const struct rule *sign = profiles->signs.rules[hits[i].owner];
        bool sure = !(sign->traits & IS_WEAK);
        if ((sure || !reading->summary.engine) &&
            (!sign->match || pattern_find(sign->match, line->text, line->length, 0)))
            adopt(reading, profiles->sign_owners[hits[i].owner], sure);
    }
}

/* A condition names a rule that has applied in this run, or a fact or argument that is set. */
static bool holds(const struct reading *reading, const char *name)
{
    const struct rule_set *set = &reading->profile->rules;
    for (size_t i = 0; i < set->count; i++)
        if (has_fired(reading, i) && text_equal(set->rules[i]->id, name))
            return true;
    const char *value = facts_lookup(reading, name);
    return value && !text_equal(value, "false") && !text_equal(value, "null");
}

static bool applies(const struct reading *reading, const struct rule *rule, enum log_origin origin)
{
    return (!rule->during || rule->during >> reading->summary.phase & 1) &&
           (!(rule->traits & IS_MANAGER) || origin == LOG_FROM_MANAGER) &&
           (!rule->only_if || holds(reading, rule->only_if)) &&
           (!rule->unless || !holds(reading, rule->unless));
}

/* Leaves the line with the rules that apply at this point of the run. */
static void select_rules(const struct reading *reading, struct line *line, enum log_origin origin)
{
    size_t found = line->hit_count;
    bool quoted = found > 0 && blame_is_source_code(reading, line);
    line->hit_count = 0;
    line->traits = 0;
    for (size_t i = 0; i < found && !(line->traits & (IS_FINAL | IS_HARMLESS | IS_PROBE)); i++) {
        const struct rule *rule = rule_of(reading, &line->hits[i]);
        if ((quoted && !(rule->traits & IS_OPENER)) || !applies(reading, rule, origin))
            continue;
        line->hits[line->hit_count++] = line->hits[i];
        line->traits |= rule->traits;
    }
}

bool reading_is_next_run(const struct reading *reading, const struct log_line *log_line)
{
    struct line line;
    if (reading->summary.line_count == 0 ||
        literals_find(reading->profile->openers, log_line->text, log_line->length, line.hits) == 0)
        return false;
    line_read(&line, reading->profile, log_line->text, log_line->length);
    select_rules(reading, &line, log_line->origin);
    bool over = reading->outcome != OUTCOME_STARTING && reading->outcome != OUTCOME_READY;
    for (size_t i = 0; i < line.hit_count; i++) {
        unsigned traits = rule_of(reading, &line.hits[i])->traits;
        bool under_way =
            reading->summary.phase != PHASE_LAUNCH || has_fired(reading, line.hits[i].owner);
        if ((traits & (IS_OPENER | IS_REOPENER) && over) || (traits & IS_OPENER && under_way))
            return true;
    }
    return false;
}

bool reading_is_routine(const struct reading *reading, const char *text, size_t length)
{
    if (reading->outcome != OUTCOME_READY || !reading->engine_is_sure ||
        reading->arguments.awaited || !blame_is_idle(reading))
        return false;
    struct literal_hit hits[LITERAL_HITS_MAX];
    size_t count = literals_find(reading->profile->rules.literals, text, length, hits);
    for (size_t i = 0; i < count; i++)
        if (rule_of(reading, &hits[i])->is_eventful)
            return false;
    return true;
}

static void note_time(struct reading *reading, const struct line *line)
{
    struct summary *summary = &reading->summary;
    struct course *course = &reading->course;
    if (summary->line_count == 1)
        course->spans[0].position = line->position;
    if (!is_known(summary->first_line_ms) && is_known(line->at_ms)) {
        summary->first_line_ms = summary->last_progress_ms = line->at_ms;
        for (size_t i = 0; i < course->span_count; i++)
            course->spans[i].begin_ms = line->at_ms;
    }
    if (line->traits & IS_PROBE)
        return;
    struct phase_span *span = &course->spans[course->span_count - 1];
    int64_t silence_ms = span_between(summary->last_line_ms, line->at_ms);
    if (silence_ms > span->longest_silence_ms && !course->after_gap)
        span->longest_silence_ms = silence_ms;
    course->after_gap = false;
    summary->last_line_ms = line->at_ms;
}

static void take_settings(struct reading *reading, const struct line *line)
{
    struct arguments *arguments = &reading->arguments;
    if (arguments->awaited && arguments_continue_dump(arguments, line))
        facts_derive(reading, SOURCE_DUMP);
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(reading, &line->hits[i]);
        if (rule->dump && arguments_begin_dump(arguments, line, &line->hits[i], rule->dump))
            facts_derive(reading, SOURCE_DUMP);
        if (rule->facts || rule->finding >= 0)
            facts_take(reading, line, &line->hits[i]);
    }
}

static void follow_start(struct reading *reading, const struct line *line)
{
    struct summary *summary = &reading->summary;
    course_follow(reading, line);
    /* With no markers to go by, any line that says something new is progress. */
    if (!summary->engine && !(line->traits & (IS_NOISE | IS_PROBE | IS_BAR)))
        course_pass_any_line(reading, line);
    bool said = line->traits & IS_READY ||
                (reading->ready && pattern_find(reading->ready, line->text, line->length, 0));
    if (!said && !(line->traits & IS_TRAFFIC && reading->course.unsure && summary->engine))
        return;
    course_enter(reading, PHASE_SERVING, line);
    reading->outcome = OUTCOME_READY;
    summary->ready_ms = said ? line->at_ms : UNKNOWN;
    ranks_publish(reading);
}

static void follow_outcome(struct reading *reading, const struct line *line)
{
    if (line->traits & IS_RETRY) {
        blame_acquit(reading);
        reading->blame.doomed = false;
        reading->summary.failed_ms = UNKNOWN;
        if (reading->outcome == OUTCOME_FAILED)
            reading->outcome = OUTCOME_STARTING;
    }
    if (line->traits & (IS_STOPPING | IS_STOPPED) && reading->outcome != OUTCOME_FAILED) {
        bool over = line->traits & IS_STOPPED || reading->outcome == OUTCOME_STOPPED;
        reading->outcome = over ? OUTCOME_STOPPED : OUTCOME_STOPPING;
        ranks_publish(reading);
    }
    blame_follow(reading, line);
    /* A fatal traceback would have ended by now, so that was none. */
    if (line->traits & IS_READY && reading->outcome == OUTCOME_STARTING)
        reading->blame.doomed = false;
    if (reading->blame.doomed)
        return;
    if (reading->outcome == OUTCOME_STARTING)
        follow_start(reading, line);
    if (reading->outcome == OUTCOME_READY && line->traits & IS_TRAFFIC)
        blame_acquit(reading);
}

static void take_line(struct reading *reading, struct line *line, const struct log_line *source)
{
    struct summary *summary = &reading->summary;
    line->position = source->position;
    line->at_ms = clock_date(reading, line, source);
    line->rank = ranks_of_line(reading, line);
    if (line->rank >= 0 && (summary->first_rank < 0 || line->rank < summary->first_rank))
        summary->first_rank = line->rank;
    select_rules(reading, line, source->origin);
    if (line->traits & IS_RELOAD) {
        facts_forget_load(reading);
        reading->has_loaded = true;
        begin_run(reading, line->position);
    }
    note_time(reading, line);
    summary->recognised |= line->hit_count > 0 || line->groups[GROUP_TIME].length > 0;
    size_t indent = line_indent(line);
    if (indent == line->body_length)
        return;
    take_settings(reading, line);
    follow_outcome(reading, line);
    if (reading->outcome == OUTCOME_READY || reading->outcome == OUTCOME_STOPPING)
        serving_take(reading, line);
    for (size_t i = 0; i < line->hit_count; i++)
        reading->fired[line->hits[i].owner / 64] |= UINT64_C(1) << line->hits[i].owner % 64;
    if (!(line->traits & (IS_NOISE | IS_HARMLESS | IS_PROBE)) &&
        (indent < 2 || line->traits & IS_BAR) &&
        summary->line_count > reading->blame.excused_until) {
        line_excerpt(line, 0, reading->last_line, sizeof reading->last_line);
        summary->last_line = reading->last_line;
    }
}

void reading_feed(struct reading *reading, const struct log_line *log_line)
{
    reading->summary.line_count++;
    if (!reading->engine_is_sure)
        detect(reading, log_line);
    struct line line;
    for (size_t at = 0; at < log_line->length; at += line.length) {
        line_read(&line, reading->profile, log_line->text + at, log_line->length - at);
        take_line(reading, &line, log_line);
    }
    publish_outcome(reading);
}

void reading_skip(struct reading *reading)
{
    course_skip(reading);
    reading->blame.excused_until = 0;
    reading->blame.chain_excused = reading->blame.wants_next_line = false;
}

void reading_end(struct reading *reading)
{
    blame_end(reading);
    if (reading->outcome == OUTCOME_STOPPING)
        reading->outcome = OUTCOME_STOPPED;
    publish_outcome(reading);
}

const struct summary *reading_summary(const struct reading *reading)
{
    return &reading->summary;
}

void reading_advise(const struct reading *reading, enum cause cause, struct strbuf *out)
{
    if (cause == CAUSE_NONE)
        return;
    char topic[64];
    snprintf(topic, sizeof topic, "%s/%s", cause_names[cause], phase_names[reading->summary.phase]);
    const char *sentence = profile_text(reading->profile, "advice", topic);
    if (!sentence)
        sentence = profile_text(reading->profile, "advice", cause_names[cause]);
    /* The figures of the log's own candidate say nothing about a cause found elsewhere. */
    struct reading view = *reading;
    if (cause != reading->summary.cause)
        view.blame.detail = NULL;
    if (sentence)
        template_expand(&view, sentence, NULL, NULL, out);
}
