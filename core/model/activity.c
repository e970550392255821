#include "core/model/activity.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/model/activity_work.h"

/* What counts as a real amount, per second. A rank that waits for a missing node polls at 3.5 KB/s
 * and 2% CPU; importing torch reads 7.9 MB/s and faults 23,000 pages. */
enum {
    REAL_BYTES = 48 << 10,
    POLLING_BYTES = 8 << 10, /* Added for each process. */
    REAL_RESIDENT_KIB = 256,
    REAL_FAULTS = 150,
    REAL_NETWORK_BYTES = 1 << 20,
    REAL_VRAM_MIB = 16, /* Since it last moved, however long ago. */
};

enum {
    GPU_IDLE_PERCENT = 20,
    GPU_BUSY_PERCENT = 90,
    GPU_SWING_PERCENT = 25,
    GPU_HOT_PERCENT = 55, /* Of its power limit. A spinning collective draws about a fifth. */
};

enum { STRETCHES_MAX = 8, LONGEST_STEP_MS = 30000, SHORTEST_STEP_MS = 250 };

struct stretch {
    int64_t from_ms;
    int64_t to_ms;
};

struct gpu_memo {
    int index;
    int utilization;
    int64_t memory_mib;
};

struct activity {
    struct vitals vitals;
    struct stretch watched[STRETCHES_MAX]; /* Oldest first. */
    size_t stretch_count;
    bool watching;
    bool seen_running;

    struct process_sample *processes; /* By pid. */
    size_t process_count;
    int64_t processes_ms;

    struct gpu_memo *gpus;
    size_t gpu_count;
    int64_t gpus_ms;
    uint64_t own_indexes; /* By the driver's index, which skips a GPU that is gone. */
    uint64_t other_indexes;
    int busy_gpus;
    int idle_gpus;

    struct host_sample host;
    int64_t host_ms;
};

struct activity *activity_new(void)
{
    struct activity *activity = mem_alloc(1, sizeof *activity);
    activity->vitals = (struct vitals){.sampled_ms = UNKNOWN,
                                       .first_free_ram_mib = UNKNOWN,
                                       .compared_ms = UNKNOWN,
                                       .frozen_ms = UNKNOWN,
                                       .blocked_ms = UNKNOWN,
                                       .ray_rank_seen_ms = UNKNOWN,
                                       .ray_rank_lost_ms = UNKNOWN,
                                       .spinning_ms = UNKNOWN,
                                       .stop_asked_ms = UNKNOWN,
                                       .end_seen_ms = UNKNOWN};
    for (size_t i = 0; i < SIGN_COUNT; i++)
        activity->vitals.signs[i].at_ms = UNKNOWN;
    activity->processes_ms = activity->gpus_ms = activity->host_ms = UNKNOWN;
    return activity;
}

void activity_free(struct activity *activity)
{
    if (!activity)
        return;
    free(activity->processes);
    free(activity->gpus);
    free(activity);
}

const struct vitals *activity_vitals(const struct activity *activity)
{
    return &activity->vitals;
}

int64_t activity_last_sign(const struct vitals *vitals, enum sign first, enum sign end)
{
    int64_t last_ms = UNKNOWN;
    for (enum sign sign = first; sign < end; sign++)
        if (vitals->signs[sign].at_ms > last_ms)
            last_ms = vitals->signs[sign].at_ms;
    return last_ms;
}

int64_t activity_watched(const struct activity *activity, int64_t since_ms)
{
    int64_t total = 0;
    for (size_t i = 0; i < activity->stretch_count; i++) {
        const struct stretch *stretch = &activity->watched[i];
        total +=
            span_between(since_ms > stretch->from_ms ? since_ms : stretch->from_ms, stretch->to_ms);
    }
    return total;
}

static void keep_watch(struct activity *activity, int64_t at_ms)
{
    if (activity->watching) {
        struct stretch *last = &activity->watched[activity->stretch_count - 1];
        if (at_ms - last->to_ms <= LONGEST_STEP_MS) {
            last->to_ms = at_ms;
            return;
        }
    }
    if (activity->stretch_count == STRETCHES_MAX)
        memmove(activity->watched, activity->watched + 1,
                --activity->stretch_count * sizeof *activity->watched);
    activity->watched[activity->stretch_count++] = (struct stretch){at_ms, at_ms};
    activity->watching = true;
}

