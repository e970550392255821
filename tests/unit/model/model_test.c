#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/model/fleet.h"
#include "tests/support/test.h"

#define READY_LINE "[2026-03-06 14:02:11] The server is fired up and ready to roll!"

static int set_up(void **state)
{
    static char name[] = "sglang";
    struct error error;
    struct fleet *fleet = fleet_new(profiles_load(NULL, &error));
    struct service_spec spec = {.name = name, .source = name, .engine = name};
    fleet_apply(fleet, &(struct event){.kind = EVENT_HOST, .host = {.name = "gpu01"}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_SERVICE, .service = &spec});
    *state = fleet;
    return 0;
}

static int tear_down(void **state)
{
    struct fleet *fleet = *state;
    struct profiles *profiles = (struct profiles *)fleet->profiles;
    fleet_free(fleet);
    profiles_free(profiles);
    return 0;
}

static const struct service *the_service(const struct fleet *fleet)
{
    return fleet_service(fleet, (struct service_id){0, 0});
}

static void say_unit(struct fleet *fleet, const char *run_id, enum unit_activity activity)
{
    fleet_apply(fleet, &(struct event){.kind = EVENT_UNIT,
                                       .unit = {.activity = activity, .run_id = run_id}});
}

static void say_line(struct fleet *fleet, const char *run_id, const char *text)
{
    fleet_apply(fleet,
                &(struct event){.kind = EVENT_LOG, .log = {run_id, text, .length = strlen(text)}});
}

static void only_the_current_run_counts(void **state)
{
    struct fleet *fleet = *state;
    const struct service *service = the_service(fleet);
    say_unit(fleet, "yesterday", UNIT_ACTIVE);
    say_line(fleet, "yesterday", READY_LINE);
    assert_int_equal(service->run->summary->outcome, OUTCOME_READY);

    say_unit(fleet, "today", UNIT_ACTIVE);
    say_line(fleet, "yesterday", READY_LINE);
    say_line(fleet, "last week", READY_LINE);
    say_unit(fleet, "yesterday", UNIT_FAILED);
    assert_string_equal(service->run->id, "today");
    assert_int_equal(service->run->unit.activity, UNIT_ACTIVE);
    assert_int_equal(service->run->summary->outcome, OUTCOME_STARTING);
    assert_int_equal(logring_end(service->run->log), 0);
    assert_int_equal(service->previous_run->unit.activity, UNIT_FAILED);
    assert_int_equal(logring_end(service->previous_run->log), 2);
}

static void a_wrapper_that_starts_the_engine_again_begins_a_run(void **state)
{
    struct fleet *fleet = *state;
    const struct service *service = the_service(fleet);
    say_unit(fleet, "loop", UNIT_ACTIVE);
    say_line(fleet, "loop", "[2026-03-06 14:00:00] server_args=ServerArgs(tp_size=8)");
    say_line(fleet, "loop", READY_LINE);
    say_line(fleet, "loop", "[2026-03-06 15:00:00] server_args=ServerArgs(tp_size=4)");
    assert_int_equal(service->run->summary->outcome, OUTCOME_STARTING);
    assert_int_equal(summary_fact_int(service->run->summary, "tp_size"), 4);
    assert_int_equal(service->run->unit.activity, UNIT_ACTIVE);
    assert_int_equal(service->run->invocation, service->previous_run->invocation);
    say_unit(fleet, "loop", UNIT_FAILED);
    assert_int_equal(service->run->unit.activity, UNIT_FAILED);
}

static void a_restart_takes_no_more_memory(void **state)
{
    struct fleet *fleet = *state;
    const struct service *service = the_service(fleet);
    char line[4000] = "";
    memset(line, '.', sizeof line - 1);
    say_unit(fleet, "first", UNIT_ACTIVE);
    while (logring_first(service->run->log) == 0)
        say_line(fleet, NULL, line);
    size_t full = logring_bytes(service->run->log);
    say_unit(fleet, "second", UNIT_ACTIVE);
    while (logring_first(service->run->log) == 0) {
        say_line(fleet, NULL, line);
        assert_in_range(logring_bytes(service->run->log) +
                            logring_bytes(service->previous_run->log),
                        full - 3 * sizeof line, full + 3 * sizeof line);
    }
    assert_true(logring_bytes(service->previous_run->log) > full / 5);
}

