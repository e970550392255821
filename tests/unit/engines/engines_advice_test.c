/* Each family of errors gets its kind, and advice that fits the run. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define FRAMES                                                                                     \
    "Traceback (most recent call last):\n  File \"/app/a.py\", line 3, in run\n    go()\n"
#define VLLM_CRASH "ERROR 03-06 14:02:11 [core.py:9] EngineCore failed to start.\n" FRAMES
#define SGLANG_CRASH "[2026-03-06 14:02:11 TP1] Scheduler hit an exception: " FRAMES
#define OOM "torch.OutOfMemoryError: CUDA out of memory."

struct family {
    const char *cause;
    const char *advised; /* A part of the advice. */
    const char *lines;
};

static const struct family families[] = {
    {"os_limit", "ulimit -n", "OSError: [Errno 24] Too many open files"},
    {"os_limit", "TasksMax", "RuntimeError: can't start new thread"},
    {"disk_full", "quota", "OSError: [Errno 122] Disk quota exceeded"},
    {"file_access", "cannot write to /.cache/a",
     "torch._inductor.exc.InductorError: PermissionError: [Errno 13] Permission denied: "
     "'/.cache/a'"},
    {"file_access", "(/models/a)", "OSError: [Errno 30] Read-only file system: '/models/a'"},
    {"file_access", "network mount", "OSError: [Errno 116] Stale file handle"},
    {"network", "HF_HUB_OFFLINE=1",
     "requests.exceptions.HTTPError: 429 Client Error: Too Many Requests"},
    {"network", "SSL_CERT_FILE", "ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED]"},
    {"network", "DNS", "httpx.ConnectTimeout: timed out"},
    {"model_not_found", "/m/a does not exist",
     "huggingface_hub.errors.HFValidationError: Repo id must be in the form 'a/b': '/m/a'."},
    {"weights_corrupt", "git lfs pull",
     "safetensors_rust.SafetensorError: Error while deserializing header: HeaderTooLarge"},
    {"bad_config", "pass --trust-remote-code",
     "ValueError: The repository a/b contains custom code which must be executed"},
    {"bad_config", "divides the number",
     "ValueError: Total number of attention heads (28) must be divisible by 8"},
    {"bad_config", "says: Please set a_flag to 1.",
     "ValueError: Speed is not supported with care. Please set a_flag to 1. Thanks."},
    {"model_unsupported", "type acme: upgrade it",
     "ValueError: It has model type `acme` but Transformers does not recognize this architecture."},
    {"model_unsupported", "tensors do not match",
     "KeyError: 'layers.0.mlp.down_proj.weight_scale'"},
    {"model_unsupported", "tensors do not match",
     "  File \"/v/linear.py\", line 9, in weight_loader\n    assert a\nAssertionError"},
    {"model_unsupported", "lacks a field",
     "AttributeError: 'AcmeConfig' object has no attribute 'size'"},
    {"tokenizer", "files are complete",
     "  File \"/v/sentencepiece/__init__.py\", line 9, in Load\n    go()\nTypeError: no"},
    {"bad_argument", "no argument speed",
     "TypeError: EngineArgs.__init__() got an unexpected keyword argument 'speed'"},
    {"tokenizer", "upgrade transformers",
     "Exception: data did not match any variant of untagged enum ModelWrapper"},
    {"tokenizer", "TIKTOKEN_ENCODINGS_BASE",
     "openai_harmony.HarmonyError: error downloading or loading vocab file"},
    {"gpu_oom", "more than one process",
     OOM " Process 7 has 60.00 GiB memory in use. In all, this process has 9.00 GiB in use."},
    {"driver", "nvidia-fabricmanager", "RuntimeError: Error 802: system not yet initialized"},
    {"driver", "sees no GPU", "RuntimeError: No CUDA GPUs are available"},
    {"too_few_gpus", "lower the parallel sizes",
     "RuntimeError: CUDA error: invalid device ordinal"},
    {"gpu_busy", "exclusive", "RuntimeError: CUDA error: all devices are busy or unavailable"},
    {"kernel_unsupported", "--dtype float16",
     "ValueError: Bfloat16 is only supported on GPUs with 8.0"},
    {"kernel_unsupported", "--attention-backend",
     "RuntimeError: Error in function 'Plan': Unsupported group_size: 7"},
    {"kernel_unsupported", "nothing to do with /dev/shm",
     "triton.runtime.errors.OutOfResources: out of resource: shared memory"},
    {"cuda_error", "CUDA_LAUNCH_BLOCKING", "RuntimeError: CUDA error: misaligned address"},
    {"cuda_error", "Xid", "RuntimeError: CUDA error: uncorrectable ECC error encountered"},
    {"cuda_error", "avoids it",
     "RuntimeError: CUDA error: operation not permitted when stream is capturing"},
    {"device_error", "npu-smi", "RuntimeError: NPU function error: call aclnnAdd failed"},
    {"rdma", "expandable_segments", "RuntimeError: Mooncake memory registration failed."},
    {"rdma", "LimitMEMLOCK",
     "Failed to register memory 0x1: Cannot allocate memory [12]\nEOFError"},
    {"rdma", "NVSHMEM_HCA_LIST",
     "/b/nvshmem/a.cpp:1: non-zero status: 7 connect EPS failed\nEOFError"},
    {"rdma", "ibv_devinfo", "nixl._bindings.nixlBackendError: NIXL_ERR_BACKEND"},
    {"too_few_gpus", "VLLM_HOST_IP",
     "ValueError: Cannot provide a placement group of [] within 1800 seconds."},
    {"nccl", "NCCL_DEBUG=INFO", "RuntimeError: NCCL error: unhandled system error"},
    {"nccl", "on whichever node printed it",
     "h:1:1 [0] NCCL INFO Bootstrap: Using eth0\nRuntimeError: NCCL error: unhandled system error"},
    {"nccl", "NCCL_NVLS_ENABLE=0",
     "h:1:1 [0] transport/nvls.cc:1 NCCL WARN Cuda failure 1\nRuntimeError: NCCL error: unhandled "
     "cuda error"},
    {"nccl", "NCCL_IB_HCA",
     "h:1:1 [0] a.cc:1 NCCL WARN Call to ibv_modify_qp failed\nRuntimeError: NCCL error: unhandled "
     "system error"},
    {"compile_error", "python3-dev",
     "/tmp/a.c:5:10: fatal error: Python.h: No such file or directory\nEOFError"},
    {"compile_error", "MAX_JOBS",
     "RuntimeError: Ninja build failed. Ninja output:\nFAILED: [code=137] a.o"},
    {"compile_error", "point CUDA_HOME", "RuntimeError: Could not find nvcc"},
    {"compile_error", "torch.compile failed", "torch._dynamo.exc.Unsupported: graph break"},
    {"import_error", "a.so was built for another",
     "ImportError: /v/a.so: undefined symbol: _ZN3c106detail"},
    {"import_error", "do not fit each other",
     "AttributeError: module 'torch' has no attribute 'int1'"},
    {"import_error", "says: Please install it with `pip install a`.",
     "ImportError: It needs a. Please install it with `pip install a`."},
    {"bad_config", "says: Please increase max_size.",
     "ValueError: It is larger than max_size. Please increase max_size."},
    {"import_error", "no CUDA version of _C::norm",
     "NotImplementedError: Could not run '_C::norm' with arguments from the 'CUDA' backend."},
    {"native_crash", "this CPU lacks", "Fatal Python error: Illegal instruction"},
    {"other", "has no advice", "IndexError: out of range. Please check the logs for more."},
};

