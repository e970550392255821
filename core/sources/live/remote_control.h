/* Sends one start, stop or restart to a real host, and records it in the audit file. */
#ifndef CW_SOURCES_LIVE_REMOTE_CONTROL_H
#define CW_SOURCES_LIVE_REMOTE_CONTROL_H
#include "core/sources/live/remote_script.h"

struct cancellation remote_control(struct remote remote, enum action_verb verb, control_fn *done,
                                   void *context);
#endif
