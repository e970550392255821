#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/store/history.h"
#include "core/store/history_files.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define FILE_PATH "coldwatch/history/gpu01+llm.json"

static char *try_append(const char *host, const char *service, int number, bool ready)
{
    char id[16];
    char engine[] = "sglang";
    char key[] = "model";
    snprintf(id, sizeof id, "run%d", number);
    struct past_start start = {
        .run_id = id,
        .engine = engine,
        .started_wall_ms = number,
        .duration_ms = 90000,
        .ready = ready,
        .phases = &(struct past_phase){PHASE_WEIGHTS, 100, 60000 + number, UNKNOWN, 0},
        .phase_count = 1,
        .settings = &(struct past_setting){key, id},
        .setting_count = 1};
    return history_append(host, service, &start, 1);
}

static void append(int number, bool ready)
{
    assert_null(try_append("gpu01", "llm", number, ready));
}

static void assert_runs(const char *expected)
{
    struct history history = history_load("gpu01", "llm");
    struct strbuf seen = {0};
    assert_null(history.warning);
    for (size_t i = 0; i < history.count; i++) {
        const struct past_start *start = &history.starts[i];
        strbuf_printf(&seen, "%s%s", i ? " " : "", start->run_id + 3);
        assert_string_equal(start->settings[0].value, start->run_id);
        assert_int_equal(start->phases[0].duration_ms, 60000 + start->started_wall_ms);
    }
    assert_string_equal(strbuf_text(&seen), expected);
    strbuf_free(&seen);
    history_clear(&history);
}

static void assert_warning(char *warning, const char *words)
{
    assert_contains(warning, words);
    free(warning);
}

static void assert_file(const char *path, const char *expected)
{
    char *text = scratch_read(path);
    assert_string_equal(text, expected);
    free(text);
}

static void starts_are_kept_once_and_in_order(void **state)
{
    (void)state;
    assert_runs("");
    assert_int_equal(access("coldwatch", F_OK), -1);
    append(2, true);
    append(3, false);
    append(1, true);
    append(2, true);
    assert_runs("1 2 3");
}

static void a_crash_loop_leaves_the_good_starts(void **state)
{
    (void)state;
    struct strbuf kept = {0};
    for (int i = 1; i <= 350; i++) {
        append(i, i <= 210);
        if ((i > 110 && i <= 210) || i > 250)
            strbuf_printf(&kept, "%s%d", kept.length ? " " : "", i);
    }
    assert_runs(kept.data);
    strbuf_free(&kept);
}

static void the_first_version_still_loads(void **state)
{
    (void)state;
    char *sample = scratch_read(TESTS_DIR "/samples/history-v1.json");
    scratch_write_text(FILE_PATH, sample);
    free(sample);
    struct history history = history_load("gpu01", "llm");
    assert_null(history.warning);
    assert_int_equal(history.count, 2);
    const struct past_start *second = &history.starts[1];
    assert_string_equal(second->engine, "sglang");
    assert_int_equal(second->duration_ms, 61250);
    assert_true(history.starts[0].ready && !second->ready);
    assert_int_equal(second->phase_count, 2);
    assert_int_equal(second->phases[1].phase, PHASE_WEIGHTS);
    assert_int_equal(second->phases[1].longest_silence_ms, 4100);
    assert_string_equal(second->settings[1].key, "context_length");
    assert_string_equal(second->settings[1].value, "65536");
    history_clear(&history);
}

static void the_second_version_still_loads(void **state)
{
    (void)state;
    char *sample = scratch_read(TESTS_DIR "/samples/history-v2.json");
    scratch_write_text(FILE_PATH, sample);
    free(sample);
    struct history history = history_load("gpu01", "llm");
    assert_null(history.warning);
    assert_int_equal(history.count, 3);
    assert_int_equal(history.starts[0].tokens_per_s, 1840);
    assert_int_equal(history.starts[0].phases[1].waited_ms, 25000);
    assert_string_equal(history.starts[0].settings[1].key, "env.NCCL_ALGO");
    assert_int_equal(history.starts[1].cause, CAUSE_GPU_OOM);
    assert_true(history.starts[2].stopped && !history.starts[2].cause);
    history_clear(&history);
}

static void each_damaged_file_is_set_aside(void **state)
{
    (void)state;
    static const char *const damaged[] = {"",
                                          "{\"version\":1,\"starts\":[{\"run\":\"a\"",
                                          "[]",
                                          "{\"version\":1}",
                                          "{\"version\":1,\"starts\":[{\"run\":7}]}",
                                          "{\"version\":1,\"starts\":[]} more"};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        scratch_write_text(FILE_PATH, damaged[i]);
        if (i % 2) {
            assert_warning(try_append("gpu01", "llm", 1, true), "set aside");
        } else {
            struct history history = history_load("gpu01", "llm");
            assert_contains(history.warning, "set aside");
            assert_int_equal(history.count, 0);
            history_clear(&history);
        }
        assert_runs(i % 2 ? "1" : "");
    }
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        char *aside = mem_printf(FILE_PATH ".damaged-%zu", i + 1);
        assert_file(aside, damaged[i]);
        free(aside);
    }
}

