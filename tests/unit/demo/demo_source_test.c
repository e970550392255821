/* The demo as a source on a loop: what the dashboard asks of it. */
#include "core/base/mem.h"
#include "core/watch/watch.h"
#include "tests/support/show.h"
#include "tests/support/test.h"

struct bench {
    uv_loop_t loop;
    struct watch *watch;
    bool answered;
    struct strbuf text;
    size_t count;
    int64_t first_position;
    int64_t last_position;
    bool exhausted;
};

static struct watch *try_open(struct bench *bench, struct demo_options options, struct error *error)
{
    *bench = (struct bench){0};
    uv_loop_init(&bench->loop);
    bench->watch = watch_open(&(struct watch_options){.loop = &bench->loop,
                                                      .profiles = show_profiles(),
                                                      .open_source = demo_open,
                                                      .source_options = &options},
                              error);
    return bench->watch;
}

static void open_demo(struct bench *bench, const char *scenario, double speed)
{
    struct error error;
    assert_non_null(
        try_open(bench, (struct demo_options){.scenario = scenario, .speed = speed}, &error));
}

static void close_demo(struct bench *bench)
{
    if (bench->watch)
        watch_close(bench->watch);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&bench->loop), 0);
    strbuf_free(&bench->text);
}

static const struct service_status *status_of(struct bench *bench, size_t host)
{
    return judgement_service(watch_judgement(bench->watch), (struct service_id){host, 0});
}

static const char *await_answer(struct bench *bench)
{
    assert_false(bench->answered);
    strbuf_clear(&bench->text);
    while (!bench->answered)
        uv_run(&bench->loop, UV_RUN_ONCE);
    bench->answered = false;
    return strbuf_text(&bench->text);
}

static void take_page(void *context, const struct log_page *page)
{
    struct bench *bench = context;
    bench->answered = true;
    bench->count = page->count;
    bench->exhausted = page->exhausted;
    strbuf_puts(&bench->text, page->error ? page->error : "");
    for (size_t i = 0; i < page->count; i++) {
        assert_true(i == 0 || page->lines[i].position > page->lines[i - 1].position);
        strbuf_printf(&bench->text, "%s\n", page->lines[i].text);
        bench->first_position = page->lines[0].position;
        bench->last_position = page->lines[i].position;
    }
}

static const char *fetch(struct bench *bench, size_t host, struct log_request request)
{
    watch_fetch_log(bench->watch, (struct service_id){host, 0}, &request, take_page, bench);
    return await_answer(bench);
}

static size_t count_by_pages(struct bench *bench, enum log_direction direction)
{
    size_t total = 0;
    struct log_request request = {.position = UNKNOWN, .direction = direction, .max_lines = 333};
    do {
        fetch(bench, 0, request);
        total += bench->count;
        request.position =
            direction == LOG_OLDER ? bench->first_position - 1 : bench->last_position + 1;
    } while (!bench->exhausted);
    return total;
}

static void pages_cover_the_whole_log_once(void **state)
{
    (void)state;
    struct bench bench;
    open_demo(&bench, "failed-check", 1e-9);
    const char *all =
        fetch(&bench, 0, (struct log_request){NULL, UNKNOWN, LOG_NEWER, 99999, NULL, false});
    assert_contains(all, "api_key=");
    assert_lacks(all, "simulated-key");
    size_t total = bench.count;
    assert_true(total > 3000 && bench.exhausted);
    assert_true(status_of(&bench, 0)->service->run->has_gap);
    assert_int_equal(count_by_pages(&bench, LOG_OLDER), total);
    assert_int_equal(count_by_pages(&bench, LOG_NEWER), total);

    fetch(&bench, 0, (struct log_request){NULL, UNKNOWN, LOG_OLDER, 50, "LOAD WEIGHT end", false});
    assert_int_equal(bench.count, 8);
    assert_contains(
        fetch(&bench, 0, (struct log_request){"other", UNKNOWN, LOG_OLDER, 50, NULL, false}),
        "last two runs");
    close_demo(&bench);
}

