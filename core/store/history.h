/* The last starts of each service, under $XDG_STATE_HOME/coldwatch/history.
 * Loading and appending block, and are safe on any thread and beside other processes. */
#ifndef CW_STORE_HISTORY_H
#define CW_STORE_HISTORY_H
#include "core/engines/run/summary.h"
#include "core/event/past_start.h"

enum {
    HISTORY_STARTS_MAX = 200, /* These two for each service. */
    HISTORY_FILE_BYTES = 4 << 20,
    HISTORY_PHASES_MAX = 64, /* These two for each start. */
    HISTORY_SETTINGS_MAX = 1000,
    HISTORY_SETTING_BYTES = 400,
};

/* Owns what it points to. */
struct history {
    struct past_start *starts; /* Oldest first. */
    size_t count;
    char *warning; /* A sentence for the user, or NULL. */
};

/* A service that was never seen has no starts and no warning. */
struct history history_load(const char *host, const char *service);
/* Only the newest `count` starts, and the newest `count` good ones. */
struct history history_load_recent(const char *host, const char *service, size_t count);
void history_clear(struct history *history);
bool history_insert(struct history *history, const struct past_start *start); /* In memory only. */

/* Adds those whose run_id is not there yet. Of the others, and of one with no engine, only a higher
 * tokens_per_s is taken. Gives a warning that the caller frees, or NULL. */
char *history_append(const char *host, const char *service, const struct past_start *starts,
                     size_t count);

/* How a run's start ended. Times are on the timeline of its summary. */
struct start_outcome {
    const char *run_id;
    int64_t started_ms;
    int64_t started_wall_ms;
    int64_t ended_ms; /* When it became ready, or ended. */
    bool ready;
    bool stopped;
    enum cause cause;
    const char *environment; /* As in unit_state; may be NULL, as may gpu_driver. */
    const char *gpu_driver;
};

/* False if there is nothing to learn: no id, no engine, or an unknown time. Else the caller frees
 * *start with past_start_clear. */
bool history_describe_start(const struct start_outcome *outcome, const struct summary *summary,
                            struct past_start *start);
int64_t history_tokens_per_s(const struct summary *summary);
#endif
