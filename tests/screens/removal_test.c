/* Hosts and services that go away while they are in use, and a second source. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/store/event_codec.h"
#include "tests/support/console.h"
#include "tests/support/console_source.h"
#include "tui/commands/status/status_text.h"

static struct service_id add_ready(struct console *console, size_t host, const char *name,
                                   const char *group)
{
    struct service_id id = console_add_service(console, host, name, group);
    console_put(console, id, STATE_READY);
    return id;
}

static void remove_while_in_use(struct console *console, enum event_kind kind)
{
    struct service_id doomed =
        add_ready(console, console_add_host(console, "a", NULL), "pod", NULL);
    struct service_id other =
        add_ready(console, console_add_host(console, "b", NULL), "kept", NULL);
    for (int i = 0; i < 50; i++)
        console_log(console, doomed, false, "line %d", i);
    console_send(console, doomed, (struct event){EVENT_LOG_GAP, .log_gap = {.lines = 50}});
    console_log(console, doomed, true, "the last line");

    /* The hosts answer nothing here, so a restart and a fetch are both open at the removal. */
    console_feed(console, "r", 1000);
    console_feed(console, "y", 1000);
    uv_run(&console->loop, UV_RUN_NOWAIT);
    assert_string_equal(strbuf_text(&console->commands), "restart a/pod;");
    console_feed(console, ENTER, 1000);
    assert_int_equal(console->fetches, 1);

    console_send(console, doomed, (struct event){.kind = kind});
    console_await(console, "a/pod was removed meanwhile");
    console_settle(console);
    assert_int_equal(console->cancellations, 2);
    console_type(console, "gG/line" ENTER "ndvwr" ESC ESC ESC ESC ESC ESC);
    assert_string_equal(strbuf_text(&console->commands), "restart a/pod;");
    assert_shows(console, "kept");
    assert_null(fleet_service(watch_fleet(console->watch), doomed));
    assert_int_equal(judgement_service(watch_judgement(console->watch), other)->state, STATE_READY);
}

static void a_service_goes_while_it_is_selected_fetched_from_and_restarted(void **state)
{
    remove_while_in_use(*state, EVENT_SERVICE_REMOVED);
}

static void so_does_a_host(void **state)
{
    remove_while_in_use(*state, EVENT_HOST_REMOVED);
}

static void a_key_that_was_meant_for_a_removed_service_asks_first(void **state)
{
    struct console *console = *state;
    size_t host = console_add_host(console, "a", NULL);
    struct service_id first = add_ready(console, host, "first", NULL);
    console_put(console, console_add_service(console, host, "second", NULL), STATE_FAILED);
    console_screen(console);
    console_send(console, first, (struct event){.kind = EVENT_SERVICE_REMOVED});
    console_type(console, "r");
    assert_shows(console, "Restart a/second?");
    assert_int_equal(console->commands.length, 0);
    assert_int_equal(console_add_service(console, host, "third", NULL).service, 2);
}

static void on_stacks(void *context, const struct stack_text *stacks)
{
    *(bool *)context = stacks->text != NULL;
}

static void a_request_goes_to_the_source_of_its_host(void **state)
{
    struct console *console = *state;
    struct console second = {.watch = console->watch};
    add_ready(console, console_add_host(console, "a", NULL), "unit", NULL);
    assert_true(
        watch_add_source(console->watch, console_source_open, &second, &(struct error){""}));
    struct service_id pod =
        add_ready(&second, console_add_host(&second, "node", NULL), "pod", NULL);
    bool answered = false;
    assert_non_null(watch_dump_stacks(console->watch, pod, on_stacks, &answered));
    assert_int_equal(console->reply_count, 0);
    assert_int_equal(second.reply_count, 1);
    console_send(&second, pod, (struct event){.kind = EVENT_HOST_REMOVED});
    assert_null(watch_dump_stacks(console->watch, pod, on_stacks, &answered));
    assert_false(answered);
    console_teardown(state); /* While the second source is still in scope. */
    console_setup(state);
}

static void an_earlier_judgement_outlives_a_later_one(void **state)
{
    struct console *console = *state;
    struct service_id id = add_ready(console, console_add_host(console, "a", NULL), "unit", NULL);
    const struct judgement *earlier = watch_judgement(console->watch);
    console_put(console, id, STATE_STOPPED);
    assert_int_equal(watch_judgement(console->watch)->state_counts[STATE_READY], 0);
    assert_int_equal(earlier->state_counts[STATE_READY], 1);
}

static void following_prints_a_removal_once_and_forgets_the_service(void **state)
{
    struct console *console = *state;
    struct service_id id = add_ready(console, console_add_host(console, "a", NULL), "pod", NULL);
    struct status_feed feed = {0};
    FILE *output = tmpfile();
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(output), STDOUT_FILENO);
    for (int look = 0; look < 3; look++) {
        status_feed_print(&feed, watch_judgement(console->watch));
        console_send(console, id, (struct event){.kind = EVENT_HOST_REMOVED});
    }
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char text[512] = "";
    assert_true(pread(fileno(output), text, sizeof text - 1, 0) > 0);
    fclose(output);
    assert_contains(text, "a/pod  removed\n");
    assert_string_equal(strstr(text, "removed"), "removed\n");
    assert_int_equal(feed.told.count, 0);
    status_feed_clear(&feed);
}

static void a_recording_holds_any_number_of_services_that_came_and_went(void **state)
{
    (void)state;
    struct event_codec *writer = event_codec_new(), *reader = event_codec_new();
    struct strbuf line = {0};
    for (size_t i = 0; i < 80000; i++) {
        struct event sent = {i % 2 ? EVENT_SERVICE_REMOVED : EVENT_PROCESSES, .id = {0, i / 2}};
        struct event read;
        strbuf_clear(&line);
        event_codec_write(writer, &sent, &line);
        assert_int_equal(
            event_codec_read(reader, line.data, line.length, &read, &(struct error){""}),
            DECODED_EVENT);
        assert_true(read.kind == sent.kind && service_id_equal(read.id, sent.id));
    }
    strbuf_free(&line);
    event_codec_free(writer);
    event_codec_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(a_service_goes_while_it_is_selected_fetched_from_and_restarted),
        console_test(so_does_a_host),
        console_test(a_key_that_was_meant_for_a_removed_service_asks_first),
        console_test(a_request_goes_to_the_source_of_its_host),
        console_test(an_earlier_judgement_outlives_a_later_one),
        console_test(following_prints_a_removal_once_and_forgets_the_service),
        cmocka_unit_test(a_recording_holds_any_number_of_services_that_came_and_went),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