static void sight(struct activity *activity, enum sign sign, int64_t at_ms, int64_t figure)
{
    activity->vitals.signs[sign] = (struct sighting){at_ms, figure};
}

static int64_t per_second(int64_t amount, int64_t step_ms)
{
    const int64_t absurd = INT64_C(1) << 40;
    int64_t rate = work_counter(llabs(amount)) * 1000 / step_ms;
    return (amount < 0 ? -1 : 1) * (rate < absurd ? rate : absurd);
}

/* A long step, as across a lost link, must not thin out a burst of work. */
static bool is_real(int64_t amount, int64_t each_second, int64_t step_ms)
{
    return amount >= each_second * (step_ms > 3000 ? 3000 : step_ms) / 1000;
}

static void sight_work(struct activity *activity, const struct work *work, int64_t at_ms)
{
    int64_t step_ms = at_ms - activity->processes_ms;
    int64_t real_bytes = REAL_BYTES + POLLING_BYTES * (int64_t)activity->process_count;
    struct vitals *vitals = &activity->vitals;
    vitals->compiling_ms += work->compilers && step_ms < LONGEST_STEP_MS ? step_ms : 0;
    if (per_second(work->major_faults, step_ms) > vitals->most_major_faults)
        vitals->most_major_faults = per_second(work->major_faults, step_ms);
    if (work->compilers)
        sight(activity, SIGN_COMPILERS, at_ms, work->compilers);
    if (is_real(work->read_bytes, real_bytes, step_ms))
        sight(activity, SIGN_READS, at_ms, per_second(work->read_bytes, step_ms));
    if (is_real(work->written_bytes, real_bytes, step_ms))
        sight(activity, work->downloading ? SIGN_DOWNLOAD : SIGN_WRITES, at_ms,
              per_second(work->written_bytes, step_ms));
    if (is_real(work->resident_grown_kib, REAL_RESIDENT_KIB, step_ms))
        sight(activity, SIGN_MEMORY, at_ms, per_second(work->resident_grown_kib, step_ms));
    if (is_real(work->faults, REAL_FAULTS, step_ms))
        sight(activity, SIGN_FAULTS, at_ms, per_second(work->faults, step_ms));
    if (work->children)
        sight(activity, SIGN_CHILDREN, at_ms, work->children);
    /* A rank that waits in a collective keeps a core and its GPU busy. One more does something. */
    if (work->busy > activity->busy_gpus && (!activity->busy_gpus || activity->idle_gpus))
        sight(activity, SIGN_CPU, at_ms, per_second(work->cpu_ms, step_ms) / 10);
}

static void note_once(int64_t *slot, int64_t at_ms)
{
    if (!is_known(*slot))
        *slot = at_ms;
}

static void note_while(int64_t *since_ms, bool holds, int64_t at_ms)
{
    if (holds)
        note_once(since_ms, at_ms);
    else
        *since_ms = UNKNOWN;
}

static void note_states(struct vitals *vitals, const struct processes_event *tree, int64_t at_ms)
{
    vitals->io_hidden = false;
    vitals->frozen_count = vitals->blocked_count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process_sample *process = &tree->items[i];
        vitals->io_hidden |= process->state != 'Z' && !is_known(process->read_bytes);
        vitals->frozen_count += process->state == 'T';
        vitals->blocked_count += process->state == 'D';
    }
    note_while(&vitals->frozen_ms, vitals->frozen_count, at_ms);
    note_while(&vitals->blocked_ms, vitals->blocked_count, at_ms);
}

static void note_ray_ranks(struct vitals *vitals, const struct processes_event *tree, int64_t at_ms)
{
    int ranks = work_ray_ranks(tree->items, tree->count);
    if (ranks)
        vitals->ray_rank_seen_ms = at_ms;
    if (ranks > vitals->ray_ranks)
        vitals->ray_rank_lost_ms = UNKNOWN;
    else if (ranks < vitals->ray_ranks)
        note_once(&vitals->ray_rank_lost_ms, at_ms);
    vitals->ray_ranks = ranks;
}

