/* Nothing changes on a host unless the user meant it. */
#include "core/base/text.h"
#include "tests/support/console.h"

#define assert_commands(console, sent) assert_string_equal(strbuf_text(&(console)->commands), sent)

static struct service_id add(struct console *console, const char *host, const char *group,
                             enum state state)
{
    struct service_id id =
        console_add_service(console, console_add_host(console, host, NULL), "llm", group);
    console_put(console, id, state);
    return id;
}

static void a_failed_service_restarts_with_one_key(void **state)
{
    struct console *console = *state;
    struct service_id id = add(console, "a", NULL, STATE_FAILED);
    console_type(console, "r");
    assert_commands(console, "restart a/llm;");
    console_put(console, id, STATE_STARTING);
    console_await(console, "restarted");
}

static void a_serving_one_asks_and_only_y_agrees(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_READY);
    console_type(console, "r" ENTER "r ");
    assert_shows(console, "Restart a/llm?");
    assert_shows(console, "would be lost");
    console_type(console, "n"
                          "r" ESC "rq");
    assert_hides(console, "Restart a/llm?");
    assert_commands(console, "");
    assert_int_equal(console->request, DO_NOTHING);
    console_type(console, "ry");
    assert_commands(console, "restart a/llm;");
}

static void a_key_typed_ahead_or_held_never_agrees(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_READY);
    console_feed(console, "ry", 0);
    console_feed(console, "y", 50);
    console_feed(console, "y", 500); /* The first repeat comes late, when the question is up. */
    assert_shows(console, "Restart a/llm?");
    for (int i = 0; i < 100; i++)
        console_feed(console, "y", 30);
    console_settle(console);
    assert_commands(console, "");
    console_type(console, "y");
    assert_commands(console, "restart a/llm;");
}

static void a_question_that_has_not_reached_the_terminal_takes_no_answer(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_READY);
    console->stalled = true;
    console_type(console, "ry");
    assert_commands(console, "");
}

static void a_held_r_restarts_once(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_FAILED);
    console->refusal = "it would not";
    for (int i = 0; i < 100; i++) {
        console_feed(console, "r", i == 1 ? 500 : 30);
        console_settle(console);
    }
    assert_commands(console, "restart a/llm;");
}

static void pasted_text_is_not_keys(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_FAILED);
    console_feed(console, "\033[200~r\rq\003\033[201~", 0);
    assert_shows(console, "Pasted text");
    console_feed(console, "ruby ruby", 1000); /* From a terminal that does not mark pastes. */
    console_feed(console, "yes yes", 1000);
    console_settle(console);
    assert_commands(console, "");
    assert_int_equal(console->request, DO_NOTHING);
    console_type(console, ESC "/");
    console_feed(console, "\033[200~llm\n\033[201~", 0);
    assert_shows(console, "/llm  1 of 1");
}

static void stop_start_and_a_click_always_ask(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_STOPPED);
    add(console, "b", NULL, STATE_FAILED);
    console_type(console, "s");
    assert_shows(console, "Start a/llm?");
    console_type(console, "nlx");
    assert_shows(console, "Stop b/llm?");
    console_type(console, "n");
    console_click(console, "r restart");
    assert_shows(console, "Restart b/llm?");
    assert_commands(console, "");
}

static void marks_and_groups_name_every_service(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_FAILED);
    add(console, "b", "pair", STATE_FAILED);
    add(console, "c", "pair", STATE_FAILED);
    console_type(console, " r"); /* a is marked, and b selected. */
    assert_shows(console, "Restart a/llm?");
    console_type(console, "n" ESC "R");
    assert_shows(console, "Restart 2 services of pair?");
    assert_hides(console, "a/llm is failed");
    console_type(console, "n*xy");
    assert_commands(console, "stop a/llm;stop b/llm;stop c/llm;");
    console_type(console, "q");
    assert_shows(console, "Quit now?");
    console_type(console, "y");
    assert_int_equal(console->request, DO_QUIT);
}

