#include "core/kinds/candidates.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/settings/ray_node.h"
#include "core/kinds/manager.h"

/* Far more than are watched, so that one asked for by name is found, and a cut is noticed. */
enum { SERVICES_MAX = 5000, ANCESTORS_MAX = 16 };

bool candidates_have(const struct candidates *search, enum service_kind kind, const char *source)
{
    const struct host_spec *found = search->found;
    for (size_t i = 0; i < found->service_count; i++)
        if (found->services[i].kind == kind && text_equal(found->services[i].source, source))
            return true;
    return false;
}

/* A Ray node counts, since it may hold an engine's ranks. */
bool candidates_is_server(const struct candidates *search, const struct listed_process *process)
{
    return !process_is_onlooker(process) &&
           (profiles_detect(search->profiles, process->command_line) ||
            ray_node_stays(process->command_line));
}

static bool has_server_above(const struct candidates *search, const struct listed_process *process)
{
    for (int depth = 0; depth < ANCESTORS_MAX; depth++) {
        if (!(process = process_list_find(&search->processes, process->parent)))
            break;
        if (!process_is_shell(process) && candidates_is_server(search, process))
            return true;
    }
    return false;
}

struct service_spec *candidates_add(struct candidates *search, enum service_kind kind,
                                    const char *source)
{
    struct host_spec *found = search->found;
    if (candidates_have(search, kind, source) || !text_is_clean(source) || !*source ||
        text_ends_with(source, "/") || found->service_count == SERVICES_MAX)
        return NULL;
    struct service_spec *spec = ARRAY_PUSH(found->services, found->service_count);
    *spec = service_spec_of(kind, source);
    spec->discovered = true;
    return spec;
}

void candidates_find(char *text, const struct profiles *profiles, int64_t login_uid,
                     struct host_spec *found)
{
    struct candidates search = {.profiles = profiles, .login_uid = login_uid, .found = found};
    for (char *line; (line = tokens_line(&text));)
        if (!process_list_add(&search.processes, line))
            *ARRAY_PUSH(search.lines, search.line_count) = line;
    for (size_t i = 0; i < search.processes.count; i++) {
        const struct listed_process *process = &search.processes.items[i];
        if (!process_is_shell(process) && candidates_is_server(&search, process) &&
            !has_server_above(&search, process))
            *ARRAY_PUSH(search.servers, search.server_count) = process;
    }
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (manager_of(kind)->list)
            manager_of(kind)->list(&search);
    for (size_t i = 0; i < search.server_count; i++)
        for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT && search.servers[i]; kind++)
            if (manager_of(kind)->claim && manager_of(kind)->claim(&search, search.servers[i]))
                search.servers[i] = NULL;
    free(search.processes.items);
    free(search.lines);
    free(search.servers);
    strbuf_free(&search.wrappers);
}
