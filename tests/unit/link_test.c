/* What callers of a link rely on, tried on this machine's own sh. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/strbuf.h"
#include "core/base/unknown.h"
#include "core/transport/transport.h"
#include "tests/support/test.h"

struct bench {
    uv_loop_t loop;
    struct host_spec host;
    struct transport *transport;
    struct link *link;
    struct link_status status;
    size_t reports;
    int64_t last_delay_ms;
};

struct outcome {
    struct bench *bench;
    struct strbuf output;
    bool done;
    enum command_end end;
    int exit_status;
    enum link_state link_state; /* As last reported when the command ended. */
};

#define RUN_UNTIL(bench, condition)                                                                \
    while (!(condition))                                                                           \
    assert_true(uv_run(&(bench)->loop, UV_RUN_ONCE) || (condition))

static void on_status(void *context, const struct link_status *status)
{
    struct bench *bench = context;
    bench->status = *status;
    bench->reports++;
    if (status->state == LINK_DOWN)
        bench->last_delay_ms = status->retry_in_ms;
}

static void on_output(void *context, const char *bytes, size_t length)
{
    strbuf_add(&((struct outcome *)context)->output, bytes, length);
}

static void on_done(void *context, const struct command_result *result)
{
    struct outcome *outcome = context;
    assert_false(outcome->done);
    outcome->done = true;
    outcome->end = result->end;
    outcome->exit_status = result->exit_status;
    outcome->link_state = outcome->bench->status.state;
}

static struct command *run(struct bench *bench, struct command_request request,
                           struct outcome *outcome)
{
    *outcome = (struct outcome){.bench = bench};
    request.output = on_output;
    request.done = on_done;
    request.context = outcome;
    struct command *command = link_run(bench->link, &request);
    assert_false(outcome->done);
    return command;
}

static int connect_locally(void **state)
{
    struct bench *bench = *state = mem_alloc(1, sizeof *bench);
    uv_loop_init(&bench->loop);
    bench->host = (struct host_spec){mem_strdup("here"), .address = mem_strdup("local")};
    bench->transport = transport_new(&bench->loop, &(struct transport_options){0});
    bench->link = link_open(bench->transport, &bench->host, on_status, bench);
    RUN_UNTIL(bench, bench->status.state == LINK_UP);
    return 0;
}

static int disconnect(void **state)
{
    struct bench *bench = *state;
    link_close(bench->link);
    transport_close(bench->transport);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    int failure = uv_loop_close(&bench->loop);
    host_spec_clear(&bench->host);
    free(bench);
    return failure;
}

static void many_short_commands_all_get_their_turn(void **state)
{
    struct bench *bench = *state;
    struct outcome outcomes[12];
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        char *script = mem_printf("exit %zu", i);
        run(bench, (struct command_request){.script = script}, &outcomes[i]);
        free(script);
    }
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        RUN_UNTIL(bench, outcomes[i].done);
        assert_int_equal(outcomes[i].end, COMMAND_EXITED);
        assert_int_equal(outcomes[i].exit_status, i);
    }
}

static void a_lost_link_tells_what_may_have_run_from_what_did_not(void **state)
{
    struct bench *bench = *state;
    struct command_request busy = {.script = "while echo; do sleep 0.1; done"};
    struct outcome outcomes[7];
    for (size_t i = 0; i < 5; i++)
        run(bench, busy, &outcomes[i]);
    busy.timeout_ms = 1;
    run(bench, busy, &outcomes[5]);
    RUN_UNTIL(bench, outcomes[5].done && outcomes[0].output.length);
    assert_int_equal(outcomes[5].end, COMMAND_NOT_STARTED);

    link_fail(bench->link, LINK_FAILURE_LOST, "silent");
    assert_int_equal(bench->status.state, LINK_UP); /* No callback from within a call. */
    run(bench, busy, &outcomes[6]);
    RUN_UNTIL(bench, outcomes[6].done && bench->status.state == LINK_UP);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        assert_int_equal(outcomes[i].end, i < 4 ? COMMAND_LOST : COMMAND_NOT_STARTED);
        assert_int_equal(outcomes[i].link_state, i == 5 ? LINK_UP : LINK_DOWN);
        strbuf_free(&outcomes[i].output);
    }
}

static void a_long_lived_command_reads_exactly_its_input(void **state)
{
    struct bench *bench = *state;
    struct outcome outcome;
    struct command *command =
        run(bench, (struct command_request){"cat", .keep_input = true}, &outcome);
    command_write(command, "early ", 6);
    RUN_UNTIL(bench, outcome.output.length == 6);
    command_write(command, "late", 4);
    RUN_UNTIL(bench, outcome.output.length == 10);
    assert_string_equal(outcome.output.data, "early late");
    command_cancel(command);
    strbuf_free(&outcome.output);

    run(bench, (struct command_request){"cat", true, .timeout_ms = 50}, &outcome);
    RUN_UNTIL(bench, outcome.done);
    assert_int_equal(outcome.end, COMMAND_TIMED_OUT);
}

static int64_t fail_and_see_delay(struct bench *bench, enum link_failure failure)
{
    RUN_UNTIL(bench, bench->status.state == LINK_UP);
    size_t reports = bench->reports;
    link_fail(bench->link, failure, "why");
    RUN_UNTIL(bench, bench->reports > reports);
    return bench->last_delay_ms;
}

static void retries_back_off_and_a_refusal_waits_for_the_user(void **state)
{
    struct bench *bench = *state;
    assert_in_range(fail_and_see_delay(bench, LINK_FAILURE_SHELL), 375, 625);
    assert_in_range(fail_and_see_delay(bench, LINK_FAILURE_SHELL), 750, 1250);
    link_retry(bench->link);
    assert_false(is_known(fail_and_see_delay(bench, LINK_FAILURE_LOGIN)));
    size_t reports = bench->reports;
    uv_run(&bench->loop, UV_RUN_DEFAULT); /* It returns: nothing is pending. */
    assert_int_equal(bench->reports, reports);
    link_retry(bench->link);
    RUN_UNTIL(bench, bench->status.state == LINK_UP);
}

#define LINK_TEST(name) cmocka_unit_test_setup_teardown(name, connect_locally, disconnect)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LINK_TEST(many_short_commands_all_get_their_turn),
        LINK_TEST(a_lost_link_tells_what_may_have_run_from_what_did_not),
        LINK_TEST(a_long_lived_command_reads_exactly_its_input),
        LINK_TEST(retries_back_off_and_a_refusal_waits_for_the_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
