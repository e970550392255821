/* Which of a pod's containers is the server, and what it runs. */
#ifndef CW_KINDS_KUBERNETES_POD_COMMAND_H
#define CW_KINDS_KUBERNETES_POD_COMMAND_H
#include <cjson/cJSON.h>

#include "core/engines/load/profiles.h"
#include "core/event/spec.h"

/* Owns its strings, which are raw. */
struct pod_command {
    char *container;
    bool is_server; /* Its command or image is that of an engine, or of a Ray node. */
    bool has_accelerator;
    const struct engine *engine; /* If it surely runs that one. */
    char *command_line;          /* NULL if a script or an unknown variable leaves it in doubt. */
    char *environment;
};

/* The environment has the variables that `spec` expects too. */
struct pod_command pod_command_read(const struct profiles *profiles, const cJSON *pod,
                                    const struct service_spec *spec);
void pod_command_clear(struct pod_command *command);

#endif
