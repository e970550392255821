#include <string.h>

#include "core/base/mem.h"
#include "core/engines/settings/checks.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

static void assert_arg(const struct summary *summary, const char *key, enum value_type type,
                       const char *value)
{
    struct setting argument;
    assert_true(summary_find_arg(summary, key, &argument));
    assert_string_equal(argument.value, value);
    assert_int_equal(argument.type, type);
}

static void dumps_are_parsed_in_each_language(void **state)
{
    static const char *const dumps[][2] = {
        {"sglang", "server_args=ServerArgs(a='x, n=1)', l=[1, F(n=2)], n=0.5, none=None, on=True)"},
        {"vllm", "non-default args: {'a': 'x, n=1)', 'l': [1, F(n=2)], 'n': 0.5, 'none': None, "
                 "'on': True}"},
        {"trtllm", "LLM Args:\na='x, n=1)' l=[1, F(n=2)] n=0.5 none=None on=True"},
        {"tgi", "text_generation_launcher: Args {\n    a: \"x, n=1)\",\n    l: [1, F(n=2)],\n"
                "    n: Some(\n        0.5,\n    ),\n    none: None,\n    on: true,\n}"},
    };
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        struct log_parser *parser = log_parser_new(*state, dumps[i][0], NULL);
        const struct summary *summary = log_parsing_say(parser, dumps[i][1]);
        assert_int_equal(summary->arg_count, 5);
        assert_arg(summary, "a", VALUE_STRING, "x, n=1)");
        assert_arg(summary, "l", VALUE_STRING, "[1, F(n=2)]");
        assert_arg(summary, "n", VALUE_NUMBER, "0.5");
        assert_arg(summary, "none", VALUE_NULL, "null");
        assert_arg(summary, "on", VALUE_BOOL, "true");
        log_parser_free(parser);
    }
}

static void engines_are_told_by_their_command(void **state)
{
    static const char *const commands[][2] = {
        {"/opt/vllm/bin/python -m sglang.launch_server --model /vllm/m", "sglang"},
        {"/usr/bin/python3 /opt/bin/sglang serve --model-path m", "sglang"},
        {"docker run --gpus all vllm/vllm-openai:v0.11.0 --model m", "vllm"},
        {"python3 -m vllm.entrypoints.openai.api_server", "vllm"},
        {"/opt/llama.cpp/llama-server -m m.gguf", "llamacpp"},
        {"trtllm-serve m --tp_size 2", "trtllm"},
        {"/usr/local/bin/ollama serve", "ollama"},
        {"text-generation-launcher --model-id m", "tgi"},
        {"python -m sglang_router.launch_router", "sglang-router"},
        {"vllm bench serve", ""},
        {"tail -f /var/log/llama-server.log", ""},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct engine *engine = profiles_detect(*state, commands[i][0]);
        assert_string_equal(engine ? engine->name : "", commands[i][1]);
    }
}

static void the_command_line_stands_in_for_a_lost_head(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parser_summary(parser);
    const char *command = "vllm serve 'my model' -tp 16 --port=9000 --nnodes 2 --node-rank 1 "
                          "--master-addr head --headless > /log 2>&1";
    log_parser_set_command_line(parser, command);
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    assert_true(summary->headless);
    assert_string_equal(log_parsing_fact(parser, "model"), "my model");
    assert_string_equal(log_parsing_fact(parser, "rendezvous"), "head:29501");
    assert_int_equal(summary_fact_int(summary, "tp_size"), 16);
    assert_int_equal(summary_fact_int(summary, "node_rank"), 1);
    assert_null(summary_fact(summary, "node_rank")->requested);
    assert_true(summary_fact(summary, "node_rank")->per_node);
    assert_false(summary_fact(summary, "tp_size")->per_node);
    uint64_t revision = summary->settings_revision;
    log_parser_set_command_line(parser, command);
    assert_int_equal(summary->settings_revision, revision);
    log_parsing_say(parser, "Initializing a V1 LLM engine (v0.13.0) with config: model='my model'");
    assert_int_equal(summary_fact_int(summary, "port"), 9000);
    log_parser_free(parser);
}

static struct check check_of(const struct log_parser *parser, const char *key, const char *value,
                             bool settled)
{
    struct expectation expectation = {mem_strdup(key), mem_strdup(value)};
    struct check check = check_evaluate(parser, &expectation, settled);
    free(expectation.key);
    free(expectation.value);
    return check;
}

