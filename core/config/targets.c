#include "core/config/targets.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/config/cluster_host.h"
#include "core/kinds/manager.h"

struct search {
    const struct fleet_spec *listed;
    struct fleet_spec *chosen;
    struct names services; /* What follows the slash; none: all. */
    const char *user;      /* What stands before the @, for a listed host. */
    size_t hosts_matched;
    size_t found;
    size_t service_total;                /* Of all that is chosen. */
    const struct host_spec *passed_over; /* A host that lacks the service. */
    struct error *error;
};

static bool matches(const char *glob, const char *name)
{
    return name && (text_equal(glob, name) || fnmatch(glob, name, 0) == 0);
}

/* The chosen copy of a host, which begins with no service. */
static struct host_spec *choose_host(struct search *search, const struct host_spec *host)
{
    struct fleet_spec *chosen = search->chosen;
    struct host_spec *copy = fleet_spec_find(chosen, host->name);
    if (!copy) {
        copy = fleet_spec_add(chosen, host, host->name);
        host_spec_clear_services(copy);
        copy->discover = false;
    }
    if (search->user)
        mem_set_string(&copy->user, search->user);
    search->found++;
    return copy;
}

static const struct service_spec *find_service(const struct host_spec *host, const char *name)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (text_equal(host->services[i].name, name))
            return &host->services[i];
    return NULL;
}

static void choose_service(struct search *search, const struct host_spec *host,
                           const struct service_spec *service)
{
    struct host_spec *copy = choose_host(search, host);
    struct service_spec added = service_spec_copy(service);
    const struct service_spec *namesake = find_service(copy, added.name);
    if (namesake && (namesake->kind != added.kind || !text_equal(namesake->source, added.source))) {
        /* Such as /a/run.log and /b/run.log: the second is called by all of its source. */
        free(added.name);
        added.name = mem_printf("%s:%s", service_kind_names[added.kind], added.source);
        namesake = find_service(copy, added.name);
    }
    if (namesake || ++search->service_total > CONFIG_MAX_SERVICES)
        service_spec_clear(&added);
    else
        *ARRAY_PUSH(copy->services, copy->service_count) = added;
}

/* Without a glob, all that is discovered counts. */
static void choose_discovery(struct search *search, const struct host_spec *host, const char *glob)
{
    struct host_spec *copy = choose_host(search, host);
    bool takes_all = copy->discover && !copy->discover_only_count;
    copy->discover = true;
    if (glob && !takes_all) {
        *ARRAY_PUSH(copy->discover_only, copy->discover_only_count) = mem_strdup(glob);
    } else {
        mem_free_strings(copy->discover_only, copy->discover_only_count);
        copy->discover_only = NULL;
        copy->discover_only_count = 0;
    }
}

/* Reads "container:vllm" and the like. Anything else is a unit. */
static const char *split_kind(const char *word, enum service_kind *kind)
{
    for (*kind = 0; *kind < SERVICE_KIND_COUNT; (*kind)++) {
        size_t length = strlen(service_kind_names[*kind]);
        if (text_starts_with(word, service_kind_names[*kind]) && word[length] == ':')
            return word + length + 1;
    }
    *kind = SERVICE_DEFAULT;
    return word;
}

static void choose_named(struct search *search, const struct host_spec *host, const char *word)
{
    enum service_kind kind;
    const char *source = split_kind(word, &kind);
    struct service_spec named = service_spec_of(kind, source);
    size_t before = search->found;
    for (size_t i = 0; i < host->service_count; i++) {
        const struct service_spec *service = &host->services[i];
        if (matches(word, service->name) || matches(word, service->source) ||
            (service->kind == kind && text_equal(named.source, service->source)))
            choose_service(search, host, service);
    }
    /* On a host whose services are listed, a bare name that is none of them is likely a slip. */
    bool spelled_out = source != word || text_ends_with(word, ".service");
    if (search->found == before) {
        bool takes_globs = manager_of(kind)->source_is_path || manager_of(kind)->scheduler;
        if (!takes_globs && text_is_glob(source) && host->discover)
            choose_discovery(search, host, named.name);
        else if ((takes_globs || !text_is_glob(source)) && (spelled_out || !host->service_count))
            choose_service(search, host, &named);
        else
            search->passed_over = host;
    }
    service_spec_clear(&named);
}

