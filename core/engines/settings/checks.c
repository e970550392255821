#include "core/engines/settings/checks.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"
#include "core/engines/run/state.h"

enum comparison { AT_LEAST, AT_MOST, NOT_EQUAL, ABOVE, BELOW, LIKE, EQUAL };

const char *const check_status_names[CHECK_UNKNOWN + 1] = {"pass", "fail", "pending", "unknown"};

static enum comparison split(const char *value, const char **operand)
{
    static const char *const signs[EQUAL] = {">=", "<=", "!=", ">", "<", "~"};
    enum comparison how = AT_LEAST;
    while (how < EQUAL && !text_starts_with(value, signs[how]))
        how++;
    *operand = how == EQUAL ? value : value + strlen(signs[how]);
    if (how != LIKE)
        *operand += strspn(*operand, " ");
    return how;
}

/* A number, which may end in k, M, G or T, or in Ki, Mi, Gi or Ti for powers of 1,024. */
static double read_amount(const char *text)
{
    static const char units[] = "kMGT";
    char number[64];
    size_t length = strspn(text, "0123456789.");
    const char *unit =
        length && text[length] ? strchr(units, text[length] == 'K' ? 'k' : text[length]) : NULL;
    bool is_binary = unit && text[length + 1] == 'i';
    if (!unit || text[length + 1 + is_binary] || length >= sizeof number)
        return text_to_double(text);
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    return round(text_to_double(number) * pow(is_binary ? 1024 : 1000, (double)(unit - units + 1)));
}

bool check_validate(const char *key, const char *value, struct error *error)
{
    const char *operand;
    enum comparison how = split(value, &operand);
    if (!*key)
        return error_set(error, "an expectation needs a key, as in kv_cache_dtype=bf16");
    if (how == LIKE) {
        struct error reason;
        struct pattern *pattern = pattern_new(operand, PATTERN_PLAIN, &reason);
        bool good = pattern != NULL;
        pattern_free(pattern);
        return good || error_set(error, "%s: %.800s", key, reason.text);
    }
    if (how != EQUAL && how != NOT_EQUAL && isnan(read_amount(operand)))
        return error_set(error, "%s: \"%.80s\" compares with no number; write it like \">=32768\"",
                         key, value);
    return true;
}

bool check_parse(const char *text, struct expectation *expectation, struct error *error)
{
    size_t length = strcspn(text, "=<>!~");
    const char *value = text + length + (text[length] == '=');
    if (!length || !*value || (text[length] == '!' && value[1] != '='))
        return error_set(error,
                         "--expect takes KEY=VALUE, such as kv_cache_dtype=bf16 or "
                         "'kv_tokens>=100000', not \"%.100s\"",
                         text);
    if (!text_is_clean(text))
        return error_set(error, "--expect holds a control character or is not UTF-8; retype it");
    char *key = mem_strndup(text, length);
    struct error reason;
    if (!check_validate(key, value, &reason)) {
        free(key);
        return error_set(error, "--expect: %.900s", reason.text);
    }
    *expectation = (struct expectation){key, mem_strdup(value)};
    return true;
}

bool check_refuse_secrets(const struct profiles *profiles, const struct expectation *items,
                          size_t count, struct error *error)
{
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++) {
        const char *operand;
        split(items[i].value, &operand);
        struct strbuf line = {0};
        strbuf_printf(&line, "%s=%s", items[i].key, operand);
        secrets_mask(profiles, NULL, &line);
        if (!text_ends_with(line.data, operand))
            sound = error_set(error,
                              "%s: a secret is never read, so it cannot be expected; to check that "
                              "one is set, expect \"!=null\"",
                              line.data);
        strbuf_free(&line);
    }
    return sound;
}

static bool is_like(const char *value, const char *source)
{
    struct error ignored;
    struct pattern *pattern = pattern_new(source, PATTERN_PLAIN, &ignored);
    bool like = pattern && pattern_matches(pattern, value);
    pattern_free(pattern);
    return like;
}