static void the_cause_is_where_its_position_says(void **state)
{
    (void)state;
    struct bench bench;
    open_demo(&bench, "crash-loop", 1e-9);
    const struct service_status *status = status_of(&bench, 0);
    struct log_request request = {
        status->cause_run->id, status->cause_position, LOG_NEWER, 1, NULL, false};
    const char *line = fetch(&bench, 0, request);
    assert_contains(line, "ImportError");
    assert_lacks(line, "\033");
    close_demo(&bench);
}

static void take_stacks(void *context, const struct stack_text *stacks)
{
    struct bench *bench = context;
    bench->answered = true;
    strbuf_puts(&bench->text, stacks->error ? stacks->error : stacks->text);
}

static const char *dump(struct bench *bench, size_t host)
{
    watch_dump_stacks(bench->watch, (struct service_id){host, 0}, take_stacks, bench);
    return await_answer(bench);
}

static void the_stuck_node_has_another_stack(void **state)
{
    (void)state;
    struct bench bench;
    open_demo(&bench, "stuck-node", 0);
    assert_contains(dump(&bench, 2), "get_tensor");
    assert_contains(dump(&bench, 1), "monitored_barrier");
    close_demo(&bench);
}

static void take_result(void *context, const struct control_result *result)
{
    struct bench *bench = context;
    bench->answered = true;
    strbuf_puts(&bench->text, result->end == CONTROL_DONE ? "done" : result->text);
}

static const char *restart(struct bench *bench, size_t host)
{
    watch_control(bench->watch, (struct service_id){host, 0}, ACTION_RESTART, take_result, bench);
    return await_answer(bench);
}

static void a_restart_runs_at_any_speed(void **state)
{
    (void)state;
    struct bench bench;
    open_demo(&bench, "gpu-oom", 1e6);
    assert_string_equal(restart(&bench, 0), "done");
    while (status_of(&bench, 0)->state != STATE_READY)
        uv_run(&bench.loop, UV_RUN_ONCE);
    assert_non_null(status_of(&bench, 0)->service->previous_run);
    close_demo(&bench);
}

static void an_unreachable_host_answers_nothing(void **state)
{
    (void)state;
    struct bench bench;
    open_demo(&bench, "member-unreachable", 0);
    assert_contains(restart(&bench, 1), "cannot be reached");
    assert_contains(dump(&bench, 1), "cannot be reached");
    assert_contains(fetch(&bench, 1, (struct log_request){.max_lines = 1}), "cannot be reached");
    watch_fetch_log(bench.watch, (struct service_id){0, 0},
                    &(struct log_request){.containing = "x"}, take_page, &bench);
    close_demo(&bench);
    assert_false(bench.answered);
}

static void a_large_fleet_connects_while_the_loop_runs(void **state)
{
    (void)state;
    struct bench bench;
    struct error error;
    assert_non_null(try_open(&bench, (struct demo_options){.hosts = 1000}, &error));
    assert_int_equal(status_of(&bench, 2)->state, STATE_STUCK);
    const struct fleet *fleet = watch_fleet(bench.watch);
    size_t turns = 0;
    for (; fleet->host_count < 1000 || !fleet->hosts[999]->was_up; turns++)
        uv_run(&bench.loop, UV_RUN_ONCE);
    assert_true(turns > 1);
    for (size_t host = 12; host < 1000; host++)
        assert_false(state_is_problem(status_of(&bench, host)->state));
    close_demo(&bench);
}

static void bad_options_are_explained(void **state)
{
    (void)state;
    static const struct {
        struct demo_options options;
        const char *words;
    } cases[] = {
        {{.scenario = "stuck-nod"}, "did you mean \"stuck-node\""},
        {{.scenario = "stuck-node", .hosts = 3}, "needs more hosts"},
        {{.hosts = DEMO_HOSTS_MAX + 1}, "at most 10,000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bench bench;
        struct error error;
        assert_null(try_open(&bench, cases[i].options, &error));
        assert_contains(error.text, cases[i].words);
        close_demo(&bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_cover_the_whole_log_once),
        cmocka_unit_test(the_cause_is_where_its_position_says),
        cmocka_unit_test(the_stuck_node_has_another_stack),
        cmocka_unit_test(a_restart_runs_at_any_speed),
        cmocka_unit_test(an_unreachable_host_answers_nothing),
        cmocka_unit_test(a_large_fleet_connects_while_the_loop_runs),
        cmocka_unit_test(bad_options_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
