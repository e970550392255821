/* What a service's state and checks mean for a script's exit code. */
#ifndef CW_COMMANDS_OUTCOME_H
#define CW_COMMANDS_OUTCOME_H
#include "core/judge/judge.h"
#include "tui/cli/options.h"

enum exit_code outcome_of_state(const struct service_status *status);
enum exit_code outcome_of_checks(const struct service_status *status);

/* The code that wins when both apply. */
enum exit_code outcome_merge(enum exit_code a, enum exit_code b);
#endif
