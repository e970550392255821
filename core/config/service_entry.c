#include "core/config/service_entry.h"

#include <math.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/config/cluster_host.h"
#include "core/engines/settings/checks.h"
#include "core/kinds/manager.h"

enum { MAX_STALL_AFTER_S = 7 * 24 * 3600, MAX_EXPECTATIONS = 256 };

#define SHARED_KEYS                                                                                \
    "name", "engine", "port", "ready", "group", "expect", "stall_after", "probe", "api_key_env",   \
        "role", "deployment"
static const char *const service_keys[] = {SERVICE_KINDS(KIND_NAME) SHARED_KEYS, "process", "start",
                                           "stop"};
static const char *const cluster_keys[] = {SHARED_KEYS, "context", "namespace", "selector",
                                           "workload"};

static bool read_source(const struct fields *fields, const cJSON *entry,
                        struct service_spec *service)
{
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++) {
        const char *key = service_kind_names[kind];
        const cJSON *item = fields_find(entry, key);
        if (!item)
            continue;
        if (manager_of(kind)->scheduler && manager_of(kind)->scheduler->open)
            return fields_fail(fields, item, "pods have no host; list them under \"clusters\"");
        if (service->source)
            return fields_fail(fields, item, "a service has \"%s\" or \"%s\", not both; keep one",
                               service_kind_names[service->kind], key);
        char *source = NULL;
        bool sound = (manager_of(kind)->source_is_path ? fields_text : fields_name)(fields, entry,
                                                                                    key, &source);
        if (sound)
            *service = service_spec_of(kind, source);
        free(source);
        if (!sound)
            return false;
        if (manager_of(kind)->source_is_path && (service->source[0] == '-' || !*service->name))
            return fields_fail(fields, item,
                               "\"log\" must be a file's path or a glob, such as /srv/logs/*.log");
    }
#define KIND_QUOTED(constant, name, manager) " \"" name "\""
    return service->source ||
           fields_fail(fields, entry, "a service needs one of" SERVICE_KINDS(KIND_QUOTED));
}

static bool read_pattern(const struct fields *fields, const cJSON *entry, const char *key,
                         char **slot)
{
    if (!fields_text(fields, entry, key, slot))
        return false;
    if (!*slot)
        return true;
    struct pattern *pattern = pattern_new(*slot, PATTERN_PLAIN, fields->error);
    bool sound = pattern != NULL;
    pattern_free(pattern);
    return sound || fields_place_error(fields, fields_find(entry, key));
}

static bool read_log_keys(const struct fields *fields, const cJSON *entry,
                          struct service_spec *service)
{
    static const char *const keys[] = {"process", "start", "stop"};
    for (size_t i = 0; i < COUNT_OF(keys) && !manager_of(service->kind)->has_own_commands; i++)
        if (fields_find(entry, keys[i]))
            return fields_fail(fields, fields_find(entry, keys[i]),
                               "\"%s\" goes only with \"log\"; a %s needs none, so remove it",
                               keys[i], service_kind_names[service->kind]);
    return read_pattern(fields, entry, "process", &service->process) &&
           fields_text(fields, entry, "start", &service->start) &&
           fields_text(fields, entry, "stop", &service->stop);
}

static bool read_engine(const struct fields *fields, const cJSON *entry, char **engine)
{
    if (!fields_name(fields, entry, "engine", engine))
        return false;
    return !*engine || !fields->profiles ||
           profiles_find(fields->profiles, *engine, fields->error) ||
           fields_place_error(fields, fields_find(entry, "engine"));
}

static char *expected_text(const cJSON *item)
{
    if (cJSON_IsString(item))
        return mem_strdup(item->valuestring);
    if (cJSON_IsBool(item))
        return mem_strdup(cJSON_IsTrue(item) ? "true" : "false");
    if (cJSON_IsNull(item))
        return mem_strdup("null");
    return cJSON_IsNumber(item) && isfinite(item->valuedouble)
               ? mem_printf("%.15g", item->valuedouble)
               : NULL;
}

static bool read_expectation(const struct fields *fields, const cJSON *item,
                             struct service_spec *service)
{
    char *value = expected_text(item);
    if (!value)
        return fields_fail(fields, item, "what is expected must be text, a number, true or false");
    size_t before = service->expect_count;
    bool sound = check_validate(item->string, value, fields->error);
    if (sound)
        expectations_set(&service->expect, &service->expect_count, item->string, value);
    free(value);
    if (!sound)
        return fields_place_error(fields, item);
    return service->expect_count > before ||
           fields_fail(fields, item, "\"%.100s\" is expected twice; keep one", item->string);
}

static bool read_expect(const struct fields *fields, const cJSON *entry,
                        struct service_spec *service)
{
    const cJSON *expect = fields_find(entry, "expect");
    if (!expect)
        return true;
    if (!cJSON_IsObject(expect))
        return fields_fail(fields, expect,
                           "\"expect\" must be an object, such as {\"kv_cache_dtype\": \"bf16\"}");
    if (cJSON_GetArraySize(expect) > MAX_EXPECTATIONS)
        return fields_fail(fields, expect, "more than the limit of %d expectations",
                           MAX_EXPECTATIONS);
    for (const cJSON *item = expect->child; item; item = item->next)
        if (!read_expectation(fields, item, service))
            return false;
    return true;
}

