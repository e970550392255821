/* A group's restart when a member's link fails for longer than an end-to-end test can wait. */
#include "tests/support/console.h"

static const struct service_id a = {0, 0}, b = {1, 0};

static void begin_restart(struct console *console)
{
    console_put(console,
                console_add_service(console, console_add_host(console, "a", NULL), "llm", "pair"),
                STATE_READY);
    console_put(console,
                console_add_service(console, console_add_host(console, "b", NULL), "llm", "pair"),
                STATE_READY);
    console_type(console, "Ry");
    console_put(console, a, STATE_STOPPED);
}

/* Lets time pass, and the action look at the model twice. */
static void pass(struct console *console, int64_t ms)
{
    console_pass(console, ms);
    for (int look = 0; look < 2; look++) {
        uv_sleep(60);
        console_settle(console);
    }
}

static void the_others_are_started_when_a_link_stays_away(void **state)
{
    struct console *console = *state;
    begin_restart(console);
    console_send(console, b, (struct event){EVENT_LINK, .link = {.state = LINK_DOWN}});
    pass(console, 0);
    pass(console, 100000);
    assert_string_equal(console->commands.data, "stop a/llm;stop b/llm;");
    pass(console, 21000);
    assert_string_equal(console->commands.data, "stop a/llm;stop b/llm;start a/llm;");
    console_put(console, a, STATE_STARTING);
    console_await(console, "coldwatch start b/llm");
}

static void a_stop_that_never_arrived_is_sent_again(void **state)
{
    struct console *console = *state;
    console->loses_commands = true;
    begin_restart(console);
    pass(console, 5000);
    assert_string_equal(console->commands.data, "stop a/llm;stop b/llm;");
    console->loses_commands = false;
    pass(console, 6000);
    console_put(console, b, STATE_STOPPED);
    pass(console, 0);
    pass(console, 16000);
    assert_string_equal(console->commands.data,
                        "stop a/llm;stop b/llm;stop b/llm;start a/llm;start b/llm;");
}

static void the_others_are_started_when_a_member_goes_on_running(void **state)
{
    struct console *console = *state;
    begin_restart(console);
    pass(console, 0);
    pass(console, 31000);
    assert_string_equal(console->commands.data, "stop a/llm;stop b/llm;start a/llm;");
    console_put(console, a, STATE_STARTING);
    console_await(console, "b/llm left as it was, not stopped");
    assert_hides(console, "stays down");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(the_others_are_started_when_a_link_stays_away),
        console_test(the_others_are_started_when_a_member_goes_on_running),
        console_test(a_stop_that_never_arrived_is_sent_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
