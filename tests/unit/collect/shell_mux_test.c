#include "tests/support/test.h"

#include <string.h>

#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/host/host_clock.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/shell_mux.h"

static void note_line(void *context, char *text, size_t length)
{
    strbuf_printf(context, "<%.*s>", (int)length, text);
}

static void note_end(void *context, char *output, int status)
{
    strbuf_printf(context, "[%s=%d]", output, status);
}

static void note_status(void *context, int status)
{
    strbuf_printf(context, "[=%d]", status);
}

static void note_control(void *context, char *text)
{
    note_line(context, text, strlen(text));
}

static const struct job_handlers by_line = {.line = note_line, .ended = note_status};
static const struct job_handlers whole = {.done = note_end};

static void feed(struct shell_mux *mux, const char *text)
{
    for (; *text; text++)
        mux_feed(mux, text, 1);
}

static void frames_of_several_jobs_are_sorted_out(void **state)
{
    (void)state;
    struct strbuf seen = {0};
    struct shell_mux mux = {.control = note_control, .context = &seen};
    struct shell_job jobs[2] = {0};
    remote_word(mux_job(&mux, &jobs[0], &by_line, &seen, "say"), "it's\n$(x)");
    mux_stream(&mux, &jobs[1], &whole, &seen, 8, 0, "b");
    assert_string_equal(mux.requests.data, "job 1 say 'it'\\''s'\"$nl\"'$(x)'\nstream 8 0 2 b");
    feed(&mux, "1+a\n2 x\nnoise\n9 late\n0 tick\n1 b\n2=3\n2 y\n2.\n1.\n");
    assert_string_equal(seen.data, "<tick><ab>[x\ny\n=3][=-1]");
    mux_reset(&mux);
    strbuf_free(&seen);
}

static void a_job_that_is_stopped_early_is_still_ended(void **state)
{
    (void)state;
    struct shell_mux mux = {0};
    struct shell_job job = {0};
    mux_job(&mux, &job, &by_line, NULL, "a");
    mux_stop(&mux, &job);
    feed(&mux, "1@42\n1 unheard\n1.\n");
    assert_string_equal(mux.requests.data, "job 1 a\nstop 42");
    mux_reset(&mux);
}

static void an_endless_line_keeps_both_ends(void **state)
{
    (void)state;
    struct strbuf seen = {0};
    struct shell_mux mux = {0};
    struct shell_job job = {0};
    char frame[4000] = "1+";
    memset(frame + 2, 'x', sizeof frame - 3);
    frame[sizeof frame - 1] = '\n';
    mux_job(&mux, &job, &by_line, &seen, "a");
    feed(&mux, "1+first\n");
    for (int i = 0; i < 1000; i++)
        mux_feed(&mux, frame, sizeof frame);
    feed(&mux, "1 last\n");
    assert_true(text_starts_with(seen.data, "<firstx") && text_ends_with(seen.data, "xlast>"));
    assert_in_range(seen.length, MUX_LINE_MAX_BYTES, MUX_LINE_MAX_BYTES + 32768);
    mux_reset(&mux);
    strbuf_free(&seen);
}

static void a_clock_step_moves_nothing_and_a_suspend_moves_all(void **state)
{
    (void)state;
    struct host_clock clock = {0};
    host_clock_observe(&clock, 1000, 1400, 50000, 7000000, 0);
    host_clock_observe(&clock, 2000, 2002, 51100, UNKNOWN, 0);
    int64_t moment = host_clock_from_monotonic(&clock, 51100000);
    assert_in_range(moment, 1990, 2002);
    host_clock_observe(&clock, 3000, 3002, 52100, 9000000, 0);
    assert_int_equal(host_clock_from_monotonic(&clock, 51100000), moment);
    assert_in_range(host_clock_from_wall(&clock, 9000000), 2990, 3012);
    host_clock_observe(&clock, 4000, 4002, 653100, UNKNOWN, 0);
    assert_in_range(host_clock_from_ticks(&clock, 65310), 3990, 4002);
}

static void long_waits_for_grants_mean_behind_until_it_is_calm(void **state)
{
    (void)state;
    struct strbuf seen = {0};
    struct shell_mux mux = {.control = note_control, .context = &seen};
    struct shell_job job = {0};
    mux_job(&mux, &job, &whole, &seen, "true");
    strbuf_clear(&mux.requests);
    feed(&mux, "9~1.00 9.00\n"); /* One hiccup, of a job that is long gone. */
    assert_string_equal(mux.requests.data, "grant 1");
    assert_false(mux.is_behind);

    for (int tick = 0; tick < 20; tick++) {
        for (int chunk = 0; chunk < 8; chunk++)
            feed(&mux, "9~1.00 1.13\n");
        mux_tick(&mux);
    }
    assert_true(mux_is_slow(&mux));
    assert_false(job_hangs(&job, 1));

    for (int tick = 0; tick < 4; tick++)
        mux_tick(&mux);
    assert_false(mux.is_behind);
    assert_true(job_hangs(&job, 4));
    mux_reset(&mux);
    strbuf_free(&seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_several_jobs_are_sorted_out),
        cmocka_unit_test(a_job_that_is_stopped_early_is_still_ended),
        cmocka_unit_test(long_waits_for_grants_mean_behind_until_it_is_calm),
        cmocka_unit_test(an_endless_line_keeps_both_ends),
        cmocka_unit_test(a_clock_step_moves_nothing_and_a_suspend_moves_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
