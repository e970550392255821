/* A start beside those before it: time left, pace, changes and allowances. */
#include "core/base/random.h"
#include "core/store/history.h"
#include "tests/support/stage_checks.h"

/* Seconds before each cue. */
static const int64_t usual[CUE_READY + 1] = {25, 8, 1, 140, 6, 2, 95, 1, 22};
enum { USUAL_TOTAL_S = 300 };

static void remember(struct actor *actor)
{
    const struct run *run = actor_status(actor)->service->run;
    struct start_outcome outcome = {.run_id = run->id,
                                    .started_ms = run->started_ms,
                                    .started_wall_ms = run->started_ms,
                                    .ended_ms = actor->stage->now_ms,
                                    .ready = true};
    struct past_start start;
    assert_true(history_describe_start(&outcome, run->summary, &start));
    actor_send(actor, (struct event){.kind = EVENT_PAST_START, .past_start = &start});
    past_start_clear(&start);
}

static void play_until(struct actor *actor, enum cue last, int64_t slowness)
{
    for (enum cue cue = CUE_DIST_BEGIN; cue <= last; cue++) {
        stage_pass(actor->stage, usual[cue] * slowness);
        actor_play(actor, cue, cue);
    }
}

static void start_well(struct actor *actor, const char *args, int64_t slowness)
{
    actor_start_sglang(actor, args);
    play_until(actor, CUE_READY, slowness);
    remember(actor);
}

static struct actor *experienced(struct stage *stage)
{
    struct actor *actor = stage_add(stage, (struct service_spec){0});
    actor->labour.read_bytes = 1000000;
    start_well(actor, ", page_size=64", 1);
    return actor;
}

static void the_time_left_on_a_repeat_is_within_15_percent(void **state)
{
    struct actor *actor = experienced(*state);
    start_well(actor, ", page_size=64", 1);
    start_well(actor, ", page_size=64", 4); /* A cold cache, which must not set the pace. */
    for (uint64_t seed = 1; seed <= 10; seed++) {
        uint64_t random = seed;
        int64_t seconds[CUE_READY + 1], left_s = 0;
        for (int cue = 0; cue <= CUE_READY; cue++)
            left_s += seconds[cue] = usual[cue] + usual[cue] * random_between(&random, -3, 3) / 100;
        actor_start_sglang(actor, ", page_size=64");
        for (enum cue cue = CUE_DIST_BEGIN; cue <= CUE_READY; cue++) {
            for (int64_t i = 0; i < seconds[cue]; i++, left_s--) {
                int64_t eta_ms = actor_status(actor)->eta_ms;
                if (left_s >= 10)
                    assert_in_range(eta_ms, left_s * 850, left_s * 1150);
                stage_pass(*state, 1);
            }
            actor_play(actor, cue, cue);
        }
        assert_false(is_known(actor_status(actor)->eta_ms));
    }
}

static void without_a_like_start_there_is_no_time_left(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){0});
    actor_start_sglang(actor, "");
    assert_false(is_known(actor_status(actor)->eta_ms));
    start_well(actor, "", 1);
    actor_start_sglang(actor, "");
    assert_int_equal(actor_status(actor)->eta_ms, USUAL_TOTAL_S * 1000);
    actor->nodes = 2;
    actor_start_sglang(actor, "");
    assert_false(is_known(actor_status(actor)->eta_ms));
}

static void a_slow_phase_shows_its_pace_and_goes_by_its_bar(void **state)
{
    struct actor *actor = experienced(*state);
    actor_start_sglang(actor, ", page_size=64");
    play_until(actor, CUE_WEIGHTS_BEGIN, 1);
    assert_null(actor_status(actor)->pace);
    stage_pass(*state, 440);
    assert_string_equal(actor_status(actor)->pace, "3x its usual");
    assert_false(is_known(actor_status(actor)->eta_ms));
    actor_log(
        actor,
        "Loading safetensors checkpoint shards:  50%% Completed | 4/8 [07:20<07:20, 110s/it]");
    assert_int_equal(actor_status(actor)->eta_ms, (440 + 2 + 95 + 1 + 22) * 1000);
}

static void changes_since_the_last_good_start_are_listed(void **state)
{
    struct actor *actor = experienced(*state);
    assert_null(actor_status(actor)->previous_start);
    actor_start_sglang(actor, ", page_size=64");
    assert_int_equal(actor_status(actor)->change_count, 0);
    actor_start_sglang(actor, ", page_size=1");
    actor_log(actor, "[2026-03-06 14:02:11 TP0] max_total_num_tokens=160000, "
                     "max_running_requests=64, context_len=65536");
    const struct service_status *status = actor_status(actor);
    assert_non_null(status->previous_start);
    assert_int_equal(status->change_count, 3);
    assert_string_equal(status->changes[0], "kv_tokens halved: 318554 -> 160000");
    assert_string_equal(status->changes[1], "context_length 40960 -> 65536");
    assert_string_equal(status->changes[2], "page_size 64 -> 1");
}

static void a_long_list_of_changes_says_that_it_is_cut(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){0});
    struct strbuf before = {0}, after = {0};
    for (int i = 0; i < 20; i++) {
        strbuf_printf(&before, ", knob_%d=1", i);
        strbuf_printf(&after, ", knob_%d=2", i);
    }
    start_well(actor, before.data, 1);
    actor_start_sglang(actor, after.data);
    assert_int_equal(actor_status(actor)->change_count, 13);
    assert_string_equal(actor_status(actor)->changes[12], "further changes are left out");
    strbuf_free(&before);
    strbuf_free(&after);
}

static void a_silence_that_is_usual_for_the_service_is_allowed(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){0});
    start_well(actor, "", 3);
    actor_start_sglang(actor, "");
    play_until(actor, CUE_WEIGHTS_BEGIN, 1);
    stage_pass(*state, 600);
    assert_states(*state, "starting");
    stage_pass(*state, 60);
    assert_states(*state, "stuck");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(the_time_left_on_a_repeat_is_within_15_percent),
        stage_test(without_a_like_start_there_is_no_time_left),
        stage_test(a_slow_phase_shows_its_pace_and_goes_by_its_bar),
        stage_test(changes_since_the_last_good_start_are_listed),
        stage_test(a_long_list_of_changes_says_that_it_is_cut),
        stage_test(a_silence_that_is_usual_for_the_service_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
