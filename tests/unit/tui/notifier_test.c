#include <unistd.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "tests/support/console.h"
#include "tui/notify/notifier.h"

static void on_announced(void *context, const char *text, bool good)
{
    strbuf_printf(context, "%c%.12s;", good ? '+' : '-', text);
}

static void on_warned(void *context, const char *text)
{
    strbuf_puts(context, text);
}

static void on_changed(void *context)
{
    *(bool *)context = true;
}

static void let_it_look(struct console *console)
{
    bool changed = false;
    watch_listen(console->watch,
                 &(struct watch_listener){.changed = on_changed, .context = &changed});
    while (!changed)
        uv_run(&console->loop, UV_RUN_ONCE);
    watch_unlisten(console->watch, &changed);
}

static void put(struct console *console, struct service_id id, enum state state)
{
    console_put(console, id, state);
    let_it_look(console);
}

static void each_change_is_told_once_and_first_sight_never(void **state)
{
    struct console *console = *state;
    struct strbuf told = {0};
    struct notifier *notifier = notifier_open(
        console->watch, &(struct notifier_options){.announce = on_announced, .context = &told});
    struct service_id id =
        console_add_service(console, console_add_host(console, "a", NULL), "x", NULL);
    put(console, id, STATE_READY);
    assert_int_equal(told.length, 0);
    put(console, id, STATE_STARTING);
    put(console, id, STATE_FAILED);
    console->now_ms += 60000; /* The host goes silent, and is then heard again. */
    console_send(console, id, (struct event){EVENT_CLOCK, .clock = {0, 0}});
    let_it_look(console);
    assert_int_equal(watch_judgement(console->watch)->state_counts[STATE_UNKNOWN], 1);
    console_pass(console, 0);
    let_it_look(console);
    put(console, id, STATE_READY);
    console_put(console, id,
                STATE_READY); /* Restarted between two looks, and just before the end. */
    notifier_close(notifier);
    assert_string_equal(told.data, "-a/x failed: ;+a/x is ready;+a/x is ready;");
    strbuf_free(&told);
}

/* One turn of a loop in which its manager starts it again. */
static void restart_automatically(struct console *console, struct service_id id, enum state state)
{
    console->restarts++;
    put(console, id, STATE_STARTING);
    put(console, id, state);
}

static void a_crash_loop_is_told_once(void **state)
{
    struct console *console = *state;
    struct strbuf told = {0};
    struct notifier *notifier = notifier_open(
        console->watch, &(struct notifier_options){.announce = on_announced, .context = &told});
    struct service_id id =
        console_add_service(console, console_add_host(console, "a", NULL), "x", NULL);
    put(console, id, STATE_READY);
    for (int turn = 0; turn < 4; turn++)
        restart_automatically(console, id, STATE_FAILED);
    assert_string_equal(told.data, "-a/x failed: ;");

    strbuf_clear(&told); /* Now it gets as far as ready in each turn. */
    for (int turn = 0; turn < 3; turn++) {
        restart_automatically(console, id, STATE_READY);
        restart_automatically(console, id, STATE_FAILED);
    }
    restart_automatically(console, id, STATE_READY);
    assert_string_equal(told.data, "+a/x is ready;-a/x failed: ;");

    strbuf_clear(&told);
    console_pass(console, 61000);
    let_it_look(console);
    console->restarts = 0; /* Each start by hand is news. */
    put(console, id, STATE_FAILED);
    put(console, id, STATE_FAILED);
    notifier_close(notifier);
    assert_string_equal(told.data, "+a/x is ready;-a/x failed: ;-a/x failed: ;");
    strbuf_free(&told);
}

static void the_command_gets_facts_as_variables_and_its_failure_is_told(void **state)
{
    struct console *console = *state;
    struct strbuf warnings = {0};
    struct strbuf written = {0};
    struct error error;
    char path[] = "/tmp/coldwatch-hook-XXXXXX";
    close(mkstemp(path));
    char *command = mem_printf("echo \"$COLDWATCH_HOST|$COLDWATCH_PREVIOUS_STATE|$COLDWATCH_STATE|"
                               "$COLDWATCH_CAUSE|$COLDWATCH_GROUP\" >%s; exit 3",
                               path);
    setenv("COLDWATCH_GROUP", "inherited", 1);
    struct notifier *notifier = notifier_open(
        console->watch, &(struct notifier_options){command, NULL, on_warned, &warnings, 0});
    struct service_id id =
        console_add_service(console, console_add_host(console, "$(echo a)'", NULL), "x", NULL);
    put(console, id, STATE_STARTING);
    put(console, id, STATE_FAILED);
    for (int turn = 0; turn < 60 && !warnings.length; turn++)
        uv_run(&console->loop, UV_RUN_ONCE);
    notifier_close(notifier);
    assert_true(files_read(path, 1000, &written, &error));
    unlink(path);
    assert_string_equal(written.data, "$(echo a)'|starting|failed|gpu_oom|\n");
    assert_contains(warnings.data, "exited with status 3");
    strbuf_free(&warnings);
    strbuf_free(&written);
    free(command);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(each_change_is_told_once_and_first_sight_never),
        console_test(a_crash_loop_is_told_once),
        console_test(the_command_gets_facts_as_variables_and_its_failure_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
