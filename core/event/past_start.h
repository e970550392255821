/* One finished start of a service, as history keeps it. */
#ifndef CW_EVENT_PAST_START_H
#define CW_EVENT_PAST_START_H
#include "core/event/vocabulary.h"

struct past_phase {
    enum phase phase;
    int64_t begin_ms; /* Since the run began. */
    int64_t duration_ms;
    int64_t longest_silence_ms; /* Of the log; may be UNKNOWN. */
};

struct past_setting {
    char *key;
    char *value;
};

/* Owns what it points to. Arrays are grown with ARRAY_PUSH. */
struct past_start {
    char *run_id;
    char *engine;
    int64_t started_wall_ms;
    int64_t duration_ms; /* Until it was ready, or failed. */
    bool ready;
    struct past_phase *phases; /* In the order in which they came. */
    size_t phase_count;
    struct past_setting *settings; /* Resolved facts first, then arguments; masked. */
    size_t setting_count;
};

struct past_start past_start_copy(const struct past_start *start);
void past_start_clear(struct past_start *start);
#endif
