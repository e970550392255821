#include "core/config/fleet_file.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/config/service_entry.h"

enum { MAX_WORDS = 64, MAX_WORD_BYTES = 4096, MAX_EXPANDED_BYTES = 64 << 20 };

static const char *const file_keys[] = {"hosts", "defaults", "clusters"};
static const char *const host_keys[] = {"name", "address", "user",      "port", "identity", "jump",
                                        "via",  "sudo",    "transport", "tags", "services"};

struct reader {
    struct fields fields;
    struct host_spec defaults;
    struct fleet_spec *fleet;
    size_t defaults_bytes;
    size_t expanded_bytes;
    size_t service_total;
};

/* A list of strings, or one string of words. */
static bool read_words(const struct fields *fields, const cJSON *item, struct names *words)
{
    if (cJSON_IsString(item) && !names_split_words(item->valuestring, words, fields->error))
        return fields_place_error(fields, item);
    if (!cJSON_IsString(item) && !cJSON_IsArray(item))
        return fields_fail(fields, item, "\"%s\" must be a list of words: [\"a\", \"b\"]",
                           item->string);
    for (const cJSON *word = item->child; word; word = word->next) {
        if (!cJSON_IsString(word))
            return fields_fail(fields, word, "each word of \"%s\" needs double quotes",
                               item->string);
        names_add(words, word->valuestring);
    }
    for (size_t i = 0; i < words->count; i++)
        if (i >= MAX_WORDS || strlen(words->items[i]) > MAX_WORD_BYTES)
            return fields_fail(fields, item, "\"%s\" is past the limit of %d words of %d bytes",
                               item->string, MAX_WORDS, MAX_WORD_BYTES);
    return true;
}

/* The first `checked` of the words must be sound names. */
static bool read_word_list(const struct fields *fields, const cJSON *item, const char *what,
                           size_t checked, char ***slot, size_t *count)
{
    if (!item)
        return true;
    struct names words = {0};
    bool sound = read_words(fields, item, &words);
    mem_free_strings(*slot, *count);
    *slot = words.items;
    *count = words.count;
    for (size_t i = 0; sound && i < words.count && i < checked; i++)
        sound =
            names_check(words.items[i], what, fields->error) || fields_place_error(fields, item);
    return sound;
}

static bool read_host_keys(const struct fields *fields, const cJSON *entry, const char *what,
                           struct host_spec *host)
{
    int transport = (int)host->transport;
    const cJSON *services = fields_find(entry, "services");
    bool sound = jsonfile_check_keys(fields->file, entry, what, host_keys, COUNT_OF(host_keys),
                                     fields->error) &&
                 fields_text(fields, entry, "name", &host->name) &&
                 fields_text(fields, entry, "address", &host->address) &&
                 fields_name(fields, entry, "user", &host->user) &&
                 fields_port(fields, entry, &host->port) &&
                 fields_text(fields, entry, "identity", &host->identity) &&
                 fields_name(fields, entry, "jump", &host->jump) &&
                 read_word_list(fields, fields_find(entry, "via"), "the program in \"via\"", 1,
                                &host->via, &host->via_count) &&
                 fields_flag(fields, entry, "sudo", &host->sudo) &&
                 fields_choice(fields, entry, "transport", transport_choice_names,
                               COUNT_OF(transport_choice_names), &transport) &&
                 read_word_list(fields, fields_find(entry, "tags"), "a tag", MAX_WORDS, &host->tags,
                                &host->tag_count) &&
                 (!services || service_entries_read(fields, services, host));
    host->transport = (enum transport_choice)transport;
    host->discover = host->discover && !services;
    return sound;
}

/* About what one copy of this part of the file takes in memory. */
static size_t weigh(const cJSON *item)
{
    size_t bytes = sizeof *item + (item->string ? strlen(item->string) : 0) +
                   (cJSON_IsString(item) ? strlen(item->valuestring) : 0);
    for (const cJSON *child = item->child; child; child = child->next)
        bytes += weigh(child);
    return bytes;
}

static bool expand_hosts(const struct fields *fields, const cJSON *item, const char *text,
                         struct names *names)
{
    bool sound = names_expand(text, names, fields->error);
    for (size_t i = 0; sound && i < names->count; i++)
        sound = names_check_host(names->items[i], fields->error);
    return sound || fields_place_error(fields, item);
}

static bool add_host(struct reader *reader, const cJSON *place, const struct host_spec *pattern,
                     const char *name, const char *address)
{
    struct fleet_spec *fleet = reader->fleet;
    if (strchr(name, '/'))
        return fields_fail(&reader->fields, place,
                           "\"%s\": a host name holds no /; a unit goes in \"services\"", name);
    if (!address && strpbrk(name, "[]*?"))
        return fields_fail(&reader->fields, place,
                           "\"%s\" is neither a host nor a range; write a range as gpu[01-04,07]",
                           name);
    if (fleet->host_count >= CONFIG_MAX_HOSTS)
        return fields_fail(&reader->fields, place, "more than the limit of 10,000 hosts");
    if (fleet_spec_find(fleet, name))
        return fields_fail(&reader->fields, place,
                           "the host \"%s\" is listed twice; put all its services in one entry",
                           name);
    mem_set_string(&fleet_spec_add(fleet, pattern, name)->address, address);
    return true;
}

