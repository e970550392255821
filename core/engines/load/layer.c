/* Reads and checks one profile file. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/load/schema.h"

enum { FORMAT_VERSION = 1 };

static const char *const layer_keys[] = {
    "version",
    "name",
    "title",
    "shared",
    "include",
    "command",
    "detect",
    "track",
    "port",
    "ready_path",
    "health_path",
    "completion_path",
    "completion_body",
    "prefixes",
    "rules",
    "secrets",
    "flags",
    "facts",
    "per_node",
    "spellings",
    "advice",
    "every_rank_logs",
    "never_finds",
    "dumps_every_argument",
    "phrases",
    "remedy",
    "expects",
    "role",
    "must_match",
    "slowdowns",
};
static const char *const text_keys[] = {"title", "ready_path", "health_path", "completion_path",
                                        "completion_body"};
static const char *const derivation_keys[] = {"name",  "arg",     "match",
                                              "value", "default", "needs_log"};
static const char *const group_names[GROUP_COUNT] = {"time",  "uptime",  "level", "rank",
                                                     "stage", "replica", "child"};

static void read_prefixes(struct schema *schema, struct layer *layer)
{
    const cJSON *list = schema_item(layer->root, "prefixes");
    FOR_EACH_VALUE(item, list)
    {
        struct pattern *pattern = schema_pattern(schema, item);
        if (!pattern)
            return;
        struct prefix *prefix = ARRAY_PUSH(layer->prefixes, layer->prefix_count);
        prefix->pattern = pattern;
        for (size_t i = 0; i < GROUP_COUNT; i++)
            prefix->groups[i] = pattern_group_number(pattern, group_names[i]);
    }
}

static void read_derivations(struct schema *schema, struct layer *layer)
{
    const cJSON *list = schema_list(schema, layer->root, "facts");
    FOR_EACH_VALUE(item, list)
    {
        if (!schema_known(schema, item, "a fact", derivation_keys, COUNT_OF(derivation_keys)))
            return;
        struct derivation *derivation = ARRAY_PUSH(layer->derivations, layer->derivation_count);
        derivation->fact = schema_text(schema, item, "name");
        derivation->arg = schema_text(schema, item, "arg");
        derivation->match = schema_pattern(schema, schema_item(item, "match"));
        derivation->value = schema_text(schema, item, "value");
        derivation->fallback = schema_text(schema, item, "default");
        derivation->needs_log = schema_bool(schema, item, "needs_log");
        if (!derivation->fact)
            schema_fail(schema, item, "a fact needs a \"name\"");
        if (!derivation->arg)
            derivation->arg = derivation->fact;
    }
}

/* An object whose values are each a template or a list of them. */
static const cJSON *template_table(struct schema *schema, const cJSON *root, const char *key)
{
    const cJSON *table = schema_item(root, key);
    if (table && !cJSON_IsObject(table))
        schema_fail(schema, table, "\"%s\" must be an object", key);
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next)
        if (!schema->failed && !cJSON_IsString(item))
            schema_texts(schema, table, item->string);
    return schema->failed ? NULL : table;
}

static void check_expected_findings(struct schema *schema, const cJSON *root)
{
    static const char *const keys[] = {"finding", "arg", "text", "unless"};
    const cJSON *list = schema_list(schema, root, "expects");
    FOR_EACH_VALUE(item, list)
    {
        if (!schema_known(schema, item, "an expected finding", keys, COUNT_OF(keys)))
            return;
        schema_text(schema, item, "unless");
        if (schema_word(schema, schema_item(item, "finding"), finding_names, FINDING_COUNT) < 0 ||
            !schema_text(schema, item, "arg") || !schema_texts(schema, item, "text"))
            schema_fail(schema, item,
                        "an expected finding needs \"finding\", \"arg\" and \"text\"");
    }
}

static void check_slowdowns(struct schema *schema, const cJSON *root)
{
    static const char *const keys[] = {"id", "phase", "seconds", "at_least", "text", "advice"};
    const cJSON *list = schema_list(schema, root, "slowdowns");
    FOR_EACH_VALUE(item, list)
    {
        if (!schema_known(schema, item, "a slowdown", keys, COUNT_OF(keys)))
            return;
        schema_word(schema, schema_item(item, "phase"), phase_names + 1, PHASE_COUNT - 1);
        if (schema_word(schema, schema_item(item, "id"), slowdown_names, SLOWDOWN_COUNT) < 0 ||
            !schema_texts(schema, item, "seconds") ||
            !cJSON_IsNumber(schema_item(item, "at_least")) || !schema_texts(schema, item, "text") ||
            !schema_texts(schema, item, "advice"))
            schema_fail(schema, item,
                        "a slowdown needs \"id\", \"seconds\", a number \"at_least\", \"text\" and "
                        "\"advice\"");
    }
}

