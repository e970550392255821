/* Which services the targets of an action mean. A bare host has to leave no doubt. */
#ifndef CW_TUI_COMMANDS_ACTIONS_MEANT_H
#define CW_TUI_COMMANDS_ACTIONS_MEANT_H
#include "core/config/selection.h"
#include "core/judge/judge.h"

bool is_meant(const struct host_status *host, size_t service, enum action_verb verb);

/* The candidates of each bare host that has several or none, or NULL. The caller frees it. */
char *meant_describe_doubt(const struct selection *selection, const struct judgement *judgement,
                           enum action_verb verb);

#endif