bool check_is_met(const struct log_parser *parser, const struct setting *actual, const char *wanted)
{
    const char *operand;
    enum comparison how = split(wanted, &operand);
    double difference = text_to_double(actual->value) - read_amount(operand);
    switch (how) {
    case AT_LEAST:
        return difference >= 0;
    case AT_MOST:
        return difference <= 0;
    case ABOVE:
        return difference > 0;
    case BELOW:
        return difference < 0;
    case LIKE:
        return is_like(actual->value, operand);
    default:
        break;
    }
    const char *value = facts_respell(parser, actual->key, actual->value);
    bool same = difference == 0 || value_same(value, facts_respell(parser, actual->key, operand)) ||
                (actual->type == VALUE_NULL && value_same(operand, "None")) ||
                (text_equal(operand, "fp8") && text_starts_with(value, "fp8_"));
    return same == (how == EQUAL);
}

/* Whether the answer may lie in the part of the value that was not kept. */
static bool is_beyond_cut(const char *value, const char *wanted)
{
    const char *operand;
    enum comparison how = split(wanted, &operand);
    return value_was_cut(value) &&
           (how == LIKE ? !is_like(value, operand) : strlen(operand) >= strlen(value));
}

static bool add_name(const char ***names, size_t *count, const char *name, const char *key)
{
    *ARRAY_PUSH(*names, *count) = name;
    return text_equal(name, key);
}

/* Lists the facts that this engine can state. Returns whether key is one. */
static bool list_facts(const struct profile *profile, const char *key, const char ***names,
                       size_t *count)
{
    bool found = false;
    for (size_t i = 0; i < profile->rules.count; i++) {
        const cJSON *facts = profile->rules.rules[i]->facts;
        for (const cJSON *item = facts ? facts->child : NULL; item; item = item->next)
            found |= add_name(names, count, item->string, key);
    }
    for (size_t i = 0; i < profile->layer_count; i++)
        for (size_t j = 0; j < profile->layers[i]->derivation_count; j++)
            found |= add_name(names, count, profile->layers[i]->derivations[j].fact, key);
    return found;
}

/* The engine's name for a flag, or the fact that this argument only asks for. */
static const char *resolved_name(const struct profile *profile, const char *key)
{
    for (size_t i = 0; i < profile->layer_count; i++)
        for (size_t j = 0; j < profile->layers[i]->derivation_count; j++)
            if (text_equal(profile->layers[i]->derivations[j].fact, key))
                return key;
    const char *alias = profile_text(profile, "flags", key);
    key = alias ? alias : key;
    for (size_t i = 0; i < profile->layer_count; i++)
        for (size_t j = 0; j < profile->layers[i]->derivation_count; j++) {
            const struct derivation *how = &profile->layers[i]->derivations[j];
            bool takes_only_some_values = how->match && !how->needs_log;
            if (!how->value && !takes_only_some_values && text_equal(how->arg, key))
                return how->fact;
        }
    return key;
}

/* Arguments are packed, so one that a check points to is kept whole beside them. */
static const struct setting *cite(const struct log_parser *parser, struct setting argument)
{
    struct facts *facts = parser->facts;
    size_t index = 0;
    while (index < facts->cited_count && !text_equal(facts->cited[index]->key, argument.key))
        index++;
    if (index == facts->cited_count)
        *ARRAY_PUSH(facts->cited, facts->cited_count) = mem_alloc(1, sizeof argument);
    struct strbuf quote = {0};
    arguments_quote(&argument, &quote);
    argument.evidence.text = quote.data;
    setting_assign(facts->cited[index], &argument);
    strbuf_free(&quote);
    return facts->cited[index];
}

