/* The resolved configuration, kept apart from what was asked for. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/run/state.h"

enum { FACTS_MAX = 96 };

static void set_text(const char **slot, const char *text)
{
    char *owned = (char *)*slot;
    mem_set_string(&owned, text);
    *slot = owned;
}

void setting_assign(struct setting *to, const struct setting *from)
{
    set_text(&to->key, from->key);
    set_text(&to->value, from->value);
    set_text(&to->requested, from->requested);
    set_text(&to->evidence.text, from->evidence.text);
    to->type = from->type;
    to->evidence.position = from->evidence.position;
    to->evidence.at_ms = from->evidence.at_ms;
    to->per_node = from->per_node;
}

static void setting_clear(struct setting *setting)
{
    setting_assign(setting, &(struct setting){0});
}

const struct setting *summary_fact(const struct summary *summary, const char *key)
{
    for (size_t i = 0; i < summary->fact_count; i++)
        if (strcmp(summary->facts[i].key, key) == 0)
            return &summary->facts[i];
    return NULL;
}

int64_t summary_fact_int(const struct summary *summary, const char *key)
{
    const struct setting *fact = summary_fact(summary, key);
    return fact ? text_to_int(fact->value) : UNKNOWN;
}

enum fact_source facts_source(const struct log_parser *parser, const struct setting *fact)
{
    return parser->facts->origins[fact - parser->facts->settings].source;
}

const char *facts_lookup(const struct log_parser *parser, const char *key)
{
    const struct setting *fact = summary_fact(&parser->summary, key);
    const char *figure = parser->figures ? table_value(parser->figures, key) : NULL;
    if (figure || fact)
        return figure ? figure : fact->value;
    return summary_arg_or_flag(&parser->summary, key);
}

const char *facts_respell(const struct log_parser *parser, const char *key, const char *value)
{
    if (!text_ends_with(key, "dtype"))
        return value;
    if (text_starts_with(value, "torch."))
        value += strlen("torch.");
    const char *usual = profile_text(parser->profile, "spellings", value);
    return usual ? usual : value;
}

static int64_t size_fact(const struct summary *summary, const char *key)
{
    int64_t size = summary_fact_int(summary, key);
    return size >= 1 && size <= 4096 ? size : 1;
}

static void publish(struct log_parser *parser)
{
    struct facts *facts = parser->facts;
    struct summary *summary = &parser->summary;
    summary->facts = facts->settings;
    summary->fact_count = facts->count;
    summary->arg_count = arguments_shown(&parser->arguments)->count;
    if (parser->arguments.dumped.has_drop || parser->arguments.flags.has_drop)
        summary->drops |= DROP_ARGUMENTS;
    summary->settings_revision++;
    summary->headless = text_equal(facts_lookup(parser, "headless"), "true");
    facts->tp_size = size_fact(summary, "tp_size");
    facts->pp_size = size_fact(summary, "pp_size");
    facts->replicas_share_ranks = text_equal(facts_lookup(parser, "dp_attention"), "true");
    for (size_t i = 0; i < facts->count; i++) {
        struct setting *fact = &facts->settings[i];
        const char *asked = table_value(&facts->asked, fact->key);
        set_text(&fact->requested, asked && !value_same(asked, fact->value) ? asked : NULL);
    }
    findings_review(parser);
}

static void drop_thousands_commas(char *value)
{
    if (value[strspn(value, "0123456789,")])
        return;
    char *out = value;
    for (const char *at = value; *at; at++)
        if (*at != ',')
            *out++ = *at;
    *out = '\0';
}

/* Returns whether anything changed. */
static bool set_fact(struct log_parser *parser, const char *key, const char *text,
                     enum fact_source source, struct quote evidence)
{
    struct facts *facts = parser->facts;
    char value[TABLE_VALUE_MAX];
    text_abridge(value, sizeof value, facts_respell(parser, key, text));
    drop_thousands_commas(value);
    struct setting setting = {.key = key, .value = value, .evidence = evidence};
    setting.type = value_classify(&setting.value);
    if (setting.type == VALUE_NULL || !*value || text_equal(value, "auto"))
        return false;
    if (setting.type == VALUE_NUMBER && text_ends_with(key, "version"))
        setting.type = VALUE_STRING;

    size_t index = 0;
    while (index < facts->count && strcmp(facts->settings[index].key, key) != 0)
        index++;
    if (index == FACTS_MAX) {
        bool is_news = !(parser->summary.drops & DROP_FACTS);
        parser->summary.drops |= DROP_FACTS;
        return is_news;
    }
    if (index == facts->count) {
        facts->origins = mem_resize(facts->origins, index + 1, sizeof *facts->origins);
        facts->settings = mem_resize(facts->settings, ++facts->count, sizeof *facts->settings);
        facts->settings[index] = (struct setting){0};
        parser->summary.facts = facts->settings;
        parser->summary.fact_count = facts->count;
    } else {
        enum fact_source former = facts->origins[index].source;
        bool same = text_equal(facts->settings[index].value, setting.value);
        if (source < former || (source == former && (same || source == SOURCE_GUESS)))
            return false;
    }
    setting.per_node = arguments_is_per_node(&parser->arguments, key);
    setting_assign(&facts->settings[index], &setting);
    facts->origins[index] = (struct fact_origin){source, parser->has_loaded};
    return true;
}

