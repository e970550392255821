#include "core/report/report.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/report/markdown.h"
#include "tests/support/scratch.h"
#include "tests/support/show.h"
#include "tests/support/test.h"

/* NULL if the file is refused. The caller frees it. */
static char *report_of(const char *path)
{
    struct error error;
    struct strbuf text = {0};
    struct recording *recording = recording_open(path, &error);
    if (!recording)
        return NULL;
    report_write(recording, show_profiles(), &text);
    recording_close(recording);
    return strbuf_take(&text);
}

static char *report_scenario(const char *scenario, size_t hosts, bool restarted)
{
    struct show *show = show_open(scenario, hosts, "r");
    show_play(show, 10);
    if (restarted) {
        show_control_all(show, ACTION_RESTART);
        show_play(show, 200);
    }
    show_close(show);
    return report_of("r");
}

static void a_crash_is_reported_after_its_cure(void **state)
{
    (void)state;
    char *text = report_scenario("gpu-oom", 0, true);
    assert_contains(text, "1. **failed** from 11:59:5");
    assert_contains(text, "edge/vllm failed in graph_capture");
    assert_contains(text, "`gpu_oom`: ");
    assert_contains(text, "Traceback (most recent call last):\n");
    assert_contains(text, "in _get_logits\n");
    assert_contains(text, "Advice: ");
    assert_contains(text, "| 3 | NVIDIA L40S | 4M of 45.0G | 41.");
    assert_contains(text, "| phase graph_capture |");
    assert_contains(strstr(text, "## At the end"), "| edge | vllm | ready |");
    assert_lacks(text, "\n2. ");
    assert_lacks(text, "simulated-key");
    free(text);
}

static void a_stuck_group_is_reported_as_it_was_before_the_restart(void **state)
{
    (void)state;
    char *text = report_scenario("stuck-node", 0, true);
    assert_contains(text, "gpu03 is stuck in weights");
    assert_contains(text, "|-|\n| gpu03 | sglang-k2 | stuck |");
    assert_contains(text, "| gpu04 | sglang-k2 | waiting |");
    assert_contains(text, "41/64 [");
    assert_contains(text, "### gpu04/sglang-k2\n");
    assert_lacks(text, "\n2. ");
    free(text);
}

static void differences_between_members_are_listed(void **state)
{
    (void)state;
    char *text = report_scenario("drift-network", 0, false);
    assert_contains(text, "On gpu04/sglang-k2, config_drift: the MTU is 1500");
    free(text);
}

static void kernel_lines_stand_with_the_gpus(void **state)
{
    (void)state;
    char *text = report_scenario("gpu-lost", 0, false);
    assert_contains(strstr(text, "### GPU state"), "GPU has fallen off the bus");
    free(text);
}

static void a_large_calm_fleet_gives_a_short_report(void **state)
{
    (void)state;
    char *text = report_scenario("failed-check", 200, false);
    assert_contains(text, "kv_cache_dtype is fp8_e4m3, expected bf16");
    assert_contains(text, "176 more services are left out");
    assert_true(strlen(text) < 60000);
    free(text);
}

static void put(struct recorder *recorder, size_t host, size_t service, struct event event)
{
    event.id.host = host;
    event.id.service = service;
    recorder_take(recorder, &event);
}

static void every_cut_of_a_vast_fleet_is_marked(void **state)
{
    (void)state;
    enum { FULL_HOSTS = 11, EMPTY_HOSTS = 33, SERVICES = 200 };
    static const struct gpu_process processes[GPU_PROCESSES_MAX];
    struct error error;
    struct recorder *recorder = recorder_open("r", show_profiles(), &error);
    struct unit_state failed = {.activity = UNIT_FAILED, .run_id = "1", .exit_status = 1};
    for (size_t host = 0; host < FULL_HOSTS + EMPTY_HOSTS; host++) {
        put(recorder, host, 0, (struct event){.kind = EVENT_HOST, .host.name = "gpu"});
        put(recorder, host, 0, (struct event){.kind = EVENT_LINK, .link.state = LINK_UP});
        put(recorder, host, 0,
            (struct event){.kind = EVENT_GPU_PROCESSES,
                           .gpu_processes = {processes, COUNT_OF(processes)}});
        for (size_t i = 0; host < FULL_HOSTS && i < SERVICES; i++) {
            char name[] = "llm";
            struct service_spec spec = {.name = name, .source = name};
            put(recorder, host, i, (struct event){.kind = EVENT_SERVICE, .service = &spec});
            put(recorder, host, i, (struct event){.kind = EVENT_UNIT, .unit = failed});
            put(recorder, host, i, (struct event){.kind = EVENT_LOG_ACCESS});
        }
    }
    assert_true(recorder_close(recorder, &error));
    char *text = report_of("r");
    assert_contains(text, "too many incidents to keep");
    assert_contains(text, "3 more hosts without a service are left out");
    assert_contains(text, "Only the first 256 GPU processes");
    free(text);
}

