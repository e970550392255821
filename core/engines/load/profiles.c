/* Stacks the profile files into one profile for each engine. */
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/load/schema.h"

static const char common_name[] = "common";

static bool add_layer(struct profiles *profiles, struct jsonfile *file, bool is_users,
                      struct error *error)
{
    struct layer *layer = file ? layer_new(file, error) : NULL;
    if (!layer)
        return false;
    layer->is_users = is_users;
    for (size_t i = 0; i < layer->rules.count; i++)
        layer->rules.items[i].is_users = is_users;
    *ARRAY_PUSH(profiles->layers, profiles->layer_count) = layer;
    return true;
}

static bool read_layers(struct profiles *profiles, const char *user_folder, struct error *error)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_starts_with(file->path, "core/engines/") &&
            !add_layer(profiles, jsonfile_parse(file->path, file->text, file->length, error), false,
                       error))
            return false;
    size_t count = 0;
    char **paths = user_folder ? files_list(user_folder, ".json", &count) : NULL;
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = add_layer(profiles, jsonfile_read(paths[i], error), true, error);
    mem_free_strings(paths, count);
    return good;
}

static void add_texts(struct literals *literals, const struct rule *rule, size_t owner)
{
    if (!rule->texts)
        literals_add(literals, "", owner);
    FOR_EACH_VALUE(text, rule->texts)
    {
        literals_add(literals, text->valuestring, owner);
    }
}

static void add_rules(struct rule_set *set, const struct rule_list *list)
{
    if (!set->literals)
        set->literals = literals_new();
    for (size_t i = 0; i < list->count; i++) {
        add_texts(set->literals, &list->items[i], set->count);
        *ARRAY_PUSH(set->rules, set->count) = &list->items[i];
    }
}

/* Adds the files of that name, the latest first. False if there is none. */
static bool stack(const struct profiles *profiles, struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->layer_count; i++)
        if (text_equal(profile->layers[i]->name, name))
            return true;
    size_t before = profile->layer_count;
    for (size_t i = profiles->layer_count; i-- > 0;)
        if (text_equal(profiles->layers[i]->name, name))
            *ARRAY_PUSH(profile->layers, profile->layer_count) = profiles->layers[i];
    return profile->layer_count > before;
}

static bool refuse_include(const struct profiles *profiles, const struct layer *layer,
                           const cJSON *name, struct error *error)
{
    const char **names = mem_alloc(profiles->layer_count, sizeof *names);
    for (size_t i = 0; i < profiles->layer_count; i++)
        names[i] = profiles->layers[i]->name;
    jsonfile_blame(layer->file, name, error, "no profile is named \"%.80s\"; did you mean \"%s\"?",
                   name->valuestring,
                   text_nearest(name->valuestring, names, profiles->layer_count));
    free(names);
    return false;
}

/* Most lines of a long log meet only this index, so it holds no more than it must. */
static void index_serving_events(struct profile *profile)
{
    profile->serving_events = literals_new_with_few_shorts();
    for (size_t i = 0; i < profile->rules.count; i++) {
        const struct rule *rule = profile->rules.rules[i];
        if (rule->is_eventful && (!rule->during || rule->during >> PHASE_SERVING & 1))
            add_texts(profile->serving_events, rule, i);
    }
}

