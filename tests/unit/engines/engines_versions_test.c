/* Lines that differ between versions and modes of an engine. */
#include <string.h>

#include "core/base/mem.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define FRAMES "Traceback (most recent call last):\n  File \"/app/a.py\", line 3, in run\n"
#define SGLANG_CRASH "[2026-08-06 14:02:11 TP1] Scheduler hit an exception: " FRAMES

static void assert_advice_contains(const struct log_parser *parser, const char *text)
{
    struct strbuf advice = {0};
    log_parser_advise(parser, log_parser_summary(parser)->cause, &advice);
    assert_contains(strbuf_text(&advice), text);
    strbuf_free(&advice);
}

static void a_client_that_hangs_up_on_a_load_does_not_fail_ollama(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "ollama", NULL);
    const struct summary *summary = log_parsing_say(
        parser, "msg=\"starting llama-server\" cmd=\"llama-server --model /m/a --port 1\"\n"
                "msg=\"Load failed\" error=\"timed out waiting for llama-server to start: "
                "context canceled\"\n"
                "msg=\"llama-server terminated\" error=\"signal: killed\"");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    log_parsing_say(parser,
                    "msg=\"starting llama-server\" cmd=\"llama-server --model /m/a --port 1\"\n"
                    "msg=\"Load failed\" error=\"timed out waiting for llama-server to start - \"");
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    log_parser_free(parser);
}

static void vllm_serves_through_rust_and_grpc(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser, "INFO 09-17 15:50:00 [utils.py:1] vLLM server version 0.22.0, serving model m\n"
                "INFO 09-17 15:56:00 [core.py:1] init engine (profile, create kv cache, warmup "
                "model) took 9 s\n"
                "(RustFrontend pid=3) INFO 09-17 15:57:00 [lib.rs:1] starting OpenAI server "
                "bind_address=0.0.0.0:8100 model=m\n"
                "(RustFrontend pid=3) INFO 09-17 15:57:17 [log_stats.rs:2] Avg prompt tput: 6.5 "
                "toks/s, Avg generation tput: 19.5 toks/s, Reqs Running: 57, Waiting: 2, GPU KV "
                "cache used: 25.0%");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    assert_string_equal(log_parsing_fact(parser, "engine_version"), "0.22.0");
    assert_string_equal(log_parsing_fact(parser, "port"), "8100");
    assert_true(summary->serving.tokens_per_s == 19.5 && summary->serving.running == 57 &&
                summary->serving.kv_usage == 0.25);
    log_parser_free(parser);

    parser = log_parser_new(*state, NULL, NULL);
    summary = log_parsing_say(parser, "vLLM gRPC server started on 0.0.0.0:50051\n"
                                      "Server is ready to accept requests");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    assert_string_equal(log_parsing_fact(parser, "port"), "50051");
    log_parser_free(parser);
}

static void llama_cpp_is_one_program_with_new_errors(void **state)
{
    assert_string_equal(profiles_detect(*state, "/bin/llama serve -m a")->name, "llamacpp");
    assert_string_equal(profiles_detect(*state, "llama server")->name, "llamacpp");
    assert_string_equal(profiles_detect(*state, "ollama serve")->name, "ollama");
    assert_null(profiles_detect(*state, "llama cli -m a"));
    static const char *const failures[][2] = {
        {"bad_config", "E llama_init_from_model: quantized V cache requires flash_attn\n"
                       "main: exiting due to model loading error"},
        {"bad_config", "llama_init_from_model: SPLIT_MODE_TENSOR requires flash_attn\n"
                       "main: exiting due to model loading error"},
        {"auth_required", "0.00.009.562 E get_repo_commit: error: GET failed (401): Invalid\n"
                          "failed to download model from Hugging Face"},
        {"model_not_found", "failed to download model from Hugging Face\n"
                            "0.00.006.008 E get_repo_commit: error: GET failed (404): None"},
    };
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        struct log_parser *parser = log_parser_new(*state, "llamacpp", NULL);
        const struct summary *summary = log_parsing_say(parser, failures[i][1]);
        assert_int_equal(summary->outcome, OUTCOME_FAILED);
        assert_string_equal(cause_names[summary->cause], failures[i][0]);
        log_parser_free(parser);
    }
}