/* One pass over the derivations. Of several for one fact, the last that fits counts. */
struct pass {
    enum fact_source source;
    struct table asked;
    struct strbuf value;
    struct strbuf quote;
};

static void derive(struct log_parser *parser, const struct derivation *how, struct pass *pass)
{
    struct strbuf *value = &pass->value;
    struct strbuf *quote = &pass->quote;
    strbuf_clear(value);
    strbuf_clear(quote);
    const struct arguments *arguments = &parser->arguments;
    bool dumped = pass->source == SOURCE_DUMP;
    struct row row;
    if (!table_find(dumped ? &arguments->dumped : &arguments->flags, how->arg, &row) ||
        row.type == VALUE_NULL) {
        if (!dumped || !how->fallback || arguments->dumped.has_drop)
            return;
        const struct dump_place *dump = &arguments->dumps[0];
        strbuf_printf(quote, "%s ... sets no %s", dump->lead, how->arg);
        if (text_equal(how->fallback, "auto"))
            table_set(&pass->asked, how->fact, how->fallback, VALUE_STRING);
        set_fact(parser, how->fact, how->fallback, SOURCE_DEFAULT,
                 (struct quote){quote->data, dump->position, dump->at_ms});
        return;
    }
    if (how->match && !pattern_matches(how->match, row.value))
        return;
    if (!how->value)
        strbuf_puts(value, row.value);
    else if (!template_expand(parser, how->value, how->match, row.value, value))
        return;
    const char *text = facts_respell(parser, how->fact, strbuf_text(value));
    table_set(&pass->asked, how->fact, text, VALUE_STRING);
    if (how->needs_log && !dumped)
        return;
    struct setting argument = arguments_setting(arguments, row, dumped);
    arguments_quote(&argument, quote);
    argument.evidence.text = quote->data;
    set_fact(parser, how->fact, text, pass->source, argument.evidence);
}

void facts_derive(struct log_parser *parser, enum fact_source source)
{
    struct pass pass = {.source = source};
    for (size_t i = parser->profile->layer_count; i-- > 0;) {
        const struct layer *layer = parser->profile->layers[i];
        for (size_t j = 0; j < layer->derivation_count; j++)
            derive(parser, &layer->derivations[j], &pass);
    }
    /* The flags say best what was asked for, and the first dump next best. */
    struct table *asked = &parser->facts->asked;
    for (size_t i = 0; i < pass.asked.count; i++) {
        struct row row = table_row(&pass.asked, i);
        if (source == SOURCE_FLAG || !table_value(asked, row.key))
            table_set(asked, row.key, row.value, row.type);
    }
    table_shrink(asked);
    table_clear(&pass.asked);
    strbuf_free(&pass.value);
    strbuf_free(&pass.quote);
    publish(parser);
}

/* Makes value the former one and this, unless the former has it already. */
static void add_to_former(const struct log_parser *parser, const char *key, struct strbuf *value)
{
    const struct setting *former = summary_fact(&parser->summary, key);
    if (!former)
        return;
    char *addition = strbuf_take(value);
    strbuf_puts(value, former->value);
    if (!strstr(former->value, addition))
        strbuf_printf(value, "; %s", addition);
    free(addition);
}

void facts_take(struct log_parser *parser, const struct line *line, const struct literal_hit *hit)
{
    const struct rule *rule = rule_of(parser, hit);
    char excerpt[EVIDENCE_SIZE];
    line_excerpt(line, hit->start, excerpt, sizeof excerpt);
    struct quote evidence = {excerpt, line->position, line->at_ms};
    struct strbuf value = {0};
    bool changed = false;
    for (const cJSON *item = rule->facts ? rule->facts->child : NULL; item; item = item->next) {
        strbuf_clear(&value);
        if (!template_expand(parser, item->valuestring, rule->match, line->body, &value) ||
            value.length == 0)
            continue;
        if (rule->traits & IS_ADDITIVE)
            add_to_former(parser, item->string, &value);
        changed |= set_fact(parser, item->string, value.data,
                            rule->traits & IS_WEAK ? SOURCE_GUESS : SOURCE_LOG, evidence);
    }
    strbuf_free(&value);
    if (changed)
        publish(parser);
    if (rule->finding >= 0)
        findings_raise(parser, (enum finding_id)rule->finding, evidence);
}

void facts_forget_load(struct log_parser *parser)
{
    struct facts *facts = parser->facts;
    size_t kept = 0;
    for (size_t i = 0; i < facts->count; i++) {
        if (!facts->origins[i].of_load) {
            facts->origins[kept] = facts->origins[i];
            facts->settings[kept++] = facts->settings[i];
        } else {
            setting_clear(&facts->settings[i]);
        }
    }
    facts->count = kept;
    table_clear(&facts->measures);
    findings_clear(facts);
    publish(parser);
}

void facts_free(struct facts *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        setting_clear(&facts->settings[i]);
    for (size_t i = 0; i < facts->cited_count; i++) {
        setting_clear(facts->cited[i]);
        free(facts->cited[i]);
    }
    findings_clear(facts);
    table_clear(&facts->asked);
    table_clear(&facts->measures);
    free(facts->settings);
    free(facts->origins);
    free(facts->cited);
    free(facts);
}