#define assert_check(key, value, wanted)                                                           \
    assert_int_equal(check_of(parser, key, value, false).status, wanted)

static void checks_wait_for_the_resolved_value(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parser_summary(parser);
    log_parser_set_command_line(parser, "sglang serve --tp 8 --kv-cache-dtype auto --page-size 1");
    assert_check("tp_size", "8", CHECK_PENDING);
    assert_check("page_size", "1", CHECK_PENDING);
    log_parsing_say(parser, "Setting page size to 64 for DSA.\nserver_args=ServerArgs(tp_size=8, "
                            "kv_cache_dtype='auto', context_length=None, page_size=64, lora=None, "
                            "model_path='Qwen/X', disable_cuda_graph=False, "
                            "cuda_graph_config=C(decode=PhaseConfig(backend='disabled')))");
    assert_check("tensor-parallel-size", "8.0", CHECK_PASS);
    assert_check("page-size", "1", CHECK_FAIL);
    assert_check("model", "~^Qwen/", CHECK_PASS);
    assert_check("lora", "null", CHECK_PASS);
    assert_check("cuda_graph", "true", CHECK_FAIL);
    assert_check("kv_cache_dtype", "!=fp8_e4m3", CHECK_PENDING);
    assert_check("context_length", ">1", CHECK_PENDING);
    assert_int_equal(check_of(parser, "kv_tokens", ">1", true).status, CHECK_UNKNOWN);
    struct check slip = check_of(parser, "page_sise", "1", false);
    assert_int_equal(slip.status, CHECK_UNKNOWN);
    assert_contains(slip.note, "did you mean page_size?");
    const struct setting *page_size = check_of(parser, "page_size", "64", false).actual;
    assert_string_equal(page_size->requested, "1");
    assert_contains(page_size->evidence.text, "page_size=64");
    assert_int_equal(page_size->evidence.position, 2);
    assert_string_equal(log_parsing_fact(parser, "overridden"), "Setting page size to 64 for DSA");

    log_parsing_say(parser, "Using KV cache dtype: torch.float8_e4m3fn\n"
                            "max_total_num_tokens=1000, context_len=2000");
    assert_check("kv_cache_dtype", "bfloat16", CHECK_FAIL);
    assert_check("kv_cache_dtype", "fp8", CHECK_PASS);
    assert_check("kv_tokens", ">=1000", CHECK_PASS);
    assert_check("kv_tokens", "<1000", CHECK_FAIL);
    assert_string_equal(summary_fact(summary, "kv_cache_dtype")->requested, "auto");
    assert_int_equal(summary->finding_count, 3);
    assert_int_equal(summary->findings[0].id, FINDING_KV_QUANTIZED_UNASKED);
    assert_contains(summary->findings[2].text,
                    "1000 tokens, fewer than the context length of 2000");
    log_parser_free(parser);

    struct error error;
    assert_false(check_validate("kv_tokens", ">=many", &error));
    assert_false(check_validate("model", "~(", &error));
}

static void a_check_fails_on_another_value_and_does_not_order_a_version(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
    log_parsing_say(parser, "non-default args: {'distributed_executor_backend': 'mp'}\n"
                            "Initializing a V1 LLM engine (v0.13.0) with config: model='m'");
    assert_check("distributed_executor_backend", "mp", CHECK_PASS);
    assert_check("distributed_executor_backend", "ray", CHECK_FAIL);
    assert_check("engine_version", "0.13.0", CHECK_PASS);
    assert_check("engine_version", ">=0.10", CHECK_UNKNOWN);
    log_parser_free(parser);
}

static void what_a_shell_takes_is_no_value_of_a_flag(void **state)
{
    static const char *const ends[] = {"&",   "|| exit 1", "&& a", "|& tee a", "; a",
                                       "&>a", "1>a",       "2>&1", ">a"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct log_parser *parser = log_parser_new(*state, NULL, NULL);
        char *command = mem_printf("vllm serve m -tp 2 --port 8001 %s", ends[i]);
        log_parser_set_command_line(parser, command);
        assert_string_equal(log_parsing_fact(parser, "port"), "8001");
        free(command);
        log_parser_free(parser);
    }
}

