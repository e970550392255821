/* The host that stands for a namespace, such as k8s:llm. */
#ifndef CW_CONFIG_CLUSTER_HOST_H
#define CW_CONFIG_CLUSTER_HOST_H
#include "core/base/error.h"
#include "core/event/spec.h"

/* Makes it with no service yet. Fails if no namespace can have that name. */
bool cluster_host_make(const char *name, enum service_kind *kind, struct host_spec *host,
                       struct error *error);

#endif
