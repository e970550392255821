/* Takes the stacks of one service on a real host. */
#ifndef CW_SOURCES_LIVE_REMOTE_STACKS_H
#define CW_SOURCES_LIVE_REMOTE_STACKS_H
#include "core/sources/live/remote_script.h"

struct cancellation remote_stacks(struct remote remote, stack_text_fn *done, void *context);
#endif
