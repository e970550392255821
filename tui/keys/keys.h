/* The one key table. Dispatch, the footer, the help view and the manual all come from it. */
#ifndef CW_KEYS_KEYS_H
#define CW_KEYS_KEYS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/format.h"

enum key_action {
    DO_NOTHING,
    DO_UP,
    DO_DOWN,
    DO_LEFT,
    DO_RIGHT,
    DO_PAGE_UP,
    DO_PAGE_DOWN,
    DO_FIRST,
    DO_LAST,
    DO_BACK,
    DO_SEARCH,
    DO_HELP,
    DO_MESSAGES,
    DO_EVENTS,
    DO_REPORT,
    DO_THEME,
    DO_BELL,
    DO_REPAINT,
    DO_SUSPEND,
    DO_QUIT,
    DO_LOG,
    DO_GROUP_LOG,
    DO_DETAIL,
    DO_EVIDENCE,
    DO_WATERFALL,
    DO_HISTORY,
    DO_STACKS,
    DO_GROUP_STACKS,
    DO_RESTART,
    DO_GROUP_RESTART,
    DO_ROLLING_RESTART,
    DO_STOP,
    DO_START,
    DO_SHELL,
    DO_EDIT,
    DO_RECONNECT,
    DO_RECONNECT_ALL,
    DO_NEXT,
    DO_PREVIOUS,
    DO_NEXT_PROBLEM,
    DO_PREVIOUS_PROBLEM,
    DO_DENSITY,
    DO_ORDER,
    DO_MARK,
    DO_MARK_ALL,
    DO_FOLLOW,
    DO_WRAP,
    DO_RAW,
    DO_TIMES,
    DO_NEXT_MATCH,
    DO_PREVIOUS_MATCH,
    DO_FILTER,
    DO_RANK,
    DO_LEVEL,
    DO_CAUSE,
    DO_NEXT_ERROR,
    DO_PREVIOUS_ERROR,
    DO_NEXT_PHASE,
    DO_PREVIOUS_PHASE,
    DO_OTHER_RUN,
    DO_COPY,
    DO_COPY_ALL,
    DO_SAVE,
    DO_MARK_START,
    DO_OLDER_START,
    DO_NEWER_START,
    DO_PAUSE,
    DO_FASTER,
    DO_SLOWER,
    DO_STEP_BACK,
    DO_STEP_FORWARD,
    DO_LEAP_BACK,
    DO_LEAP_FORWARD,
    DO_REWIND,
};

/* Where a key holds. If two scopes that apply bind one key, the later scope wins. */
enum key_scope {
    KEYS_EVERYWHERE,
    KEYS_SERVICE,
    KEYS_FLEET,
    KEYS_LOG,
    KEYS_STARTS,
    KEYS_REPLAY,
    KEYS_SCOPE_COUNT
};
#define KEYS_IN(scope) (1U << (scope))

struct binding {
    enum key_scope scope;
    enum key_action action;
    int32_t keys[3];  /* As in tui/terminal/input.h; the unused are 0. */
    bool mutates;     /* It changes a host, so --readonly turns it off. */
    const char *hint; /* A word for the footer; NULL if it is never there. */
    const char *help;
};

extern const struct binding key_bindings[]; /* By scope; ends with DO_NOTHING. */
extern const char *const key_scope_titles[KEYS_SCOPE_COUNT];

const struct binding *keys_lookup(int32_t key, unsigned scopes); /* Or NULL. */
const struct binding *keys_binding(enum key_action action);      /* Its first. */

struct figure keys_name(int32_t key);                    /* "Enter", "Ctrl-F", "j" */
struct figure keys_label(const struct binding *binding); /* All its keys: "Down j" */
#endif
