/* Notes on disk that a restart has stopped services which it has yet to start, so that a later
 * coldwatch can say so if this one is killed. A note that cannot be written is done without. */
#ifndef CW_ACTIONS_UNFINISHED_H
#define CW_ACTIONS_UNFINISHED_H
#include "core/judge/judge.h"
#include "core/watch/source.h"

/* Names are HOST/SERVICE. Gives a descriptor or -1. The restart is alive until that is closed. */
int unfinished_note(const char *const *names, size_t count, const char *start_command);
void unfinished_clear(const char *name);

/* The notes that were there at the beginning, and that have not been told of yet. */
struct unfinished {
    char **paths;
    size_t count;
};

struct unfinished unfinished_list(void);
void unfinished_tell(struct unfinished *notes, const struct source_context *context,
                     const struct judgement *judgement, const struct service_status *status);
#endif
