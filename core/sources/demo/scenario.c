#include "core/sources/demo/scenario.h"

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/sources/demo/demo.h"
#include "core/sources/demo/scenario_parts.h"

enum { HOUR = 3600 };

/* The deployments that most scenarios vary. */
#define K2_ON(...)                                                                                 \
    .hosts = {__VA_ARGS__}, .service = "sglang-k2", .group = "k2", .tag = "rack1",                 \
    .playbook = &playbook_sglang, .model = &model_kimi, .hardware = &hardware_rtx,                 \
    .expect = {{"tp_size", "32"}, {"context_length", "262144"}, {"kv_cache_dtype", "bf16"}}
#define K2 K2_ON("gpu01", "gpu02", "gpu03", "gpu04")
#define DEEPSEEK                                                                                   \
    .hosts = {"h200-a", "h200-b"}, .service = "deepseek", .group = "deepseek", .tag = "prod",      \
    .playbook = &playbook_sglang, .model = &model_deepseek, .hardware = &hardware_h200
#define QWEN                                                                                       \
    .hosts = {"llm-two"}, .service = "sglang-qwen", .tag = "lab", .playbook = &playbook_sglang,    \
    .model = &model_qwen, .hardware = &hardware_small
#define GLM                                                                                        \
    .hosts = {"bench"}, .service = "glm", .kind = SERVICE_LOG, .tag = "lab",                       \
    .playbook = &playbook_sglang, .model = &model_glm, .hardware = &hardware_rtx,                  \
    .expect = {{"kv_cache_dtype", "bf16"}}
#define LLAMA_ON(host)                                                                             \
    .hosts = {host}, .service = "vllm-llama", .tag = "prod", .playbook = &playbook_vllm,           \
    .model = &model_llama, .hardware = &hardware_h100
#define LLAMA LLAMA_ON("chat01")
#define LLAMA_PAIR                                                                                 \
    .hosts = {"pair-a", "pair-b"}, .service = "vllm-llama", .tag = "prod",                         \
    .playbook = &playbook_vllm, .model = &model_llama, .hardware = &hardware_h100
#define MISTRAL                                                                                    \
    .hosts = {"edge"}, .service = "vllm", .kind = SERVICE_CONTAINER, .tag = "lab",                 \
    .playbook = &playbook_vllm, .model = &model_mistral, .hardware = &hardware_small

#define QWEN_AS(part, ...)                                                                         \
    .hosts = {__VA_ARGS__}, .service = "sglang", .tag = "prod", .role = (part),                    \
    .playbook = &playbook_sglang, .model = &model_qwen, .hardware = &hardware_small
#define PREFILL QWEN_AS(ROLE_PREFILL, "prefill1")
#define DECODE(host) QWEN_AS(ROLE_DECODE, host)
#define ROUTER(mode)                                                                               \
    .hosts = {"gateway"}, .service = "router", .tag = "prod", .routing = (mode),                   \
    .playbook = &playbook_router, .model = &model_qwen, .hardware = &hardware_edge,                \
    .age_s = 2 * HOUR
#define SPLIT_ROUTER                                                                               \
    ROUTER("PrefillDecode { prefill_urls: [(\"http://prefill1:30000\", None)], "                   \
           "decode_urls: [\"http://decode1:30000\", \"http://decode2:30000\"] }")
#define PLANS(...) ((const struct deployment_plan[]){__VA_ARGS__, {.service = NULL}})
#define ONLY(...) PLANS({__VA_ARGS__})

static const struct deployment_plan tour[] = {
    {K2, .age_s = 191, .fault = &fault_blocked_read},
    {QWEN, .age_s = 58, .previous_context = 32768},
    {GLM, .age_s = 2 * HOUR + 14 * 60},
    {LLAMA_ON("chat01"), .age_s = 27},
    {MISTRAL, .age_s = 60, .fault = &fault_gpu_oom},
    {DEEPSEEK, .age_s = 7 * HOUR + 41 * 60},
    {LLAMA_ON("chat02"), .age_s = 5 * HOUR + 3 * 60},
    {LLAMA_ON("chat03"), .age_s = 92},
    {.service = NULL},
};

static const struct deployment_plan healthy[] = {
    {K2, .age_s = 40},     {QWEN, .age_s = 58},       {LLAMA, .age_s = 5 * HOUR},
    {MISTRAL, .age_s = 8}, {LLAMA_PAIR, .age_s = 30}, {.service = NULL},
};

