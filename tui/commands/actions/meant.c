#include "tui/commands/actions/meant.h"

#include <stdlib.h>
#include <string.h>

#include "core/actions/wording.h"
#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/strbuf.h"
#include "core/base/text.h"
#include "core/kinds/manager.h"

/* The hosts that a target names with no service, group or tag. */
static struct fleet_spec bare_hosts(const struct selection *selection)
{
    struct selection bare = {.fleet_file = selection->fleet_file};
    for (size_t i = 0; i < selection->target_count; i++)
        if (selection->targets[i][0] != '@' && !strchr(selection->targets[i], '/'))
            *ARRAY_PUSH(bare.targets, bare.target_count) = selection->targets[i];
    struct fleet_spec hosts = {0};
    if (bare.target_count)
        selection_resolve(&bare, &hosts, &(struct error){""});
    free(bare.targets);
    return hosts;
}

/* A service that was found stopped does not count, but it is what `start` means if it is alone. */
bool is_meant(const struct host_status *host, size_t service, enum action_verb verb)
{
    return host->services[service].counts || (verb == ACTION_START && host->service_count == 1);
}

/* Appends the host's candidates unless there is just one thing that can be meant. */
static void note_if_ambiguous(const struct host_status *host, enum action_verb verb,
                              struct strbuf *out)
{
    size_t counted = 0;
    for (size_t i = 0; i < host->service_count; i++)
        counted += is_meant(host, i, verb);
    if (counted == 1 || !host->current)
        return;
    const char *name = host->host->name;
    strbuf_puts(out, out->length ? "\n" : "");
    if (!host->service_count)
        strbuf_printf(out, "no inference server was found on %s; name one as %s/UNIT", name, name);
    else
        strbuf_printf(out, "%s on %s, so nothing was changed; name one of these:",
                      counted ? "there are several services" : "no service runs", name);
    for (size_t i = 0; i < host->service_count; i++)
        strbuf_printf(out, "\n  %s/%s (%s)", name, host->services[i].service->spec.name,
                      state_names[host->services[i].state]);
}

/* The same for a namespace or a login host, where one workload or job is one thing. */
static void note_if_several_workloads(const struct judgement *judgement, const char *home,
                                      struct strbuf *out)
{
    struct names targets = {0};
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *status = &judgement->hosts[h].services[s];
            const struct service_spec *spec = &status->service->spec;
            bool is_own = !spec->placed.home && text_equal(status->service->host->name, home);
            if (!status->counts || !(is_own || text_equal(spec->placed.home, home)))
                continue;
            char *target = is_own || !manager_of(spec->kind)->scheduler->names_members
                               ? wording_target(status->service)
                               : mem_printf("%s/%s", home, spec->source);
            if (!names_has(&targets, target))
                names_add(&targets, target);
            free(target);
        }
    }
    if (targets.count > 1)
        strbuf_printf(
            out, "%sthere are several services on %s, so nothing was changed; name one of these:",
            out->length ? "\n" : "", home);
    for (size_t i = 0; targets.count > 1 && i < targets.count; i++)
        strbuf_printf(out, "\n  %s", targets.items[i]);
    names_clear(&targets);
}

static bool is_home(const struct judgement *judgement, const char *name)
{
    for (size_t h = 0; h < judgement->host_count; h++)
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++)
            if (text_equal(judgement->hosts[h].services[s].service->spec.placed.home, name))
                return true;
    return false;
}

char *meant_describe_doubt(const struct selection *selection, const struct judgement *judgement,
                           enum action_verb verb)
{
    struct fleet_spec bare = bare_hosts(selection);
    struct strbuf why = {0};
    for (const struct host_spec *host = bare.hosts; host < bare.hosts + bare.host_count; host++) {
        bool schedules = is_home(judgement, host->name);
        if (schedules && !(host->is_cluster && selection->selector))
            note_if_several_workloads(judgement, host->name, &why);
        for (size_t h = 0; !schedules && h < judgement->host_count; h++)
            if (text_equal(host->name, judgement->hosts[h].host->name))
                note_if_ambiguous(&judgement->hosts[h], verb, &why);
    }
    fleet_spec_clear(&bare);
    return why.data;
}