static int by_pid(const void *a, const void *b)
{
    int64_t left = ((const struct process_sample *)a)->pid;
    int64_t right = ((const struct process_sample *)b)->pid;
    return (left > right) - (left < right);
}

static void observe_processes(struct activity *activity, const struct event *event)
{
    size_t count = event->processes.count;
    bool comparable = is_known(activity->processes_ms);
    if (!count || (comparable && event->at_ms - activity->processes_ms < SHORTEST_STEP_MS))
        return;
    struct process_sample *now = mem_copy(event->processes.items, count, sizeof *now);
    qsort(now, count, sizeof *now, by_pid);
    if (comparable) {
        struct work work = work_between(activity->processes, activity->process_count, now, count,
                                        event->at_ms - activity->processes_ms);
        sight_work(activity, &work, event->at_ms);
        activity->vitals.compared_ms = event->at_ms;
    } else {
        activity->vitals.sampled_ms = event->at_ms;
    }
    note_states(&activity->vitals, &event->processes, event->at_ms);
    note_ray_ranks(&activity->vitals, &event->processes, event->at_ms);
    free(activity->processes);
    activity->processes = now;
    activity->process_count = count;
    activity->processes_ms = event->at_ms;
}

static uint64_t gpu_bit(int64_t index)
{
    return index >= 0 && index < GPUS_MAX ? UINT64_C(1) << index : 0;
}

static void map_gpus(struct activity *activity)
{
    uint64_t own = 0, unclaimed = 0;
    for (size_t i = 0; i < activity->gpu_count; i++) {
        uint64_t bit = gpu_bit(activity->gpus[i].index);
        if (bit & activity->own_indexes)
            own |= gpu_bit((int64_t)i);
        else if (!(bit & activity->other_indexes))
            unclaimed |= gpu_bit((int64_t)i);
    }
    activity->vitals.own_gpus = own;
    activity->vitals.unclaimed_gpus = unclaimed;
    activity->vitals.likely_gpus = own ? own : unclaimed;
}

static void observe_gpu_processes(struct activity *activity, size_t service,
                                  const struct gpu_processes_event *processes)
{
    activity->other_indexes = 0;
    /* Once its own, always its own: a lost GPU and a dead process both drop out of the list. */
    for (size_t i = 0; i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        if (process->owner == (int)service)
            activity->own_indexes |= gpu_bit(process->gpu_index);
        else if (process->owner >= 0)
            activity->other_indexes |= gpu_bit(process->gpu_index);
    }
    map_gpus(activity);
}

static void remember_gpus(struct activity *activity, const struct gpus_event *gpus)
{
    activity->gpus = mem_resize(activity->gpus, gpus->count, sizeof *activity->gpus);
    activity->gpu_count = gpus->count;
    for (size_t i = 0; i < gpus->count; i++)
        activity->gpus[i] = (struct gpu_memo){gpus->items[i].index, -1, UNKNOWN};
    map_gpus(activity);
}

static void observe_gpu_load(struct activity *activity, struct gpu_memo *memo,
                             const struct gpu_sample *gpu, int64_t at_ms)
{
    if (gpu->utilization < 0 || gpu->utilization > 100)
        return;
    int load = (int)gpu->utilization;
    activity->busy_gpus += load >= GPU_BUSY_PERCENT;
    activity->idle_gpus += load < GPU_IDLE_PERCENT;
    bool hot =
        load >= GPU_IDLE_PERCENT && gpu->power_limit_w > 0 &&
        work_counter(gpu->power_w) * 100 >= work_counter(gpu->power_limit_w) * GPU_HOT_PERCENT;
    if (hot || (memo->utilization >= 0 && abs(load - memo->utilization) >= GPU_SWING_PERCENT))
        sight(activity, SIGN_GPU_LOAD, at_ms, gpu->power_w);
    memo->utilization = load;
}