static void a_line_after_a_gap_is_no_dump(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "trtllm", NULL);
    log_parsing_say(parser, "LLM Args:");
    log_parser_skip(parser);
    assert_int_equal(log_parsing_say(parser, "iter=5 active=2")->arg_count, 0);
    log_parser_free(parser);
}

static void vllm_runs_fp8_at_scale_one_without_saying_so(void **state)
{
    for (size_t calculates = 0; calculates < 2; calculates++) {
        struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
        log_parsing_say(
            parser, calculates
                        ? "non-default args: {'kv_cache_dtype': 'fp8', 'calculate_kv_scales': True}"
                        : "");
        const struct summary *summary = log_parsing_say(
            parser, "Initializing a V1 LLM engine (v0.13.0) with config: dtype=torch.bfloat16, "
                    "quantization=None, enforce_eager=False, kv_cache_dtype=fp8, seed=0");
        assert_string_equal(log_parsing_fact(parser, "kv_cache_dtype"), "fp8_e4m3");
        assert_int_equal(summary->finding_count, !calculates);
        log_parser_free(parser);
    }
}

static void what_is_not_kept_is_said_and_decides_no_check(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    log_parser_set_command_line(parser, "sglang serve --speculative-algorithm EAGLE --a2400 1");
    struct strbuf text = {0};
    strbuf_printf(&text, "server_args=ServerArgs(long='head%05000dtail', ", 0);
    for (int i = 0; i < 2500; i++)
        strbuf_printf(&text, "a%d=%d, ", i, i);
    strbuf_puts(&text, "speculative_algorithm='EAGLE')");
    const struct summary *summary = log_parsing_say(parser, text.data);
    assert_check("a7", "7", CHECK_PASS);
    assert_check("long", "~^head", CHECK_PASS);
    assert_check("long", "null", CHECK_FAIL);
    assert_check("long", "~tail", CHECK_UNKNOWN);
    struct check dropped = check_of(parser, "a2400", "2400", true);
    assert_int_equal(dropped.status, CHECK_UNKNOWN);
    assert_contains(dropped.note, "too many to keep");

    for (int rank = 0; rank <= 4096; rank++) {
        assert_int_equal(summary->drops, DROP_ARGUMENTS);
        strbuf_clear(&text);
        strbuf_printf(&text, "[2026-03-06 14:00:00 TP%d] Load weight begin.", rank);
        log_parsing_say(parser, text.data);
    }
    for (int i = 0; i < 40; i++)
        log_parsing_say(parser, "Running FlashInfer autotune\nUsing KV cache dtype");
    log_parsing_say(parser, "[2026-03-06 14:00:00 TP0] Capturing batches\nStarted server process");
    strbuf_clear(&text);
    summary_describe_drops(summary, &text);
    assert_contains(text.data, "more arguments, ranks and phases than");
    strbuf_free(&text);
    log_parser_free(parser);
}

static void the_old_vllm_engine_counts_its_cache_in_blocks(void **state)
{
    static const char *const cases[][2] = {
        {"args: Namespace(block_size=None)", "16000"},
        {"non-default args: {'block_size': 32}", "32000"},
        {"args: Namespace(block_size=16)\nForcing kv cache block size to 64 for MLA", "64000"},
        {"the arguments were not saved", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
        log_parsing_say(parser, cases[i][0]);
        log_parsing_say(parser, "INFO 03-06 14:00:00 e.py:1] # cuda blocks: 1000, # CPU blocks: 9");
        assert_string_equal(log_parsing_fact(parser, "kv_tokens"), cases[i][1]);
        log_parser_free(parser);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_kept_is_said_and_decides_no_check),
        cmocka_unit_test(the_old_vllm_engine_counts_its_cache_in_blocks),
        cmocka_unit_test(dumps_are_parsed_in_each_language),
        cmocka_unit_test(engines_are_told_by_their_command),
        cmocka_unit_test(the_command_line_stands_in_for_a_lost_head),
        cmocka_unit_test(checks_wait_for_the_resolved_value),
        cmocka_unit_test(a_check_fails_on_another_value_and_does_not_order_a_version),
        cmocka_unit_test(what_a_shell_takes_is_no_value_of_a_flag),
        cmocka_unit_test(a_line_after_a_gap_is_no_dump),
        cmocka_unit_test(vllm_runs_fp8_at_scale_one_without_saying_so),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