/* Its keys are a finding, a cause, or CAUSE/PHASE. */
static void check_advice(struct schema *schema, const cJSON *root)
{
    const cJSON *table = template_table(schema, root, "advice");
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next) {
        char topic[64];
        text_copy(topic, sizeof topic, item->string);
        char *phase = strchr(topic, '/');
        if (phase)
            *phase++ = '\0';
        if (text_index(topic, cause_names + 1, CAUSE_COUNT - 1) < 0 &&
            text_index(topic, finding_names, FINDING_COUNT) < 0)
            schema_fail(schema, item, "\"%s\" is no cause or finding; did you mean \"%s\"?", topic,
                        text_nearest(topic, cause_names + 1, CAUSE_COUNT - 1));
        if (phase && phase_named(phase) == PHASE_NONE)
            schema_fail(schema, item, "\"%s\" is no phase; did you mean \"%s\"?", phase,
                        text_nearest(phase, phase_names + 1, PHASE_COUNT - 1));
    }
}

static void check_identity(struct schema *schema, const struct layer *layer)
{
    const cJSON *version = schema_item(layer->root, "version");
    if (version && cJSON_GetNumberValue(version) != FORMAT_VERSION)
        schema_fail(schema, version, "this coldwatch reads profiles of version %d", FORMAT_VERSION);
    const char *name = layer->name;
    if (!name)
        schema_fail(schema, layer->root, "a profile needs the \"name\" of its engine");
    else if (!*name || strlen(name) > 32 ||
             name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.-")])
        schema_fail(schema, schema_item(layer->root, "name"),
                    "a name is up to 32 small letters, digits, dots, dashes and underscores");
    const cJSON *ports = schema_item(layer->root, "port");
    FOR_EACH_VALUE(port, ports)
    {
        if (!(cJSON_IsNumber(port) && port->valueint > 0 && port->valueint < 65536))
            schema_fail(schema, port, "\"port\" must be a number from 1 to 65535");
    }
    if (cJSON_GetArraySize(ports) > 2)
        schema_fail(schema, ports, "\"port\" lists at most two ports");
}

/* These are looked up in the JSON when they are needed. */
static void check_settings(struct schema *schema, const cJSON *root)
{
    for (size_t i = 0; i < COUNT_OF(text_keys); i++)
        schema_text(schema, root, text_keys[i]);
    schema_bool(schema, root, "shared");
    schema_bool(schema, root, "dumps_every_argument");
    schema_bool(schema, root, "every_rank_logs");
    schema_texts(schema, root, "include");
    schema_table(schema, root, "flags");
    schema_table(schema, root, "spellings");
    schema_words(schema, schema_item(root, "never_finds"), finding_names, FINDING_COUNT);
    const cJSON *track = schema_list(schema, root, "track");
    schema_words(schema, track, phase_names + 1, PHASE_COUNT - 1);
    if (cJSON_GetArraySize(track) >= PROFILE_TRACK_MAX)
        schema_fail(schema, track, "a track has fewer than %d phases", PROFILE_TRACK_MAX);
    schema_word(schema, schema_item(root, "role"), role_names + 1, ROLE_COUNT - 1);
    const cJSON *must_match = schema_texts(schema, root, "must_match");
    if (cJSON_GetArraySize(must_match) > PROFILE_MATCHED_MAX)
        schema_fail(schema, must_match, "\"must_match\" lists at most %d keys",
                    PROFILE_MATCHED_MAX);
    template_table(schema, root, "phrases");
    check_expected_findings(schema, root);
    check_slowdowns(schema, root);
    check_advice(schema, root);
}

struct layer *layer_new(struct jsonfile *file, struct error *error)
{
    struct layer *layer = mem_alloc(1, sizeof *layer);
    const cJSON *root = jsonfile_root(file);
    layer->file = file;
    layer->root = root;
    struct schema schema = {file, error, false};
    if (schema_known(&schema, root, "a profile", layer_keys, COUNT_OF(layer_keys))) {
        layer->name = schema_text(&schema, root, "name");
        check_identity(&schema, layer);
        check_settings(&schema, root);
        layer->command = schema_pattern(&schema, schema_item(root, "command"));
        layer->per_node = schema_pattern(&schema, schema_item(root, "per_node"));
        layer->remedy = schema_pattern(&schema, schema_item(root, "remedy"));
        schema_rules(&schema, root, "rules", &layer->rules);
        schema_rules(&schema, root, "detect", &layer->signs);
        schema_rules(&schema, root, "secrets", &layer->secrets);
        read_prefixes(&schema, layer);
        read_derivations(&schema, layer);
    }
    for (size_t i = 0; i < layer->secrets.count; i++)
        if (!layer->secrets.items[i].match)
            schema_fail(&schema, cJSON_GetArrayItem(schema_item(root, "secrets"), (int)i),
                        "a secret needs \"match\", whose first group is what to hide");
    if (!schema.failed)
        return layer;
    layer_free(layer);
    return NULL;
}

void layer_free(struct layer *layer)
{
    pattern_free(layer->command);
    pattern_free(layer->per_node);
    pattern_free(layer->remedy);
    rule_list_clear(&layer->rules);
    rule_list_clear(&layer->signs);
    rule_list_clear(&layer->secrets);
    for (size_t i = 0; i < layer->prefix_count; i++)
        pattern_free(layer->prefixes[i].pattern);
    free(layer->prefixes);
    for (size_t i = 0; i < layer->derivation_count; i++)
        pattern_free(layer->derivations[i].match);
    free(layer->derivations);
    jsonfile_free(layer->file);
    free(layer);
}
