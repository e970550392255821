/* A start of vLLM 0.13, in which only each host's first rank logs once the groups have formed. */
#include "core/sources/demo/playbook.h"

#define INFO(file) VLLM_LOG("INFO", file)
#define CORE_ERROR VLLM_CORE VLLM_LOG("ERROR", "core.py:866")

static const char arguments[] = VLLM_FRONT INFO("api_server.py:1351")  //
    "vLLM API server version 0.13.0\n" VLLM_FRONT INFO("utils.py:253") //
    "non-default args: {'model_tag': '${model}', 'host': '0.0.0.0', 'api_key': "
    "['simulated-key-0002'], 'model': '${model}', 'max_model_len': ${context}, "
    "'tensor_parallel_size': ${tp}}\n";

static const char configuration[] = VLLM_CORE INFO("core.py:93") //
    "Initializing a V1 LLM engine (v0.13.0) with config: model='${model}', "
    "speculative_config=None, tokenizer='${model}', tokenizer_mode=auto, revision=None, "
    "trust_remote_code=False, dtype=torch.bfloat16, max_seq_len=${context}, download_dir=None, "
    "load_format=auto, tensor_parallel_size=${tp}, pipeline_parallel_size=1, data_parallel_size=1, "
    "disable_custom_all_reduce=False, quantization=None, enforce_eager=False, "
    "kv_cache_dtype=auto, device_config=cuda, seed=0, served_model_name=${model}, "
    "enable_prefix_caching=True, enable_chunked_prefill=True, pooler_config=None\n";