static bool add_hosts(struct reader *reader, const cJSON *entry, const struct host_spec *pattern)
{
    const struct fields *fields = &reader->fields;
    const cJSON *name = cJSON_IsObject(entry) ? fields_find(entry, "name") : entry;
    const cJSON *address = fields_find(entry, "address") ? fields_find(entry, "address") : entry;
    struct names names = {0};
    struct names addresses = {0};
    bool sound = expand_hosts(fields, name, pattern->name, &names) &&
                 (!pattern->address || expand_hosts(fields, address, pattern->address, &addresses));
    if (sound && addresses.count > 1 && addresses.count != names.count)
        sound = fields_fail(fields, address,
                            "%zu addresses for %zu names; give one address, or one for each name",
                            addresses.count, names.count);
    reader->expanded_bytes += names.count * (weigh(entry) + reader->defaults_bytes);
    if (sound && reader->expanded_bytes > MAX_EXPANDED_BYTES)
        sound = fields_fail(fields, name,
                            "with its ranges expanded, the fleet is past the limit of 64 MiB");
    reader->service_total += names.count * pattern->service_count;
    if (sound && reader->service_total > CONFIG_MAX_SERVICES)
        sound = fields_fail(fields, name, "the fleet is past the limit of 50,000 services");
    for (size_t i = 0; sound && i < names.count; i++)
        sound = add_host(reader, name, pattern, names.items[i],
                         addresses.count ? addresses.items[i % addresses.count] : NULL);
    names_clear(&names);
    names_clear(&addresses);
    return sound;
}

static bool read_entry(struct reader *reader, const cJSON *entry, struct host_spec *pattern)
{
    const struct fields *fields = &reader->fields;
    if (cJSON_IsString(entry))
        pattern->name = mem_strdup(entry->valuestring);
    else if (!cJSON_IsObject(entry))
        return fields_fail(fields, entry, "a host must be a name in quotes or an object: {...}");
    else if (!read_host_keys(fields, entry, "a host", pattern))
        return false;
    if (!pattern->name)
        return fields_fail(fields, entry, "a host needs a \"name\"");
    /* In "ops@gpu01" the host has said who logs in. */
    if (strchr(pattern->address ? pattern->address : pattern->name, '@') &&
        !fields_find(entry, "user"))
        mem_set_string(&pattern->user, NULL);
    return add_hosts(reader, entry, pattern);
}

static bool read_defaults(struct reader *reader, const cJSON *defaults)
{
    if (!defaults)
        return true;
    reader->defaults_bytes = weigh(defaults);
    if (!read_host_keys(&reader->fields, defaults, "\"defaults\"", &reader->defaults))
        return false;
    return !reader->defaults.name ||
           fields_fail(&reader->fields, fields_find(defaults, "name"),
                       "a \"name\" cannot be a default; move it to a host");
}

static bool read_root(struct reader *reader, const cJSON *root)
{
    const struct fields *fields = &reader->fields;
    if (!cJSON_IsObject(root))
        return fields_fail(fields, root, "a fleet file is an object: {\"hosts\": [...]}");
    if (!jsonfile_check_keys(fields->file, root, "the fleet file", file_keys, COUNT_OF(file_keys),
                             fields->error) ||
        !read_defaults(reader, fields_find(root, "defaults")))
        return false;
    const cJSON *hosts = fields_find(root, "hosts");
    const cJSON *clusters = fields_find(root, "clusters");
    if (clusters && !cJSON_IsArray(clusters))
        return fields_fail(fields, clusters, "\"clusters\" must be a list; put it in [ ]");
    if (!cJSON_IsArray(hosts) && (hosts || !clusters))
        return fields_fail(fields, hosts ? hosts : root,
                           "a fleet file needs a list of hosts: \"hosts\": [\"gpu01\", ...]");
    bool sound = true;
    for (const cJSON *entry = hosts ? hosts->child : NULL; sound && entry; entry = entry->next) {
        struct host_spec pattern = host_spec_copy(&reader->defaults);
        sound = read_entry(reader, entry, &pattern);
        host_spec_clear(&pattern);
    }
    for (const cJSON *entry = clusters ? clusters->child : NULL; sound && entry;
         entry = entry->next)
        sound = cluster_entry_read(fields, entry, reader->fleet);
    return sound;
}

bool fleet_file_read(const struct jsonfile *file, const struct profiles *profiles,
                     struct fleet_spec *fleet, struct error *error)
{
    *fleet = (struct fleet_spec){0};
    struct reader reader = {{file, profiles, error}, {.discover = true}, .fleet = fleet};
    bool sound = read_root(&reader, jsonfile_root(file));
    host_spec_clear(&reader.defaults);
    if (!sound)
        fleet_spec_clear(fleet);
    return sound;
}
