#include "core/engines/match/line.h"

#include <ctype.h>
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/unknown.h"

static void take_prefix(struct line *line, const struct prefix *prefix)
{
    struct span span;
    if (!pattern_find(prefix->pattern, line->body, line->body_length, 0))
        return;
    size_t offset = (size_t)(line->body - line->text);
    for (size_t i = 0; i < GROUP_COUNT; i++)
        if (prefix->groups[i] >= 0 && line->groups[i].length == 0 &&
            pattern_group(prefix->pattern, prefix->groups[i], &span))
            line->groups[i] = (struct span){offset + span.start, span.length};
    /* One that matches further on, such as a rank at the line's end, only gives its groups. */
    if (pattern_group(prefix->pattern, 0, &span) && span.start == 0) {
        line->body += span.length;
        line->body_length -= span.length;
    }
}

/* `srun --label` puts the task's number, padded to the widest, before each line. */
static void skip_task_label(struct line *line)
{
    enum { LABEL_WIDTH_MAX = 4 };
    size_t indent = line_indent(line);
    size_t at = indent;
    while (at < line->body_length && at < LABEL_WIDTH_MAX && isdigit((unsigned char)line->body[at]))
        at++;
    if (at == indent || at == line->body_length || line->body[at++] != ':' ||
        (at < line->body_length && line->body[at++] != ' '))
        return;
    line->body += at;
    line->body_length -= at;
}

static void line_read_prefixes(struct line *line, const struct profile *profile, const char *text,
                               size_t length)
{
    line->text = line->body = text;
    line->length = line->body_length = length;
    while (line->body_length > 0 &&
           (text[line->body_length - 1] == ' ' || text[line->body_length - 1] == '\t'))
        line->body_length--;
    memset(line->groups, 0, sizeof line->groups);
    skip_task_label(line);
    for (size_t i = 0; i < profile->layer_count; i++)
        for (size_t j = 0; j < profile->layers[i]->prefix_count; j++)
            take_prefix(line, &profile->layers[i]->prefixes[j]);
}

void line_read(struct line *line, const struct profile *profile, const char *text, size_t length)
{
    line_read_prefixes(line, profile, text, length);
    size_t found = literals_find(profile->rules.literals, text, length, line->hits);
    size_t body_at = (size_t)(line->body - text);
    line->hit_count = 0;
    for (size_t i = 0; i < found; i++) {
        struct literal_hit hit = line->hits[i];
        const struct rule *rule = profile->rules.rules[hit.owner];
        struct span span;
        if (rule->match) {
            if (!pattern_find(rule->match, line->body, line->body_length, 0) ||
                !pattern_group(rule->match, 0, &span))
                continue;
            size_t end = body_at + span.start + span.length;
            if (rule->traits & IS_BAR && end > 0 && end < body_at + line->body_length) {
                line_read(line, profile, text, end);
                return;
            }
            if (!rule->texts)
                hit = (struct literal_hit){hit.owner, body_at + span.start, end};
        }
        line->hits[line->hit_count++] = hit;
    }
}

char line_level_letter(const struct line *line)
{
    struct span level = line->groups[GROUP_LEVEL];
    return (char)(level.length ? toupper((unsigned char)line->text[level.start]) : 0);
}

int64_t line_number(const struct line *line, enum prefix_group group)
{
    struct span span = line->groups[group];
    if (span.length == 0 || span.length > 5)
        return UNKNOWN;
    int64_t number = 0;
    for (size_t i = 0; i < span.length; i++) {
        char digit = line->text[span.start + i];
        if (digit < '0' || digit > '9')
            return UNKNOWN;
        number = number * 10 + (digit - '0');
    }
    return number;
}

bool line_starts_with(const struct line *line, const char *text)
{
    size_t length = strlen(text);
    return line->body_length >= length && memcmp(line->body, text, length) == 0;
}

size_t line_indent(const struct line *line)
{
    size_t indent = 0;
    while (indent < line->body_length && line->body[indent] == ' ')
        indent++;
    return indent;
}

void line_excerpt(const struct line *line, size_t focus, char *out, size_t size)
{
    static const char cut[] = "...";
    const char *from = line->body + line_indent(line);
    const char *end = line->body + line->body_length;
    size_t room = size - 2 * strlen(cut) - 1;
    if ((size_t)(end - from) > room && line->text + focus > from + room / 2) {
        size_t length = (size_t)(end - line->text);
        from = line->text + encoding_next_boundary(line->text, length, focus - room / 4);
        out = stpcpy(out, cut);
    }
    bool too_long = (size_t)(end - from) > room;
    if (too_long)
        end = from + encoding_character_start(from, room);
    while (end > from && end[-1] == ' ')
        end--;
    memcpy(out, from, (size_t)(end - from));
    out[end - from] = '\0';
    if (too_long)
        memcpy(out + (end - from), cut, sizeof cut);
}