static void describe_engine(struct profile *profile)
{
    struct engine *engine = &profile->engine;
    const struct layer *own = NULL;
    for (size_t i = 0; !own && i < profile->layer_count; i++)
        if (text_equal(profile->layers[i]->name, engine->name) &&
            schema_item(profile->layers[i]->root, "title"))
            own = profile->layers[i];
    engine->title = own ? schema_item(own->root, "title")->valuestring : engine->name;
    const cJSON *port = profile_item(profile, "port");
    port = cJSON_IsArray(port) ? port->child : port;
    engine->default_port = port ? port->valueint : 0;
    engine->other_default_port = port && !port->string && port->next ? port->next->valueint : 0;
    engine->ready_path = cJSON_GetStringValue(profile_item(profile, "ready_path"));
    engine->health_path = cJSON_GetStringValue(profile_item(profile, "health_path"));
    engine->completion_path = cJSON_GetStringValue(profile_item(profile, "completion_path"));
    engine->completion_body = cJSON_GetStringValue(profile_item(profile, "completion_body"));
    engine->role = role_named(cJSON_GetStringValue(profile_item(profile, "role")));
    engine->must_match = profile->must_match;
    const char **next_key = profile->must_match;
    const cJSON *keys = profile_item(profile, "must_match");
    FOR_EACH_VALUE(key, keys)
    {
        *next_key++ = key->valuestring;
    }
    engine->track = profile->track;
    const cJSON *track = profile_item(profile, "track");
    FOR_EACH_VALUE(name, track)
    {
        enum phase phase = phase_named(name->valuestring);
        if (phase != PHASE_SERVING)
            profile->track[engine->track_length++] = phase;
    }
    profile->track[engine->track_length++] = PHASE_SERVING;
}

/* Adds the files of that name and all that they include. */
static bool gather(const struct profiles *profiles, struct profile *profile, const char *name,
                   struct error *error)
{
    size_t first = profile->layer_count;
    stack(profiles, profile, name);
    for (size_t i = first; i < profile->layer_count; i++) {
        const struct layer *layer = profile->layers[i];
        const cJSON *includes = schema_item(layer->root, "include");
        FOR_EACH_VALUE(included, includes)
        {
            if (!stack(profiles, profile, included->valuestring))
                return refuse_include(profiles, layer, included, error);
        }
    }
    return true;
}

static size_t count_bare_patterns(const struct rule_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += !set->rules[i]->texts;
    return count;
}

static bool assemble(const struct profiles *profiles, struct profile *profile, const char *name,
                     struct error *error)
{
    profile->engine.name = name;
    if (!gather(profiles, profile, name, error) || !gather(profiles, profile, common_name, error))
        return false;
    for (size_t i = 0; i < profile->layer_count; i++)
        add_rules(&profile->rules, &profile->layers[i]->rules);
    if (profile->rules.count > PROFILE_RULES_MAX)
        return jsonfile_fail(profile->layers[0]->file, profile->layers[0]->root, error,
                             "with the files that it builds on, %s has more than %d rules", name,
                             PROFILE_RULES_MAX);
    if (count_bare_patterns(&profile->rules) > PROFILE_BARE_PATTERNS_MAX)
        return jsonfile_fail(profile->layers[0]->file, profile->layers[0]->root, error,
                             "%s has more than %d rules with no \"text\"; give each a fixed text "
                             "that its line holds",
                             name, PROFILE_BARE_PATTERNS_MAX);
    profile->openers = literals_new();
    for (size_t i = 0; i < profile->rules.count; i++)
        if (profile->rules.rules[i]->traits & (IS_OPENER | IS_REOPENER))
            add_texts(profile->openers, profile->rules.rules[i], i);
    index_serving_events(profile);
    describe_engine(profile);
    return true;
}

/* The first file of a name says whether that is an engine. */
static bool defines_engine(const struct profiles *profiles, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (text_equal(profiles->layers[i]->name, profiles->layers[index]->name))
            return false;
    return !cJSON_IsTrue(schema_item(profiles->layers[index]->root, "shared"));
}

/* The user's engines come first: one may be a fork that also prints a built-in engine's lines. */
static void index_signs(struct profiles *profiles)
{
    for (size_t i = profiles->engine_count; i-- > 0;) {
        const struct profile *profile = profiles->engines[i];
        for (size_t j = 0; j < profile->layer_count; j++)
            if (text_equal(profile->layers[j]->name, profile->engine.name))
                add_rules(&profiles->signs, &profile->layers[j]->signs);
        while (profiles->sign_owner_count < profiles->signs.count)
            *ARRAY_PUSH(profiles->sign_owners, profiles->sign_owner_count) = profile;
    }
}

