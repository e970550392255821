#include "core/sources/demo/sim_samples.h"

#include <stdio.h>

#include "core/base/random.h"
#include "core/base/text.h"
#include "core/collect/gpu/nvidia_smi.h"
#include "core/sources/demo/sim_story.h"
#include "core/sources/demo/sim_text.h"

enum { COMPILERS = 12, RANKS_MAX = 8, BASE_RAM_MIB = 9400, MB = 1000000 };

#define GPU_UUID "GPU-%08zx-5eed-4000-8000-%012d"
#define BARRIER_FRAME(name) "    " name " (torch/distributed/distributed_c10d.py:4888)\n"
#define LOADER_FRAMES                                                                              \
    "    safetensors_weights_iterator (model_loader/weight_utils.py:736)\n"                        \
    "    load_weights (model_loader/loader.py:686)\n"                                              \
    "    load_model (model_runner.py:992)\n"

/* One rank at each kind of work. Rates are per second. */
static const struct behaviour {
    char state;
    int utilization;
    int power_percent;
    struct sim_counters rate;
    int rdma_bytes;
    const char *frames;
} behaviours[WORK_COUNT] = {
    [WORK_NONE] = {'S', 0, 9, {0}, 0, ""},
    [WORK_IMPORT] = {'R',
                     0,
                     9,
                     {500, 23000, 155000, 8 * MB, 0},
                     0,
                     "    exec_module (<frozen importlib._bootstrap_external>:995)\n"
                     "    <module> (torch/__init__.py:427)\n"},
    [WORK_CONNECT] =
        {'S', 0, 12, {300, 4000, 20000, MB, 0}, 0, BARRIER_FRAME("init_process_group")},
    [WORK_READ] = {'R', 6, 19, {800, 38000, 90000, 310 * MB, 0}, 0, LOADER_FRAMES},
    [WORK_ALLOCATE] = {'R',
                       35,
                       26,
                       {900, 2000, 4000, 0, 0},
                       0,
                       "    _create_buffers (memory_pool.py:781)\n"
                       "    init_memory_pool (model_runner.py:1544)\n"},
    [WORK_COMPILE] = {'S',
                      0,
                      14,
                      {1500, 30000, 0, 2 * MB, MB},
                      0,
                      "    wait (subprocess.py:1264)\n    run_ninja (jit/cpp_ext.py:328)\n"},
    [WORK_CAPTURE] = {'R',
                      64,
                      42,
                      {1000, 3000, 6000, 0, 0},
                      40 * MB,
                      "    capture_one_batch_size (cuda_graph_runner.py:722)\n"
                      "    init_device_graphs (model_runner.py:2156)\n"},
    [WORK_SERVE] = {'R',
                    100,
                    92,
                    {1000, 400, 0, 0, 0},
                    900 * MB,
                    "    forward_decode (model_runner.py:2284)\n"
                    "    run_batch (scheduler.py:2331)\n"},
    [WORK_WAIT] = {'S',
                   0,
                   13,
                   {2, 0, 0, 400, 100},
                   0,
                   BARRIER_FRAME("monitored_barrier") "    initialize (model_runner.py:493)\n"},
    [WORK_SPIN] = {'R',
                   100,
                   20,
                   {1000, 0, 0, 0, 0},
                   0,
                   BARRIER_FRAME("all_reduce") "    forward (layers/linear.py:1429)\n"},
    [WORK_BLOCKED] =
        {'D', 0, 13, {0}, 0, "    get_tensor (safetensors/torch.py:313)\n" LOADER_FRAMES},
};

static const char *driver_of(const struct sim_node *node)
{
    return node->oddity.driver ? node->oddity.driver : "580.95.05";
}

void sim_samples_send_info(const struct simulation *simulation, const struct sim_node *node)
{
    struct host_info info = {
        .login = "root", .mtu = node->oddity.mtu ? node->oddity.mtu : 9000, .address_count = 1};
    text_copy(info.hostname, sizeof info.hostname, node->name);
    snprintf(info.boot_id, sizeof info.boot_id, "%032zx", node->host + 1);
    text_copy(info.gpu_driver, sizeof info.gpu_driver, driver_of(node));
    text_copy(info.addresses[0], ADDRESS_SIZE, sim_text_address(node->host).text);
    sim_send(simulation, node, (struct event){.kind = EVENT_HOST_INFO, .host_info = &info});
}

static void count_work(struct sim_counters *counters, enum work work, int64_t span_ms)
{
    const struct sim_counters *rate = &behaviours[work].rate;
    counters->cpu_ms += rate->cpu_ms * span_ms / 1000;
    counters->page_faults += rate->page_faults * span_ms / 1000;
    counters->resident_kib += rate->resident_kib * span_ms / 1000;
    counters->read_bytes += rate->read_bytes * span_ms / 1000;
    counters->written_bytes += rate->written_bytes * span_ms / 1000;
}