/* The caller frees it. cause may be NULL. */
static char *advice_for(void **state, const char *engine, const char *command, const char *lead,
                        const char *lines, const char *cause)
{
    struct log_parser *parser = log_parser_new(*state, engine, NULL);
    log_parsing_say(parser, lead);
    const struct summary *summary = log_parsing_say(parser, lines);
    log_parser_set_command_line(parser, command);
    if (cause && !text_equal(cause_names[summary->cause], cause))
        fail_msg("%s for: %s", cause_names[summary->cause], lines);
    struct strbuf advice = {0};
    log_parser_advise(parser, summary->cause, &advice);
    log_parser_free(parser);
    assert_true(text_ends_with(strbuf_text(&advice), "."));
    return strbuf_take(&advice);
}

static void each_family_has_its_kind_and_advice(void **state)
{
    static const char *const runs[][3] = {{"vllm", "vllm serve m", VLLM_CRASH},
                                          {"sglang", "sglang serve m", SGLANG_CRASH}};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < COUNT_OF(runs); j++) {
            char *advice = advice_for(state, runs[j][0], runs[j][1], runs[j][2], families[i].lines,
                                      families[i].cause);
            assert_contains(advice, families[i].advised);
            assert_null(strstr(advice, "drop")); /* No flag was given. */
            free(advice);
        }
}

