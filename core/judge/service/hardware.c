#include "core/judge/service/service_analysis.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/format.h"
#include "core/base/text.h"
#include "core/judge/service/kernel.h"
#include "core/kinds/manager.h"

enum {
    AFTERMATH_MS = 5 * SECOND_MS,  /* The kernel may speak a moment after the run has ended. */
    RECOVERED_MS = 30 * SECOND_MS, /* A run that works this long after a fault has survived it. */
    OOM_NEAR_MS = 30 * SECOND_MS,
    HELD_MIB = 1024, /* Less is a display server or a monitor. */
    BEHIND_MIB = 2048,
    BEHIND_PERCENT = 80,
    LISTED_MAX = 8,
    BUS_ID_LENGTH = 10,
};

static bool has_gpu(uint64_t mask, size_t i)
{
    return mask >> i & 1;
}

/* The GPUs that CUDA_VISIBLE_DEVICES leaves it: all, if that is unset or names one that is unknown.
 */
static uint64_t visible_gpus(const struct service_analysis *analysis)
{
    static const char name[] = "CUDA_VISIBLE_DEVICES=";
    const char *environment = analysis->run->unit.environment;
    const char *item = environment ? strstr(environment, name) : NULL;
    if (!item || (item > environment && item[-1] != '\n'))
        return UINT64_MAX;
    uint64_t visible = 0;
    for (item += strlen(name); *item && *item != '\n'; item += *item == ',') {
        size_t length = strcspn(item, ",\n");
        char *end;
        long index = strtol(item, &end, 10);
        uint64_t named = 0;
        for (size_t i = 0; length && i < analysis->host->gpu_count; i++) {
            const struct gpu_sample *gpu = &analysis->host->gpus[i].sample;
            if (end == item + length ? gpu->index == index : strncmp(gpu->uuid, item, length) == 0)
                named |= UINT64_C(1) << i;
        }
        if (!named)
            return UINT64_MAX;
        visible |= named;
        item += length;
    }
    /* A container numbers its GPUs anew, which shows once its processes are seen on others. */
    return analysis->vitals->own_gpus & ~visible ? UINT64_MAX : visible;
}

/* The GPUs whose trouble may be its trouble. A lost one lists no processes, so it may be missing
 * from those that the run is seen on. */
static uint64_t gpus_at_stake(const struct service_analysis *analysis)
{
    const struct vitals *vitals = analysis->vitals;
    bool all_found =
        vitals->own_gpus && __builtin_popcountll(vitals->own_gpus) >= analysis->memo->local_ranks;
    return all_found ? vitals->own_gpus
                     : vitals->own_gpus | (vitals->unclaimed_gpus & visible_gpus(analysis));
}

static void find_gpu_fault(struct service_analysis *analysis)
{
    for (size_t i = 0; i < analysis->host->gpu_count && !analysis->gpu_dead; i++) {
        const struct gpu_sample *gpu = &analysis->host->gpus[i].sample;
        if (!*gpu->fault || !has_gpu(gpus_at_stake(analysis), i))
            continue;
        const char *text =
            text_starts_with(gpu->fault, "it ")
                ? arena_printf(analysis->arena, "GPU %d %s", gpu->index, gpu->fault + 3)
                : arena_printf(analysis->arena, "GPU %d: %s", gpu->index, gpu->fault);
        analysis->gpu_fault.text = text;
        analysis->gpu_dead = true;
    }
}

static int gpu_on_bus(const struct host *host, const char *bus_id)
{
    for (size_t i = 0; bus_id && i < host->gpu_count; i++)
        if (strncasecmp(host->gpus[i].sample.bus_id, bus_id, BUS_ID_LENGTH) == 0)
            return (int)i;
    return -1;
}

static bool has_survived(const struct service_analysis *analysis, int64_t fault_ms)
{
    const struct summary *summary = analysis->summary;
    int64_t worked_ms =
        later_of(summary->last_progress_ms,
                 summary->serving.tokens_per_s > 0 ? summary->serving.at_ms : UNKNOWN);
    return span_between(fault_ms, worked_ms) >= RECOVERED_MS;
}

