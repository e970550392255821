#include "core/model/activity_work.h"

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"

enum {
    BUSY_PERCENT = 20,
    RESIDENT_BATCH_KIB = 128,  /* The kernel reports growth in such steps, however slow it is. */
    CHORE_FAULT_DISCOUNT = 40, /* A `sleep 0.1` loop faults a thousand pages a second. */
};

int64_t work_counter(int64_t value)
{
    return clamp(value, 0, INT64_C(1) << 48);
}

int64_t work_growth(int64_t before, int64_t after)
{
    return is_known(before) && after > before
               ? work_counter(work_counter(after) - work_counter(before))
               : 0;
}

/* What wrapper scripts and health checks start over and over while nothing happens. */
static bool is_chore(const struct process_sample *process)
{
    static const char *const names[] = {
        "sh",  "bash", "dash", "ash", "zsh",  "sleep", "timeout", "date",       "cat",    "grep",
        "awk", "sed",  "curl", "nc",  "ping", "ps",    "pgrep",   "nvidia-smi", "py-spy", "busybox",
    };
    return text_index(process->name, names, COUNT_OF(names)) >= 0;
}

/* Ray's daemons poll, allocate and free for as long as they live. Names are cut to 15 bytes. */
static bool is_daemon(const struct process_sample *process)
{
    static const char *const names[] = {"raylet", "gcs_server", "ray::DashboardA",
                                        "ray::RuntimeEnv"};
    return text_index(process->name, names, COUNT_OF(names)) >= 0 ||
           text_starts_with(process->name, "ray-dashboard");
}

int work_ray_ranks(const struct process_sample *processes, size_t count)
{
    int ranks = 0;
    for (size_t i = 0; i < count; i++)
        ranks += text_starts_with(processes[i].name, "ray::RayWorker") && processes[i].state != 'Z';
    return ranks;
}

static void add_process(struct work *work, const struct process_sample *before,
                        const struct process_sample *after, int64_t step_ms)
{
    static const struct process_sample unborn = {0};
    if (is_daemon(after))
        return;
    const struct process_sample *from = before ? before : &unborn;
    int64_t cpu_ms = work_growth(from->cpu_ms, after->cpu_ms);
    int64_t faults = work_growth(from->page_faults, after->page_faults);
    work->major_faults += work_growth(from->major_faults, after->major_faults);
    int64_t written = work_growth(from->written_bytes, after->written_bytes);
    work->cpu_ms += cpu_ms;
    work->busy += cpu_ms >= step_ms * BUSY_PERCENT / 100;
    work->read_bytes += work_growth(from->read_bytes, after->read_bytes);
    work->written_bytes += written;
    work->downloading |= after->role == PROCESS_DOWNLOADER && written > 0;
    if (is_chore(after)) {
        work->faults += faults / CHORE_FAULT_DISCOUNT;
        return;
    }
    work->faults += faults;
    /* Only growth counts: the kernel takes file pages back from a process that does nothing. */
    int64_t grown_kib = work_growth(from->resident_kib, after->resident_kib);
    work->resident_grown_kib += grown_kib > RESIDENT_BATCH_KIB ? grown_kib : 0;
    work->children += !before;
    work->compilers += after->role == PROCESS_COMPILER && (!before || cpu_ms >= step_ms / 20);
}

/* Its parent's counters now include its totals, which were counted as they grew. */
static void remove_process(struct work *work, const struct process_sample *gone)
{
    if (is_daemon(gone))
        return;
    work->read_bytes -= work_counter(gone->read_bytes);
    work->written_bytes -= work_counter(gone->written_bytes);
    if (is_chore(gone))
        return;
    work->cpu_ms -= work_counter(gone->cpu_ms);
    work->children++;
}

struct work work_between(const struct process_sample *before, size_t before_count,
                         const struct process_sample *now, size_t count, int64_t step_ms)
{
    struct work work = {0};
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        while (next < before_count && before[next].pid < now[i].pid)
            remove_process(&work, &before[next++]);
        bool known = next < before_count && before[next].pid == now[i].pid;
        add_process(&work, known ? &before[next++] : NULL, &now[i], step_ms);
    }
    while (next < before_count)
        remove_process(&work, &before[next++]);
    return work;
}