/* A hang of one rank is never that of the first, so the first stands for those that work. */
static void advance_counters(struct sim_node *node, int64_t span_ms)
{
    struct sim_progress *progress = &node->progress;
    enum work work = story_work(node, 0);
    if (work == WORK_SERVE && progress->working.resident_kib == 0)
        count_work(&progress->working, WORK_READ, 80000); /* The start that nobody watched. */
    count_work(&progress->working, work, span_ms / story_slowdown(node));
    count_work(&progress->hung, progress->hung_work, span_ms);
    node->network_bytes += span_ms * (work == WORK_SERVE ? 2400 : 3);
    if (sim_node_count(node->deployment) > 1)
        node->rdma_bytes += behaviours[work].rdma_bytes / 1000 * span_ms;
}

static void send_host_sample(const struct simulation *simulation, const struct sim_node *node)
{
    int64_t resident_kib = sim_is_running(node) ? node->progress.working.resident_kib : 0;
    struct host_sample sample = {.ram_used_mib =
                                     BASE_RAM_MIB + resident_kib * (sim_gpu_count(node) + 1) / 1024,
                                 .ram_total_mib = node->deployment->plan.hardware->ram_gib * 1024,
                                 .net_received_bytes = node->network_bytes,
                                 .net_sent_bytes = node->network_bytes,
                                 .rdma_bytes = node->rdma_bytes,
                                 .skew_ms = node->oddity.skew_s * 1000};
    sim_send(simulation, node, (struct event){.kind = EVENT_HOST_SAMPLE, .host_sample = sample});
}

static int held_mib(const struct sim_node *node, int gpu)
{
    return gpu == node->oddity.held_gpu ? node->oddity.held_mib : 0;
}

static void write_gpu_row(const struct sim_node *node, int gpu, int64_t now_ms, struct strbuf *out)
{
    const struct sim_hardware *hardware = node->deployment->plan.hardware;
    if (node->lost_gpus >> gpu & 1) {
        strbuf_printf(out,
                      "Unable to determine the device handle for GPU%d: 0000:%02X:00.0: Unknown "
                      "Error\n",
                      gpu, sim_bus(gpu));
        return;
    }
    enum work work = story_work(node, gpu);
    uint64_t seed = (uint64_t)now_ms * 8191 + node->host * RANKS_MAX + (uint64_t)gpu;
    int utilization = behaviours[work].utilization;
    int power = hardware->power_limit_w * behaviours[work].power_percent / 100;
    if (work == WORK_SERVE) {
        double load = sim_text_load(node, now_ms);
        utilization = (int)(60 + 38 * load);
        power = (int)(power * (0.45 + 0.55 * load));
    }
    if (utilization > 0 && work != WORK_SPIN)
        utilization += (int)random_between(&seed, -3, 2);
    power += (int)random_between(&seed, -2, 2);
    strbuf_printf(out,
                  "%d, %d, " GPU_UUID ", 00000000:%02X:00.0, %d, %d, %d, %d.00, %d.00, %d, [N/A], "
                  "P0, 0x0000000000000000, 0, Disabled, None, %s, %s\n",
                  gpu, hardware->gpu_count, node->host, gpu, sim_bus(gpu),
                  4 + story_vram_mib(node, gpu) + held_mib(node, gpu), hardware->vram_mib,
                  utilization, power, hardware->power_limit_w,
                  28 + gpu % 3 + 45 * power / hardware->power_limit_w, driver_of(node),
                  hardware->gpu_name);
}

static void send_gpu_processes(struct simulation *simulation, const struct sim_node *node,
                               const struct gpu_report *report)
{
    struct strbuf *csv = &simulation->csv;
    strbuf_clear(csv);
    for (int gpu = 0; gpu < sim_gpu_count(node); gpu++) {
        if (story_vram_mib(node, gpu) > 0 && !(node->lost_gpus >> gpu & 1))
            strbuf_printf(csv, GPU_UUID ", %d, %d, %s%d\n", node->host, gpu,
                          sim_rank_pid(&node->run, gpu), story_vram_mib(node, gpu),
                          node->deployment->plan.playbook->rank_title, sim_global_rank(node, gpu));
        if (held_mib(node, gpu))
            strbuf_printf(csv, GPU_UUID ", %d, %d, ipykernel_launcher\n", node->host, gpu,
                          SIM_OTHER_PID, held_mib(node, gpu));
    }
    struct gpu_process items[GPU_PROCESSES_MAX];
    struct gpu_identity gpus[GPUS_MAX];
    gpu_report_identify(report, gpus);
    size_t count = nvidia_smi_parse_processes(strbuf_text(csv), gpus, report->count, items);
    for (size_t i = 0; i < count; i++)
        items[i].owner = items[i].pid == SIM_OTHER_PID ? OWNER_OTHER : 0;
    sim_send(simulation, node,
             (struct event){.kind = EVENT_GPU_PROCESSES, .gpu_processes = {items, count}});
}

static struct process_sample process(int pid, const char *name, char state,
                                     const struct sim_counters *counters)
{
    struct process_sample sample = {.pid = pid,
                                    .state = state,
                                    .cpu_ms = counters->cpu_ms,
                                    .page_faults = counters->page_faults,
                                    .resident_kib = counters->resident_kib,
                                    .read_bytes = counters->read_bytes,
                                    .written_bytes = counters->written_bytes};
    snprintf(sample.name, sizeof sample.name, "%.15s", name); /* As the kernel cuts it. */
    return sample;
}