static void observe_gpus(struct activity *activity, const struct event *event)
{
    const struct gpus_event *gpus = &event->gpus;
    if (gpus->count && gpus->count != activity->gpu_count)
        remember_gpus(activity, gpus);
    int64_t grown_mib = 0;
    bool moved = false;
    activity->busy_gpus = activity->idle_gpus = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        struct gpu_memo *memo = &activity->gpus[i];
        const struct gpu_sample *gpu = &gpus->items[i];
        bool likely = activity->vitals.likely_gpus & gpu_bit((int64_t)i);
        if (likely)
            observe_gpu_load(activity, memo, gpu, event->at_ms);
        if (!is_known(gpu->memory_used_mib))
            continue;
        int64_t change = work_counter(gpu->memory_used_mib) - work_counter(memo->memory_mib);
        /* Unified memory is the host's RAM, which everything on the host stirs. */
        bool real = llabs(change) >= (gpu->unified ? 16 * REAL_VRAM_MIB : REAL_VRAM_MIB);
        if (real && likely && is_known(memo->memory_mib)) {
            moved = true;
            grown_mib += change;
        }
        if (real || !is_known(memo->memory_mib))
            memo->memory_mib = gpu->memory_used_mib;
    }
    int64_t step_ms = span_between(activity->gpus_ms, event->at_ms);
    if (moved)
        sight(activity, SIGN_VRAM, event->at_ms, per_second(grown_mib, step_ms > 0 ? step_ms : 1));
    note_while(&activity->vitals.spinning_ms, activity->busy_gpus, event->at_ms);
    activity->gpus_ms = event->at_ms;
}

static void observe_host(struct activity *activity, const struct event *event)
{
    const struct host_sample *now = &event->host_sample;
    int64_t step_ms = span_between(activity->host_ms, event->at_ms);
    if (is_known(step_ms) && step_ms < SHORTEST_STEP_MS)
        return;
    if (is_known(step_ms)) {
        int64_t received = per_second(
            work_growth(activity->host.net_received_bytes, now->net_received_bytes), step_ms);
        int64_t rdma = per_second(work_growth(activity->host.rdma_bytes, now->rdma_bytes), step_ms);
        /* The traffic may be anybody's, but where it is all there is to go by, it has to do. */
        bool sole_witness = activity->vitals.io_hidden || !activity->process_count;
        if (received >= REAL_NETWORK_BYTES)
            sight(activity, sole_witness ? SIGN_DOWNLOAD : SIGN_NETWORK, event->at_ms, received);
        if (rdma >= REAL_NETWORK_BYTES)
            sight(activity, SIGN_RDMA, event->at_ms, rdma);
    }
    activity->host = *now;
    activity->host_ms = event->at_ms;
}

static void observe_unit(struct activity *activity, const struct unit_state *unit, int64_t at_ms)
{
    /* systemd also passes through "stopping" after a crash, to clear away what is left. */
    bool unharmed = !unit->result || !*unit->result || text_equal(unit->result, "success");
    if (unit->activity == UNIT_STOPPING && unharmed)
        note_once(&activity->vitals.stop_asked_ms, at_ms);
    if ((unit->activity == UNIT_ACTIVE && !unit->stage) ||
        (unit->activity == UNIT_STOPPING && unharmed))
        activity->seen_running = true;
    else if (activity->seen_running && unit->activity != UNIT_UNREADABLE &&
             unit->activity != UNIT_QUEUED)
        note_once(&activity->vitals.end_seen_ms, at_ms);
}

void activity_observe(struct activity *activity, size_t service, const struct event *event)
{
    switch (event->kind) {
    case EVENT_CLOCK:
        activity->watching &= event->clock.blind_ms <= 0;
        break;
    case EVENT_LINK:
        activity->watching &= event->link.state == LINK_UP;
        break;
    case EVENT_HOST_SAMPLE:
        keep_watch(activity, event->at_ms);
        observe_host(activity, event);
        if (!is_known(activity->vitals.first_free_ram_mib) && event->host_sample.ram_total_mib > 0)
            activity->vitals.first_free_ram_mib =
                span_between(event->host_sample.ram_used_mib, event->host_sample.ram_total_mib);
        break;
    case EVENT_PROCESSES:
        keep_watch(activity, event->at_ms);
        observe_processes(activity, event);
        break;
    case EVENT_GPUS:
        observe_gpus(activity, event);
        break;
    case EVENT_GPU_PROCESSES:
        observe_gpu_processes(activity, service, &event->gpu_processes);
        break;
    case EVENT_UNIT:
        observe_unit(activity, &event->unit, event->at_ms);
        break;
    default:
        break;
    }
}