/* A GPU that never came up is not listed, and is reported again whenever it is looked for. */
static bool concerns_the_run(const struct service_analysis *analysis,
                             const struct kernel_report *report, int gpu)
{
    if (gpu >= 0)
        return has_gpu(gpus_at_stake(analysis), (size_t)gpu);
    bool has_enough =
        __builtin_popcountll(gpus_at_stake(analysis)) >= later_of(analysis->memo->local_ranks, 1);
    return report->xid || !report->bus_id || !has_enough;
}

static void take_gpu_line(struct service_analysis *analysis, const struct kernel_line *line,
                          const struct kernel_report *report, enum kernel_severity *worst)
{
    int gpu = gpu_on_bus(analysis->host, report->bus_id);
    if (report->severity <= *worst || has_survived(analysis, line->written_ms) ||
        !concerns_the_run(analysis, report, gpu))
        return;
    *worst = report->severity;
    struct arena *arena = analysis->arena;
    const char *text = gpu < 0
                           ? arena_printf(arena, "a GPU %s", report->meaning)
                           : arena_printf(arena, "GPU %d %s",
                                          analysis->host->gpus[gpu].sample.index, report->meaning);
    if (report->xid)
        text = arena_printf(arena, "%s (Xid %d)", text, report->xid);
    struct clue clue = {text, line->text};
    if (report->severity == KERNEL_WARN) {
        analysis->kernel_note = clue;
        return;
    }
    analysis->gpu_fault = clue;
    analysis->gpu_remedy = report->remedy;
    analysis->gpu_dead |= report->severity == KERNEL_FATAL;
}

/* Whether an oom-kill line puts the victim in this service's unit, or in another. */
static enum tristate names_its_unit(const struct service_analysis *analysis, const char *line)
{
    const struct service_spec *spec = &analysis->service->spec;
    const char *path = strstr(line, "task_memcg=");
    if (!path || !manager_of(spec->kind)->source_is_cgroup)
        return TRI_UNKNOWN;
    size_t length = strlen(spec->source);
    for (const char *part = strchr(path, '/'); part; part = strchr(part + 1, '/'))
        if (strncmp(part + 1, spec->source, length) == 0 && strchr("/,", part[1 + length]))
            return TRI_YES;
    return strstr(path, "docker") || strstr(path, "libpod") ? TRI_UNKNOWN : TRI_NO;
}

/* Without a unit's name, only the moment ties a kill to the run: nothing went on after it. */
static bool fits_its_end(const struct service_analysis *analysis, int64_t killed_ms)
{
    const struct summary *summary = analysis->summary;
    int64_t end_ms =
        is_known(summary->failed_ms) ? summary->failed_ms : analysis->run->unit.ended_ms;
    if (is_known(end_ms))
        return span_between(killed_ms, end_ms) <= OOM_NEAR_MS;
    int64_t moved_ms =
        later_of(summary->last_progress_ms, activity_last_sign(analysis->vitals, 0, SIGN_CPU));
    return summary->outcome == OUTCOME_STARTING &&
           span_between(killed_ms, moved_ms) <= OOM_NEAR_MS &&
           span_between(moved_ms, killed_ms) <= OOM_NEAR_MS;
}