static void foreign_text_stays_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"context_length 1 -> 2", " context_length 1 -> 2 |"},
        {"<img src=x> **b** _i_", " `<img` `src=x>` `**b**` `_i_` |"},
        {"![a](u) @all #12 $x$", " `![a](u)` `@all` `#12` `$x$` |"},
        {"http://a.example www.a.example", " `http://a.example` `www.a.example` |"},
        {"a|b a\\|b", " `a\\|b` `a\\ \\|b` |"},
        {"`a`` &lt;", " ``` `a`` ``` `&lt;` |"},
        {"a\n\n# b\033[31m", " a `#` b |"},
        {NULL, "  |"},
    };
    struct strbuf out = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        strbuf_clear(&out);
        markdown_cell(&out, cases[i][0]);
        assert_string_equal(strbuf_text(&out), cases[i][1]);
    }
    strbuf_clear(&out);
    markdown_block(&out, "a\n````\n# b");
    assert_string_equal(strbuf_text(&out), "`````text\na\n````\n# b\n`````\n\n");
    strbuf_free(&out);
}

/* Puts an extreme value in the place of some numbers and strings. */
static void garble(const char *text, uint64_t *seed, struct strbuf *out)
{
    static const char *const numbers[] = {"null",
                                          "0",
                                          "1",
                                          "63",
                                          "-1",
                                          "2147483647",
                                          "17592186044415",
                                          "-17592186044415",
                                          "9007199254740992",
                                          "-9007199254740992"};
    static const char *const strings[] = {"null", "\"\"", "\"\\u001b]0;x\\u0007(\""};
    for (const char *colon; (colon = strstr(text, "\":"));) {
        strbuf_add(out, text, (size_t)(colon + 2 - text));
        text = colon + 2;
        bool frames = colon[-2] == '"' && strchr("tehs", colon[-1]);
        size_t digits = strspn(text, "-0123456789");
        if (frames || random_between(seed, 0, digits ? 150 : 30))
            continue;
        if (digits) {
            strbuf_puts(out, numbers[random_next(seed) % COUNT_OF(numbers)]);
            text += digits;
        } else if (*text == '"' && text[1 + strcspn(text + 1, "\"\\")] == '"') {
            strbuf_puts(out, strings[random_next(seed) % COUNT_OF(strings)]);
            text += 2 + strcspn(text + 1, "\"");
        }
    }
    strbuf_puts(out, text);
}

static void garbled_recordings_are_reported_without_harm(void **state)
{
    (void)state;
    free(report_scenario("vram-held", 3, false));
    char *texts[] = {scratch_read("r"), scratch_read(TESTS_DIR "/samples/recording-v1.jsonl")};
    size_t reported = 0;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        struct strbuf garbled = {0};
        garble(texts[round % 2], &seed, &garbled);
        scratch_write("g", garbled.data, garbled.length);
        strbuf_free(&garbled);
        char *text = report_of("g");
        if (text) {
            assert_lacks(text, "\033");
            reported++;
        }
        free(text);
    }
    assert_true(reported > 30);
    free(texts[0]);
    free(texts[1]);
}

static void prompts_and_answers_are_left_out(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "Received request cmpl-1: prompt: 'it\\'s private', params: SamplingParams(n=1)",
        "Generated response cmpl-1: output: 'private', finish_reason: stop",
        "Receive: obj=GenerateReqInput(rid='1', text=\"it's private\", input_ids=None)",
        "Receive: obj=GenerateReqInput(text=None, input_ids=[private])",
        "srv log_server_r: request: {\"messages\":[{\"role\":\"user\",\"content\":\"private\"}]}",
        "level=DEBUG msg=\"chat request\" images=0 prompt=\"private\"",
        "body=\"{\\\"prompt\\\": \\\"private\\\"}\"",
    };
    struct strbuf out = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        markdown_text(&out, lines[i]);
        markdown_block(&out, lines[i]);
    }
    assert_null(strstr(out.data, "private"));
    strbuf_clear(&out);
    markdown_block(&out,
                   "prompt: 'a'\nrun(prompt=prompt, context='b')\nAvg prompt throughput: 1\n");
    assert_non_null(
        strstr(out.data,
               "prompt: (left out)\nrun(prompt=prompt, context='b')\nAvg prompt throughput: 1\n"));
    strbuf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_crash_is_reported_after_its_cure),
        scratch_test(a_stuck_group_is_reported_as_it_was_before_the_restart),
        scratch_test(differences_between_members_are_listed),
        scratch_test(kernel_lines_stand_with_the_gpus),
        scratch_test(a_large_calm_fleet_gives_a_short_report),
        scratch_test(every_cut_of_a_vast_fleet_is_marked),
        cmocka_unit_test(prompts_and_answers_are_left_out),
        scratch_test(foreign_text_stays_text),
        scratch_test(garbled_recordings_are_reported_without_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