static void a_file_past_the_limit_is_set_aside(void **state)
{
    (void)state;
    struct strbuf text = {0};
    strbuf_printf(&text, "{\"version\":1,\"starts\":[]}%*s", 32 << 20, "");
    scratch_write_text(FILE_PATH, text.data);
    strbuf_free(&text);
    assert_warning(try_append("gpu01", "llm", 1, true), "set aside");
    assert_runs("1");
}

static void a_newer_file_is_left_alone(void **state)
{
    (void)state;
    static const char newer[] = "{\"version\":3,\"runs\":{}}";
    scratch_write_text(FILE_PATH, newer);
    struct history history = history_load("gpu01", "llm");
    assert_contains(history.warning, "newer coldwatch");
    history_clear(&history);
    assert_warning(try_append("gpu01", "llm", 1, true), "newer coldwatch");
    assert_file(FILE_PATH, newer);
}

static void any_names_get_a_file_of_their_own(void **state)
{
    (void)state;
    char long_name[2][400] = {{0}};
    memset(long_name[0], '/', 399);
    memset(long_name[1], '/', 398);
    const char *const names[] = {"..",         ".",         "",           "../../x",   "a",
                                 "A",          "a+",        "+a",         "%41",       "-rf",
                                 "root@[::1]", "名前 $(x)", long_name[0], long_name[1]};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t j = 0; j < COUNT_OF(names); j += 2)
            assert_null(try_append(names[i], names[j], 1, true));
    size_t count = 0;
    char **paths = files_list("coldwatch/history", ".json", &count);
    assert_int_equal(count, COUNT_OF(names) * COUNT_OF(names) / 2);
    mem_free_strings(paths, count);
}

static void a_full_disk_loses_nothing(void **state)
{
    (void)state;
    append(1, true);
    scratch_limit_files(100);
    char *warning = try_append("gpu01", "llm", 2, true);
    scratch_limit_files(0);
    assert_warning(warning, "not kept");
    assert_runs("1");
    append(2, true);
    assert_runs("1 2");
}

static void a_state_folder_that_cannot_be_made_is_a_warning(void **state)
{
    (void)state;
    scratch_write_text("coldwatch", "a file");
    assert_runs("");
    assert_warning(try_append("gpu01", "llm", 1, true), "not kept");
}

static void append_two(void *first)
{
    free(try_append("gpu01", "llm", *(int *)first, true));
    free(try_append("gpu01", "llm", *(int *)first + 1, true));
}

static void writers_at_once_lose_nothing(void **state)
{
    (void)state;
    int firsts[] = {0, 2, 4, 6, 8};
    pid_t children[2];
    uv_thread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        if ((children[i] = fork()) == 0) {
            append_two(&firsts[i]);
            _exit(0);
        }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(uv_thread_create(&threads[i], append_two, &firsts[2 + i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        uv_thread_join(&threads[i]);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        waitpid(children[i], NULL, 0);
    assert_runs("0 1 2 3 4 5 6 7 8 9");
}

static void a_kill_while_writing_loses_nothing(void **state)
{
    (void)state;
    append(0, true);
    for (int round = 1; round <= 20; round++) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0) {
            for (int i = 0; i < 10000; i++)
                free(try_append("gpu01", "llm", round * 10000 + i, true));
            _exit(0);
        }
        usleep((useconds_t)round * 700);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        struct history history = history_load("gpu01", "llm");
        assert_null(history.warning);
        assert_true(history.count > 0);
        history_clear(&history);
    }
    append(999999, true);
}

static void the_number_of_files_is_bounded(void **state)
{
    (void)state;
    scratch_write_text("coldwatch/history/0.json", "");
    for (int i = 1; i < HISTORY_FILES_MAX; i++) {
        char *path = mem_printf("coldwatch/history/%d.json", i);
        assert_int_equal(link("coldwatch/history/0.json", path), 0);
        free(path);
    }
    append(1, true);
    size_t count = 0;
    char **paths = files_list("coldwatch/history", ".json", &count);
    assert_in_range(count, HISTORY_FILES_MAX / 2, HISTORY_FILES_MAX);
    mem_free_strings(paths, count);
    assert_runs("1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(starts_are_kept_once_and_in_order),
        scratch_test(a_crash_loop_leaves_the_good_starts),
        scratch_test(the_first_version_still_loads),
        scratch_test(the_second_version_still_loads),
        scratch_test(each_damaged_file_is_set_aside),
        scratch_test(a_file_past_the_limit_is_set_aside),
        scratch_test(a_newer_file_is_left_alone),
        scratch_test(any_names_get_a_file_of_their_own),
        scratch_test(a_full_disk_loses_nothing),
        scratch_test(a_state_folder_that_cannot_be_made_is_a_warning),
        scratch_test(writers_at_once_lose_nothing),
        scratch_test(a_kill_while_writing_loses_nothing),
        scratch_test(the_number_of_files_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
