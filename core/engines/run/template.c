/* Fills a profile's sentences and values with a run's figures. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/engines/load/schema.h"
#include "core/engines/run/state.h"

enum { PHRASE_DEPTH_MAX = 3 }; /* It ends phrases that name each other. */

/* comparison is "NAME LIMIT". A value that is not known is taken to be a modest default. */
static bool compares(const struct log_parser *parser, char *comparison, bool is_below)
{
    char *limit = strchr(comparison, ' ');
    if (!limit)
        return false;
    *limit++ = '\0';
    const char *value = facts_lookup(parser, comparison);
    return value ? (strtod(value, NULL) < strtod(limit, NULL)) == is_below : is_below;
}

static bool add_phrase(const struct log_parser *parser, const char *name, struct strbuf *out)
{
    if (parser->phrase_depth == PHRASE_DEPTH_MAX)
        return false;
    struct log_parser view = *parser;
    view.phrase_depth++;
    return template_look_up(&view, "phrases", name, out);
}

/* A field that adds no text, and is known when its condition holds. */
static bool condition_holds(const struct log_parser *parser, const char *field)
{
    const char *name = strchr(field, ':') + 1;
    if (text_starts_with(field, "has:"))
        return facts_lookup(parser, name) != NULL;
    return condition_is_met(parser, name) == text_starts_with(field, "if:");
}

/* field is NAME, NAME|FALLBACK or a condition. */
static bool add_field(const struct log_parser *parser, char *field, const struct pattern *pattern,
                      const char *subject, struct strbuf *out)
{
    if (text_starts_with(field, "if:") || text_starts_with(field, "unless:") ||
        text_starts_with(field, "has:"))
        return condition_holds(parser, field);
    if (text_starts_with(field, "below:"))
        return compares(parser, field + strlen("below:"), true);
    if (text_starts_with(field, "from:"))
        return compares(parser, field + strlen("from:"), false);
    if (text_starts_with(field, "phrase:"))
        return add_phrase(parser, field + strlen("phrase:"), out);
    char *fallback = strchr(field, '|');
    if (fallback)
        *fallback++ = '\0';
    struct span span;
    bool is_number = field[0] >= '0' && field[0] <= '9' && !field[1];
    int group = !pattern ? -1 : is_number ? field[0] - '0' : pattern_group_number(pattern, field);
    if (group >= 0 && pattern_group(pattern, group, &span)) {
        strbuf_add(out, subject + span.start, span.length);
        return true;
    }
    const char *value =
        text_equal(field, "detail") ? parser->blame.detail : facts_lookup(parser, field);
    if (!value || text_equal(value, "null"))
        value = fallback;
    if (value)
        strbuf_puts(out, value);
    return value != NULL;
}

/* field is a field, or the product of two whole numbers: FIELD*FIELD. */
static bool add_product(const struct log_parser *parser, char *field, const struct pattern *pattern,
                        const char *subject, struct strbuf *out)
{
    size_t first_length = strcspn(field, "*|");
    if (field[first_length] != '*')
        return add_field(parser, field, pattern, subject, out);
    field[first_length] = '\0';
    char *const factors[] = {field, field + first_length + 1};
    int64_t product = 1;
    for (size_t i = 0; i < 2; i++) {
        size_t before = out->length;
        if (text_to_int(factors[i]) >= 10) /* One digit is a group. */
            strbuf_puts(out, factors[i]);
        else
            add_field(parser, factors[i], pattern, subject, out);
        int64_t factor = text_to_int(strbuf_text(out) + before);
        strbuf_truncate(out, before);
        if (factor < 0 || factor > INT32_MAX)
            return false;
        product *= factor;
    }
    strbuf_printf(out, "%" PRId64, product);
    return true;
}

bool template_expand(const struct log_parser *parser, const char *template,
                     const struct pattern *pattern, const char *subject, struct strbuf *out)
{
    bool whole = true;
    bool optional = false;
    bool part_known = true;
    size_t part_at = 0;
    for (const char *at = template; *at; at++) {
        char field[128];
        size_t length = *at == '{' ? strcspn(at + 1, "}") : sizeof field;
        if (length < sizeof field && at[1 + length]) {
            memcpy(field, at + 1, length);
            field[length] = '\0';
            if (!add_product(parser, field, pattern, subject, out))
                *(optional ? &part_known : &whole) = false;
            at += length + 1;
        } else if (*at == '[') {
            optional = part_known = true;
            part_at = out->length;
        } else if (*at == ']' && optional) {
            if (!part_known)
                strbuf_truncate(out, part_at);
            optional = false;
        } else {
            strbuf_putc(out, *at);
        }
    }
    return whole;
}

bool template_choose(const struct log_parser *parser, const cJSON *choices,
                     const struct pattern *pattern, const char *subject, struct strbuf *out)
{
    size_t before = out->length;
    FOR_EACH_VALUE(choice, choices)
    {
        if (template_expand(parser, choice->valuestring, pattern, subject, out))
            return true;
        strbuf_truncate(out, before);
    }
    return false;
}

bool template_look_up(const struct log_parser *parser, const char *section, const char *key,
                      struct strbuf *out)
{
    const struct profile *profile = parser->profile;
    for (size_t i = 0; i < profile->layer_count; i++) {
        const cJSON *choices = schema_item(schema_item(profile->layers[i]->root, section), key);
        if (template_choose(parser, choices, NULL, NULL, out))
            return true;
    }
    return false;
}