/* A workload that is not listed takes the context and the other keys of the first entry. */
static void choose_workload(struct search *search, const struct host_spec *cluster,
                            const char *word)
{
    size_t before = search->found;
    for (size_t i = 0; i < cluster->service_count; i++)
        if (text_equal(word, cluster->services[i].source))
            choose_service(search, cluster, &cluster->services[i]);
    if (search->found > before)
        return;
    struct service_spec named = service_spec_copy(&cluster->services[0]);
    mem_set_string(&named.name, word);
    mem_set_string(&named.source, word);
    choose_service(search, cluster, &named);
    service_spec_clear(&named);
}

static void choose_on_host(struct search *search, const struct host_spec *host)
{
    search->hosts_matched++;
    if (search->service_total > CONFIG_MAX_SERVICES)
        return;
    for (size_t i = 0; i < search->services.count; i++)
        (host->is_cluster ? choose_workload : choose_named)(search, host,
                                                            search->services.items[i]);
    if (search->services.count)
        return;
    choose_host(search, host);
    for (size_t i = 0; i < host->service_count; i++)
        choose_service(search, host, &host->services[i]);
    if (host->discover)
        choose_discovery(search, host, NULL);
}

static bool is_wanted(const struct search *search, const struct service_spec *service)
{
    for (size_t i = 0; i < search->services.count; i++)
        if (matches(search->services.items[i], service->name))
            return true;
    return !search->services.count;
}

static void choose_labelled(struct search *search, const char *label)
{
    for (size_t h = 0; h < search->listed->host_count; h++) {
        const struct host_spec *host = &search->listed->hosts[h];
        for (size_t i = 0; i < host->tag_count; i++)
            if (matches(label, host->tags[i]))
                choose_on_host(search, host);
        for (size_t i = 0; i < host->service_count; i++) {
            if (!matches(label, host->services[i].group) &&
                !matches(label, host->services[i].deployment))
                continue;
            search->hosts_matched++;
            if (is_wanted(search, &host->services[i]))
                choose_service(search, host, &host->services[i]);
            else
                search->passed_over = host;
        }
    }
}

static bool no_such_label(const struct search *search, const char *label)
{
    const char **labels = NULL;
    size_t count = 0;
    for (size_t h = 0; h < search->listed->host_count; h++) {
        const struct host_spec *host = &search->listed->hosts[h];
        for (size_t i = 0; i < host->tag_count; i++)
            *ARRAY_PUSH(labels, count) = host->tags[i];
        for (size_t i = 0; i < host->service_count; i++) {
            if (host->services[i].group)
                *ARRAY_PUSH(labels, count) = host->services[i].group;
            if (host->services[i].deployment)
                *ARRAY_PUSH(labels, count) = host->services[i].deployment;
        }
    }
    if (count)
        error_write(search->error, "no group or tag \"%s\" in the fleet file; did you mean @%s?",
                    label, text_nearest(label, labels, count));
    else
        error_write(search->error,
                    "no group or tag \"%s\": these come from \"group\" and \"tags\" in a fleet "
                    "file (-c FILE)",
                    label);
    free(labels);
    return false;
}

static bool no_such_service(const struct search *search, const char *wanted)
{
    const struct host_spec *host = search->passed_over;
    struct strbuf listed = {0};
    for (size_t i = 0; i < host->service_count; i++) {
        strbuf_list_separator(&listed, i, host->service_count);
        strbuf_puts(&listed, host->services[i].name);
    }
    error_write(search->error,
                "no service \"%.100s\" on %s; the fleet file lists %.400s. For another unit, write "
                "%s/NAME.service",
                wanted, host->name, listed.length ? listed.data : "none", host->name);
    strbuf_free(&listed);
    return false;
}