static void sglang_sizes_its_cache_after_capture(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser, "server_args=ServerArgs(kv_cache_dtype='auto')\n"
                "Full KV Cache VA upper bound. dtype: torch.float8_e4m3fn, #tokens: 99");
    assert_int_equal(summary->phase, PHASE_KV_CACHE);
    assert_string_equal(log_parsing_fact(parser, "kv_cache_dtype"), "fp8_e4m3");
    assert_int_equal(summary->findings[0].id, FINDING_KV_QUANTIZED_UNASKED);
    log_parsing_say(parser, SGLANG_CRASH "RuntimeError: The memory capacity is unbalanced. "
                                         "pre_model_load_memory=12.51, local_gpu_memory=77.62");
    assert_advice_contains(parser, "one GPU has 12.5 GB free, another 77.6 GB");
    log_parser_free(parser);
}

static void sglang_advice_names_the_flags_of_the_version(void **state)
{
    static const char *const versions[][3] = {
        {"server_args=ServerArgs(cuda_graph_max_bs=160, disable_cuda_graph=True)",
         "--cuda-graph-max-bs from 160", "drop --disable-cuda-graph unless"},
        {"server_args=ServerArgs(cuda_graph_max_bs_decode=8, disable_cuda_graph=False, "
         "cuda_graph_config=CudaGraphConfig(decode=PhaseConfig(backend='disabled')))",
         "--cuda-graph-max-bs-decode from 8", ": set --cuda-graph-backend-decode"},
    };
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct log_parser *parser = log_parser_new(*state, NULL, NULL);
        assert_contains(log_parsing_say(parser, versions[i][0])->findings[0].text, versions[i][2]);
        log_parsing_say(parser, "Capture cuda graph begin.\n" SGLANG_CRASH
                                "torch.OutOfMemoryError: CUDA out of memory.");
        assert_advice_contains(parser, versions[i][1]);
        log_parser_free(parser);
    }
}

static void server_errors_are_not_noise(void **state)
{
    static const struct {
        const char *engine;
        const char *line;
        bool noise;
    } lines[] = {
        {"vllm", "INFO:     a:1 - \"POST /v1/completions HTTP/1.1\" 500 Internal Error", false},
        {"vllm", "INFO:     a:1 - \"POST /v1/completions HTTP/1.1\" 503 Unavailable", false},
        {"vllm", "INFO:     a:1 - \"GET /metrics HTTP/1.1\" 500 Internal Error", false},
        {"vllm", "INFO:     a:1 - \"GET /health HTTP/1.1\" 503 Unavailable", true},
        {"sglang", "INFO:     a:1 - \"POST /generate HTTP/1.0\" 200 OK", true},
        {"ollama", "[GIN] 2025/11/10 - 14:00:23 | 500 | 1.7s | a | POST     \"/api/chat\"", false},
        {"ollama", "[GIN] 2025/11/10 - 14:00:23 | 200 | 1.7s | a | POST     \"/api/chat\"", true},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct log_parser *parser = log_parser_new(*state, lines[i].engine, NULL);
        if (log_parser_marks(parser, lines[i].line, strlen(lines[i].line)).noise != lines[i].noise)
            fail_msg("%s", lines[i].line);
        log_parser_free(parser);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_hangs_up_on_a_load_does_not_fail_ollama),
        cmocka_unit_test(vllm_serves_through_rust_and_grpc),
        cmocka_unit_test(llama_cpp_is_one_program_with_new_errors),
        cmocka_unit_test(sglang_sizes_its_cache_after_capture),
        cmocka_unit_test(sglang_advice_names_the_flags_of_the_version),
        cmocka_unit_test(server_errors_are_not_noise),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
