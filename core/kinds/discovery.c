#include "core/kinds/discovery.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/candidates.h"
#include "core/kinds/manager.h"
#include "core/kinds/services.h"

enum { ROUND_TICKS = 10, FULL_ROUND_TICKS = 300, RECENT_SECONDS = 120 };
enum { GONE_KEPT = 8 }; /* On a host, so that the latest experiments can still be read. */

struct discovery {
    struct watched_host *host;
    struct shell_job job;
    bool is_cut;
    bool has_round;       /* One has ended, and the list has yet to be declared. */
    bool is_full;         /* The round under way lists all that there is. */
    size_t adopted_count; /* Since the last such round. */
    int64_t since_pid;    /* The processes after it are recent. 0 if that is not known. */
    int64_t round_tick;
    int64_t full_round_tick;
};

struct discovery *discovery_new(struct watched_host *host)
{
    struct discovery *discovery = mem_alloc(1, sizeof *discovery);
    discovery->host = host;
    return discovery;
}

void discovery_free(struct discovery *discovery)
{
    free(discovery);
}

static bool is_same(const struct service_spec *a, const struct service_spec *b)
{
    return a->kind == b->kind && text_equal(a->source, b->source);
}

static bool is_wanted(const struct watched_host *host, const struct service_spec *spec)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (is_same(&host->services[i]->spec, spec))
            return false;
    bool is_named = host->spec->discover_only_count == 0;
    for (size_t i = 0; i < host->spec->discover_only_count; i++)
        is_named |= fnmatch(host->spec->discover_only[i], spec->name, 0) == 0 ||
                    fnmatch(host->spec->discover_only[i], spec->source, 0) == 0;
    return is_named;
}

static bool is_gone(const struct watched_service *service, const struct host_spec *found)
{
    for (size_t i = 0; i < found->service_count; i++)
        if (is_same(&service->spec, &found->services[i]))
            return false;
    return service->spec.discovered && service->is_state_sent && !service_has_processes(service) &&
           service->state.activity != UNIT_AWAITING_RESTART;
}

static void remove_long_gone(const struct watched_host *host, const struct host_spec *found)
{
    for (size_t i = host->service_count, gone = 0; i-- > 0;)
        if (is_gone(host->services[i], found) && ++gone > GONE_KEPT)
            services_remove(host->services[i]);
}

static size_t count_services(const struct watched_host *host)
{
    size_t count = 0;
    for (size_t i = 0; i < host->service_count; i++)
        count += !host->services[i]->is_removed;
    return count;
}

static bool is_name_taken(const struct watched_host *host, const char *name)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (text_equal(host->services[i]->spec.name, name))
            return true;
    return false;
}

static void adopt(struct watched_host *host, struct service_spec *spec)
{
    char *plain_name = mem_strdup(spec->name);
    for (int number = 2; is_name_taken(host, spec->name); number++) {
        free(spec->name);
        spec->name = mem_printf("%s-%d", plain_name, number);
    }
    free(plain_name);
    for (size_t i = 0; i < host->spec->expect_count; i++)
        expectations_set(&spec->expect, &spec->expect_count, host->spec->expect[i].key,
                         host->spec->expect[i].value);
    services_add(host, spec);
}

static void declare_listed(struct discovery *discovery)
{
    struct watched_host *host = discovery->host;
    discovery->has_round = parts_are_placing(&host->parts);
    if (discovery->has_round)
        return; /* A scheduler has yet to name its jobs. */
    host->are_services_listed = true;
    host_send(host, (struct event){.kind = EVENT_SERVICES_LISTED, .listed = {discovery->is_cut}});
}

/* It is in the last line. */
static int64_t read_since_pid(const char *output)
{
    const char *line = output;
    for (const char *end; (end = strchr(line, '\n')) && end[1];)
        line = end + 1;
    if (!text_starts_with(line, "since "))
        return 0;
    return clamp(strtoll(line + strlen("since "), NULL, 10), 1, INT32_MAX);
}

static void take_round(void *context, char *output, int status)
{
    struct discovery *discovery = context;
    struct watched_host *host = discovery->host;
    bool was_cut = discovery->is_cut;
    struct host_spec found = {0};
    discovery->since_pid = read_since_pid(output);
    candidates_find(output, host->profiles, host->login_uid, &found);
    if (discovery->is_full && status == 0)
        remove_long_gone(host, &found);
    for (size_t i = 0; i < found.service_count; i++) {
        if (!is_wanted(host, &found.services[i]))
            continue;
        discovery->adopted_count += host->are_services_listed && !discovery->is_cut;
        if (count_services(host) < DISCOVERED_MAX)
            adopt(host, &found.services[i]);
        else
            discovery->is_cut = true;
    }
    host_spec_clear(&found);
    if (!host->are_services_listed || discovery->is_cut != was_cut)
        declare_listed(discovery);
}

void discovery_advance(struct discovery *discovery)
{
    static const struct job_handlers handlers = {.done = take_round};
    struct watched_host *host = discovery->host;
    bool is_first = !host->are_services_listed;
    if (discovery->has_round ||
        (is_first && (!host->spec->discover || job_hangs(&discovery->job, 2 * HANG_TICKS))))
        declare_listed(discovery);
    is_first = !host->are_services_listed && !discovery->has_round;
    if (!host->spec->discover || job_runs(&discovery->job) ||
        (!is_first && !host_poll_is_due(host, discovery->round_tick, ROUND_TICKS, ROUND_TICKS)))
        return;
    discovery->round_tick = host->tick;
    struct strbuf *request = mux_job(&host->mux, &discovery->job, &handlers, discovery, "discover");
    struct strbuf kinds = {0};
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (manager_of(kind)->list)
            strbuf_printf(&kinds, " %s", service_kind_names[kind]);
    struct strbuf engines = {0};
    for (size_t i = 0; i < profiles_count(host->profiles); i++)
        strbuf_printf(&engines, "%s%s", i ? "|" : "", profiles_engine(host->profiles, i)->name);
    remote_word(request, strbuf_text(&kinds));
    remote_word(request, strbuf_text(&engines));
    strbuf_free(&kinds);
    strbuf_free(&engines);
    discovery->is_full = is_first || !discovery->since_pid ||
                         discovery->adopted_count >= GONE_KEPT ||
                         host->tick >= discovery->full_round_tick + FULL_ROUND_TICKS;
    if (discovery->is_full) {
        discovery->full_round_tick = host->tick;
        discovery->adopted_count = 0;
    }
    remote_number(request, RECENT_SECONDS);
    remote_number(request, discovery->is_full ? 0 : discovery->since_pid);
}
