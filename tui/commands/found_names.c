#include "tui/commands/found_names.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/commands/runner.h"

struct search {
    struct names wanted; /* With their @. */
    struct names *targets;
    struct error not_listed; /* What the fleet file says to the first of them. */
};

static bool has_name(const struct service_status *status, const char *name)
{
    return status->replica && (text_equal(name, status->replica->deployment->name) ||
                               (status->group && (text_equal(name, status->group->title) ||
                                                  text_equal(name, status->group->name))));
}

static bool add_named(const struct judgement *judgement, const char *name, struct names *targets)
{
    size_t before = targets->count;
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service *service = judgement->hosts[h].services[s].service;
            if (!has_name(&judgement->hosts[h].services[s], name))
                continue;
            if (service->spec.placed.target)
                names_add(targets, service->spec.placed.target);
            else
                names_take(targets, mem_printf("%s/%s:%s", service->host->name,
                                               service_kind_names[service->spec.kind],
                                               service->spec.source));
        }
    }
    return targets->count > before;
}

static enum exit_code refuse(const struct search *search, const struct judgement *judgement,
                             const char *wanted)
{
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < judgement->deployment_count; i++)
        if (judgement->deployments[i].replica_count > 1)
            *ARRAY_PUSH(names, count) = judgement->deployments[i].name;
    for (size_t i = 0; i < judgement->group_count; i++)
        *ARRAY_PUSH(names, count) = judgement->groups[i].title;
    if (count)
        command_fail(EXIT_USAGE, "no group, deployment or tag is named \"%s\"; did you mean @%s?",
                     wanted, text_nearest(wanted, names, count));
    else
        command_fail(EXIT_USAGE, "%s", search->not_listed.text);
    free(names);
    return EXIT_USAGE;
}

static void answer(struct runner *runner, void *context)
{
    struct search *search = context;
    if (!runner_has_answers(runner))
        return;
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    enum exit_code code = EXIT_DONE;
    for (size_t i = 0; i < search->wanted.count && !code; i++)
        if (!add_named(judgement, search->wanted.items[i] + 1, search->targets))
            code = refuse(search, judgement, search->wanted.items[i] + 1);
    for (size_t h = 0; h < judgement->host_count && !code; h++)
        if (!judgement->hosts[h].current)
            command_fail(code, "%s is unreachable, so it is not known whether it belongs to %s",
                         judgement->hosts[h].host->name, search->wanted.items[0]);
    runner_finish(runner, code);
}

/* The number of hosts that one target, or with NULL the fleet file, stands for. */
static size_t count_hosts(const struct selection *given, char **target, struct error *error)
{
    struct selection alone = {
        .fleet_file = given->fleet_file, .targets = target, .target_count = target != NULL};
    struct fleet_spec fleet;
    size_t count = selection_resolve(&alone, &fleet, error) ? fleet.host_count : 0;
    fleet_spec_clear(&fleet);
    return count;
}

enum exit_code found_names_resolve(const struct options *options, const struct profiles *profiles,
                                   struct names *targets)
{
    const struct selection *given = &options->selection;
    struct search search = {.targets = targets};
    struct names others = {0};
    for (size_t i = given->target_count; i-- > 0;)
        if (*given->targets[i] == '@' && !strchr(given->targets[i], '/') &&
            !count_hosts(given, &given->targets[i], &search.not_listed))
            names_add(&search.wanted, given->targets[i]);
    for (size_t i = 0; i < given->target_count; i++)
        if (!names_has(&search.wanted, given->targets[i]))
            names_add(&others, given->targets[i]);
    /* With no fleet file to search, the other targets say where to look. */
    bool has_file = search.wanted.count && count_hosts(given, NULL, &(struct error){""});
    struct options look = {
        .selection = *given, .ssh_config = options->ssh_config, .readonly = true};
    look.selection.targets = others.items;
    look.selection.target_count = has_file ? 0 : others.count;
    for (size_t i = 0; has_file && i < others.count; i++)
        names_add(targets, others.items[i]);
    enum exit_code code = EXIT_DONE;
    if (search.wanted.count && (has_file || others.count))
        code = runner_run(&look, profiles, &(struct task){.changed = answer, .context = &search});
    names_clear(&search.wanted);
    names_clear(&others);
    return code;
}