const struct scenario scenarios[] = {
    {"tour", "a bit of everything: a stuck box, a quiet compile, a crash, a failed check", tour},
    {"healthy", "SGLang and vLLM start and serve, and nothing goes wrong", healthy},
    {"stuck-node", "one node hangs in a read; the others wait for it",
     ONLY(K2, .age_s = 191, .fault = &fault_blocked_read)},
    {"slow-node", "one node reads slowly; the others wait, and nobody is stuck",
     ONLY(K2, .age_s = 215, .fault = &fault_slow_disk, .relapse = &fault_slow_disk)},
    {"rank-behind", "one rank of a host hangs, and its log shows which",
     ONLY(DEEPSEEK, .age_s = 260, .fault = &fault_hung_rank)},
    {"gpu-behind", "one rank hangs where only rank 0 logs, and VRAM shows which",
     ONLY(LLAMA, .age_s = 240, .fault = &fault_hung_rank)},
    {"peer-crash", "one node crashes, its clock wrong; the others report a lost peer",
     ONLY(K2, .age_s = 75, .fault = &fault_corrupt_shard, .relapse = &fault_corrupt_shard,
          .oddity = {.node = 2, .skew_s = 95, .zone_hours = 9})},
    {"head-crash", "vLLM's head runs out of memory; its worker loses it",
     ONLY(LLAMA_PAIR, .age_s = 115, .fault = &fault_gpu_oom)},
    {"member-stopped", "one member was never started",
     ONLY(K2, .age_s = 150, .fault = &fault_stopped)},
    {"member-unreachable", "one member drops off the network while it loads",
     ONLY(K2, .age_s = 150, .fault = &fault_unreachable)},
    {"member-absent", "nnodes is 4, and three hosts run",
     ONLY(K2_ON("gpu01", "gpu02", "gpu03"), .absent_nodes = 1, .age_s = 240)},
    {"member-restarted", "one member was restarted; the others belong to the old start",
     ONLY(K2, .age_s = 200, .fault = &fault_restarted)},
    {"firewall", "one node cannot reach the rendezvous port",
     ONLY(K2, .age_s = 200, .fault = &fault_firewall, .relapse = &fault_firewall)},
    {"xid", "a GPU's memory fails during capture, and the kernel logs an Xid",
     ONLY(K2, .age_s = 145, .fault = &fault_xid)},
    {"old-xid", "an Xid from before this run is history, and the start goes on",
     ONLY(K2, .age_s = 40, .oddity = {.node = 1, .old_kernel_line = XID_79})},
    {"gpu-lost", "a GPU falls off the bus while weights load",
     ONLY(K2, .age_s = 200, .fault = &fault_gpu_lost, .relapse = &fault_no_device)},
    {"oom-kill", "the kernel kills a rank for want of host memory",
     ONLY(K2, .age_s = 80, .fault = &fault_oom_kill)},
    {"vram-held", "another process holds a GPU's memory",
     ONLY(LLAMA, .age_s = 30, .fault = &fault_gpu_busy, .relapse = &fault_gpu_busy,
          .oddity = {.held_gpu = 3, .held_mib = 58120})},
    {"drift-args", "one member runs with another context length and driver",
     ONLY(K2, .age_s = 40, .oddity = {.node = 1, .context = 131072, .driver = "570.148.08"})},
    {"drift-network", "all hang in NCCL's set-up; one has another MTU and interface",
     ONLY(K2, .age_s = 330, .fault = &fault_hung_nccl, .relapse = &fault_hung_nccl,
          .oddity = {.node = 3, .mtu = 1500, .environment = "NCCL_SOCKET_IFNAME=eno1\n"})},
    {"all-stuck", "every node stops at the same point, so there is no culprit",
     ONLY(K2, .age_s = 450, .fault = &fault_hung_capture)},
    {"quiet-compile", "the log is silent while compilers run, with the time left",
     ONLY(QWEN, .age_s = 50, .previous_context = 32768)},
    {"gpu-oom", "vLLM runs out of GPU memory during capture",
     ONLY(MISTRAL, .age_s = 80, .fault = &fault_gpu_oom)},
    {"crash-loop", "systemd restarts a server whose import fails each time",
     ONLY(LLAMA, .age_s = 85, .restarts_itself = true, .fault = &fault_import_error,
          .relapse = &fault_import_error)},
    {"port-taken", "another process holds the server's port",
     ONLY(QWEN, .age_s = 115, .fault = &fault_port_in_use, .relapse = &fault_port_in_use,
          .oddity = {.port_held = true})},
    {"unhealthy", "a server that was ready hangs, and its queue no longer moves",
     ONLY(LLAMA, .age_s = HOUR, .fault = &fault_hung_queue)},
    {"failed-check", "a server is ready, with an fp8 KV cache that nobody asked for",
     ONLY(GLM, .age_s = 2 * HOUR)},
    {"replicas", "three of four replicas serve; try a rolling restart",
     PLANS({LLAMA_ON("chat01"), .age_s = HOUR}, {LLAMA_ON("chat02"), .age_s = HOUR},
           {LLAMA_ON("chat03"), .age_s = HOUR}, {LLAMA_ON("chat04"), .age_s = 35})},
    {"came-back", "a server crashed in its start, was restarted by systemd, and serves",
     ONLY(MISTRAL, .age_s = 300, .restarts_itself = true, .fault = &fault_gpu_oom)},
    {"requests-failing", "one of two replicas answers every request with 500",
     PLANS({QWEN_AS(ROLE_NONE, "chat01"), .age_s = HOUR},
           {QWEN_AS(ROLE_NONE, "chat02"), .age_s = HOUR, .traffic = traffic_errors})},
    {"disaggregated", "prefill and decode serve behind a router",
     PLANS({PREFILL, .age_s = HOUR, .traffic = traffic_prefill}, {DECODE("decode1"), .age_s = HOUR},
           {DECODE("decode2"), .age_s = HOUR}, {SPLIT_ROUTER})},
    {"no-prefill", "the only prefill runs out of memory, so the router cannot serve",
     PLANS({PREFILL, .age_s = 60, .fault = &fault_weights_oom}, {DECODE("decode1"), .age_s = HOUR},
           {DECODE("decode2"), .age_s = HOUR}, {SPLIT_ROUTER})},
    {"role-mismatch", "prefill starts with another page size than decode",
     PLANS({PREFILL, .age_s = 20, .page_size = 64, .traffic = traffic_prefill},
           {DECODE("decode1"), .age_s = HOUR}, {DECODE("decode2"), .age_s = HOUR}, {SPLIT_ROUTER})},
    {"transfers-failing", "prefill and decode each call the other dead, and both run",
     PLANS({PREFILL, .age_s = HOUR, .traffic = traffic_prefill_failing},
           {DECODE("decode1"), .age_s = HOUR, .traffic = traffic_decode_failing})},
    {"router-list", "a router lists a server's second node, and not a replica that serves",
     PLANS(
         {QWEN_AS(ROLE_NONE, "pair-a", "pair-b"), .age_s = HOUR},
         {QWEN_AS(ROLE_NONE, "chat01"), .age_s = HOUR},
         {ROUTER("Regular { worker_urls: [\"http://pair-a:30000\", \"http://pair-b:30000\"] }")})},
    {"kubernetes", "a startup probe kills a pod that is still loading, again and again",
     PLANS({.hosts = {"node1"},
            .service = "qwen",
            .kind = SERVICE_POD,
            .tag = "lab",
            .playbook = &playbook_sglang,
            .model = &model_qwen,
            .hardware = &hardware_small,
            .age_s = 130,
            .limit_s = 30,
            .restarts_itself = true,
            .fault = &fault_probe_kill,
            .relapse = &fault_probe_kill},
           {.hosts = {"node2", "node3"},
            .service = "deepseek",
            .kind = SERVICE_POD,
            .group = "deepseek",
            .tag = "prod",
            .playbook = &playbook_sglang,
            .model = &model_deepseek,
            .hardware = &hardware_h200,
            .age_s = 50})},
    {"slurm", "a task dies in a job that still runs, and another job waits in the queue",
     PLANS({K2, .kind = SERVICE_JOB, .age_s = 191, .fault = &fault_corrupt_shard,
            .relapse = &fault_corrupt_shard},
           {.hosts = {"login"},
            .service = "qwen",
            .kind = SERVICE_JOB,
            .tag = "lab",
            .playbook = &playbook_sglang,
            .model = &model_qwen,
            .hardware = &hardware_edge,
            .age_s = 60,
            .fault = &fault_queued})},
};

const size_t scenario_count = COUNT_OF(scenarios);

size_t demo_scenario_count(void)
{
    return scenario_count;
}

const char *demo_scenario_name(size_t index)
{
    return scenarios[index].name;
}

const char *demo_scenario_summary(size_t index)
{
    return scenarios[index].summary;
}

struct deployment_plan scenario_filler(size_t number, size_t max_nodes)
{
    static const struct deployment_plan single = {LLAMA};
    static const struct deployment_plan pair = {DEEPSEEK};
    struct deployment_plan plan = number % 8 == 7 && max_nodes >= 2 ? pair : single;
    uint64_t seed = number;
    bool starting = random_between(&seed, 0, 5) == 0;
    plan.age_s = (int)(starting ? random_between(&seed, 2, 90) : random_between(&seed, 900, 20000));
    return plan;
}