static void the_selection_follows_the_service(void **state)
{
    struct console *console = *state;
    struct service_id a = add(console, "a", NULL, STATE_FAILED);
    struct service_id b = add(console, "b", NULL, STATE_READY);
    add(console, "c", NULL, STATE_FAILED);
    console_type(console, "o/failed" ENTER);
    console_put(console, a, STATE_READY);
    console_put(console, b, STATE_FAILED);
    console->ui_ms += 60000;
    console_type(console, "r");
    assert_shows(console, "Restart a/llm?");
}

static void a_refusal_is_shown_whole_and_stays(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_FAILED);
    console->width = 60;
    console->refusal =
        "sudo wants a password for this. To allow it, put this line in a file under "
        "/etc/sudoers.d on that host: ops ALL=(root) NOPASSWD: /usr/bin/systemctl restart the-end";
    console_type(console, "r");
    console_await(console, "the-end");
    console->ui_ms += 600000;
    assert_shows(console, "the-end");
    console_type(console, "m");
    assert_shows(console, "the-end");
}

static void read_only_dims_actions_and_sends_none(void **state)
{
    struct console *console = *state;
    add(console, "a", NULL, STATE_FAILED);
    console->ops.control = NULL;
    assert_shows(console, "read-only");
    assert_contains(console_text_in(console, ~0U, STYLE_BORDER), "r restart");
    console_type(console, "rRxs");
    assert_shows(console, "Actions are off");
}

struct asked {
    struct prompt prompt;
    int answers;
    char reply[64];
};

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct asked *asked = (struct asked *)prompt;
    asked->answers++;
    text_copy(asked->reply, sizeof asked->reply, reply ? reply : "(declined)");
}

static void a_prompt_waits_until_the_user_stops_typing(void **state)
{
    struct console *console = *state;
    struct prompter prompter = ui_prompter(console->ui);
    struct asked key = {.prompt = {PROMPT_CONFIRM, "Trust a?\nSHA256:abc", on_answer}};
    add(console, "a", NULL, STATE_READY);
    console_feed(console, "/", 0);
    prompter.ask(prompter.context, &key.prompt);
    console_feed(console, "y", 100);
    assert_shows(console, "/y");
    assert_int_equal(key.answers, 0);
    console_type(console, "y");
    assert_string_equal(key.reply, "yes");
}

static void a_secret_is_hidden_and_never_becomes_keys(void **state)
{
    struct console *console = *state;
    struct prompter prompter = ui_prompter(console->ui);
    struct asked secret = {.prompt = {PROMPT_SECRET, "Passphrase:", on_answer}};
    add(console, "a", NULL, STATE_FAILED);
    prompter.ask(prompter.context, &secret.prompt);
    console_type(console, "rqyné");
    assert_shows(console, "*****");
    assert_hides(console, "rqy");
    console_type(console, ENTER);
    assert_string_equal(secret.reply, "rqyné");

    prompter.ask(prompter.context, &secret.prompt);
    console_type(console, "hunte");
    prompter.withdraw(prompter.context, &secret.prompt);
    console_feed(console, "r", 100);
    console_settle(console);
    assert_int_equal(secret.answers, 1);
    assert_commands(console, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(a_failed_service_restarts_with_one_key),
        console_test(a_serving_one_asks_and_only_y_agrees),
        console_test(a_key_typed_ahead_or_held_never_agrees),
        console_test(a_question_that_has_not_reached_the_terminal_takes_no_answer),
        console_test(a_held_r_restarts_once),
        console_test(pasted_text_is_not_keys),
        console_test(stop_start_and_a_click_always_ask),
        console_test(marks_and_groups_name_every_service),
        console_test(the_selection_follows_the_service),
        console_test(a_refusal_is_shown_whole_and_stays),
        console_test(read_only_dims_actions_and_sends_none),
        console_test(a_prompt_waits_until_the_user_stops_typing),
        console_test(a_secret_is_hidden_and_never_becomes_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