static void choose_listed(struct search *search, const char *glob)
{
    if (!text_is_glob(glob)) {
        const struct host_spec *host = fleet_spec_find(search->listed, glob);
        if (host)
            choose_on_host(search, host);
        return;
    }
    for (size_t i = 0; i < search->listed->host_count; i++)
        if (matches(glob, search->listed->hosts[i].name))
            choose_on_host(search, &search->listed->hosts[i]);
}

static bool choose_cluster(struct search *search, const char *name)
{
    struct host_spec cluster = {0};
    enum service_kind kind;
    if (!cluster_host_make(name, &kind, &cluster, search->error))
        return false;
    *ARRAY_PUSH(cluster.services, cluster.service_count) = service_spec_of(kind, "*");
    choose_on_host(search, &cluster);
    host_spec_clear(&cluster);
    return true;
}

static bool choose_hosts(struct search *search, char *word)
{
    size_t before = search->hosts_matched;
    if (word[0] == '@') {
        choose_labelled(search, word + 1);
        return search->hosts_matched > before || no_such_label(search, word + 1);
    }
    enum service_kind kind;
    if (cluster_name_split(word, &kind) && !text_is_glob(word) &&
        !fleet_spec_find(search->listed, word))
        return choose_cluster(search, word);
    if (!names_check_host(word, search->error))
        return false;
    choose_listed(search, word);
    char *at = strrchr(word, '@');
    if (search->hosts_matched == before && at) {
        *at = '\0';
        search->user = word;
        choose_listed(search, at + 1);
        search->user = NULL;
        *at = '@';
    }
    if (search->hosts_matched > before)
        return true;
    if (text_is_glob(word))
        return error_set(search->error,
                         "\"%s\" matches no host of a fleet file; name the hosts, or give a range "
                         "such as gpu[01-04]",
                         word);
    choose_on_host(search, &(struct host_spec){.name = word, .discover = true});
    return true;
}

static bool read_services(struct search *search, const char *text)
{
    if (!names_expand(text, &search->services, search->error))
        return false;
    if (search->services.count > CONFIG_MAX_SERVICES_PER_HOST)
        return error_set(search->error, "\"%.100s\" is more than the limit of %d services", text,
                         CONFIG_MAX_SERVICES_PER_HOST);
    for (size_t i = 0; i < search->services.count; i++) {
        enum service_kind kind;
        const char *source = split_kind(search->services.items[i], &kind);
        if (!names_check(source, "the service's name after /", search->error))
            return false;
        if (cluster_name_split(search->services.items[i], &(enum service_kind){0}))
            return error_set(search->error, "pods need no host; write %s as a target of its own",
                             search->services.items[i]);
        if (!manager_of(kind)->source_is_path ? strchr(source, '/') != NULL
                                              : text_ends_with(source, "/"))
            return error_set(search->error,
                             "\"%s\" is no service; for a log file, write HOST/log:/PATH", source);
    }
    return true;
}

bool targets_add(const struct fleet_spec *listed, const char *target, struct fleet_spec *chosen,
                 struct error *error)
{
    struct search search = {.listed = listed, .chosen = chosen, .error = error};
    for (size_t i = 0; i < chosen->host_count; i++)
        search.service_total += chosen->hosts[i].service_count;
    struct names hosts = {0};
    const char *slash = strchr(target, '/');
    char *host_part = mem_strndup(target, strcspn(target, "/"));
    bool sound =
        (!slash || read_services(&search, slash + 1)) && names_expand(host_part, &hosts, error);
    for (size_t i = 0; sound && i < hosts.count; i++)
        sound = choose_hosts(&search, hosts.items[i]);
    if (sound && slash && !search.found && search.passed_over)
        sound = no_such_service(&search, slash + 1);
    if (sound && chosen->host_count > CONFIG_MAX_HOSTS)
        sound = error_set(error, "the targets are more than the limit of 10,000 hosts");
    if (sound && search.service_total > CONFIG_MAX_SERVICES)
        sound = error_set(error, "the targets are more than the limit of 50,000 services");
    free(host_part);
    names_clear(&hosts);
    names_clear(&search.services);
    return sound;
}
