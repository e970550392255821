/* A start of SGLang 0.5.9. */
#include "core/sources/demo/playbook.h"

static const char arguments[] = SGLANG_MAIN
    "server_args=ServerArgs(model_path='${model}', tokenizer_path='${model}', "
    "tokenizer_mode='auto', load_format='auto', trust_remote_code=True, context_length=${context}, "
    "host='0.0.0.0', port=${port}, dtype='auto', quantization=None, kv_cache_dtype='auto', "
    "mem_fraction_static=0.88, max_running_requests=512, max_total_tokens=None, "
    "chunked_prefill_size=8192, max_prefill_tokens=16384, schedule_policy='fcfs', "
    "page_size=${page_size}, "
    "disaggregation_mode='${role}', "
    "device='cuda', tp_size=${tp}, pp_size=1, stream_interval=1, random_seed=${pid}, "
    "watchdog_timeout=300, dist_timeout=None, base_gpu_id=0, log_level='info', "
    "enable_metrics=True, api_key='simulated-key-0001', served_model_name='${model}', dp_size=1, "
    "dist_init_addr=${rendezvous_repr}, nnodes=${nnodes}, node_rank=${node_rank}, "
    "attention_backend='flashinfer', sampling_backend='flashinfer', speculative_algorithm=None, "
    "ep_size=1, enable_hierarchical_cache=False, hicache_ratio=2.0, cpu_offload_gb=0, "
    "disable_radix_cache=False, cuda_graph_max_bs=512, disable_cuda_graph=False, "
    "disable_custom_all_reduce=False, enable_dp_attention=False, enable_torch_compile=False, "
    "num_continuous_decode_steps=1)\n";

