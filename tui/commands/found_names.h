/* Targets such as @Qwen3-8B, whose names are not in the fleet file but were found on the hosts. */
#ifndef CW_COMMANDS_FOUND_NAMES_H
#define CW_COMMANDS_FOUND_NAMES_H
#include "core/base/names.h"
#include "tui/commands/commands.h"

/* Looks at the hosts if a target needs that, and then fills `targets` with all the targets, those
 * names being replaced by their services. Otherwise it stays empty. */
enum exit_code found_names_resolve(const struct options *options, const struct profiles *profiles,
                                   struct names *targets);
#endif
