#include "core/event/past_start.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/unknown.h"

struct past_start past_start_copy(const struct past_start *start)
{
    struct past_start copy = {.run_id = mem_strdup(start->run_id),
                              .engine = mem_strdup(start->engine),
                              .started_wall_ms = start->started_wall_ms,
                              .duration_ms = start->duration_ms,
                              .ready = start->ready,
                              .stopped = start->stopped,
                              .cause = start->cause,
                              .tokens_per_s = start->tokens_per_s};
    for (size_t i = 0; i < start->phase_count; i++)
        *ARRAY_PUSH(copy.phases, copy.phase_count) = start->phases[i];
    for (size_t i = 0; i < start->setting_count; i++)
        *ARRAY_PUSH(copy.settings, copy.setting_count) = (struct past_setting){
            mem_strdup(start->settings[i].key), mem_strdup(start->settings[i].value)};
    return copy;
}

void past_start_clear(struct past_start *start)
{
    for (size_t i = 0; i < start->setting_count; i++) {
        free(start->settings[i].key);
        free(start->settings[i].value);
    }
    free(start->settings);
    free(start->phases);
    free(start->engine);
    free(start->run_id);
    *start = (struct past_start){0};
}

const char *past_start_outcome(const struct past_start *start)
{
    return start->ready ? "ready" : start->stopped ? "stopped" : "failed";
}

const char *past_start_setting(const struct past_start *start, const char *key)
{
    for (size_t i = 0; i < start->setting_count; i++)
        if (strcmp(start->settings[i].key, key) == 0)
            return start->settings[i].value;
    return NULL;
}

int64_t past_start_time_in(const struct past_start *start, enum phase phase)
{
    int64_t total_ms = UNKNOWN;
    for (size_t i = 0; i < start->phase_count; i++)
        if (start->phases[i].phase == phase)
            total_ms = (is_known(total_ms) ? total_ms : 0) + start->phases[i].duration_ms;
    return total_ms;
}
