#include "core/sources/demo/scenario_parts.h"

/* path, architecture, shards, load seconds, weights %, context, KV tokens, tokens/s, fp8 KV */
const struct sim_model model_kimi = {
    "/models/Kimi-K2-Instruct", "DeepseekV3ForCausalLM", 64, 56, 74, 262144, 1204736, 3400, false};
const struct sim_model model_deepseek = {
    "/models/DeepSeek-V3.2", "DeepseekV3ForCausalLM", 163, 80, 52, 163840, 786432, 5200, false};
const struct sim_model model_qwen = {
    "/models/Qwen3-32B", "Qwen3ForCausalLM", 17, 20, 42, 65536, 406022, 1400, false};
const struct sim_model model_glm = {
    "/models/GLM-4.7-NVFP4", "Glm4MoeForCausalLM", 41, 44, 36, 202752, 2150400, 2600, true};
const struct sim_model model_llama = {
    "/models/Llama-3.3-70B-Instruct", "LlamaForCausalLM", 30, 45, 44, 131072, 871616, 1900, false};
const struct sim_model model_mistral = {
    "/models/Mistral-Small-3.2", "MistralForCausalLM", 10, 16, 55, 32768, 198400, 900, false};

/* GPU, count, VRAM in MiB, power limit, RAM in GiB */
const struct sim_hardware hardware_rtx = {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 8, 97887,
                                          600, 512};
const struct sim_hardware hardware_h100 = {"NVIDIA H100 80GB HBM3", 8, 81559, 700, 1024};
const struct sim_hardware hardware_h200 = {"NVIDIA H200", 8, 143771, 700, 2048};
const struct sim_hardware hardware_small = {"NVIDIA L40S", 4, 46068, 350, 128};
const struct sim_hardware hardware_edge = {"NVIDIA L4", 1, 23034, 72, 64};

const struct fault fault_blocked_read = {FAULT_HANG, 2, PHASE_WEIGHTS, 65, .work = WORK_BLOCKED};
const struct fault fault_slow_disk = {.kind = FAULT_SLOW, .node = 1, .phase = PHASE_WEIGHTS};
const struct fault fault_hung_rank = {FAULT_HANG,       0,        PHASE_WEIGHTS,       30,
                                      .one_rank = true, .gpu = 5, .work = WORK_BLOCKED};
const struct fault fault_hung_capture = {FAULT_HANG, ALL_NODES, PHASE_GRAPH_CAPTURE, 20,
                                         .work = WORK_SPIN};
const struct fault fault_hung_nccl = {FAULT_HANG, ALL_NODES, PHASE_DIST_INIT, 75,
                                      .work = WORK_SPIN};
const struct fault fault_hung_queue = {FAULT_HANG, 0, PHASE_SERVING, .at_s = -200,
                                       .work = WORK_SPIN};

const struct fault fault_stopped = {.kind = FAULT_STOPPED, .node = 3};
const struct fault fault_unreachable = {FAULT_UNREACHABLE, 1, PHASE_WEIGHTS, 40, .work = WORK_WAIT};
const struct fault fault_restarted = {FAULT_RESTART, 2, PHASE_WEIGHTS, .percent = 50};
const struct fault fault_firewall = {.kind = FAULT_FIREWALL, .node = 3};

const struct fault fault_corrupt_shard = {
    FAULT_CRASH,
    2,
    PHASE_WEIGHTS,
    80,
    .gpu = 1,
    .log = SGLANG_TRACEBACK SITE_PACKAGES
    "sglang/srt/model_loader/weight_utils.py\", line 736, in safetensors_weights_iterator\n"
    "    with safetensors.safe_open(st_file, framework=\"pt\", device=\"cpu\") as f:\n"
    "safetensors_rust.SafetensorError: Error while deserializing header: incomplete metadata, file "
    "not fully covered\n\n"};

const struct fault fault_gpu_oom = {
    FAULT_CRASH,
    0,
    PHASE_GRAPH_CAPTURE,
    70,
    .gpu = 2,
    .log = VLLM_TRACEBACK VLLM_ERROR SITE_PACKAGES
    "vllm/v1/worker/gpu_model_runner.py\", line 4540, in capture_model\n" VLLM_ERROR
    "    self._capture_cudagraphs(\n" VLLM_ERROR SITE_PACKAGES
    "vllm/model_executor/layers/logits_processor.py\", line 86, in _get_logits\n" VLLM_ERROR
    "    logits = lm_head.quant_method.apply(lm_head, hidden_states)\n" VLLM_ERROR
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 6.26 GiB. GPU ${gpu} has a "
    "total capacity of ${capacity} GiB of which ${free} GiB is free.\n"};

const struct fault fault_xid = {
    FAULT_CRASH,
    1,
    PHASE_GRAPH_CAPTURE,
    40,
    .gpu = 6,
    .log = SGLANG_TRACEBACK SITE_PACKAGES
    "torch/cuda/__init__.py\", line 1083, in synchronize\n"
    "    return torch._C._cuda_synchronize()\n"
    "torch.AcceleratorError: CUDA error: unspecified launch failure\n\n",
    .kernel = "NVRM: Xid (PCI:0000:${bus}:00): 48, pid='<unknown>', name=<unknown>, An "
              "uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at "
              "partition 2, subpartition 1."};