static const struct step steps[] = {
    {.phase = PHASE_LAUNCH, .work = WORK_IMPORT, .seconds = 4},
    {PHASE_LAUNCH, EVERY_NODE, arguments, .work = WORK_IMPORT, .seconds = 1},
    {PHASE_LAUNCH, EVERY_NODE,
     SGLANG_MAIN "Using default HuggingFace chat template with detected content format: string\n",
     .work = WORK_IMPORT, .seconds = 5},
    {PHASE_DIST_INIT, EVERY_RANK, SGLANG_RANK "Init torch distributed begin.\n",
     .work = WORK_CONNECT, .seconds = 1},
    {PHASE_DIST_INIT, HEAD_NODE, SGLANG_RANK "sglang is using nccl==2.27.5\n", .barrier = WORK_WAIT,
     .work = WORK_CONNECT, .seconds = 4, .vram = VRAM_CONTEXT},
    {PHASE_DIST_INIT, EVERY_RANK,
     SGLANG_RANK "Init torch distributed ends. elapsed=${took} s, mem usage=0.41 GB\n",
     .barrier = WORK_SPIN, .work = WORK_CONNECT, .seconds = 1},
    {PHASE_WEIGHTS, EVERY_RANK, SGLANG_RANK "Load weight begin. avail mem=${free} GB\n",
     .work = WORK_READ, .vram = VRAM_WEIGHTS,
     .bar = "\rLoading safetensors checkpoint shards: ${percent}% Completed | ${count}\n"},
    {PHASE_WEIGHTS, EVERY_RANK,
     SGLANG_RANK "Load weight end. elapsed=${took} s, type=${architecture}, dtype=torch.bfloat16, "
                 "avail mem=${free} GB, mem usage=${weights} GB.\n",
     .work = WORK_WAIT, .seconds = 1},
    {PHASE_KV_CACHE, HEAD_NODE, SGLANG_RANK "Using KV cache dtype: torch.${kv_dtype}\n",
     .barrier = WORK_WAIT, .work = WORK_ALLOCATE, .seconds = 3, .vram = VRAM_CACHE},
    {PHASE_KV_CACHE, EVERY_RANK,
     SGLANG_RANK "KV Cache is allocated. #tokens: ${kv_tokens}, KV size: ${cache} GB\n" SGLANG_RANK
                 "Memory pool end. avail mem=${free} GB\n",
     .work = WORK_ALLOCATE, .seconds = 1},
    {PHASE_COMPILE, EVERY_RANK, SGLANG_RANK "Running FlashInfer autotune...\n",
     .work = WORK_COMPILE, .seconds = 48},
    {PHASE_COMPILE, EVERY_RANK, SGLANG_RANK "FlashInfer autotune completed.\n", .work = WORK_WAIT,
     .seconds = 1},
    {PHASE_GRAPH_CAPTURE, EVERY_RANK,
     SGLANG_RANK "Capture cuda graph begin. This can take up to several minutes. avail mem=${free} "
                 "GB\n",
     .barrier = WORK_SPIN, .work = WORK_CAPTURE, .seconds = 18, .vram = VRAM_GRAPHS,
     .bar = "\rCapturing batches (bs=${batch} avail_mem=${free} GB): ${percent}%|${blocks}| "
            "${count}",
     .bar_total = 36},
    {PHASE_GRAPH_CAPTURE, EVERY_RANK,
     SGLANG_RANK "Capture cuda graph end. Time elapsed: ${took} s. mem usage=1.60 GB. avail "
                 "mem=${free} GB.\n",
     .barrier = WORK_SPIN, .work = WORK_WAIT},
    {PHASE_GRAPH_CAPTURE, HEAD_NODE,
     SGLANG_RANK "max_total_num_tokens=${kv_tokens}, chunked_prefill_size=8192, "
                 "max_prefill_tokens=16384, max_running_requests=512, context_len=${context}, "
                 "available_gpu_mem=${free} GB\n",
     .work = WORK_WAIT, .seconds = 1},
    {PHASE_WARMUP, HEAD_NODE,
     SGLANG_MAIN "INFO:     Started server process [${pid}]\n" SGLANG_MAIN
                 "INFO:     Application startup complete.\n" SGLANG_MAIN
                 "INFO:     Uvicorn running on http://0.0.0.0:${port} (Press CTRL+C to quit)\n",
     .work = WORK_CAPTURE, .seconds = 4, .listens = true},
    {PHASE_WARMUP, WORKER_NODE,
     SGLANG_MAIN "Dummy health check server started in background thread at 0.0.0.0:${port}\n",
     .work = WORK_WAIT},
    {PHASE_SERVING, HEAD_NODE,
     SGLANG_MAIN "INFO:     127.0.0.1:41822 - \"POST /generate HTTP/1.1\" 200 OK\n" SGLANG_MAIN
                 "The server is fired up and ready to roll!\n",
     .work = WORK_SERVE},
};

const struct playbook playbook_sglang = {
    .command_line = "/opt/llm/venv/bin/python -m sglang.launch_server --model-path ${model} "
                    "--tp ${tp} --context-length ${context} --host 0.0.0.0 --port ${port} "
                    "--api-key simulated-key-0001${sglang_nodes}",
    .rank_title = "sglang::scheduler_TP",
    .port = 30000,
    .steps = steps,
    .statistics = SGLANG_RANK "Decode batch, #running-req: ${running}, #token: ${tokens}, token "
                              "usage: ${usage}, cuda graph: True, gen throughput (token/s): "
                              "${rate}, #queue-req: ${queued}\n",
    .statistics_period_ms = 2000,
    .stopping = SGLANG_MAIN
    "SIGTERM received. signum=None frame=None. Draining requests and shutting down...\n",
    .peer_lost = SGLANG_TRACEBACK SITE_PACKAGES
    "torch/distributed/distributed_c10d.py\", line 4888, in barrier\n"
    "    work.wait()\n"
    "RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:547] Connection closed by "
    "peer [${lost_peer}]:11444\n\n",
    .cascade =
        SGLANG_MAIN "Received sigquit from a child process. It usually means the child failed.\n",
    .crash_signal = 9,
};
