/* HOST, HOST/SERVICE, @GROUP and @TAG, with globs and ranges -> hosts and their services. */
#ifndef CW_CONFIG_TARGETS_H
#define CW_CONFIG_TARGETS_H
#include "core/base/error.h"
#include "core/event/spec.h"

/* Adds what the target names to `chosen`, in which a host and a service appear once. `listed` is
 * the fleet file's content, which may be empty. */
bool targets_add(const struct fleet_spec *listed, const char *target, struct fleet_spec *chosen,
                 struct error *error);
#endif
