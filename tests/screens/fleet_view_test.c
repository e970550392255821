#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "tests/support/console.h"

static struct service_id add(struct console *console, const char *host, const char *group,
                             enum state state)
{
    struct service_id id =
        console_add_service(console, console_add_host(console, host, "rack1"), "llm", group);
    console_put(console, id, state);
    return id;
}

static void add_ready(struct console *console, int count)
{
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%03zu", watch_fleet(console->watch)->host_count);
        add(console, name, NULL, STATE_READY);
    }
}

static void assert_in_order(struct console *console, const char *const *texts, size_t count)
{
    const char *rest = strstr(console_screen(console), "HOST");
    for (size_t i = 0; i < count; i++) {
        assert_contains(rest, texts[i]);
        rest = strstr(rest, texts[i]);
    }
}
#define assert_order(console, ...)                                                                 \
    assert_in_order(console, (const char *[]){__VA_ARGS__},                                        \
                    COUNT_OF(((const char *[]){__VA_ARGS__})))

static size_t count_of(struct console *console, const char *text)
{
    size_t count = 0;
    for (const char *at = console_screen(console); (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void the_richest_density_that_fits_is_chosen(void **state)
{
    struct console *console = *state;
    console->width = 80;
    console->height = 24;
    add_ready(console, 6);
    assert_shows(console, "╭ n005");
    add_ready(console, 10);
    assert_contains(console_row_with(console, "n015"), "READY");
    add_ready(console, 984);
    assert_in_range(count_of(console, "✔"), 1000, 1003);
    console_type(console, "G");
    assert_shows(console, "n999");
}

static void every_card_has_its_track_bars_facts_and_last_line_at_80_by_24(void **state)
{
    struct console *console = *state;
    struct gpu_sample gpus[8];
    for (int i = 0; i < 8; i++)
        gpus[i] = (struct gpu_sample){i, .memory_used_mib = 4096, .memory_total_mib = 8192};
    console->width = 80;
    console->height = 24;
    for (size_t hosts = 1; hosts <= 6; hosts++) {
        struct service_id id =
            add(console, (char[]){'n', (char)('0' + hosts), 0}, NULL, STATE_STARTING);
        console_log(console, id, true,
                    "[2026-03-06 14:02:11] Using KV cache dtype: torch.float8_e4m3fn");
        console_log(
            console, id, true,
            "[2026-03-06 14:02:11] max_total_num_tokens=21504000, chunked_prefill_size=8192, "
            "max_prefill_tokens=16384, max_running_requests=48, context_len=1048576, "
            "available_gpu_mem=9.10 GB");
        console_log(console, id, true, "[2026-03-06 14:02:11] the last words");
        console_send(console, id, (struct event){EVENT_GPUS, .gpus = {gpus, COUNT_OF(gpus), NULL}});
        assert_int_equal(count_of(console, "STARTING"), hosts);
        assert_int_equal(count_of(console, "◉"), hosts);
        assert_int_equal(count_of(console, " ▄"), 8 * hosts);
        assert_int_equal(count_of(console, hosts == 1 ? "kv fp8_e4m3  ctx 1,048,576  21,504,000 tok"
                                                      : "kv fp8_e4m3  ctx 1.0M  21.5M tok"),
                         hosts);
        assert_int_equal(count_of(console, "the last words"), hosts);
    }
}

static void groups_stay_together_in_every_order(void **state)
{
    struct console *console = *state;
    add(console, "n10", "pair", STATE_READY);
    add(console, "n2", NULL, STATE_READY);
    add(console, "n11", "pair", STATE_READY);
    add(console, "n30", NULL, STATE_FAILED);
    console_screen(console);
    console_type(console, "v");
    assert_order(console, "n10", "n11", "n2 ", "n30");
    console_type(console, "o");
    assert_order(console, "n30", "n10", "n11", "n2 ");
    console_type(console, "o");
    assert_order(console, "n2 ", "n10", "n11", "n30");
}

static void the_order_holds_while_the_user_moves(void **state)
{
    struct console *console = *state;
    add(console, "first", NULL, STATE_READY);
    struct service_id second = add(console, "second", NULL, STATE_READY);
    console_type(console, "vok");
    console_put(console, second, STATE_FAILED);
    assert_order(console, "first", "second");
    console->ui_ms += 10000;
    assert_order(console, "second", "▶ first");
}

static void the_filter_takes_names_tags_groups_and_states(void **state)
{
    static const char *const cases[][2] = {{"ALP", "1 of 3"},       {"@pair", "2 of 3"},
                                           {"@alpha", "0 of 3"},    {"rack1", "3 of 3"},
                                           {"failed", "1 of 3"},    {"!ready", "1 of 3"},
                                           {"pair beta", "1 of 3"}, {"gamma/llm", "1 of 3"}};
    struct console *console = *state;
    add(console, "alpha", "pair", STATE_READY);
    add(console, "beta", "pair", STATE_READY);
    add(console, "gamma", NULL, STATE_FAILED);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        console_type(console, "/");
        console_type(console, cases[i][0]);
        assert_shows(console, cases[i][1]);
        console_type(console, ENTER ESC);
        assert_hides(console, " of 3");
    }
    console_type(console, "/nothing" ENTER "r" ENTER);
    assert_int_equal(console->commands.length, 0);
}

static void n_goes_round_the_problems(void **state)
{
    struct console *console = *state;
    add_ready(console, 10);
    add(console, "bad1", NULL, STATE_FAILED);
    add_ready(console, 25);
    add(console, "bad2", NULL, STATE_FAILED);
    console_type(console, "n");
    assert_shows(console, "▶ bad1");
    console_type(console, "n");
    assert_shows(console, "▶ bad2");
    console_type(console, "n");
    assert_shows(console, "▶ bad1");
}

static void the_mouse_selects_opens_and_scrolls(void **state)
{
    struct console *console = *state;
    add_ready(console, 20);
    console_click(console, "n007");
    assert_shows(console, "▶ n007");
    console_feed(console, "\033[<65;5;5M", 0);
    assert_shows(console, "▶ n008");
    console_click(console, "n003");
    console_click(console, "n003");
    assert_shows(console, "Log n003/llm");
}

static void a_host_that_is_down_shows_why_and_no_old_figure(void **state)
{
    struct console *console = *state;
    struct service_id id = add(console, "a", NULL, STATE_READY);
    assert_shows(console, "20.0G");
    console_send(console, id,
                 (struct event){EVENT_LINK, .link = {LINK_DOWN, LINK_FAILURE_LOGIN,
                                                     "a refused our key: add it", UNKNOWN}});
    assert_shows(console, "refused our key: add it");
    assert_shows(console, "c connects again");
    const char *const views[] = {"", "v", "v", "d"};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        console_type(console, views[i]);
        assert_hides(console, "20.0G");
        assert_hides(console, "READY");
        assert_hides(console, "RAM 32");
    }
}

static void reconnect(struct source *source, size_t host)
{
    strbuf_printf(&((struct console *)source)->commands, "%zu;", host);
}

static void hosts_that_are_down_are_tried_again_on_a_key(void **state)
{
    struct console *console = *state;
    struct event down = {EVENT_LINK, .link = {LINK_DOWN, LINK_FAILURE_LOGIN, "refused", UNKNOWN}};
    console->ops.reconnect = reconnect;
    add_ready(console, 3);
    console_send(console, (struct service_id){1, 0}, down);
    console_send(console, (struct service_id){2, 0}, down);
    console_type(console, "cncC");
    assert_string_equal(console->commands.data, "1;1;2;");
}

static void gpus_that_are_unknown_lost_or_missing_say_so(void **state)
{
    struct console *console = *state;
    struct service_id id = add(console, "a", NULL, STATE_STARTING);
    struct gpu_sample gpus[] = {
        {0, .memory_used_mib = UNKNOWN, .memory_total_mib = UNKNOWN, .utilization = UNKNOWN,
         .power_w = UNKNOWN, .temperature_c = UNKNOWN},
        {1, .fault = "it is lost"},
        {2, .memory_total_mib = 1024, .warning = "it is throttled by heat"}};
    console_send(console, id, (struct event){EVENT_GPUS, .gpus = {gpus, COUNT_OF(gpus), NULL}});
    assert_lacks(console_row_with(console, "?%"), "0M");
    assert_shows(console, "1 ✖ it is lost");
    assert_shows(console, "GPU 2: it is throttled by heat");
    console_send(console, id,
                 (struct event){EVENT_GPUS, .gpus = {.error = "nvidia-smi is not installed"}});
    assert_shows(console, "nvidia-smi is not installed");
}

static void each_of_twenty_services_can_be_reached_and_gpus_have_owners(void **state)
{
    struct console *console = *state;
    size_t host = console_add_host(console, "big", NULL);
    struct gpu_process holders[] = {{0, 100, 9000, 1, "python"}, {1, 101, 9000, 0, "python"}};
    for (int i = 0; i < 20; i++) {
        char name[16];
        snprintf(name, sizeof name, "svc%02d", i);
        console_put(console, console_add_service(console, host, name, NULL), STATE_READY);
        console_send(console, (struct service_id){host, 0},
                     (struct event){EVENT_GPU_PROCESSES, .gpu_processes = {holders, 2}});
        if (i == 1) {
            console_pass(console, 1000);
            assert_shows(console, "b svc01");
            assert_contains(console_row_with(console, "0b "), "10.0G");
        }
    }
    console_type(console, "vv");
    for (int i = 0; i < 19; i++)
        console_type(console, "j");
    assert_shows(console, "▶ svc19");
    assert_shows(console, "15.0G");
}

static void a_host_with_many_services_crowds_out_nothing(void **state)
{
    struct console *console = *state;
    console->width = 80;
    console->height = 24;
    size_t host = console_add_host(console, "big", NULL);
    for (int i = 0; i < 10; i++) {
        char name[16];
        snprintf(name, sizeof name, "svc%02d", i);
        console_put(console, console_add_service(console, host, name, NULL), STATE_READY);
    }
    add_ready(console, 2);
    assert_shows(console, "┏ big");
    console_type(console, "vv");
    assert_shows(console, "╭ n002");
}

static size_t row_of(struct console *console, const char *text)
{
    const char *screen = console_screen(console);
    size_t row = 0;
    assert_contains(screen, text);
    for (const char *at = strstr(screen, text); at > screen; at--)
        row += at[-1] == '\n';
    return row;
}

static void a_mark_moves_no_card(void **state)
{
    struct console *console = *state;
    add_ready(console, 6);
    for (console->height = 12; console->height < 50; console->height++) {
        size_t row = row_of(console, "n003");
        console_type(console, "*");
        assert_shows(console, "6 marked");
        assert_int_equal(row_of(console, "n003"), row);
        console_type(console, ESC);
    }
}

static void a_host_that_was_never_reached_is_named_beside_other_troubles(void **state)
{
    struct console *console = *state;
    struct service_id far = {console_add_host(console, "far", NULL), 0};
    console_send(console, far,
                 (struct event){EVENT_LINK, .link = {LINK_DOWN, LINK_FAILURE_LOGIN,
                                                     "it refused our key", UNKNOWN}});
    assert_shows(console, "Cannot reach far: it refused our key.");
    assert_shows(console, "? UNREACHABLE");
    add(console, "near", NULL, STATE_FAILED);
    assert_shows(console, "Cannot reach far");
    console->width = 64;
    assert_shows(console, "1 unreachable");
}

static void favoured_cards_scroll_unless_the_screen_is_tiny(void **state)
{
    struct console *console = *state;
    console->width = 80;
    console->height = 24;
    ui_favour_cards(console->ui);
    add_ready(console, 12);
    assert_shows(console, "╭ n003");
    console->height = 12;
    assert_shows(console, "SERVICE");
}

static void the_function_keys_of_htop_work(void **state)
{
    static const char *const searches[] = {"\033OR", "\033OS", "\033[13~", "\033[[D"};
    struct console *console = *state;
    add_ready(console, 2);
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        console_feed(console, searches[i], 1000);
        console_type(console, "n001");
        assert_shows(console, "1 of 2");
        console_type(console, ESC);
    }
    console_feed(console, "\033[17~", 1000);
    assert_shows(console, "problems first");
    console_feed(console, "\033[21~", 1000);
    assert_int_equal(console->request, DO_QUIT);
}

