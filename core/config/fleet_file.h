/* The fleet file -> every host in it, validated, with defaults applied and ranges expanded. */
#ifndef CW_CONFIG_FLEET_FILE_H
#define CW_CONFIG_FLEET_FILE_H
#include "core/base/jsonfile.h"
#include "core/engines/load/profiles.h"
#include "core/event/spec.h"

/* With profiles, engine names are checked too. On failure the fleet is left empty. */
bool fleet_file_read(const struct jsonfile *file, const struct profiles *profiles,
                     struct fleet_spec *fleet, struct error *error);
#endif
