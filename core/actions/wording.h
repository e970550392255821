/* How actions are put to the user. */
#ifndef CW_ACTIONS_WORDING_H
#define CW_ACTIONS_WORDING_H
#include "core/kinds/manager.h"
#include "core/model/fleet.h"

struct verb_forms {
    const char *plain;   /* restart */
    const char *capital; /* Restart */
    const char *ongoing; /* restarting */
    const char *past;    /* restarted */
};
extern const struct verb_forms verb_words[ACTION_START + 1];

/* Appends, masked, the commands that the control scripts would run for this service. */
void wording_commands(const struct profiles *profiles, const struct service *service,
                      enum action_verb verb, struct strbuf *out);

/* The target that chooses this service on a command line. The caller frees it. */
char *wording_target(const struct service *service);

/* If complaint says that we lack the right, appends the rule that would give it. */
void wording_missing_right(const struct service *service, const char *complaint,
                           struct strbuf *out);

struct control wording_control(const struct service *service, enum action_verb verb);
#endif
