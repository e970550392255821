#include "core/model/run.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

static const struct unit_state unseen_unit = {
    .started_ms = UNKNOWN,
    .ended_ms = UNKNOWN,
    .main_pid = UNKNOWN,
    .exit_status = UNKNOWN,
    .exit_signal = UNKNOWN,
    .restarts = UNKNOWN,
};

struct run *run_new(const struct profiles *profiles, const struct service_spec *spec)
{
    struct run *run = mem_alloc(1, sizeof *run);
    run->started_ms = UNKNOWN;
    run->first_seen_ms = UNKNOWN;
    run->unit = unseen_unit;
    run->parser = log_parser_new(profiles, spec->engine, spec->ready);
    run->summary = log_parser_summary(run->parser);
    run->log = logring_new();
    run->activity = activity_new();
    run->processes_ms = UNKNOWN;
    run->probe.at_ms = UNKNOWN;
    run->probe.first_passed_ms = UNKNOWN;
    return run;
}

static void free_unit_strings(const struct unit_state *unit)
{
    free((char *)unit->problem);
    free((char *)unit->result);
    free((char *)unit->command_line);
    free((char *)unit->environment);
    free((char *)unit->network_mounts);
}

void run_free(struct run *run)
{
    if (!run)
        return;
    free(run->id);
    free(run->place);
    free_unit_strings(&run->unit);
    log_parser_free(run->parser);
    logring_free(run->log);
    activity_free(run->activity);
    free(run->processes);
    free(run->processes_problem);
    free(run->probe.detail);
    free(run);
}

void run_set_unit(struct run *run, const struct unit_state *unit)
{
    struct unit_state old = run->unit;
    run->unit = *unit;
    run->unit.run_id = run->id;
    run->unit.problem = mem_strdup(unit->problem);
    run->unit.result = mem_strdup(unit->result);
    run->unit.network_mounts = mem_strdup(unit->network_mounts);
    /* A manager forgets these when the process ends, but they still describe the run. */
    run->unit.command_line = mem_strdup(unit->command_line ? unit->command_line : old.command_line);
    run->unit.environment = mem_strdup(unit->environment ? unit->environment : old.environment);
    if (is_known(unit->started_ms) && run->serial == run->invocation)
        run->started_ms = unit->started_ms;
    if (!text_equal(old.command_line, run->unit.command_line))
        log_parser_set_command_line(run->parser, run->unit.command_line);
    free_unit_strings(&old);
}

static void track_throughput(struct run *run)
{
    const struct serving_figures *serving = &run->summary->serving;
    if (!is_known(serving->at_ms) || isnan(serving->tokens_per_s))
        return;
    size_t count = run->throughput_count;
    if (count && span_between(run->throughput[count - 1].at_ms, serving->at_ms) < 1000)
        return;
    if (count == THROUGHPUT_POINTS)
        memmove(run->throughput, run->throughput + 1, --count * sizeof *run->throughput);
    run->throughput[count] = (struct throughput_point){serving->at_ms, serving->tokens_per_s};
    run->throughput_count = count + 1;
}

void run_add_line(struct run *run, const struct log_line *line, size_t log_budget)
{
    if (line->origin != LOG_FROM_SETUP)
        log_parser_feed(run->parser, line);
    run->last_position = line->position;
    if (run->unit.is_saved)
        return; /* Nobody pages through its lines. */
    track_throughput(run);
    struct log_entry entry = log_entry_of_line(line);
    logring_push(run->log, &entry, log_budget);
}

void run_add_gap(struct run *run, const struct log_gap *gap, size_t log_budget)
{
    run->has_gap = true;
    if (gap->kind == GAP_SUPPRESSED && is_known(gap->lines))
        run->suppressed_lines += gap->lines;
    log_parser_skip(run->parser);

    struct strbuf text = {0};
    log_gap_describe(gap, &text);
    const struct log_entry *before = logring_get(run->log, logring_end(run->log) - 1);
    struct log_entry entry = {
        .text = text.data,
        .length = text.length,
        .kind = gap->kind == GAP_NOT_FETCHED ? ENTRY_NOT_FETCHED : ENTRY_LOST,
        .written_ms = before ? before->written_ms : UNKNOWN,
        .wall_ms = before ? before->wall_ms : UNKNOWN,
        .position = before ? before->position : UNKNOWN,
    };
    logring_push(run->log, &entry, log_budget);
    strbuf_free(&text);
}

void run_set_processes(struct run *run, const struct processes_event *processes, int64_t at_ms)
{
    free(run->processes);
    run->processes = mem_copy(processes->items, processes->count, sizeof *processes->items);
    run->process_count = processes->count;
    run->processes_ms = at_ms;
    mem_set_string(&run->processes_problem, processes->problem);
}

void run_add_probe(struct run *run, const struct probe_event *probe, int64_t at_ms)
{
    struct probe_record *record = &run->probe;
    record->at_ms = at_ms;
    record->mode = probe->mode;
    record->outcome = probe->outcome;
    mem_set_string(&record->detail, probe->detail);
    if (probe->outcome == PROBE_PASSED) {
        record->failures_in_a_row = 0;
        if (!is_known(record->first_passed_ms))
            record->first_passed_ms = at_ms;
    } else if (probe->outcome != PROBE_UNAVAILABLE) {
        record->failures_in_a_row++;
    }
}
