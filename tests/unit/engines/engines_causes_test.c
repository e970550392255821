#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define FRAMES                                                                                     \
    "Traceback (most recent call last):\n  File \"/app/a.py\", line 3, in run\n    go()\n"
#define SGLANG_CRASH "[2026-03-06 14:02:11 TP1] Scheduler hit an exception: " FRAMES
#define VLLM_CRASH "ERROR 03-06 14:02:11 [core.py:9] EngineCore failed to start.\n" FRAMES
#define THEN "During handling of the above exception, another exception occurred:\n" FRAMES

struct failure {
    const char *cause;
    const char *lines;
    const char *quoted; /* NULL: the end of the last line. */
};

static void expect_failures(void **state, const char *engine, const char *lead,
                            const struct failure *failures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct log_parser *parser = log_parser_new(*state, engine, NULL);
        log_parsing_say(parser, lead);
        const struct summary *summary = log_parsing_say(parser, failures[i].lines);
        if (summary->outcome != OUTCOME_FAILED ||
            !text_equal(cause_names[summary->cause], failures[i].cause))
            fail_msg("outcome %d, cause %d for: %s", summary->outcome, summary->cause,
                     failures[i].lines);
        const char *end = failures[i].lines + strlen(failures[i].lines);
        assert_contains(summary->cause_line.text,
                        failures[i].quoted ? failures[i].quoted : end - 8);
        struct strbuf advice = {0};
        log_parser_advise(parser, summary->cause, &advice);
        assert_true(text_ends_with(strbuf_text(&advice), "."));
        assert_null(strpbrk(strbuf_text(&advice), "{}"));
        strbuf_free(&advice);
        log_parser_free(parser);
    }
}

static void pytorch_and_hub_errors_are_shared(void **state)
{
    static const struct failure failures[] = {
        {"gpu_oom", "RuntimeError: CUDA error: out of memory", NULL},
        {"gpu_busy", "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable",
         NULL},
        {"cuda_error", "RuntimeError: CUDA error: misaligned address", NULL},
        {"kernel_unsupported", "RuntimeError: CUDA error: no kernel image is available", NULL},
        {"kernel_unsupported", "RuntimeError: FlashAttention only supports Ampere GPUs", NULL},
        {"driver", "RuntimeError: CUDA error: CUDA driver version is insufficient", NULL},
        {"driver", "RuntimeError: Unexpected error. Error 802: system not yet initialized", NULL},
        {"port_in_use", "torch.distributed.DistNetworkError: port: 5000, name: EADDRINUSE", NULL},
        {"model_not_found", "RuntimeError: Cannot find any model weights with `/m`", NULL},
        {"model_not_found",
         "requests.exceptions.HTTPError: 401 Client Error: Unauthorized\n" THEN
         "huggingface_hub.errors.RepositoryNotFoundError: 401 Client Error.\n\n"
         "Repository Not Found for url: x",
         NULL},
        {"weights_corrupt", "safetensors_rust.SafetensorError: Error while deserializing header",
         NULL},
        {"disk_full", "OSError: [Errno 28] No space left on device", NULL},
        {"shm_too_small", "OSError: [Errno 28] No space left on device: '/dev/shm/psm_1'", NULL},
        {"shm_too_small",
         "torch.distributed.DistBackendError: NCCL error in: a.cpp:1, unhandled system error\n"
         "Last error:\nError while creating shared memory segment /dev/shm/nccl-x (size 9)",
         NULL},
        {"nccl", "RuntimeError: NCCL error: invalid usage", NULL},
        {"nccl", "RuntimeError: Connection reset by peer\nRuntimeError: NCCL error: invalid usage",
         NULL},
        {"peer_lost", "RuntimeError: NCCL error: remote process exited", NULL},
        {"peer_lost", "torch.distributed.DistNetworkError: Failed to recv, got 0 bytes", NULL},
        {"watchdog",
         "RuntimeError: [b.cc:78] Timed out waiting 900ms for recv operation to complete", NULL},
        {"kernel_unsupported", "RuntimeError: CUDA error: device kernel image is invalid", NULL},
        {"rendezvous", "torch.distributed.DistStoreError: wait timeout after 600000ms", NULL},
        {"import_error", "ModuleNotFoundError: No module named 'flash_attn'", NULL},
        {"import_error", "ModuleNotFoundError: Could not import module 'Gemma'.", NULL},
        {"import_error", "ImportError: \n[kernels] Could not load any library", NULL},
        {"compile_error", "RuntimeError: Ninja build failed. Ninja output:", NULL},
        {"model_unsupported", "ValueError: Model architectures ['X'] are not supported for now.",
         NULL},
        {"host_oom", "RuntimeError: DefaultCPUAllocator: can't allocate memory", NULL},
        {"other", "KeyError: 'model.layers.0.mlp.gate'", NULL},
        {"compile_error", "torch._dynamo.exc.Unsupported: graph break here", NULL},
        {"other", "AssertionError", NULL},
        {"other", "RuntimeError: Connection closed by peer\nTypeError: not callable", NULL},
        {"other", "TypeError: not callable\nRuntimeError: NCCL error: invalid usage", "TypeError"},
        {"gpu_oom", "KeyError: 1\n" THEN "torch.OutOfMemoryError: CUDA out of memory.", NULL},
        {"other", "    raise RuntimeError(\"CUDA out of memory\")\nIndexError: out of range", NULL},
    };
    expect_failures(state, "sglang", SGLANG_CRASH, failures, COUNT_OF(failures));
    expect_failures(state, "vllm", VLLM_CRASH, failures, COUNT_OF(failures));
    expect_failures(state, "tgi", "Error when initializing model\n" FRAMES, failures,
                    COUNT_OF(failures));
    expect_failures(state, "trtllm", "Executor worker initialization error: " FRAMES, failures,
                    COUNT_OF(failures));
}

