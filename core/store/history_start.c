/* What history keeps of a run. */
#include "core/store/history.h"

#include <math.h>
#include <string.h>

#include "core/base/mem.h"

static void add_setting(struct past_start *start, const struct setting *setting)
{
    /* A value that was cut would seem to have changed at each start. */
    if (!setting->per_node && start->setting_count < HISTORY_SETTINGS_MAX &&
        strlen(setting->key) + strlen(setting->value) <= HISTORY_SETTING_BYTES)
        *ARRAY_PUSH(start->settings, start->setting_count) =
            (struct past_setting){mem_strdup(setting->key), mem_strdup(setting->value)};
}

static void add_environment(struct past_start *start, const char *line)
{
    if (line)
        add_setting(start, &(struct setting){.key = "env", .value = "known"});
    for (size_t length; line && *line; line += length + (line[length] != '\0')) {
        size_t name_length = strcspn(line, "=\n");
        length = strcspn(line, "\n");
        if (name_length == length)
            continue;
        char *key = mem_printf("env.%.*s", (int)name_length, line);
        char *value = mem_strndup(line + name_length + 1, length - name_length - 1);
        add_setting(start, &(struct setting){.key = key, .value = value});
        free(key);
        free(value);
    }
}

int64_t history_tokens_per_s(const struct summary *summary)
{
    return llround(fmin(summary->peak_tokens_per_s, INT32_MAX));
}

static void add_phases(struct past_start *start, const struct start_outcome *outcome,
                       const struct summary *summary)
{
    for (size_t i = 0; i < summary->span_count && start->phase_count < HISTORY_PHASES_MAX; i++) {
        const struct phase_span *span = &summary->spans[i];
        if (span->phase == PHASE_SERVING || span->begin_ms > outcome->ended_ms)
            break;
        /* Imports come before the first line. */
        int64_t begin_ms =
            i == 0 && span->phase == PHASE_LAUNCH ? outcome->started_ms : span->begin_ms;
        int64_t end_ms = i + 1 < summary->span_count ? span[1].begin_ms : outcome->ended_ms;
        if (!is_known(begin_ms) || !is_known(end_ms))
            continue;
        if (end_ms > outcome->ended_ms)
            end_ms = outcome->ended_ms;
        *ARRAY_PUSH(start->phases, start->phase_count) = (struct past_phase){
            .phase = span->phase,
            .begin_ms = span_between(outcome->started_ms, begin_ms),
            .duration_ms = span_between(begin_ms, end_ms),
            .longest_silence_ms = span->longest_silence_ms,
            .waited_ms = is_known(span->done_ms) ? span_between(span->done_ms, end_ms) : 0};
    }
}

bool history_describe_start(const struct start_outcome *outcome, const struct summary *summary,
                            struct past_start *start)
{
    if (!outcome->run_id || !summary->engine || !is_known(outcome->started_ms) ||
        !is_known(outcome->started_wall_ms) || !is_known(outcome->ended_ms))
        return false;
    *start =
        (struct past_start){.run_id = mem_strdup(outcome->run_id),
                            .engine = mem_strdup(summary->engine->name),
                            .started_wall_ms = outcome->started_wall_ms,
                            .duration_ms = span_between(outcome->started_ms, outcome->ended_ms),
                            .ready = outcome->ready,
                            .stopped = outcome->stopped,
                            .cause = outcome->cause,
                            .tokens_per_s = history_tokens_per_s(summary)};
    add_phases(start, outcome, summary);
    for (size_t i = 0; i < summary->fact_count; i++)
        add_setting(start, &summary->facts[i]);
    for (size_t i = 0; i < summary->arg_count; i++) {
        struct setting argument = summary_arg(summary, i);
        if (!summary_fact(summary, argument.key)) /* That says what it resolved to. */
            add_setting(start, &argument);
    }
    add_environment(start, outcome->environment);
    if (outcome->gpu_driver && *outcome->gpu_driver)
        add_setting(start, &(struct setting){.key = "gpu_driver", .value = outcome->gpu_driver});
    return true;
}
