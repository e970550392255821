#include "core/engines/match/secrets.h"

#include <string.h>

#include "core/base/text.h"
#include "core/engines/load/profile.h"

static const char mask[] = "***";

static void hide_matches(const struct pattern *pattern, struct strbuf *line)
{
    struct strbuf masked = {0};
    size_t copied = 0;
    struct span whole = {0};
    for (size_t from = 0;; from = whole.start + (whole.length ? whole.length : 1)) {
        enum search_end end = pattern_search(pattern, line->data, line->length, from);
        struct span secret = {from, line->length - from}; /* What was not searched may hold one. */
        if (end == SEARCH_NONE || (end == SEARCH_FOUND && !pattern_group(pattern, 0, &whole)))
            break;
        if (end == SEARCH_FOUND && !pattern_group(pattern, 1, &secret))
            secret = whole;
        if (secret.length > 0 && secret.start >= copied) {
            strbuf_add(&masked, line->data + copied, secret.start - copied);
            strbuf_puts(&masked, mask);
            copied = secret.start + secret.length;
        }
        if (end == SEARCH_GAVE_UP)
            break;
    }
    if (copied) {
        strbuf_add(&masked, line->data + copied, line->length - copied);
        strbuf_clear(line);
        strbuf_add(line, masked.data, masked.length);
    }
    strbuf_free(&masked);
}

/* Keeps the indent and any prefix, up to the opening quote. */
static void hide_value_line(struct strbuf *line)
{
    const char *quote = strchr(line->data, '"');
    strbuf_truncate(line, quote ? (size_t)(quote - line->data) : strspn(line->data, " \t"));
    strbuf_printf(line, "\"%s\",", mask);
}

/* An indented string and a comma, as Rust prints the inside of a Some(). */
static bool is_lone_value(const char *line)
{
    return text_starts_with(line + strspn(line, " \t"), "\"") && *line != '"' &&
           text_ends_with(line, "\",") && !strstr(line, "\": ");
}

void secrets_mask(const struct profiles *profiles, struct secrets_state *state, struct strbuf *line)
{
    if (line->length == 0)
        return;
    if (state && (state->value_follows || state->follows_gap)) {
        if (state->value_follows || is_lone_value(line->data))
            hide_value_line(line);
        *state = (struct secrets_state){0};
    }
    struct literal_hit hits[LITERAL_HITS_MAX];
    size_t count = literals_find(profiles->secrets.literals, line->data, line->length, hits);
    for (size_t i = 0; i < count; i++) {
        const struct rule *rule = profiles->secrets.rules[hits[i].owner];
        if (!(rule->traits & IS_CONTINUED))
            hide_matches(rule->match, line);
        else if (state && pattern_find(rule->match, line->data, line->length, 0))
            state->value_follows = true;
    }
}

char *secrets_safe_text(const struct profiles *profiles, const char *text)
{
    struct strbuf safe = {0};
    text_clean(&safe, text, strlen(text));
    while (safe.length && safe.data[safe.length - 1] == ' ')
        strbuf_truncate(&safe, safe.length - 1);
    secrets_mask(profiles, NULL, &safe);
    return strbuf_take(&safe);
}