static void wide_names_keep_the_columns(void **state)
{
    struct console *console = *state;
    add(console, "推論機e\xcc\x81", NULL, STATE_READY);
    add(console, "plain77", NULL, STATE_READY);
    console_type(console, "v");
    assert_shows(console, "推論機e\xcc\x81  llm ");
    assert_shows(console, "plain77  llm ");
}

static struct playback playback(const struct source *source)
{
    return ((const struct console *)source)->playback;
}

static void set_playback(struct source *source, const struct playback *wanted)
{
    ((struct console *)source)->playback = *wanted;
}

static void a_replay_pauses_speeds_and_seeks(void **state)
{
    struct console *console = *state;
    console->ops.playback = playback;
    console->ops.set_playback = set_playback;
    console->playback = (struct playback){.speed = 1, .length_ms = 100000};
    add(console, "a", NULL, STATE_READY);
    console_type(console, "++->.");
    assert_shows(console, "replay 2x");
    assert_shows(console, "1:10/1:40");
    console_type(console, " <<" ENTER);
    assert_shows(console, "replay paused");
    assert_shows(console, "0:00/1:40");
    console->context.reset(console->context.sink.context); /* As a seek back does. */
    console->now_ms -= 1000;
    console_type(console, "kcp]/x" ENTER "ydwe");
    assert_hides(console, "ready to roll");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(the_richest_density_that_fits_is_chosen),
        console_test(every_card_has_its_track_bars_facts_and_last_line_at_80_by_24),
        console_test(groups_stay_together_in_every_order),
        console_test(the_order_holds_while_the_user_moves),
        console_test(the_filter_takes_names_tags_groups_and_states),
        console_test(n_goes_round_the_problems),
        console_test(the_mouse_selects_opens_and_scrolls),
        console_test(a_host_that_is_down_shows_why_and_no_old_figure),
        console_test(hosts_that_are_down_are_tried_again_on_a_key),
        console_test(gpus_that_are_unknown_lost_or_missing_say_so),
        console_test(each_of_twenty_services_can_be_reached_and_gpus_have_owners),
        console_test(a_host_with_many_services_crowds_out_nothing),
        console_test(a_mark_moves_no_card),
        console_test(a_host_that_was_never_reached_is_named_beside_other_troubles),
        console_test(favoured_cards_scroll_unless_the_screen_is_tiny),
        console_test(the_function_keys_of_htop_work),
        console_test(wide_names_keep_the_columns),
        console_test(a_replay_pauses_speeds_and_seeks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