static void send_processes(const struct simulation *simulation, const struct sim_node *node)
{
    static const struct sim_counters parent = {6200, 310000, 1180000, 420 * MB, MB};
    const struct sim_progress *progress = &node->progress;
    struct process_sample items[1 + RANKS_MAX + COMPILERS];
    size_t count = 0;
    items[count++] = process(node->run.pid, "python3", 'S', &parent);
    for (int gpu = 0; gpu < sim_gpu_count(node); gpu++)
        items[count++] =
            process(sim_rank_pid(&node->run, gpu), node->deployment->plan.playbook->rank_title,
                    behaviours[story_work(node, gpu)].state,
                    progress->hung_gpus >> gpu & 1 ? &progress->hung : &progress->working);
    for (int i = 0; i < COMPILERS && story_work(node, 0) == WORK_COMPILE; i++) {
        enum { LIFE_MS = 9000 }; /* Each is followed by another, at its own time. */
        int64_t age_ms = progress->worked_ms + i * LIFE_MS / COMPILERS;
        struct sim_counters counters = {.resident_kib = 640000};
        count_work(&counters, WORK_IMPORT, age_ms % LIFE_MS);
        items[count] = process(node->run.pid + 400 + (int)(age_ms / LIFE_MS) * COMPILERS + i,
                               i % 4 ? "cicc" : "ptxas", 'R', &counters);
        items[count++].role = PROCESS_COMPILER;
    }
    struct processes_event processes = {.items = items, .count = sim_is_running(node) ? count : 0};
    sim_send(simulation, node, (struct event){.kind = EVENT_PROCESSES, .processes = processes});
}

static void send_sockets(const struct simulation *simulation, const struct sim_node *node)
{
    const struct sim_progress *progress = &node->progress;
    const struct sim_deployment *deployment = node->deployment;
    struct socket_sample own = {SOCKET_LISTENING, "0.0.0.0", .pid = node->run.pid,
                                .name = "python3"};
    struct socket_sample items[3] = {{SOCKET_LISTENING, "0.0.0.0", 22, OWNER_OTHER, 911, "sshd"}};
    size_t count = 1;
    if (node->oddity.port_held || (sim_is_running(node) && progress->listening)) {
        items[count] = own;
        items[count].port = deployment->plan.playbook->port;
        if (node->oddity.port_held) {
            items[count].owner = OWNER_OTHER;
            items[count].pid = SIM_OTHER_PID;
        }
        count++;
    }
    bool blocked = sim_is_firewalled(node);
    if (sim_is_running(node) && progress->step->phase != PHASE_LAUNCH &&
        sim_node_count(deployment) > 1 && (node->rank == 0 || blocked)) {
        items[count] = own;
        items[count].port = SIM_RENDEZVOUS_PORT;
        if (blocked) {
            items[count].state = SOCKET_CONNECTING;
            text_copy(items[count].address, ADDRESS_SIZE,
                      sim_text_address(deployment->nodes[0].host).text);
        }
        count++;
    }
    sim_send(simulation, node, (struct event){.kind = EVENT_SOCKETS, .sockets = {items, count}});
}

void sim_samples_send(struct simulation *simulation, struct sim_node *node, bool inspect)
{
    advance_counters(node, simulation->now_ms - node->sampled_ms);
    node->sampled_ms = simulation->now_ms;
    send_host_sample(simulation, node);

    struct strbuf *csv = &simulation->csv;
    strbuf_clear(csv);
    struct gpu_report report;
    for (int gpu = 0; gpu < sim_gpu_count(node); gpu++)
        write_gpu_row(node, gpu, simulation->now_ms, csv);
    nvidia_smi_parse_gpus(strbuf_text(csv), 0, &report);
    sim_send(
        simulation, node,
        (struct event){.kind = EVENT_GPUS, .gpus = {.items = report.items, .count = report.count}});
    if (!inspect)
        return;
    node->inspected_ms = simulation->now_ms;
    send_gpu_processes(simulation, node, &report);
    send_sockets(simulation, node);
    send_processes(simulation, node);
}

void sim_samples_stacks(const struct sim_node *node, struct strbuf *out)
{
    for (int gpu = 0; gpu < sim_gpu_count(node); gpu++) {
        const struct behaviour *behaviour = &behaviours[story_work(node, gpu)];
        int pid = sim_rank_pid(&node->run, gpu);
        strbuf_printf(out,
                      "Process %d: %s%d\nPython v3.12.3 (/usr/bin/python3.12)\n\n"
                      "Thread %d (%s): \"MainThread\"\n%s"
                      "    run (multiprocessing/process.py:108)\n"
                      "    spawn_main (multiprocessing/spawn.py:122)\n\n",
                      pid, node->deployment->plan.playbook->rank_title, sim_global_rank(node, gpu),
                      pid, behaviour->state == 'R' ? "active" : "idle", behaviour->frames);
    }
}
