#include <string.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/logtext/line_splitter.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define AT(second, tags) "[2026-03-06 14:00:" second tags "] "
#define DECODE                                                                                     \
    "Decode batch, #running-req: 7, #full token: 9, full token usage: 0.25, mamba usage: "         \
    "0.04, cuda graph: True, gen throughput (token/s): 2095.50, #queue-req: 3"

static void ranks_are_behind_until_they_catch_up(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser,
        AT("00", "") "server_args=ServerArgs(tp_size=4, pp_size=2, nnodes=2, "
                     "node_rank=1)\n" AT("01", " PP1 TP0") "Load weight begin.\n" AT(
                         "01", " PP1 TP3 EP3") "Load weight begin.\n" AT("01",
                                                                         " PP1 TP1") "Load "
                                                                                     "weight "
                                                                                     "begin.");
    assert_int_equal(summary->first_rank, 4);
    assert_int_equal(summary->behind_count, 1);
    assert_int_equal(summary->behind_ranks[0], 6); /* It has not said a word. */
    log_parsing_say(
        parser,
        AT("09", " PP1 TP0") "Load weight end.\n" AT("09", " PP1 TP1") "Load weight end.\n" AT(
            "10", " PP1 TP2") "Load weight begin.\n" AT("11", " PP1 TP3") "Load weight end.");
    assert_int_equal(summary->phase, PHASE_WEIGHTS); /* A late first load is no draft. */
    assert_int_equal(summary->milestone, 2);
    assert_false(is_known(summary->spans[1].done_ms));
    log_parsing_say(parser, AT("31", " PP1 TP2") "Load weight end.");
    assert_int_equal(summary->behind_count, 0);
    assert_int_equal(summary->spans[1].done_ms - summary->spans[1].begin_ms, 30000);
    assert_int_equal(summary->spans[1].longest_silence_ms, 20000);
    log_parsing_say(parser, AT("32", " PP1 TP0") "Load weight begin.");
    assert_int_equal(summary->phase, PHASE_DRAFT);
    log_parser_skip(parser);
    assert_int_equal(summary->behind_count, 0);
    log_parser_free(parser);
}

static void only_what_moves_is_progress(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
    const struct summary *summary = log_parser_summary(parser);
    log_parsing_say_at(parser, 1000,
                       "Waiting for creating a placement group of specs for 10 seconds");
    log_parsing_say_at(parser, 2000,
                       "Waiting for creating a placement group of specs for 30 seconds");
    log_parsing_say_at(parser, 3000,
                       "No available shared memory broadcast block found in 60 seconds");
    assert_int_equal(summary->last_progress_ms, 1000);
    const char *bar =
        "Loading safetensors checkpoint shards:  25% Completed | 2/8 [00:01<01:04,  1.4it/s]";
    log_parsing_say_at(parser, 4000, bar);
    log_parsing_say_at(parser, 5000, bar);
    log_parsing_say_at(parser, 6000, "INFO:     127.0.0.1:1 - \"GET /health HTTP/1.1\" 503");
    assert_int_equal(summary->last_progress_ms, 4000);
    assert_int_equal(summary->last_line_ms, 5000);
    assert_int_equal(summary->bar.done, 2);
    assert_int_equal(summary->bar.total, 8);
    assert_int_equal(summary->bar.left_ms, 64000);
    assert_string_equal(summary->bar.unit, "shard");
    assert_string_equal(summary->last_line, bar);
    log_parser_free(parser);
}

static void statistics_prove_serving_only_where_lines_are_missing(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary = log_parsing_say(
        parser, AT("00", "") "Load weight begin.\n" AT(
                    "01", "") "INFO:     Application startup complete.\n" AT("02", " TP0") DECODE);
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    log_parser_skip(parser);
    log_parsing_say(parser, AT("03", " TP0") DECODE);
    assert_int_equal(summary->outcome, OUTCOME_READY);
    assert_false(is_known(summary->ready_ms));
    assert_true(summary->serving.tokens_per_s == 2095.5 && summary->serving.kv_usage == 0.25);
    assert_int_equal(summary->serving.running, 7);
    assert_int_equal(summary->serving.queued, 3);
    log_parser_free(parser);

    parser = log_parser_new(*state, NULL, NULL);
    summary = log_parsing_say(
        parser, "INFO 03-06 14:00:00 [l.py:1] Engine 000: Avg prompt throughput: 7.0 "
                "tokens/s, Avg generation throughput: 55.5 tokens/s, Running: 1 reqs, "
                "Waiting: 2 reqs, GPU KV cache usage: 12.5%");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    assert_true(summary->serving.tokens_per_s == 55.5 && summary->serving.kv_usage == 0.125);
    assert_int_equal(summary->serving.queued, 2);
    log_parser_free(parser);
}

