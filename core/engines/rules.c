/* Reads a profile's lists of rules. */
#include "core/base/mem.h"
#include "core/engines/fields.h"

static const char *const trait_names[] = {
    "opener",  "reopener", "reload",    "per_rank", "resume",    "progress", "bar",   "ready",
    "traffic", "stopping", "stopped",   "fatal",    "doom",      "decisive", "retry", "wrapper",
    "weak",    "vague",    "continued", "harmless", "excuse",    "noise",    "probe", "final",
    "manager", "frame",    "additive",  "warning",  "traceback",
};
static const char *const dump_names[] = {"commas", "spaces", "next_line", "block"};
static const char *const figure_names[] = {"tokens_per_s", "running", "queued", "kv_usage"};
static const char *const rule_keys[] = {
    "text", "match", "is",    "during", "id",    "if",      "unless", "phase",  "again",
    "ends", "unit",  "cause", "detail", "facts", "finding", "dump",   "figure",
};

/* For the enums whose first value, 0, is none and has no name. */
static unsigned choice(struct fields *fields, const cJSON *item, const char *const *names,
                       size_t count)
{
    return (unsigned)(fields_word(fields, item, names, count) + 1);
}

static void read_rule(struct fields *fields, const cJSON *item, struct rule *rule)
{
    if (!fields_known(fields, item, "a rule", rule_keys, COUNT_OF(rule_keys)))
        return;
    const char *const *phases = phase_names + 1;
    rule->texts = fields_texts(fields, item, "text");
    rule->match = fields_pattern(fields, field(item, "match"));
    rule->traits = fields_words(fields, field(item, "is"), trait_names, COUNT_OF(trait_names));
    rule->during = fields_words(fields, field(item, "during"), phases, PHASE_COUNT - 1) << 1;
    rule->ends = fields_words(fields, field(item, "ends"), phases, PHASE_COUNT - 1) << 1;
    rule->id = fields_text(fields, item, "id");
    rule->only_if = fields_text(fields, item, "if");
    rule->unless = fields_text(fields, item, "unless");
    rule->phase = choice(fields, field(item, "phase"), phases, PHASE_COUNT - 1);
    rule->again = choice(fields, field(item, "again"), phases, PHASE_COUNT - 1);
    rule->unit = fields_text(fields, item, "unit");
    rule->cause = choice(fields, field(item, "cause"), cause_names + 1, CAUSE_COUNT - 1);
    rule->detail = fields_text(fields, item, "detail");
    rule->facts = fields_table(fields, item, "facts");
    rule->finding = fields_word(fields, field(item, "finding"), finding_names, FINDING_COUNT);
    rule->dump = choice(fields, field(item, "dump"), dump_names, COUNT_OF(dump_names));
    rule->figure = choice(fields, field(item, "figure"), figure_names, COUNT_OF(figure_names));

    if (rule->phase == PHASE_SERVING)
        rule->traits |= IS_READY;
    if (!rule->texts && !rule->match)
        fields_fail(fields, item, "a rule needs \"text\" or \"match\" to find its line");
    if (rule->traits & IS_BAR && !rule->match)
        fields_fail(fields, item, "a bar needs \"match\", with groups named done and total");
}

void fields_rules(struct fields *fields, const cJSON *object, const char *key,
                  struct rule_list *rules)
{
    const cJSON *list = fields_list(fields, object, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (rules->count == PROFILE_RULES_MAX) {
            fields_fail(fields, item, "more than %d rules; join some with a list in \"text\"",
                        PROFILE_RULES_MAX);
            return;
        }
        read_rule(fields, item, ARRAY_PUSH(rules->items, rules->count));
    }
}

void rule_list_clear(struct rule_list *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        pattern_free(rules->items[i].match);
    free(rules->items);
}