static void sglang_errors(void **state)
{
    static const struct failure failures[] = {
        {"kv_too_small", SGLANG_CRASH "RuntimeError: Not enough GPU memory for hybrid state", NULL},
        {"host_oom", SGLANG_CRASH "ValueError: Not enough host memory available.", NULL},
        {"host_oom", FRAMES "RuntimeError: Rank 0 died during initialization (exit code: -9)",
         NULL},
        {"other", SGLANG_CRASH "KeyError: 'weights'\n[2026-03-06 14:02:12] Exit code: -9",
         "KeyError"},
        {"bad_argument", "launch_server.py: error: unrecognized arguments: --tp-szie 2", NULL},
        {"bad_config",
         "Traceback (most recent call last):\n"
         "  File \"/v/sglang/launch_server.py\", line 9, in <module>\n    main()\n"
         "  File \"/v/sglang/srt/server_args.py\", line 9, in check\n    assert x\n"
         "AssertionError: tp_size must fit",
         NULL},
        {"port_in_use", SGLANG_CRASH "ValueError: rpc_port at 1 is not available in 30 seconds",
         NULL},
        {"peer_lost", SGLANG_CRASH "ValueError: there are other ranks that didn't finish loading",
         NULL},
        {"host_oom",
         "Child process unexpectedly failed with exitcode=9. pid=7\nReceived sigquit from a child",
         "exitcode"},
        {"nccl",
         SGLANG_CRASH
         "RuntimeError: NCCL error: x\nChild process unexpectedly failed with exitcode=9.",
         "NCCL"},
        {"watchdog", "[2026-03-06 14:02:11 TP0] Scheduler watchdog timeout (soft=False)", NULL},
        {"other",
         "[2026-03-06 14:02:11] Initialization failed. warmup error: " FRAMES
         "AssertionError: res=<Response 500>",
         NULL},
        {"other", FRAMES "ImportError: optional thing\n" SGLANG_CRASH "KeyError: 'weights'", NULL},
        {"nccl", "[rank1]:[E306 14:02:11.1 P.cpp:6] Watchdog caught collective operation timeout",
         NULL},
        {"worker_died", "[2026-03-06 14:02:11] Received sigquit from a child process.", NULL},
    };
    expect_failures(state, "sglang", "", failures, COUNT_OF(failures));
}