/* A flag shows only what was asked for, so it counts once the log has had its say. */
static const struct setting *find_argument(const struct log_parser *parser, const char *key,
                                           bool settled)
{
    const struct arguments *arguments = &parser->arguments;
    struct row row;
    bool dumped = table_find(&arguments->dumped, key, &row);
    if (!dumped &&
        (!settled || arguments->dumped.has_drop || !table_find(&arguments->flags, key, &row)))
        return NULL;
    return cite(parser, arguments_setting(arguments, row, dumped));
}

static void explain_absence(const struct log_parser *parser, const char *key, bool settled,
                            struct check *check)
{
    const char **names = NULL;
    size_t count = 0;
    const struct engine *engine = parser->summary.engine;
    bool is_fact = list_facts(parser->profile, key, &names, &count);
    if (!is_fact)
        check->actual = find_argument(parser, key, settled);
    bool listed = parser->arguments.dumped.count > 0 &&
                  cJSON_IsTrue(profile_item(parser->profile, "dumps_every_argument"));
    if (!check->actual && (settled || (listed && !is_fact))) {
        const struct table *shown = arguments_shown(&parser->arguments);
        for (size_t i = 0; i < shown->count; i++)
            add_name(&names, &count, table_row(shown, i).key, key);
        check->status = CHECK_UNKNOWN;
        if (!engine)
            snprintf(check->note, sizeof check->note, "no known engine runs here to state it");
        else if (parser->summary.drops & (DROP_ARGUMENTS | (is_fact ? DROP_FACTS : 0)))
            snprintf(check->note, sizeof check->note,
                     "it may be among the settings that were too many to keep");
        else if (is_fact || count == 0)
            snprintf(check->note, sizeof check->note, "the log of this run does not state it");
        else
            snprintf(check->note, sizeof check->note, "%s %s %s; did you mean %s?", engine->title,
                     listed ? "has no" : "did not state", key, text_nearest(key, names, count));
    }
    free(names);
}

/* A version such as 0.13.0 is neither above nor below a number. What is unset is plainly not. */
static bool cannot_be_ordered(const struct setting *actual, const char *wanted)
{
    const char *operand;
    enum comparison how = split(wanted, &operand);
    return how != EQUAL && how != NOT_EQUAL && how != LIKE && actual->type == VALUE_STRING &&
           isnan(text_to_double(actual->value));
}

struct check check_evaluate(const struct log_parser *parser, const struct expectation *expected,
                            bool settled)
{
    struct check check = {.expected = expected, .status = CHECK_PENDING};
    char written[ARGUMENT_KEY_SIZE];
    arguments_key_of(expected->key, written);
    const struct setting *fact = summary_fact(&parser->summary, written);
    const char *key = fact ? written : resolved_name(parser->profile, written);
    fact = summary_fact(&parser->summary, key);
    if (!fact)
        explain_absence(parser, key, settled, &check);
    else if (settled || facts_source(parser, fact) >= SOURCE_DUMP)
        check.actual = fact;
    if (check.actual && is_beyond_cut(check.actual->value, expected->value))
        return (struct check){expected, CHECK_UNKNOWN, NULL, "its value is too long to keep whole"};
    if (check.actual && cannot_be_ordered(check.actual, expected->value))
        return (struct check){expected, CHECK_UNKNOWN, check.actual,
                              "it is no number, so compare it with = or ~"};
    if (check.actual)
        check.status =
            check_is_met(parser, check.actual, expected->value) ? CHECK_PASS : CHECK_FAIL;
    return check;
}

bool engine_states_fact(const struct engine *engine, const char *key)
{
    const char **names = NULL;
    size_t count = 0;
    bool is_fact = list_facts((const struct profile *)engine, key, &names, &count);
    free(names);
    return is_fact;
}

bool fact_is_measured(const char *key)
{
    return text_equal(key, "kv_tokens") || strstr(key, "_gb") || strstr(key, "_gib") ||
           strstr(key, "concurrency");
}

bool fact_is_alike(const char *key, const char *a, const char *b)
{
    return fact_is_measured(key) && fabs(text_to_double(a) / text_to_double(b) - 1) <= FACT_JITTER;
}
