/* Tells a viewer how to show a line. It goes by the line alone, not by the state of the run. */
#include <string.h>

#include "core/engines/match/json_line.h"
#include "core/engines/run/state.h"

static enum line_level level_of(const struct line *line, uint64_t traits, bool names_cause)
{
    char letter = line_level_letter(line);
    if (traits & (IS_HARMLESS | IS_EXCUSE))
        return letter == 'I' || (!letter && !(traits & IS_WARNING)) ? LEVEL_INFO : LEVEL_WARNING;
    if (traits & (IS_FATAL | IS_DOOM) || letter == 'E' || letter == 'C' || letter == 'F')
        return LEVEL_ERROR;
    if (letter == 'W' || traits & IS_WARNING)
        return LEVEL_WARNING;
    if (letter)
        return letter == 'D' || letter == 'T' ? LEVEL_DEBUG : LEVEL_INFO;
    return names_cause || traits & (IS_WRAPPER | IS_TRACEBACK) ? LEVEL_ERROR : LEVEL_INFO;
}

static struct line_marks marks_of(const struct log_parser *parser, const struct line *line)
{
    uint64_t traits = 0;
    bool names_cause = false;
    for (size_t i = 0; i < line->hit_count && !(traits & (IS_FINAL | IS_HARMLESS | IS_PROBE));
         i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (line_starts_with(line, "    ") && !(rule->traits & IS_BAR))
            continue;
        traits |= rule->traits | (rule->finding >= 0 ? IS_WARNING : 0);
        names_cause |= rule->cause && !(rule->traits & IS_FRAME);
    }
    enum line_level level = level_of(line, traits, names_cause);
    bool probe_went_well = traits & IS_PROBE && !(traits & IS_WARNING);
    return (struct line_marks){
        .level = level,
        .rank = ranks_of_line(parser, line),
        .body = (size_t)(line->body - line->text),
        .noise = level != LEVEL_ERROR && (traits & (IS_NOISE | IS_HARMLESS) || probe_went_well),
        .bar = traits & IS_BAR,
    };
}

struct line_marks log_parser_marks(const struct log_parser *parser, const char *text, size_t length)
{
    struct line line;
    struct strbuf plain = {0};
    if (json_line_to_text(text, length, &plain)) {
        line_read(&line, parser->profile, plain.data, strcspn(plain.data, "\n"));
        struct line_marks marks = marks_of(parser, &line);
        marks.body = 0;
        strbuf_free(&plain);
        return marks;
    }
    line_read(&line, parser->profile, text, length);
    struct line_marks marks = marks_of(parser, &line);
    if (line.length == length)
        return marks;
    /* Something is glued to the bar, and must not be folded away with it. */
    line_read(&line, parser->profile, text + line.length, length - line.length);
    struct line_marks glued = marks_of(parser, &line);
    if (glued.noise || glued.bar || line_indent(&line) == line.body_length)
        return marks;
    glued.body = marks.body;
    return glued;
}
