/* The state and the cause's line of runs that do not begin or end in the usual way. */
#include <string.h>

#include "core/base/mem.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define INFO "INFO 03-06 14:00:00 [a.py:1] "
#define LOADING INFO "vLLM API server version 0.11.0\n" INFO "Starting to load model m...\n"
#define WARM LOADING INFO "init engine (profile, create kv cache, warmup model) took 9 s\n"
#define LISTENING WARM INFO "Starting vLLM API server 0 on http://0.0.0.0:8000\n"
#define SERVING LISTENING "INFO:     Application startup complete.\n"
#define ANSWERED "INFO:     192.0.2.1:9 - \"GET /v1/models HTTP/1.1\" 200 OK\n"
#define PROMPTS "Processed prompts:  50%|#| 1/2 [00:01<00:01, est. speed input: 1 toks/s]\n"
#define TRACEBACK(file) "Traceback (most recent call last):\n  File \"" file "\", line 3, in run\n"
#define DURING "\nDuring handling of the above exception, another exception occurred:\n\n"
#define SLURM "slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2026-03-06T14:00:00"
#define SGLANG "[2026-03-06 14:00:00 TP0] "
#define OLLAMA "time=2026-03-06T14:00:00.000Z level=INFO source=sched.go:1 msg="
#define DYNAMO "2026-03-06T14:01:00.123456Z  INFO main.init: "

static const struct {
    const char *log;
    enum log_outcome outcome;
    const char *cause_line;
} runs[] = {
    {LISTENING, OUTCOME_STARTING, NULL},
    {LISTENING ANSWERED, OUTCOME_READY, NULL},
    {"(APIServer pid=1) " ANSWERED, OUTCOME_READY, NULL},
    /* Another server shares the log. */
    {INFO "vLLM API server version 0.11.0\n" ANSWERED, OUTCOME_STARTING, NULL},
    {WARM ANSWERED, OUTCOME_STARTING, NULL},
    {WARM PROMPTS, OUTCOME_READY, NULL},
    {WARM PROMPTS TRACEBACK("/v/vllm/entrypoints/llm.py") "ValueError: too long", OUTCOME_FAILED,
     "too long"},
    {SGLANG "Prefill batch, #new-seq: 2, #new-token: 9", OUTCOME_READY, NULL},
    {SGLANG "Capture cuda graph begin.\n" SGLANG "Prefill batch, #new-seq: 2", OUTCOME_STARTING,
     NULL},
    {WARM DYNAMO "VllmWorker for m has been initialized", OUTCOME_READY, NULL},

    {SERVING SLURM " ***", OUTCOME_STOPPED, NULL},
    {SERVING "INFO:     Shutting down\n" SLURM " DUE TO TIME LIMIT ***", OUTCOME_FAILED,
     "TIME LIMIT"},
    {LOADING "OSError: optional\n" INFO "going on\n" SLURM
             " DUE TO PREEMPTION ***\n" TRACEBACK("/a.py") "RuntimeError: interrupted",
     OUTCOME_FAILED, "PREEMPTION"},
    {LOADING "ERROR 03-06 14:00:00 [a.py:1] EngineCore failed to start.\n" TRACEBACK(
         "/a.py") "ValueError: odd\n" SLURM " DUE TO TIME LIMIT ***",
     OUTCOME_FAILED, "odd"},
    {SERVING "[gpu1:7 :0:9] Caught signal 11 (Segmentation fault: address not mapped)",
     OUTCOME_FAILED, "signal 11"},
    {SERVING "run.sh: line 3: 77 Terminated              vllm serve m", OUTCOME_STOPPED, NULL},
    {SERVING "run.sh: line 3: 78 Terminated              tail -f vllm.log", OUTCOME_READY, NULL},
    {SERVING "Killed", OUTCOME_FAILED, "Killed"},
    {SERVING "Killed\n" INFO "Avg generation throughput: 1.0 tokens/s", OUTCOME_READY, NULL},
    {OLLAMA "\"Listening on [::]:11434 (version 0.12.9)\"\n" OLLAMA
            "\"shutting down scheduler pending loop\"",
     OUTCOME_STOPPED, NULL},

    {LOADING "Error: no such thing\n" INFO "Terminating local vLLM worker processes",
     OUTCOME_FAILED, "no such thing"},
    {LOADING "Error: no such thing\n" INFO "Using a backend", OUTCOME_STARTING, NULL},
    {LOADING TRACEBACK("/a.py") "RuntimeError: NCCL error: remote process exited\nKilled",
     OUTCOME_FAILED, "NCCL"},
    {LOADING TRACEBACK("/a.py") "ValueError: optional\n" INFO "going on\nKilled", OUTCOME_FAILED,
     "Killed"},
    {LOADING TRACEBACK("/a.py") "KeyError: 'x'\n" DURING TRACEBACK("/a.py") "ValueError: x is odd",
     OUTCOME_FAILED, "x is odd"},
    {LOADING TRACEBACK("/a.py") "ConnectionRefusedError: [Errno 111]\n" DURING TRACEBACK(
         "/v/openai/_base_client.py") "openai.APIConnectionError: Connection error.",
     OUTCOME_STARTING, NULL},
    {LOADING TRACEBACK("/a.py") "ConnectionError: HTTPConnectionPool(host='localhost', port=80)",
     OUTCOME_STARTING, NULL},
    /* Here the client is the engine's own warm-up. */
    {SGLANG "Load weight begin.\n" SGLANG "Initialization failed. warmup error: " TRACEBACK(
         "/a.py") "ConnectionError: HTTPConnectionPool(host='localhost', port=80)",
     OUTCOME_FAILED, "localhost"},

    {LOADING "^[[1;36m(Worker pid=2)^[[0;0m   File \"/a.py\", line 3\n[1;36m(Worker pid=2)[0;0m "
             "OddError: no",
     OUTCOME_FAILED, "OddError"},
    {"W-9000 MODEL_LOG - " INFO
     "Initializing a V1 LLM engine (v1) with config: model='m'\nW-9000 MODEL_LOG - " INFO
     "ImportError: optional",
     OUTCOME_STARTING, NULL},
    {"(EngineCore pid=2) {\"message\": \"EngineCore failed to start.\", \"levelname\": \"ERROR\", "
     "\"exc_info\": \"Traceback (most recent call last):\\n  File \\\"/a.py\\\", line "
     "3\\nOddError: \\u001b[1mno\"}",
     OUTCOME_FAILED, "OddError: no"},
    {LOADING "{\"level\": \"info\", \"msg\": \"ImportError: optional\"}", OUTCOME_STARTING, NULL},
    {LOADING "{\"level\": \"info\", \"msg\": }", OUTCOME_STARTING, NULL},
};