static const struct step steps[] = {
    {.phase = PHASE_LAUNCH, .work = WORK_IMPORT, .seconds = 3},
    {PHASE_LAUNCH, HEAD_NODE, arguments, .work = WORK_IMPORT, .seconds = 3},
    {PHASE_LAUNCH, WORKER_NODE,
     INFO("serve.py:106") "Launching vLLM (v0.13.0) headless multiproc executor, with head node "
                          "address ${rendezvous} for torch.distributed process group.\n",
     .work = WORK_IMPORT},
    {PHASE_LAUNCH, HEAD_NODE,
     VLLM_FRONT INFO("model.py:514") "Resolved architecture: ${architecture}\n" //
     VLLM_FRONT INFO("model.py:1661") "Using max model len ${context}\n",
     .work = WORK_IMPORT, .seconds = 2},
    {PHASE_LAUNCH, HEAD_NODE, configuration, .work = WORK_IMPORT, .seconds = 3},
    {PHASE_DIST_INIT, EVERY_RANK,
     INFO("parallel_state.py:1203") "world_size=${tp} rank=${rank} local_rank=${gpu} "
                                    "distributed_init_method=tcp://${rendezvous} backend=nccl\n",
     .work = WORK_CONNECT, .seconds = 1},
    {PHASE_DIST_INIT, HEAD_NODE, INFO("pynccl.py:111") "vLLM is using nccl==2.27.5\n",
     .barrier = WORK_WAIT, .work = WORK_CONNECT, .seconds = 3, .vram = VRAM_CONTEXT},
    {PHASE_DIST_INIT, EVERY_RANK,
     INFO("parallel_state.py:1411") "rank ${rank} in world size ${tp} is assigned as DP rank 0, PP "
                                    "rank 0, PCP rank 0, TP rank ${rank}, EP rank ${rank}\n",
     .barrier = WORK_SPIN, .work = WORK_CONNECT, .seconds = 1},
    {PHASE_WEIGHTS, EVERY_NODE,
     VLLM_RANK INFO("gpu_model_runner.py:3562") "Starting to load model ${model}...\n",
     .work = WORK_READ, .vram = VRAM_WEIGHTS,
     .bar = "\rLoading safetensors checkpoint shards: ${percent}% Completed | ${count}\n"},
    {PHASE_WEIGHTS, EVERY_NODE,
     VLLM_RANK INFO("default_loader.py:308") "Loading weights took ${took} seconds\n" //
     VLLM_RANK INFO("gpu_model_runner.py:3659") "Model loading took ${weights} GiB memory and "
                                                "${took} seconds\n",
     .work = WORK_WAIT, .seconds = 1},
    {PHASE_COMPILE, EVERY_NODE,
     VLLM_RANK INFO("backends.py:643") "Using cache directory: /var/cache/vllm/6d7948285a/"
                                       "rank_${rank}_0/backbone for vLLM's torch.compile\n" //
     VLLM_RANK INFO("backends.py:703") "Dynamo bytecode transform time: 8.46 s\n",
     .barrier = WORK_SPIN, .work = WORK_COMPILE, .seconds = 24},
    {PHASE_COMPILE, EVERY_NODE,
     VLLM_RANK INFO("monitor.py:34") "torch.compile takes ${took} s in total\n", .work = WORK_WAIT,
     .seconds = 1},
    {PHASE_KV_CACHE, EVERY_NODE,
     VLLM_RANK INFO("gpu_worker.py:375") "Available KV cache memory: ${cache} GiB\n",
     .barrier = WORK_SPIN, .work = WORK_ALLOCATE, .seconds = 3, .vram = VRAM_CACHE},
    {PHASE_KV_CACHE, HEAD_NODE,
     VLLM_CORE INFO("kv_cache_utils.py:1291") "GPU KV cache size: ${kv_tokens_grouped} tokens\n",
     .work = WORK_ALLOCATE, .seconds = 1},
    {.phase = PHASE_GRAPH_CAPTURE,
     .work = WORK_CAPTURE,
     .seconds = 17,
     .vram = VRAM_GRAPHS,
     .bar = "\rCapturing CUDA graphs (decode, FULL): ${percent}%|${blocks}| ${count}",
     .bar_total = 35},
    {PHASE_GRAPH_CAPTURE, EVERY_NODE,
     VLLM_RANK INFO("gpu_model_runner.py:4587") "Graph capturing finished in 17 secs, took 1.60 "
                                                "GiB\n",
     .barrier = WORK_SPIN, .work = WORK_WAIT, .seconds = 1},
    {PHASE_WARMUP, HEAD_NODE,
     VLLM_CORE INFO("core.py:259") "init engine (profile, create kv cache, warmup model) took "
                                   "47.12 seconds\n",
     .work = WORK_IMPORT, .seconds = 3},
    {PHASE_SERVING, HEAD_NODE,
     VLLM_FRONT INFO(
         "api_server.py:1425") "Starting vLLM API server 0 on http://0.0.0.0:${port}\n" //
     VLLM_FRONT "INFO:     Started server process [${pid}]\n"                           //
     VLLM_FRONT "INFO:     Application startup complete.\n",
     .work = WORK_SERVE, .listens = true},
};

const struct playbook playbook_vllm = {
    .command_line = "/opt/llm/venv/bin/vllm serve ${model} --tensor-parallel-size ${tp} "
                    "--max-model-len ${context} --host 0.0.0.0 --api-key simulated-key-0002"
                    "${vllm_nodes}",
    .rank_title = "VLLM::Worker_TP",
    .port = 8000,
    .steps = steps,
    .statistics = VLLM_FRONT INFO("loggers.py:248") //
    "Engine 000: Avg prompt throughput: ${prompt_rate} tokens/s, Avg generation throughput: "
    "${rate} tokens/s, Running: ${running} reqs, Waiting: ${queued} reqs, GPU KV cache usage: "
    "${usage_percent}%, Prefix cache hit rate: 51.3%\n",
    .statistics_period_ms = 10000,
    .stopping = VLLM_FRONT INFO("launcher.py:110") "Shutting down FastAPI HTTP server.\n" //
    VLLM_FRONT "INFO:     Application shutdown complete.\n",
    .peer_lost = VLLM_TRACEBACK VLLM_ERROR
    "RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:547] Connection closed by "
    "peer [${lost_peer}]:11444\n",
    .cascade = CORE_ERROR "EngineCore failed to start.\n" //
    VLLM_FRONT "RuntimeError: Engine core initialization failed. See root cause above. Failed core "
                          "proc(s): {}\n",
};