static void no_advice_sets_a_flag_that_is_set_or_names_nvidias_tools_on_rocm(void **state)
{
    static const char *const runs[][3] = {
        {"vllm", "vllm serve m --enforce-eager --trust-remote-code",
         "INFO 03-06 14:02:11 [a.py:1] Automatically detected platform rocm.\n" VLLM_CRASH},
        {"sglang", "sglang serve m --disable-cuda-graph --trust-remote-code",
         "RCCL version 2.22.3\n" SGLANG_CRASH},
    };
    static const char *const unfit[] = {"--enforce-eager",     "--disable-cuda-graph",
                                        "--trust-remote-code", "Xid",
                                        "nvidia-smi",          "CUDA_LAUNCH_BLOCKING"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < COUNT_OF(runs); j++) {
            char *advice =
                advice_for(state, runs[j][0], runs[j][1], runs[j][2], families[i].lines, NULL);
            for (size_t k = 0; k < COUNT_OF(unfit); k++)
                if (strstr(advice, unfit[k]))
                    fail_msg("%s: %s", families[i].lines, advice);
            free(advice);
        }
}

/* The share of memory sizes the cache, so lowering it helps only once the cache exists. */
static void vllms_memory_advice_follows_the_step_that_ran_out(void **state)
{
    static const char *const steps[][2] = {
        {"Starting to load model m", "The weights do not fit"},
        {"Starting to load model m\nModel loading took 14.0 GiB",
         "(14.0 GiB a rank) leave too little"},
        {"GPU KV cache size: 9,000 tokens", "lower --gpu-memory-utilization"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        char *advice =
            advice_for(state, "vllm", "vllm serve m", steps[i][0], VLLM_CRASH OOM, "gpu_oom");
        assert_contains(advice, steps[i][1]);
        assert_int_equal(strstr(advice, "--gpu-memory-utilization") != NULL, i == 2);
        free(advice);
    }
}

static void a_share_of_memory_near_one_is_not_raised(void **state)
{
    static const char *const commands[] = {"vllm serve m --gpu-memory-utilization 0.8",
                                           "vllm serve m --gpu-memory-utilization 0.97"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *advice =
            advice_for(state, "vllm", commands[i], VLLM_CRASH,
                       "ValueError: No available memory for the cache blocks.", "kv_too_small");
        assert_int_equal(strstr(advice, "raise --gpu-memory-utilization from 0.8") != NULL, i == 0);
        assert_int_equal(strstr(advice, "raise") != NULL, i == 0);
        free(advice);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_family_has_its_kind_and_advice),
        cmocka_unit_test(no_advice_sets_a_flag_that_is_set_or_names_nvidias_tools_on_rocm),
        cmocka_unit_test(vllms_memory_advice_follows_the_step_that_ran_out),
        cmocka_unit_test(a_share_of_memory_near_one_is_not_raised),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
