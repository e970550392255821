/* Reads and checks one profile file. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/fields.h"

enum { FORMAT_VERSION = 1 };

static const char *const layer_keys[] = {
    "version",         "name",        "title",
    "shared",          "include",     "command",
    "detect",          "track",       "port",
    "ready_path",      "health_path", "completion_path",
    "completion_body", "prefixes",    "rules",
    "secrets",         "flags",       "facts",
    "per_node",        "spellings",   "advice",
    "every_rank_logs", "never_finds", "dumps_every_argument",
};
static const char *const text_keys[] = {"title", "ready_path", "health_path", "completion_path",
                                        "completion_body"};
static const char *const derivation_keys[] = {"name",  "arg",     "match",
                                              "value", "default", "needs_log"};
static const char *const group_names[GROUP_COUNT] = {"time", "uptime", "level",
                                                     "rank", "stage",  "replica"};

static void read_prefixes(struct fields *fields, struct layer *layer)
{
    const cJSON *list = field(layer->root, "prefixes");
    FOR_EACH_VALUE(item, list)
    {
        struct pattern *pattern = fields_pattern(fields, item);
        if (!pattern)
            return;
        struct prefix *prefix = ARRAY_PUSH(layer->prefixes, layer->prefix_count);
        prefix->pattern = pattern;
        for (size_t i = 0; i < GROUP_COUNT; i++)
            prefix->groups[i] = pattern_group_number(pattern, group_names[i]);
    }
}

static void read_derivations(struct fields *fields, struct layer *layer)
{
    const cJSON *list = fields_list(fields, layer->root, "facts");
    FOR_EACH_VALUE(item, list)
    {
        if (!fields_known(fields, item, "a fact", derivation_keys, COUNT_OF(derivation_keys)))
            return;
        struct derivation *derivation = ARRAY_PUSH(layer->derivations, layer->derivation_count);
        derivation->fact = fields_text(fields, item, "name");
        derivation->arg = fields_text(fields, item, "arg");
        derivation->match = fields_pattern(fields, field(item, "match"));
        derivation->value = fields_text(fields, item, "value");
        derivation->fallback = fields_text(fields, item, "default");
        derivation->needs_log = fields_bool(fields, item, "needs_log");
        if (!derivation->fact)
            fields_fail(fields, item, "a fact needs a \"name\"");
        if (!derivation->arg)
            derivation->arg = derivation->fact;
    }
}

/* Its keys are a finding, a cause, or CAUSE/PHASE. */
static void check_advice(struct fields *fields, const cJSON *root)
{
    const cJSON *table = fields_table(fields, root, "advice");
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next) {
        char topic[64];
        text_copy(topic, sizeof topic, item->string);
        char *phase = strchr(topic, '/');
        if (phase)
            *phase++ = '\0';
        if (text_index(topic, cause_names + 1, CAUSE_COUNT - 1) < 0 &&
            text_index(topic, finding_names, FINDING_COUNT) < 0)
            fields_fail(fields, item, "\"%s\" is no cause or finding; did you mean \"%s\"?", topic,
                        text_nearest(topic, cause_names + 1, CAUSE_COUNT - 1));
        if (phase && text_index(phase, phase_names + 1, PHASE_COUNT - 1) < 0)
            fields_fail(fields, item, "\"%s\" is no phase; did you mean \"%s\"?", phase,
                        text_nearest(phase, phase_names + 1, PHASE_COUNT - 1));
    }
}

static void check_identity(struct fields *fields, const struct layer *layer)
{
    const cJSON *version = field(layer->root, "version");
    if (version && cJSON_GetNumberValue(version) != FORMAT_VERSION)
        fields_fail(fields, version, "this coldwatch reads profiles of version %d", FORMAT_VERSION);
    const char *name = layer->name;
    if (!name)
        fields_fail(fields, layer->root, "a profile needs the \"name\" of its engine");
    else if (!*name || strlen(name) > 32 ||
             name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.-")])
        fields_fail(fields, field(layer->root, "name"),
                    "a name is up to 32 small letters, digits, dots, dashes and underscores");
    const cJSON *port = field(layer->root, "port");
    if (port && !(cJSON_IsNumber(port) && port->valueint > 0 && port->valueint < 65536))
        fields_fail(fields, port, "\"port\" must be a number from 1 to 65535");
}

/* These are looked up in the JSON when they are needed. */
static void check_settings(struct fields *fields, const cJSON *root)
{
    for (size_t i = 0; i < COUNT_OF(text_keys); i++)
        fields_text(fields, root, text_keys[i]);
    fields_bool(fields, root, "shared");
    fields_bool(fields, root, "dumps_every_argument");
    fields_bool(fields, root, "every_rank_logs");
    fields_texts(fields, root, "include");
    fields_table(fields, root, "flags");
    fields_table(fields, root, "spellings");
    fields_words(fields, field(root, "never_finds"), finding_names, FINDING_COUNT);
    const cJSON *track = fields_list(fields, root, "track");
    fields_words(fields, track, phase_names + 1, PHASE_COUNT - 1);
    if (cJSON_GetArraySize(track) >= PROFILE_TRACK_MAX)
        fields_fail(fields, track, "a track has fewer than %d phases", PROFILE_TRACK_MAX);
    check_advice(fields, root);
}

struct layer *layer_new(struct jsonfile *file, struct error *error)
{
    struct layer *layer = mem_alloc(1, sizeof *layer);
    const cJSON *root = jsonfile_root(file);
    layer->file = file;
    layer->root = root;
    struct fields fields = {file, error, false};
    if (fields_known(&fields, root, "a profile", layer_keys, COUNT_OF(layer_keys))) {
        layer->name = fields_text(&fields, root, "name");
        check_identity(&fields, layer);
        check_settings(&fields, root);
        layer->command = fields_pattern(&fields, field(root, "command"));
        layer->per_node = fields_pattern(&fields, field(root, "per_node"));
        fields_rules(&fields, root, "rules", &layer->rules);
        fields_rules(&fields, root, "detect", &layer->signs);
        fields_rules(&fields, root, "secrets", &layer->secrets);
        read_prefixes(&fields, layer);
        read_derivations(&fields, layer);
    }
    for (size_t i = 0; i < layer->secrets.count; i++)
        if (!layer->secrets.items[i].match)
            fields_fail(&fields, cJSON_GetArrayItem(field(root, "secrets"), (int)i),
                        "a secret needs \"match\", whose first group is what to hide");
    if (!fields.failed)
        return layer;
    layer_free(layer);
    return NULL;
}

void layer_free(struct layer *layer)
{
    pattern_free(layer->command);
    pattern_free(layer->per_node);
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