struct profiles *profiles_load(const char *user_folder, struct error *error)
{
    struct profiles *profiles = mem_alloc(1, sizeof *profiles);
    profiles->generic = mem_alloc(1, sizeof *profiles->generic);
    bool good = read_layers(profiles, user_folder, error) &&
                assemble(profiles, profiles->generic, common_name, error);
    for (size_t i = 0; good && i < profiles->layer_count; i++) {
        add_rules(&profiles->secrets, &profiles->layers[i]->secrets);
        if (!defines_engine(profiles, i))
            continue;
        struct profile *profile = mem_alloc(1, sizeof *profile);
        *ARRAY_PUSH(profiles->engines, profiles->engine_count) = profile;
        good = assemble(profiles, profile, profiles->layers[i]->name, error);
    }
    if (!good) {
        profiles_free(profiles);
        return NULL;
    }
    index_signs(profiles);
    return profiles;
}

static void rule_set_clear(struct rule_set *set)
{
    free(set->rules);
    literals_free(set->literals);
}

static void profile_free(struct profile *profile)
{
    rule_set_clear(&profile->rules);
    literals_free(profile->openers);
    literals_free(profile->serving_events);
    free(profile->layers);
    free(profile);
}

void profiles_free(struct profiles *profiles)
{
    if (!profiles)
        return;
    for (size_t i = 0; i < profiles->engine_count; i++)
        profile_free(profiles->engines[i]);
    free(profiles->engines);
    profile_free(profiles->generic);
    rule_set_clear(&profiles->signs);
    rule_set_clear(&profiles->secrets);
    free(profiles->sign_owners);
    for (size_t i = 0; i < profiles->layer_count; i++)
        layer_free(profiles->layers[i]);
    free(profiles->layers);
    free(profiles);
}

size_t profiles_count(const struct profiles *profiles)
{
    return profiles->engine_count;
}

const struct engine *profiles_engine(const struct profiles *profiles, size_t index)
{
    return &profiles->engines[index]->engine;
}

const struct engine *profiles_find(const struct profiles *profiles, const char *name,
                                   struct error *error)
{
    const char **names = mem_alloc(profiles->engine_count, sizeof *names);
    for (size_t i = 0; i < profiles->engine_count; i++)
        names[i] = profiles->engines[i]->engine.name;
    int index = text_index(name, names, profiles->engine_count);
    if (index < 0)
        error_write(error, "unknown engine \"%.80s\"; did you mean \"%s\"?", name,
                    text_nearest(name, names, profiles->engine_count));
    free(names);
    return index < 0 ? NULL : profiles_engine(profiles, (size_t)index);
}

const struct profile *profile_for_command(const struct profiles *profiles, const char *command_line,
                                          size_t *arguments_at)
{
    /* The earliest match wins: later words may be paths that hold another engine's name. */
    const struct profile *found = NULL;
    size_t earliest = SIZE_MAX;
    for (size_t i = profiles->engine_count; i-- > 0;) {
        const struct profile *profile = profiles->engines[i];
        for (size_t j = 0; j < profile->layer_count; j++) {
            const struct layer *layer = profile->layers[j];
            struct span span;
            if (layer->command && text_equal(layer->name, profile->engine.name) &&
                pattern_matches(layer->command, command_line) &&
                pattern_group(layer->command, 0, &span) && span.start < earliest) {
                found = profile;
                earliest = span.start;
                *arguments_at = span.start + span.length;
            }
        }
    }
    return found;
}

const struct engine *profiles_detect(const struct profiles *profiles, const char *command_line)
{
    size_t arguments_at;
    const struct profile *profile =
        command_line ? profile_for_command(profiles, command_line, &arguments_at) : NULL;
    return profile ? &profile->engine : NULL;
}

const cJSON *profile_item(const struct profile *profile, const char *key)
{
    const cJSON *item = NULL;
    for (size_t i = 0; !item && i < profile->layer_count; i++)
        item = schema_item(profile->layers[i]->root, key);
    return item;
}

const char *profile_text(const struct profile *profile, const char *section, const char *key)
{
    const cJSON *item = NULL;
    for (size_t i = 0; !item && i < profile->layer_count; i++)
        item = schema_item(schema_item(profile->layers[i]->root, section), key);
    return cJSON_GetStringValue(item);
}
