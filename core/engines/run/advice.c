/* Chooses the advice for a failure: that of the rule that knows its line, else that of its kind. */
#include <stdio.h>
#include <string.h>

#include "core/engines/load/schema.h"
#include "core/engines/run/state.h"

struct advice_search {
    const struct log_parser *parser;
    enum cause cause;
    struct line line;             /* The cause's line. It has no hits if the log has none. */
    const struct pattern *remedy; /* NULL unless it has found one in that line. */
};

static bool advise_by_rule(const struct advice_search *search, bool is_users, struct strbuf *out)
{
    const struct line *line = &search->line;
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(search->parser, &line->hits[i]);
        if (rule->is_users == is_users && rule->cause == search->cause &&
            has_fired(search->parser, line->hits[i].owner) &&
            template_choose(search->parser, rule->advice, rule->match, line->body, out))
            return true;
    }
    return false;
}

static bool advise_by_topic(const struct advice_search *search, const char *topic, bool is_users,
                            struct strbuf *out)
{
    const struct profile *profile = search->parser->profile;
    for (size_t i = 0; i < profile->layer_count; i++) {
        const struct layer *layer = profile->layers[i];
        const cJSON *choices = schema_item(schema_item(layer->root, "advice"), topic);
        if (layer->is_users == is_users &&
            template_choose(search->parser, choices, search->remedy, search->line.body, out))
            return true;
    }
    return false;
}

static bool advise(const struct advice_search *search, bool is_users, struct strbuf *out)
{
    const char *kind = cause_names[search->cause];
    char in_phase[64];
    snprintf(in_phase, sizeof in_phase, "%s/%s", kind, phase_names[search->parser->summary.phase]);
    return advise_by_rule(search, is_users, out) ||
           advise_by_topic(search, in_phase, is_users, out) ||
           advise_by_topic(search, kind, is_users, out);
}

static const struct pattern *find_remedy(const struct profile *profile, const struct line *line)
{
    for (size_t i = 0; i < profile->layer_count; i++) {
        const struct pattern *remedy = profile->layers[i]->remedy;
        if (remedy && pattern_find(remedy, line->body, line->body_length, 0))
            return remedy;
    }
    return NULL;
}

void log_parser_advise(const struct log_parser *parser, enum cause cause, struct strbuf *out)
{
    if (cause == CAUSE_NONE)
        return;
    struct log_parser view = *parser;
    struct advice_search search = {.parser = &view, .cause = cause};
    const char *text = parser->summary.cause_line.text;
    if (cause == parser->summary.cause && text) {
        /* The line is read again now, since the arguments may have come after it. */
        line_read(&search.line, parser->profile, text, strlen(text));
        search.remedy = find_remedy(parser->profile, &search.line);
    } else {
        /* The figures of the log's own candidate say nothing about a cause found elsewhere. */
        view.blame.detail = NULL;
    }
    /* What the user's files say wins, even over a built-in rule that knows the line. */
    if (!advise(&search, true, out))
        advise(&search, false, out);
}