static void a_backlog_moves_to_the_timeline_of_its_last_line(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "vllm", NULL);
    log_parsing_say(parser, "bare\nINFO 12-31 23:59:50 [a.py:1] vLLM API server version 0.11\n"
                            "INFO 01-01 00:00:10 [a.py:1] Starting to load model m...");
    const struct summary *summary =
        log_parsing_say_at(parser, 500000, "INFO 01-01 00:00:40 [a.py:1] Loading weights took 1 s");
    assert_int_equal(summary->first_line_ms, 450000);
    assert_int_equal(summary->spans[1].begin_ms, 470000);
    assert_int_equal(summary_fact(summary, "engine_version")->type, VALUE_STRING);
    log_parser_free(parser);
}

#define OLLAMA "time=2026-03-06T14:00:00.000Z level=INFO source=sched.go:1 msg="

static void each_ollama_load_is_a_start(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    const struct summary *summary =
        log_parsing_say(parser, OLLAMA "\"Listening on [::]:11500 (version 0.12.10)\"\n" OLLAMA
                                       "\"starting runner\" cmd=\"ollama runner --port 4\"");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    log_parsing_say(parser,
                    OLLAMA "\"starting runner\" cmd=\"ollama runner --model a --port 4\"\n"
                           "llama_context: n_ctx_per_seq = 4096\n" OLLAMA "\"Load failed\"");
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    log_parsing_say(parser, OLLAMA "\"starting runner\" cmd=\"ollama runner --model b --port 5\"");
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    assert_int_equal(summary->cause, CAUSE_NONE);
    assert_string_equal(log_parsing_fact(parser, "context_length"), "");
    assert_string_equal(log_parsing_fact(parser, "port"), "11500");
    log_parsing_say(parser, OLLAMA "\"Load failed\"\n" OLLAMA "\"retrying once\"\n" OLLAMA
                                   "\"llama runner started in 5 seconds\"");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    log_parsing_say(parser, "time=2026-03-06T19:00:00.000Z level=INFO source=sched.go:1 msg="
                            "\"starting runner\" cmd=\"ollama runner --model c --port 6\"");
    assert_true(summary->spans[0].longest_silence_ms <= 0); /* It was idle, not starting. */
    log_parser_free(parser);
}

static void a_server_with_no_profile_goes_by_its_ready_pattern(void **state)
{
    struct log_parser *plain = log_parser_new(*state, NULL, NULL);
    assert_int_equal(log_parsing_say(plain, "up on 80")->outcome, OUTCOME_NONE);
    assert_string_equal(log_parser_summary(plain)->last_line, "up on 80");
    log_parser_free(plain);

    struct log_parser *parser = log_parser_new(*state, NULL, "^up on \\d+");
    const struct summary *summary = log_parsing_say_at(parser, 1000, "still waiting after 10 s");
    log_parsing_say_at(parser, 2000, "still waiting after 20 s");
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    assert_int_equal(summary->last_progress_ms, 1000);
    log_parsing_say_at(parser, 3000, "up on 80");
    assert_int_equal(summary->outcome, OUTCOME_READY);
    assert_int_equal(summary->ready_ms, 3000);
    log_parser_free(parser);
}

static void lines_are_marked_for_a_viewer(void **state)
{
    static const struct {
        const char *text;
        struct line_marks marks;
    } lines[] = {
        {AT("00", " TP3") "Load weight begin.", {LEVEL_INFO, 3, 26, false, false}},
        {AT("00", "") "WARNING a.py:1: Careful", {LEVEL_WARNING, -1, 38, false, false}},
        {AT("00", "") "INFO:     a:1 - \"GET /health HTTP/1.1\" 200",
         {LEVEL_INFO, -1, 32, true, false}},
        {"[rank2]: KeyError: 'x'", {LEVEL_ERROR, 2, 9, false, false}},
        {" 30%|███   | 3/10 [00:01<00:02,  2it/s]", {LEVEL_INFO, -1, 0, false, true}},
        {" 30%|█| 3/10 [00:01<00:02]" AT("00", " TP1") "Scheduler hit an exception",
         {LEVEL_ERROR, 1, 0, false, false}},
    };
    struct log_parser *parser = log_parser_new(*state, "sglang", NULL);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct line_marks marks = log_parser_marks(parser, lines[i].text, strlen(lines[i].text));
        assert_int_equal(marks.level, lines[i].marks.level);
        assert_int_equal(marks.rank, lines[i].marks.rank);
        assert_int_equal(marks.body, lines[i].marks.body);
        assert_int_equal(marks.noise, lines[i].marks.noise);
        assert_int_equal(marks.bar, lines[i].marks.bar);
    }
    log_parser_free(parser);
}

struct replay {
    const struct profiles *profiles;
    struct log_parser *parser;
    uint64_t seed; /* If not 0, lines are cut, dropped and dated at random. */
    bool was_ready;
    bool has_failed;
};

