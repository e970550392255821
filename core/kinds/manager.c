#include "core/kinds/manager.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

const struct manager *manager_of(enum service_kind kind)
{
#define MANAGER_ADDRESS(constant, name, manager) &(manager),
    static const struct manager *const managers[] = {SERVICE_KINDS(MANAGER_ADDRESS)};
    return managers[kind];
}

struct service_spec service_spec_of(enum service_kind kind, const char *source)
{
    const struct manager *manager = manager_of(kind);
    const char *suffix = manager->usual_suffix ? manager->usual_suffix : "";
    const char *slash = manager->source_is_path ? strrchr(source, '/') : NULL;
    const char *name = slash ? slash + 1 : source;
    bool is_whole = !*suffix || manager->has_known_suffix(source);
    return (struct service_spec){
        .name =
            mem_strndup(name, strlen(name) - (text_ends_with(name, suffix) ? strlen(suffix) : 0)),
        .kind = kind,
        .source = mem_printf("%s%s", source, is_whole ? "" : suffix),
    };
}

const char *cluster_name_split(const char *name, enum service_kind *kind)
{
    for (*kind = 0; *kind < SERVICE_KIND_COUNT; (*kind)++) {
        const struct scheduler *scheduler = manager_of(*kind)->scheduler;
        size_t length = strlen(service_kind_names[*kind]);
        if (scheduler && scheduler->open && text_starts_with(name, service_kind_names[*kind]) &&
            name[length] == ':')
            return name + length + 1;
    }
    return NULL;
}
