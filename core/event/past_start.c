#include "core/event/past_start.h"

#include "core/base/mem.h"

struct past_start past_start_copy(const struct past_start *start)
{
    struct past_start copy = {.run_id = mem_strdup(start->run_id),
                              .engine = mem_strdup(start->engine),
                              .started_wall_ms = start->started_wall_ms,
                              .duration_ms = start->duration_ms,
                              .ready = start->ready};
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