/* Within a run, no line takes back `failed`, and none but a new load goes back to `starting`. */
static void replay_line(void *context, const struct split_line *split)
{
    struct replay *replay = context;
    size_t length = split->text->length;
    if (replay->seed && random_between(&replay->seed, 0, 3) == 0)
        length = (size_t)random_between(&replay->seed, 0, (int64_t)length);
    if (replay->seed && random_between(&replay->seed, 0, 40) == 0)
        log_parser_skip(replay->parser);
    char *text = mem_strndup(strbuf_text(split->text), length);
    struct log_line line = {
        .text = text, .length = length, .written_ms = UNKNOWN, .wall_ms = UNKNOWN};
    if (log_parser_is_next_run(replay->parser, &line)) {
        log_parser_free(replay->parser);
        *replay = (struct replay){replay->profiles, log_parser_new(replay->profiles, NULL, NULL),
                                  replay->seed, false, false};
    }
    log_parser_feed(replay->parser, &line);
    assert_true(log_parser_marks(replay->parser, text, length).body <= length);
    free(text);
    const struct summary *summary = log_parser_summary(replay->parser);
    if (!summary->engine || text_equal(summary->engine->name, "ollama"))
        return;
    assert_false(replay->has_failed && summary->outcome != OUTCOME_FAILED);
    assert_false(replay->was_ready && summary->outcome == OUTCOME_STARTING);
    replay->has_failed = summary->outcome == OUTCOME_FAILED;
    replay->was_ready |= summary->outcome == OUTCOME_READY;
    assert_true(!replay->has_failed || (summary->cause && summary->cause_line.text));
}

static void no_state_flickers_in_any_case_whole_or_damaged(void **state)
{
    size_t count;
    char **paths = files_list(TESTS_DIR "/cases/logs", ".log", &count);
    assert_true(count > 0);
    for (size_t i = 0; i < 3 * count; i++) {
        struct strbuf log = {0};
        struct error error;
        assert_true(files_read(paths[i % count], 1 << 20, &log, &error));
        struct replay replay = {*state, log_parser_new(*state, NULL, NULL), i < count ? 0 : i,
                                false, false};
        struct line_splitter splitter = {.take = replay_line, .context = &replay};
        line_splitter_feed(&splitter, log.data, log.length);
        line_splitter_clear(&splitter);
        log_parser_free(replay.parser);
        strbuf_free(&log);
    }
    mem_free_strings(paths, count);
}

static void tgi_and_trtllm_give_the_figures_that_they_log(void **state)
{
    struct log_parser *parser = log_parser_new(*state, "tgi", NULL);
    const struct summary *summary = log_parsing_say(
        parser,
        "2026-03-06T14:00:00.1Z  INFO generate{queue_time=\"70µs\" time_per_token=\"25.0ms\"}: "
        "text_generation_router::server: router/src/server.rs:1: Success");
    assert_true(summary->serving.tokens_per_s == 40);
    assert_true(log_parsing_say(parser, "time_per_token=\"500µs\"")->serving.tokens_per_s == 2000);
    assert_true(log_parsing_say(parser, "time_per_token=\"2s\"")->serving.tokens_per_s == 0.5);
    assert_true(log_parsing_say(parser, "time_per_token=\"0ns\"")->serving.tokens_per_s == 0.5);
    log_parser_free(parser);

    parser = log_parser_new(*state, NULL, NULL);
    summary =
        log_parsing_say(parser, "[03/06/2026-14:00:00] [TRT-LLM] [I] [_torch][RANK 2] iter = 1, "
                                "num_scheduled_requests = 1, kv_cache_util = 0.001");
    assert_int_equal(summary->outcome, OUTCOME_STARTING);
    assert_int_equal(summary->first_rank, 2);
    log_parsing_say(
        parser,
        "INFO:     Application startup complete.\n"
        "iter = 9, num_scheduled_requests = 12, kv_cache_util = 0.250, host_step_time = 5ms");
    assert_true(summary->serving.running == 12 && summary->serving.kv_usage == 0.25);
    log_parser_free(parser);
}

static void each_first_line_of_llama_server_opens_one_run(void **state)
{
    static const char *const lines[] = {
        "0.00.001.000 I srv  llama_server: initializing ...",
        "0.00.002.000 I cmn  common_param: common_params_print_info: verbosity = 3",
    };
    struct log_parser *parser = log_parser_new(*state, "llamacpp", NULL);
    for (int served = 0; served < 2; served++) {
        for (size_t i = 0; i < COUNT_OF(lines); i++) {
            struct log_line line = {.text = lines[i], .length = strlen(lines[i])};
            assert_int_equal(log_parser_is_next_run(parser, &line), served);
            log_parsing_say(parser, lines[i]);
        }
        log_parsing_say(parser, "0.09.000.000 I srv  llama_server: listening on http://[::]:80");
    }
    log_parser_free(parser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_first_line_of_llama_server_opens_one_run),
        cmocka_unit_test(tgi_and_trtllm_give_the_figures_that_they_log),
        cmocka_unit_test(ranks_are_behind_until_they_catch_up),
        cmocka_unit_test(only_what_moves_is_progress),
        cmocka_unit_test(statistics_prove_serving_only_where_lines_are_missing),
        cmocka_unit_test(a_backlog_moves_to_the_timeline_of_its_last_line),
        cmocka_unit_test(each_ollama_load_is_a_start),
        cmocka_unit_test(a_server_with_no_profile_goes_by_its_ready_pattern),
        cmocka_unit_test(lines_are_marked_for_a_viewer),
        cmocka_unit_test(no_state_flickers_in_any_case_whole_or_damaged),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
