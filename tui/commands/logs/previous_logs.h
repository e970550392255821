/* `coldwatch logs --previous`. */
#ifndef CW_COMMANDS_LOGS_PREVIOUS_LOGS_H
#define CW_COMMANDS_LOGS_PREVIOUS_LOGS_H
#include "core/base/pattern.h"
#include "tui/commands/commands.h"

/* Prints the last `lines` of those that match grep, which may be NULL, among the last `reach`. */
enum exit_code previous_logs_print(const struct options *options, const struct profiles *profiles,
                                   const struct pattern *grep, size_t lines, size_t reach);
#endif