static void vllm_errors(void **state)
{
    static const struct failure failures[] = {
        {"kv_too_small", VLLM_CRASH "ValueError: No available memory for the cache blocks.", NULL},
        {"host_oom",
         "ERROR 03-06 14:02:11 [m.py:1] Worker proc W died unexpectedly (exit code: -9)", NULL},
        {"bad_argument", "vllm serve: error: argument --port: invalid int value: 'x'", NULL},
        {"bad_argument", VLLM_CRASH "KeyError: 'invalid tool call parser: x'", NULL},
        {"bad_config",
         VLLM_CRASH "pydantic_core.ValidationError: 1 validation error for ModelConfig\n"
                    "  Value error, the sky is too high",
         NULL},
        {"model_not_found",
         VLLM_CRASH "pydantic_core.ValidationError: 1 validation error for X\n"
                    "  Value error, Invalid repository ID or local directory",
         NULL},
        {"kv_too_small",
         VLLM_CRASH "ValueError: max_num_seqs (64) exceeds available Mamba cache blocks (9).",
         NULL},
        {"driver", VLLM_CRASH "RuntimeError: Failed to infer device type", NULL},
        {"kernel_unsupported", VLLM_CRASH "ValueError: No valid attention backend found", NULL},
        {"watchdog", VLLM_CRASH "TimeoutError\n" THEN "TimeoutError: RPC call to sample timed out.",
         NULL},
        {"rendezvous", VLLM_CRASH "RuntimeError: Did not receive response from front-end", NULL},
        {"gpu_oom", FRAMES "RuntimeError: Worker failed with error 'CUDA out of memory'", NULL},
        {"other",
         FRAMES "KeyError: 'weights'\n" FRAMES "RuntimeError: Engine process failed to start.",
         "KeyError"},
        {"import_error",
         "ERROR 03-06 14:02:11 [r.py:1] Error in inspecting model architecture 'X'\n" FRAMES
         "RuntimeError: Error raised in subprocess:\n" FRAMES
         "ImportError: libcudart.so.12\n" FRAMES
         "ValueError: Model architectures ['X'] failed to be inspected.",
         "libcudart"},
    };
    expect_failures(state, "vllm", "", failures, COUNT_OF(failures));
}

static void errors_of_the_other_engines(void **state)
{
    static const struct failure llamacpp[] = {
        {"bad_argument", "error: invalid argument: --nope", NULL},
        {"auth_required", "error: model is private or does not exist; if you", NULL},
        {"host_oom",
         "ggml_backend_cpu_buffer_type_alloc_buffer: failed to allocate buffer of size 9\n"
         "srv    load_model: failed to load model, 'm'",
         "size 9"},
        {"cuda_error", "/b/ggml/src/ggml-cuda/ggml-cuda.cu:9: ROCm error\nROCm error: unspecified",
         NULL},
        {"other", "/b/src/llama-context.cpp:9: fatal error", NULL},
        {"model_not_found",
         "gguf_init_from_file: failed to open GGUF file 'm' (No such file or directory)\n"
         "srv    load_model: failed to load model, 'm'",
         "GGUF"},
        {"model_unsupported",
         "llama_model_load: error loading model: unknown model architecture: 'x'\n"
         "srv  operator(): cleaning up before exit...\n"
         "main: exiting due to model loading error",
         "architecture"},
    };
    static const struct failure ollama[] = {
        {"host_oom",
         "time=2026-03-06T14:02:11.0Z level=INFO source=sched.go:1 msg=\"Load failed\" "
         "error=\"model requires more system memory (9 GiB) than is available (2 GiB)\"",
         NULL},
        {"port_in_use", "Error: listen tcp 127.0.0.1:11434: bind: address already in use", NULL},
        {"start_timeout", "error=\"timed out waiting for llama runner to start\"", NULL},
    };
    static const struct failure tgi[] = {
        {"host_oom", "Shard process was signaled to shutdown with signal 9 rank=0", NULL},
    };
    static const struct failure trtllm[] = {
        {"port_in_use", "RuntimeError: Failed to bind socket to localhost:8000", NULL},
        {"model_unsupported", "Failed to initialize executor on rank 0: Unknown architecture for X",
         NULL},
    };
    expect_failures(state, "llamacpp", "", llamacpp, COUNT_OF(llamacpp));
    expect_failures(state, "ollama", "", ollama, COUNT_OF(ollama));
    expect_failures(state, "tgi", "", tgi, COUNT_OF(tgi));
    expect_failures(state, "trtllm", "", trtllm, COUNT_OF(trtllm));
}

