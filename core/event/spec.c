#include "core/event/spec.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"

const char *const service_kind_names[] = {SERVICE_KINDS(KIND_NAME)};
const char *const probe_mode_names[] = {"auto", "health", "completion", "none"};
const char *const role_names[ROLE_COUNT] = {NULL, "prefill", "decode", "router"};
const char *const transport_choice_names[] = {"auto", "libssh", "ssh"};

static uint32_t *slot_of(const struct fleet_spec *fleet, const char *name)
{
    size_t at = (size_t)hash_bytes(HASH_START, name, strlen(name));
    for (;; at++) {
        uint32_t *slot = &fleet->slots[at % fleet->slot_count];
        if (!*slot || text_equal(fleet->hosts[*slot - 1].name, name))
            return slot;
    }
}

struct host_spec *fleet_spec_find(const struct fleet_spec *fleet, const char *name)
{
    uint32_t slot = fleet->slot_count ? *slot_of(fleet, name) : 0;
    return slot ? &fleet->hosts[slot - 1] : NULL;
}

struct host_spec *fleet_spec_add(struct fleet_spec *fleet, const struct host_spec *pattern,
                                 const char *name)
{
    struct host_spec *host = ARRAY_PUSH(fleet->hosts, fleet->host_count);
    *host = host_spec_copy(pattern);
    mem_set_string(&host->name, name);
    size_t unlisted = fleet->host_count - 1;
    if (fleet->slot_count < 2 * fleet->host_count) {
        free(fleet->slots);
        fleet->slot_count = 4 * fleet->host_count + 1;
        fleet->slots = mem_alloc(fleet->slot_count, sizeof *fleet->slots);
        unlisted = 0;
    }
    for (size_t i = unlisted; i < fleet->host_count; i++)
        *slot_of(fleet, fleet->hosts[i].name) = (uint32_t)i + 1;
    return host;
}

static bool same_key(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if ((*a == '-' ? '_' : *a) != (*b == '-' ? '_' : *b))
            return false;
    return *a == *b;
}

void expectations_set(struct expectation **items, size_t *count, const char *key, const char *value)
{
    for (size_t i = 0; i < *count; i++) {
        if (same_key((*items)[i].key, key)) {
            mem_set_string(&(*items)[i].value, value);
            return;
        }
    }
    *ARRAY_PUSH(*items, *count) = (struct expectation){mem_strdup(key), mem_strdup(value)};
}

static struct expectation *copy_expectations(const struct expectation *items, size_t count)
{
    struct expectation *copy = NULL;
    size_t copied = 0;
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(copy, copied) =
            (struct expectation){mem_strdup(items[i].key), mem_strdup(items[i].value)};
    return copy;
}

static void free_expectations(struct expectation *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(items[i].key);
        free(items[i].value);
    }
    free(items);
}

struct service_spec service_spec_copy(const struct service_spec *spec)
{
    struct service_spec copy = *spec;
    copy.name = mem_strdup(spec->name);
    copy.source = mem_strdup(spec->source);
    copy.process = mem_strdup(spec->process);
    copy.start = mem_strdup(spec->start);
    copy.stop = mem_strdup(spec->stop);
    copy.engine = mem_strdup(spec->engine);
    copy.ready = mem_strdup(spec->ready);
    copy.group = mem_strdup(spec->group);
    copy.deployment = mem_strdup(spec->deployment);
    copy.expect = copy_expectations(spec->expect, spec->expect_count);
    copy.api_key_env = mem_strdup(spec->api_key_env);
    copy.context = mem_strdup(spec->context);
    copy.selector = mem_strdup(spec->selector);
    copy.placed.home = mem_strdup(spec->placed.home);
    copy.placed.target = mem_strdup(spec->placed.target);
    copy.placed.history_name = mem_strdup(spec->placed.history_name);
    copy.placed.restart_id = mem_strdup(spec->placed.restart_id);
    copy.placed.restart_refusal = mem_strdup(spec->placed.restart_refusal);
    return copy;
}

struct host_spec host_spec_copy(const struct host_spec *spec)
{
    struct host_spec copy = *spec;
    copy.name = mem_strdup(spec->name);
    copy.address = mem_strdup(spec->address);
    copy.user = mem_strdup(spec->user);
    copy.identity = mem_strdup(spec->identity);
    copy.jump = mem_strdup(spec->jump);
    copy.kubeconfig = mem_strdup(spec->kubeconfig);
    copy.via = mem_copy_strings(spec->via, spec->via_count);
    copy.tags = mem_copy_strings(spec->tags, spec->tag_count);
    copy.discover_only = mem_copy_strings(spec->discover_only, spec->discover_only_count);
    copy.expect = copy_expectations(spec->expect, spec->expect_count);
    copy.services = NULL;
    copy.service_count = 0;
    for (size_t i = 0; i < spec->service_count; i++)
        *ARRAY_PUSH(copy.services, copy.service_count) = service_spec_copy(&spec->services[i]);
    return copy;
}

void service_spec_clear(struct service_spec *spec)
{
    free(spec->name);
    free(spec->source);
    free(spec->process);
    free(spec->start);
    free(spec->stop);
    free(spec->engine);
    free(spec->ready);
    free(spec->group);
    free(spec->deployment);
    free_expectations(spec->expect, spec->expect_count);
    free(spec->api_key_env);
    free(spec->context);
    free(spec->selector);
    free(spec->placed.home);
    free(spec->placed.target);
    free(spec->placed.history_name);
    free(spec->placed.restart_id);
    free(spec->placed.restart_refusal);
    *spec = (struct service_spec){0};
}

void host_spec_clear_services(struct host_spec *spec)
{
    for (size_t i = 0; i < spec->service_count; i++)
        service_spec_clear(&spec->services[i]);
    free(spec->services);
    spec->services = NULL;
    spec->service_count = 0;
}

void host_spec_clear(struct host_spec *spec)
{
    free(spec->name);
    free(spec->address);
    free(spec->user);
    free(spec->identity);
    free(spec->jump);
    free(spec->kubeconfig);
    mem_free_strings(spec->via, spec->via_count);
    mem_free_strings(spec->tags, spec->tag_count);
    mem_free_strings(spec->discover_only, spec->discover_only_count);
    free_expectations(spec->expect, spec->expect_count);
    host_spec_clear_services(spec);
    *spec = (struct host_spec){0};
}

void fleet_spec_clear(struct fleet_spec *spec)
{
    for (size_t i = 0; i < spec->host_count; i++)
        host_spec_clear(&spec->hosts[i]);
    free(spec->hosts);
    free(spec->slots);
    *spec = (struct fleet_spec){0};
}

struct history_key service_history_key(const struct service_spec *spec, const char *host)
{
    if (spec->placed.home && spec->placed.history_name)
        return (struct history_key){spec->placed.home, spec->placed.history_name};
    return (struct history_key){host, spec->name};
}

enum role role_named(const char *name)
{
    return name ? (enum role)(text_index(name, role_names + 1, ROLE_COUNT - 1) + 1) : ROLE_NONE;
}

const char *expectation_variable(const char *key)
{
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
    bool is_marked = text_starts_with(key, "env.") || text_starts_with(key, "env:");
    const char *name = is_marked ? key + strlen("env.") : key;
    size_t length = strspn(name, is_marked ? CAPITALS "abcdefghijklmnopqrstuvwxyz" : CAPITALS);
    return length && !name[length] ? name : NULL;
}