static void each_run_ends_as_a_reader_would_say(void **state)
{
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct log_parser *parser = log_parser_new(*state, NULL, NULL);
        const struct summary *summary = log_parsing_say(parser, runs[i].log);
        log_parser_end(parser);
        if (summary->outcome != runs[i].outcome)
            fail_msg("outcome %d, not %d, for:\n%s", summary->outcome, runs[i].outcome,
                     runs[i].log);
        if (runs[i].cause_line)
            assert_contains(summary->cause_line.text, runs[i].cause_line);
        log_parser_free(parser);
    }
}

static void each_offline_engine_in_a_file_is_a_run(void **state)
{
    const char *text = INFO "non-default args: {'model': 'm'}";
    struct log_line line = {.text = text, .length = strlen(text)};
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    log_parsing_say(parser, INFO "vLLM API server version 0.11.0");
    assert_false(log_parser_is_next_run(parser, &line));
    log_parsing_say(parser, WARM PROMPTS);
    assert_true(log_parser_is_next_run(parser, &line));
    log_parser_free(parser);
}

static void a_stamp_with_a_year_follows_those_with_none(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser, LOADING DYNAMO "Initializing a V1 LLM engine (v0.11.0) with config: model='m'");
    assert_int_equal(summary->last_line_ms - summary->first_line_ms, 60123);
    assert_string_equal(log_parsing_fact(parser, "model"), "m");
    log_parser_free(parser);
}

static void a_record_in_json_keeps_its_secret_and_its_level(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser,
        "{\"level\":\"INFO\",\"fields\":{\"message\":\"Args {\\n    port: 81,\\n    api_key: "
        "Some(\\n"
        "        \\\"made-up-key\\\",\\n    ),\\n}\"},\"target\":\"text_generation_launcher\"}");
    struct setting key;
    assert_string_equal(log_parsing_fact(parser, "port"), "81");
    assert_true(summary_find_arg(summary, "api_key", &key));
    assert_null(strstr(key.value, "made-up-key"));
    const char *line = "{\"level\":\"warn\",\"msg\":\"slow\"}";
    assert_int_equal(log_parser_marks(parser, line, strlen(line)).level, LEVEL_WARNING);
    log_parser_free(parser);
}

static void graphs_are_not_missed_where_there_are_none(void **state)
{
    static const struct {
        const char *line;
        size_t finding_count;
    } dumps[] = {
        {"server_args=ServerArgs(disable_cuda_graph=True, disaggregation_mode='decode')", 1},
        {"server_args=ServerArgs(disable_cuda_graph=True, disaggregation_mode='prefill')", 0},
        {"Initializing a V1 LLM engine (v1) with config: enforce_eager=True, device_config=cuda",
         1},
        {"Initializing a V0 LLM engine (v1) with config: enforce_eager=True, device_config=neuron",
         0},
        {"Initializing a V1 LLM engine (v1) with config: enforce_eager=False, device_config=cpu, "
         "compilation_config={'cudagraph_mode': <CUDAGraphMode.NONE: 0>}",
         0},
    };
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        struct log_parser *parser = log_parser_new(*state, NULL, NULL);
        assert_int_equal(log_parsing_say(parser, dumps[i].line)->finding_count,
                         dumps[i].finding_count);
        log_parser_free(parser);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_ends_as_a_reader_would_say),
        cmocka_unit_test(each_offline_engine_in_a_file_is_a_run),
        cmocka_unit_test(a_stamp_with_a_year_follows_those_with_none),
        cmocka_unit_test(a_record_in_json_keeps_its_secret_and_its_level),
        cmocka_unit_test(graphs_are_not_missed_where_there_are_none),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
