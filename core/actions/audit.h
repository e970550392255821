/* The local record of every command that changes a host: one JSON object a line. */
#ifndef CW_ACTIONS_AUDIT_H
#define CW_ACTIONS_AUDIT_H
#include "core/base/error.h"
#include "core/event/event.h"

/* result is "sent", "accepted", "failed" or "uncertain"; detail may be NULL. */
bool audit_append(const char *host, const char *service, enum action_verb verb, const char *result,
                  const char *detail, struct error *error);
#endif
