/* Reads a profile's lists of rules. */
#include "core/base/mem.h"
#include "core/engines/load/schema.h"

static const char *const trait_names[] = {
    "opener",       "reopener", "reload",   "per_rank", "resume",       "progress",
    "bar",          "ready",    "traffic",  "stopping", "stopped",      "fatal",
    "doom",         "decisive", "retry",    "wrapper",  "weak",         "vague",
    "continued",    "harmless", "excuse",   "noise",    "probe",        "final",
    "manager",      "frame",    "additive", "warning",  "traceback",    "relayed",
    "awaits_nodes", "answer",   "closing",  "response", "server_error", "transfer_error",
    "peer_blame",
};
static const char *const dump_names[] = {"commas", "spaces", "next_line", "block"};
static const char *const figure_names[] = {"tokens_per_s", "running", "queued", "kv_usage",
                                           "time_per_token"};
static const char *const rule_keys[] = {
    "text", "match", "is",     "during", "id",      "if",   "unless", "phase",  "again",    "ends",
    "unit", "cause", "detail", "facts",  "finding", "dump", "figure", "advice", "measures",
};

/* For the enums whose first value, 0, is none and has no name. */
static unsigned choice(struct schema *schema, const cJSON *item, const char *const *names,
                       size_t count)
{
    return (unsigned)(schema_word(schema, item, names, count) + 1);
}

static void read_rule(struct schema *schema, const cJSON *item, struct rule *rule)
{
    if (!schema_known(schema, item, "a rule", rule_keys, COUNT_OF(rule_keys)))
        return;
    const char *const *phases = phase_names + 1;
    rule->texts = schema_texts(schema, item, "text");
    rule->match = schema_pattern(schema, schema_item(item, "match"));
    rule->traits =
        schema_words(schema, schema_item(item, "is"), trait_names, COUNT_OF(trait_names));
    rule->during = schema_words(schema, schema_item(item, "during"), phases, PHASE_COUNT - 1) << 1;
    rule->ends = schema_words(schema, schema_item(item, "ends"), phases, PHASE_COUNT - 1) << 1;
    rule->id = schema_text(schema, item, "id");
    rule->only_if = schema_text(schema, item, "if");
    rule->unless = schema_text(schema, item, "unless");
    rule->phase = choice(schema, schema_item(item, "phase"), phases, PHASE_COUNT - 1);
    rule->again = choice(schema, schema_item(item, "again"), phases, PHASE_COUNT - 1);
    rule->unit = schema_text(schema, item, "unit");
    rule->cause = choice(schema, schema_item(item, "cause"), cause_names + 1, CAUSE_COUNT - 1);
    rule->detail = schema_text(schema, item, "detail");
    rule->advice = schema_texts(schema, item, "advice");
    rule->facts = schema_table(schema, item, "facts");
    rule->measures = schema_table(schema, item, "measures");
    rule->finding = schema_word(schema, schema_item(item, "finding"), finding_names, FINDING_COUNT);
    rule->dump = choice(schema, schema_item(item, "dump"), dump_names, COUNT_OF(dump_names));
    rule->figure =
        choice(schema, schema_item(item, "figure"), figure_names, COUNT_OF(figure_names));

    if (rule->phase == PHASE_SERVING)
        rule->traits |= IS_READY;
    const uint64_t dull = IS_BAR | IS_TRAFFIC | IS_HARMLESS | IS_NOISE | IS_PROBE | IS_FINAL |
                          IS_WARNING | IS_PROGRESS | IS_FRAME | IS_RELAYED | IS_ANSWER |
                          IS_RESPONSE | IS_SERVER_ERROR;
    rule->is_eventful = rule->traits & ~dull || rule->phase || rule->ends || rule->facts ||
                        rule->measures || rule->dump || rule->id || rule->finding >= 0 ||
                        (rule->cause && !(rule->traits & IS_FRAME));
    if (!rule->texts && !rule->match)
        schema_fail(schema, item, "a rule needs \"text\" or \"match\" to find its line");
    if (rule->advice && !rule->cause)
        schema_fail(schema, item, "a rule with \"advice\" needs the \"cause\" that it is for");
    if (rule->traits & IS_BAR && !rule->match)
        schema_fail(schema, item, "a bar needs \"match\", with groups named done and total");
}

void schema_rules(struct schema *schema, const cJSON *object, const char *key,
                  struct rule_list *rules)
{
    const cJSON *list = schema_list(schema, object, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (rules->count == PROFILE_RULES_MAX) {
            schema_fail(schema, item, "more than %d rules; join some with a list in \"text\"",
                        PROFILE_RULES_MAX);
            return;
        }
        read_rule(schema, item, ARRAY_PUSH(rules->items, rules->count));
    }
}

void rule_list_clear(struct rule_list *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        pattern_free(rules->items[i].match);
    free(rules->items);
}