/* The kernel writes two lines for a kill: first with the victim's unit, then with its name. */
static void take_oom_line(struct service_analysis *analysis, size_t index)
{
    const struct kernel_line *line = &analysis->host->kernel_lines[index];
    enum tristate its_own = names_its_unit(analysis, line->text);
    if (its_own == TRI_UNKNOWN && index &&
        span_between(line[-1].written_ms, line->written_ms) < SECOND_MS)
        its_own = names_its_unit(analysis, line[-1].text);
    if (its_own == TRI_NO || has_survived(analysis, line->written_ms) ||
        (its_own == TRI_UNKNOWN && !fits_its_end(analysis, line->written_ms)))
        return;
    const char *victim = strstr(line->text, "Killed process ");
    const char *end = victim ? strchr(victim, ')') : NULL;
    const char *text = "the OOM killer ended one of its processes";
    if (end) {
        victim += strlen("Killed ");
        text = arena_printf(analysis->arena, "the OOM killer ended %.*s", (int)(end + 1 - victim),
                            victim);
    }
    analysis->oom_kill = (struct clue){text, line->text};
}

static void read_kernel(struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    int64_t began_ms =
        is_known(run->started_ms) ? run->started_ms : analysis->summary->first_line_ms;
    enum kernel_severity worst = KERNEL_INFO;
    for (size_t i = 0; is_known(began_ms) && i < analysis->host->kernel_line_count; i++) {
        const struct kernel_line *line = &analysis->host->kernel_lines[i];
        if (line->written_ms < began_ms ||
            span_between(run->unit.ended_ms, line->written_ms) > AFTERMATH_MS)
            continue;
        struct kernel_report report = kernel_read(line->text);
        if (report.topic == KERNEL_GPU)
            take_gpu_line(analysis, line, &report, &worst);
        else if (report.topic == KERNEL_OOM)
            take_oom_line(analysis, i);
        else if (report.topic == KERNEL_PROCESS && !has_survived(analysis, line->written_ms))
            analysis->kernel_note = (struct clue){report.meaning, line->text};
    }
}

static bool is_in_the_way(const struct service_analysis *analysis,
                          const struct gpu_process *process)
{
    enum cause cause = analysis->summary->cause;
    bool ran_short =
        analysis->summary->outcome == OUTCOME_FAILED &&
        (cause == CAUSE_GPU_BUSY || cause == CAUSE_GPU_OOM || cause == CAUSE_KV_TOO_SMALL);
    /* Two watched services may share a GPU on purpose. */
    if (process->memory_mib < HELD_MIB || process->owner == OWNER_UNKNOWN ||
        process->owner == (int)analysis->service->id.service || (process->owner >= 0 && !ran_short))
        return false;
    for (size_t i = 0; i < analysis->host->gpu_count; i++)
        if (analysis->host->gpus[i].sample.index == process->gpu_index)
            return has_gpu(gpus_at_stake(analysis), i) ||
                   (ran_short && !analysis->vitals->own_gpus && has_gpu(visible_gpus(analysis), i));
    return false;
}

static void find_vram_held(struct service_analysis *analysis)
{
    const struct host *host = analysis->host;
    const struct gpu_process *largest = NULL;
    int others = -1;
    /* An older list may call this run's predecessor its own, or this run a stranger. */
    if (host->gpu_processes_ms < later_of(analysis->run->first_seen_ms, host->link_changed_ms) ||
        analysis->run->unit.activity == UNIT_UNOBSERVED ||
        (!analysis->summary->engine && !analysis->vitals->own_gpus))
        return;
    for (size_t i = 0; i < host->gpu_process_count; i++) {
        const struct gpu_process *process = &host->gpu_processes[i];
        if (!is_in_the_way(analysis, process))
            continue;
        others++;
        if (!largest || process->memory_mib > largest->memory_mib)
            largest = process;
    }
    if (!largest)
        return;
    const char *text = arena_printf(analysis->arena, "pid %lld (%s) holds %s on GPU %d",
                                    (long long)largest->pid, *largest->name ? largest->name : "?",
                                    format_mib(largest->memory_mib).text, largest->gpu_index);
    analysis->vram_held.text =
        others ? arena_printf(analysis->arena, "%s, and %d more like it", text, others) : text;
}

void hardware_examine(struct service_analysis *analysis)
{
    if (analysis->host_status->gpus_current) {
        find_gpu_fault(analysis);
        find_vram_held(analysis);
    }
    read_kernel(analysis);
}

