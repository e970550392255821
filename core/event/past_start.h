/* One finished start of a service, as history keeps it. */
#ifndef CW_EVENT_PAST_START_H
#define CW_EVENT_PAST_START_H
#include "core/event/cause.h"
#include "core/event/vocabulary.h"

struct past_phase {
    enum phase phase;
    int64_t begin_ms; /* Since the run began. */
    int64_t duration_ms;
    int64_t longest_silence_ms; /* Of the log; may be UNKNOWN. */
    int64_t waited_ms;          /* The end of it, in which its own work was done. */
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
    int64_t duration_ms; /* Until it was ready, or ended. */
    bool ready;
    bool stopped; /* Before it was ready. If it is neither, it failed. */
    enum cause cause;
    int64_t tokens_per_s;      /* The most that it was seen to reach; 0 if none was seen. */
    struct past_phase *phases; /* In the order in which they came. */
    size_t phase_count;
    /* Masked: facts, arguments, then env if that is known, env.NAME and gpu_driver. */
    struct past_setting *settings;
    size_t setting_count;
};

struct past_start past_start_copy(const struct past_start *start);
void past_start_clear(struct past_start *start);
const char *past_start_outcome(const struct past_start *start); /* ready, failed or stopped */
const char *past_start_setting(const struct past_start *start, const char *key); /* Or NULL. */
int64_t past_start_time_in(const struct past_start *start, enum phase phase);    /* Or UNKNOWN. */
#endif
