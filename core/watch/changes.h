/* What happens in a watched fleet: each change of state, restart, action and link. */
#ifndef CW_WATCH_CHANGES_H
#define CW_WATCH_CHANGES_H
#include "core/watch/watch.h"

enum { CHANGES_KEPT = 2000 };

enum change_kind { CHANGE_STATE, CHANGE_RESTART, CHANGE_ACTION, CHANGE_LINK, CHANGE_REMOVAL };

struct change {
    uint64_t number; /* Rises from 1. */
    enum change_kind kind;
    int64_t wall_ms;
    struct service_id id;
    uint64_t run_serial; /* Of the run that it is about. */
    char *host;
    char *service; /* NULL if it is about the host. */
    enum state state;
    enum state previous_state;
    bool is_first; /* It is the state at first sight, so there is no previous one. */
    enum cause cause;
    char *text;
};

struct changes;

/* `told`, which may be NULL, gets each one. Of first sights only the troubled are kept. */
struct changes *changes_open(struct watch *watch,
                             void (*told)(void *context, const struct change *change),
                             void *context);
void changes_close(struct changes *changes); /* Before watch_close. Accepts NULL. */

size_t changes_count(const struct changes *changes);
const struct change *changes_get(const struct changes *changes, size_t age); /* 0 is the newest. */
#endif