static void harmless_errors_leave_no_trace(void **state)
{
    static const char *const cases[][2] = {
        {"sglang", "[2026-03-06 14:02:11] ERROR:    Exception in ASGI application\n" FRAMES
                   "KeyError: 1\n" THEN "torch.OutOfMemoryError: CUDA out of memory."},
        {"sglang", "[2026-03-06 14:02:11 TP0] Scheduler watchdog timeout (self.soft=True)"},
        {"sglang", "[2026-03-06 14:02:11] Receive: obj=GenerateReqInput(text='SIGQUIT received')"},
        {"sglang", "--- Logging error ---\n" FRAMES "TypeError: x\nCall stack:\n"
                   "  File \"/v/sglang/launch_server.py\", line 9, in <module>\n    main()"},
        {"sglang", "h:1:1 [0] NCCL INFO Plugin: libnccl-net.so: cannot open shared object file"},
        {"vllm", "WARNING 03-06 14:02:11 [a.py:1] ImportError: no such thing"},
        {"vllm", "ERROR 03-06 14:02:11 [a.py:1] Error in preprocessing prompt inputs\n" FRAMES
                 "ValueError: too long"},
        {"vllm", "[W306 14:02:11.1 socket.cpp:1] [c10d] The client socket has failed to connect"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct log_parser *parser = log_parser_new(*state, cases[i][0], NULL);
        const struct summary *summary = log_parsing_say(parser, cases[i][1]);
        log_parser_end(parser);
        if (summary->outcome != OUTCOME_STARTING || summary->cause)
            fail_msg("not harmless: %s", cases[i][1]);
        log_parser_free(parser);
    }
}

static void a_bare_traceback_is_a_candidate_until_the_start_moves_on(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "sglang", NULL);
    const struct summary *summary = log_parsing_say(parser, FRAMES "KeyError: 'x'");
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    assert_string_equal(summary->cause_line.text, "KeyError: 'x'");
    assert_int_equal(summary->cause_line.position, 4);
    log_parsing_say(parser, "[2026-03-06 14:02:11] Load weight begin.");
    assert_int_equal(summary->cause, CAUSE_NONE);
    log_parsing_say(parser, SGLANG_CRASH);
    assert_int_equal(summary->outcome, OUTCOME_STARTING); /* Until it can say why. */
    log_parsing_say(parser, "KeyError: 'y'\n[2026-03-06 14:02:12] Memory pool end.\n"
                            "[2026-03-06 14:02:13] The server is fired up and ready to roll!");
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    assert_int_equal(summary->phase, PHASE_WEIGHTS);
    log_parser_free(parser);
}

static void a_critical_line_does_not_outlive_an_error(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
    const struct summary *summary =
        log_parsing_say(parser, FRAMES "RuntimeError: CUDA out of memory\n"
                                       "CRITICAL 03-06 14:02:11 [c.py:1] giving up");
    log_parser_end(parser);
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    log_parser_free(parser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pytorch_and_hub_errors_are_shared),
        cmocka_unit_test(sglang_errors),
        cmocka_unit_test(vllm_errors),
        cmocka_unit_test(errors_of_the_other_engines),
        cmocka_unit_test(a_critical_line_does_not_outlive_an_error),
        cmocka_unit_test(harmless_errors_leave_no_trace),
        cmocka_unit_test(a_bare_traceback_is_a_candidate_until_the_start_moves_on),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