static bool read_stall_after(const struct fields *fields, const cJSON *entry, int64_t *slot)
{
    const cJSON *item = fields_find(entry, "stall_after");
    if (!item)
        return true;
    double seconds = fields_number(item);
    if (!(seconds > 0 && seconds <= MAX_STALL_AFTER_S))
        return fields_fail(fields, item,
                           "\"stall_after\" must be a number of seconds, above 0 and up to %d",
                           MAX_STALL_AFTER_S);
    *slot = (int64_t)ceil(seconds * 1000);
    return true;
}

static bool read_key_variable(const struct fields *fields, const cJSON *entry, char **slot)
{
    static const char letters[] = "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if (!fields_text(fields, entry, "api_key_env", slot))
        return false;
    /* The value is not quoted back: it may be the key itself. */
    return !*slot || (!(*slot)[strspn(*slot, letters)] && **slot > '9') ||
           fields_fail(fields, fields_find(entry, "api_key_env"),
                       "\"api_key_env\" must be a variable's name, such as \"API_KEY\": not the "
                       "key, and without $");
}

static bool read_shared_keys(const struct fields *fields, const cJSON *entry,
                             struct service_spec *service)
{
    int probe = PROBE_AUTO, role = -1;
    bool sound = fields_name(fields, entry, "name", &service->name) &&
                 read_engine(fields, entry, &service->engine) &&
                 fields_port(fields, entry, &service->port) &&
                 read_pattern(fields, entry, "ready", &service->ready) &&
                 fields_name(fields, entry, "group", &service->group) &&
                 fields_name(fields, entry, "deployment", &service->deployment) &&
                 fields_choice(fields, entry, "role", role_names + 1, ROLE_COUNT - 1, &role) &&
                 read_expect(fields, entry, service) &&
                 read_stall_after(fields, entry, &service->stall_after_ms) &&
                 fields_choice(fields, entry, "probe", probe_mode_names, COUNT_OF(probe_mode_names),
                               &probe) &&
                 read_key_variable(fields, entry, &service->api_key_env);
    service->probe = (enum probe_mode)probe;
    service->role = (enum role)(role + 1);
    return sound && (names_check(service->name, "the service's name", fields->error) ||
                     fields_place_error(fields, entry));
}

static bool read_service(const struct fields *fields, const cJSON *entry,
                         struct service_spec *service)
{
    if (cJSON_IsString(entry)) {
        *service = service_spec_of(SERVICE_DEFAULT, entry->valuestring);
        return names_check(entry->valuestring, "a unit's name", fields->error) ||
               fields_place_error(fields, entry);
    }
    if (!cJSON_IsObject(entry))
        return fields_fail(fields, entry, "a service must be a unit's name or an object: {...}");
    return jsonfile_check_keys(fields->file, entry, "a service", service_keys,
                               COUNT_OF(service_keys), fields->error) &&
           read_source(fields, entry, service) && read_log_keys(fields, entry, service) &&
           read_shared_keys(fields, entry, service);
}

static bool add_cluster_service(const struct fields *fields, const cJSON *entry,
                                enum service_kind kind, struct host_spec *host)
{
    struct service_spec *service = ARRAY_PUSH(host->services, host->service_count);
    *service = service_spec_of(kind, "*");
    if (!fields_name(fields, entry, "workload", &service->source))
        return false;
    free(service->name);
    service->name = mem_printf("%s#%zu", service->source, host->service_count);
    if (!fields_name(fields, entry, "context", &service->context) ||
        !fields_name(fields, entry, "selector", &service->selector))
        return false;
    return read_shared_keys(fields, entry, service);
}

bool cluster_entry_read(const struct fields *fields, const cJSON *entry, struct fleet_spec *fleet)
{
    char *space = NULL;
    if (!jsonfile_check_keys(fields->file, entry, "a cluster", cluster_keys, COUNT_OF(cluster_keys),
                             fields->error) ||
        !fields_text(fields, entry, "namespace", &space))
        return false;
    if (!space)
        return fields_fail(fields, entry, "a cluster needs a \"namespace\"");
    char *name = mem_printf("k8s:%s", space);
    struct host_spec pattern = {0}, *host = fleet_spec_find(fleet, name);
    enum service_kind kind;
    bool sound = cluster_host_make(name, &kind, &pattern, fields->error) ||
                 fields_place_error(fields, fields_find(entry, "namespace"));
    if (sound && host && (!host->is_cluster || host->service_count == CONFIG_MAX_SERVICES_PER_HOST))
        sound = fields_fail(fields, entry,
                            host->is_cluster ? "%s has more than the limit of 256 entries"
                                             : "a host is named %s too; give it another name",
                            name);
    sound = sound && add_cluster_service(fields, entry, kind,
                                         host ? host : fleet_spec_add(fleet, &pattern, name));
    host_spec_clear(&pattern);
    free(name);
    free(space);
    return sound;
}

bool service_entries_read(const struct fields *fields, const cJSON *list, struct host_spec *host)
{
    if (!cJSON_IsArray(list))
        return fields_fail(fields, list, "\"services\" must be a list; put it in [ ]");
    if (cJSON_GetArraySize(list) > CONFIG_MAX_SERVICES_PER_HOST)
        return fields_fail(fields, list, "more than the limit of %d services on a host",
                           CONFIG_MAX_SERVICES_PER_HOST);
    host_spec_clear_services(host);
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        struct service_spec *service = ARRAY_PUSH(host->services, host->service_count);
        if (!read_service(fields, entry, service))
            return false;
        for (const struct service_spec *other = host->services; other < service; other++)
            if (text_equal(other->name, service->name))
                return fields_fail(fields, entry,
                                   "two services on this host are named \"%s\"; remove one, or "
                                   "give it a \"name\" of its own",
                                   service->name);
    }
    return true;
}
