/* The "services" of a host in the fleet file, and its "clusters", which take the same keys. */
#ifndef CW_CONFIG_SERVICE_ENTRY_H
#define CW_CONFIG_SERVICE_ENTRY_H
#include "core/config/fields.h"

/* Replaces the host's services by those in the list. */
bool service_entries_read(const struct fields *fields, const cJSON *list, struct host_spec *host);
/* Adds one object of "clusters" to the host that stands for its namespace. */
bool cluster_entry_read(const struct fields *fields, const cJSON *entry, struct fleet_spec *fleet);

#endif