/* Its GPUs, if they are known or it has as many ranks as there are GPUs to take. */
static uint64_t rank_gpus(const struct service_analysis *analysis)
{
    uint64_t gpus = gpus_at_stake(analysis);
    if (!analysis->host_status->gpus_current || analysis->memo->pipelined ||
        analysis->vram_held.text)
        return 0;
    if (__builtin_popcountll(gpus) == analysis->memo->local_ranks)
        return gpus;
    return analysis->vitals->own_gpus;
}

int64_t hardware_vram_per_gpu(const struct service_analysis *analysis)
{
    uint64_t gpus = rank_gpus(analysis);
    int64_t mean_mib = 0;
    for (size_t i = 0; i < analysis->host->gpu_count; i++) {
        int64_t used_mib = analysis->host->gpus[i].sample.memory_used_mib;
        if (has_gpu(gpus, i) && used_mib < 0)
            return UNKNOWN;
        if (has_gpu(gpus, i))
            mean_mib += used_mib / __builtin_popcountll(gpus);
    }
    return gpus ? mean_mib : UNKNOWN;
}

static const char *list_numbers(struct arena *arena, const char *noun, const int *numbers,
                                size_t count)
{
    const char *text =
        arena_printf(arena, "%s%s %d", noun, format_plural((int64_t)count), *numbers);
    for (size_t i = 1; i < count && i < LISTED_MAX; i++)
        text = arena_printf(arena, "%s%s%d", text, i + 1 == count ? " and " : ", ", numbers[i]);
    return arena_printf(arena, "%s%s %s behind", text, count > LISTED_MAX ? " and more" : "",
                        count == 1 ? "is" : "are");
}

static void find_gpus_behind(struct service_analysis *analysis)
{
    const struct host *host = analysis->host;
    uint64_t gpus = rank_gpus(analysis);
    int64_t most_mib = 0, least_mib = INT64_MAX;
    for (size_t i = 0; i < host->gpu_count; i++)
        if (has_gpu(gpus, i))
            most_mib = later_of(most_mib, host->gpus[i].sample.memory_used_mib);
    int indexes[GPUS_MAX], ranks[GPUS_MAX], total = 0;
    int first_rank = (int)later_of(analysis->memo->node_rank, 0) * __builtin_popcountll(gpus);
    size_t count = 0;
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu_sample *gpu = &host->gpus[i].sample;
        if (!has_gpu(gpus, i))
            continue;
        if (gpu->memory_used_mib >= 0 && gpu->memory_used_mib <= most_mib - BEHIND_MIB &&
            gpu->memory_used_mib < most_mib / 100 * BEHIND_PERCENT) {
            least_mib = gpu->memory_used_mib < least_mib ? gpu->memory_used_mib : least_mib;
            indexes[count] = gpu->index;
            ranks[count++] = first_rank + total;
        }
        total++;
    }
    if (!count || (int)count * 2 > total)
        return;
    analysis->laggards = arena_printf(analysis->arena, "%s (%s against %s)",
                                      list_numbers(analysis->arena, "GPU", indexes, count),
                                      format_mib(least_mib).text, format_mib(most_mib).text);
    int *kept;
    analysis->status->behind_ranks = ARENA_ARRAY(analysis->arena, kept, count);
    analysis->status->behind_count = count;
    memcpy(kept, ranks, count * sizeof *kept);
}

void hardware_find_laggards(struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    if (summary->behind_count) {
        analysis->status->behind_ranks = summary->behind_ranks;
        analysis->status->behind_count = summary->behind_count;
        analysis->laggards =
            list_numbers(analysis->arena, "rank", summary->behind_ranks, summary->behind_count);
    } else if (!analysis_is_recent(
                   analysis,
                   later_of(analysis->vitals->signs[SIGN_VRAM].at_ms, summary->last_progress_ms),
                   life_quiet_after(analysis))) {
        find_gpus_behind(analysis);
    }
}