const struct fault fault_gpu_lost = {
    FAULT_HANG,       1,        PHASE_WEIGHTS,     55,
    .one_rank = true, .gpu = 4, .work = WORK_SPIN, .kernel = XID_79,
    .loses_gpu = true};

const struct fault fault_no_device = {
    FAULT_CRASH,
    1,
    PHASE_DIST_INIT,
    0,
    .gpu = 4,
    .log = SGLANG_TRACEBACK SITE_PACKAGES
    "torch/cuda/__init__.py\", line 567, in set_device\n"
    "    torch._C._cuda_setDevice(device)\n"
    "torch.AcceleratorError: CUDA error: invalid device ordinal\n\n"};

const struct fault fault_oom_kill = {
    FAULT_CRASH,
    3,
    PHASE_WEIGHTS,
    85,
    .gpu = 3,
    .kernel = "oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,mems_allowed=0-1,"
              "global_oom,task_memcg=/system.slice/${service}.service,task=sglang::schedul,"
              "pid=${rank_pid},uid=998\n"
              "Out of memory: Killed process ${rank_pid} (sglang::schedul) total-vm:301989888kB, "
              "anon-rss:120586240kB, file-rss:4096kB, shmem-rss:0kB, UID:998 pgtables:241664kB "
              "oom_score_adj:0",
    .oom_killed = true};

const struct fault fault_gpu_busy = {
    FAULT_CRASH,
    0,
    PHASE_DIST_INIT,
    90,
    .gpu = 3,
    .log = VLLM_TRACEBACK VLLM_ERROR SITE_PACKAGES
    "vllm/v1/worker/gpu_worker.py\", line 247, in init_device\n" VLLM_ERROR
    "ValueError: Free memory on device (22.07/${capacity} GiB) on startup is less than desired GPU "
    "memory utilization (0.9, 71.68 GiB). Decrease GPU memory utilization or reduce GPU memory "
    "used by other processes.\n"};

const struct fault fault_port_in_use = {
    FAULT_CRASH, 0, PHASE_WARMUP, 0,
    .log = SGLANG_MAIN "ERROR:    [Errno 98] error while attempting to bind on address ('0.0.0.0', "
                       "${port}): address already in use\n"};

const struct fault fault_import_error = {
    FAULT_CRASH, 0, PHASE_DIST_INIT, 30,
    .log = VLLM_TRACEBACK VLLM_ERROR SITE_PACKAGES
    "flash_attn/flash_attn_interface.py\", line 15, in <module>\n" VLLM_ERROR
    "    import flash_attn_2_cuda as flash_attn_gpu\n" VLLM_ERROR
    "ImportError: flash_attn_2_cuda.cpython-312-x86_64-linux-gnu.so: undefined symbol: "
    "_ZN3c105ErrorC2ENS_14SourceLocationESs\n"};

const struct fault fault_weights_oom = {
    FAULT_CRASH,
    0,
    PHASE_WEIGHTS,
    90,
    .gpu = 2,
    .log = SGLANG_TRACEBACK
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.50 GiB. GPU "
    "${gpu} has a total capacity of ${capacity} GiB of which 1.12 GiB is free.\n\n"};

#define SERVER_ERROR                                                                               \
    SGLANG_MAIN "INFO:     10.0.0.9:41822 - \"POST /v1/chat/completions HTTP/1.1\" 500 Internal "  \
                "Server Error\n"

const char traffic_prefill[] = SGLANG_RANK
    "Prefill batch, #new-seq: 4, #new-token: 8192, #cached-token: 512, token usage: ${usage}, "
    "#running-req: 0, #queue-req: ${queued}, #inflight-req: 3, input throughput (token/s): "
    "${prompt_rate}\n";
const char traffic_errors[] = SERVER_ERROR;
const char traffic_prefill_failing[] = SGLANG_RANK
    "Prefill transfer failed for request rank=0 req.bootstrap_room=${request} with exception "
    "KVTransferError: Decode instance could be dead\n" SERVER_ERROR;
const char traffic_decode_failing[] = SGLANG_RANK
    "Decode transfer failed for request rank=0 decode_req.req.bootstrap_room=${request} with "
    "exception "
    "KVTransferError: Failed to get kvcache from prefill instance, it might be dead\n" SERVER_ERROR;

const struct fault fault_probe_kill = {
    .kind = FAULT_CRASH,
    .phase = PHASE_WEIGHTS,
    .percent = 70,
    .scheduler_says = "Container server failed startup probe, will be restarted",
    .scheduler_cause = CAUSE_PROBE_KILLED};

const struct fault fault_queued = {.kind = FAULT_STOPPED,
                                   .scheduler_says = "job 48217 is pending: Resources"};
