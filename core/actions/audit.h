/* The local record of every command that changes a host: one JSON object a line. */
#ifndef CW_ACTIONS_AUDIT_H
#define CW_ACTIONS_AUDIT_H
#include "core/base/error.h"
#include "core/model/fleet.h"

/* result is "sent", "accepted", "failed" or "uncertain"; detail may be NULL. */
bool audit_append(const struct service *service, enum action_verb verb, const char *result,
                  const char *detail, struct error *error);
#endif