static void a_unit_that_forgets_its_run_keeps_its_log(void **state)
{
    struct fleet *fleet = *state;
    say_unit(fleet, "a", UNIT_ACTIVE);
    say_line(fleet, NULL, "hello");
    say_unit(fleet, NULL, UNIT_INACTIVE);
    const struct run *run = the_service(fleet)->run;
    assert_string_equal(run->id, "a");
    assert_string_equal(logring_get(run->log, 0)->text, "hello");
}

static void a_lost_link_makes_the_unit_unseen(void **state)
{
    struct fleet *fleet = *state;
    say_unit(fleet, "a", UNIT_ACTIVE);
    assert_true(the_service(fleet)->unit_seen);
    fleet_apply(fleet, &(struct event){.kind = EVENT_LINK, .link = {.state = LINK_DOWN}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_LINK, .link = {.state = LINK_UP}});
    assert_false(the_service(fleet)->unit_seen);
}

static void a_gap_leaves_a_mark(void **state)
{
    struct fleet *fleet = *state;
    fleet_apply(fleet,
                &(struct event){.kind = EVENT_LOG_GAP, .log_gap = {NULL, GAP_SUPPRESSED, 25001}});
    const struct run *run = the_service(fleet)->run;
    assert_int_equal(run->suppressed_lines, 25001);
    assert_contains(logring_get(run->log, 0)->text, "25,001 lines suppressed");
}

static void a_crash_loop_does_not_push_out_the_good_start(void **state)
{
    struct fleet *fleet = *state;
    for (int i = 0; i < 3 * PAST_STARTS_MAX; i++) {
        struct past_start start = {mem_printf("run%d", i), .started_wall_ms = i, .ready = i == 0};
        for (int twice = 0; twice < 2; twice++)
            fleet_apply(fleet, &(struct event){.kind = EVENT_PAST_START, .past_start = &start});
        past_start_clear(&start);
    }
    const struct service *service = the_service(fleet);
    assert_int_equal(service->past_start_count, PAST_STARTS_MAX);
    assert_string_equal(service->past_starts[0].run_id, "run0");
    assert_string_equal(service->past_starts[1].run_id, "run21");
}

static void events_about_the_undeclared_are_ignored(void **state)
{
    struct fleet *fleet = *state;
    fleet_apply(fleet, &(struct event){.kind = EVENT_HOST, .id = {7, 0}, .host = {.name = "x"}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_LOG_ACCESS, .id = {0, 3}});
    assert_int_equal(fleet->host_count, 1);
    assert_false(the_service(fleet)->log_seen);
}

static void a_ring_holds_the_newest_within_its_budget(void **state)
{
    (void)state;
    enum { BUDGET = 20000 };
    static const char text[3000] = "";
    uint64_t seed = 7;
    struct logring *ring = logring_new();
    for (int64_t pushed = 0; pushed < 3000; pushed++) {
        size_t length = (size_t)random_between(&seed, 0, pushed % 500 < 250 ? 10 : 2999);
        logring_push(ring, &(struct log_entry){text, length, .position = pushed}, BUDGET);
        size_t held = 0;
        for (uint64_t number = logring_first(ring); number < logring_end(ring); number++) {
            assert_int_equal(logring_get(ring, number)->position, number);
            held += logring_get(ring, number)->length;
        }
        assert_in_range(held, length, BUDGET);
    }
    assert_null(logring_get(ring, 0));
    logring_free(ring);
}

static void a_series_keeps_its_shape_as_it_coarsens(void **state)
{
    (void)state;
    struct series series = {0};
    for (int64_t second = 0; second < 3600; second++)
        if (second < 1000 || second > 1500)
            series_add(&series, second * 1000, second < 2000 ? 10 : 90);
    assert_in_range(series.count, SERIES_POINTS / 2, SERIES_POINTS);
    assert_float_equal(series_at(&series, 500000), 10, 0.1F);
    assert_true(isnan(series_at(&series, 1250000)));
    assert_float_equal(series_at(&series, 3000000), 90, 0.1F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_the_current_run_counts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrapper_that_starts_the_engine_again_begins_a_run, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_restart_takes_no_more_memory, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_unit_that_forgets_its_run_keeps_its_log, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_lost_link_makes_the_unit_unseen, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_gap_leaves_a_mark, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_crash_loop_does_not_push_out_the_good_start, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(events_about_the_undeclared_are_ignored, set_up, tear_down),
        cmocka_unit_test(a_ring_holds_the_newest_within_its_budget),
        cmocka_unit_test(a_series_keeps_its_shape_as_it_coarsens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
