/* Takes the stacks of one service on a real host. */
#ifndef CW_ACTIONS_REMOTE_STACKS_H
#define CW_ACTIONS_REMOTE_STACKS_H
#include "core/actions/errand.h"

void remote_stacks(struct remote remote, stack_text_fn *done, void *context);
#endif
