#include "core/config/cluster_host.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/kinds/manager.h"

enum { NAMESPACE_MAX_BYTES = 63 };

bool cluster_host_make(const char *name, enum service_kind *kind, struct host_spec *host,
                       struct error *error)
{
    const char *space = cluster_name_split(name, kind);
    size_t length = strspn(space, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (!length || space[length] || length > NAMESPACE_MAX_BYTES || *space == '-')
        return error_set(
            error,
            "a namespace has up to 63 small letters, digits and dashes, as in %s:default; "
            "`kubectl get namespaces` lists them",
            service_kind_names[*kind]);
    *host = (struct host_spec){
        .name = mem_strdup(name), .address = mem_strdup("local"), .is_cluster = true};
    return true;
}
