#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/random.h"
#include "tests/support/console.h"

#define STAMP "[2026-01-01 12:00:00"
#define assert_cursor(console, part)                                                               \
    assert_contains(console_text_in(console, STYLE_SELECTED, STYLE_SELECTED), part)

static struct service_id start(struct console *console, const char *host, const char *group)
{
    struct service_id id =
        console_add_service(console, console_add_host(console, host, NULL), "llm", group);
    console_put(console, id, STATE_STARTING);
    return id;
}

static void write_lines(struct console *console, struct service_id id, int first, int end,
                        bool sent)
{
    for (int i = first; i < end; i++)
        console_log(console, id, sent, "line %d;", i);
    if (!sent)
        console_send(console, id,
                     (struct event){EVENT_LOG_GAP, .log_gap = {NULL, GAP_NOT_FETCHED, UNKNOWN}});
}

/* As at attach to a long run: its head and its tail. */
static struct service_id start_long(struct console *console, int lines)
{
    struct service_id id = start(console, "a", NULL);
    write_lines(console, id, 0, 50, true);
    write_lines(console, id, 50, lines - 100, false);
    write_lines(console, id, lines - 100, lines, true);
    return id;
}

static void it_follows_pauses_and_pages(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    write_lines(console, id, 0, 200, true);
    console_type(console, ENTER);
    write_lines(console, id, 200, 201, true);
    assert_shows(console, "line 200;");
    console_type(console, UP);
    write_lines(console, id, 201, 300, true);
    assert_shows(console, "paused");
    assert_shows(console, "line 199;");
    assert_hides(console, "line 200;");
    console_type(console, PAGE_UP);
    assert_shows(console, "line 160;");
    console_type(console, "g");
    assert_shows(console, "Load weight begin");
    console_type(console, "G");
    assert_shows(console, "line 299;");
}

static void a_long_line_wraps_or_scrolls_sideways(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    console_log(console, id, true, "%0*d語%0*dthe-end", 93, 0, 14000, 0);
    console_type(console, ENTER "l");
    assert_shows(console, "語");
    assert_hides(console, "the-end");
    console_type(console, "w");
    assert_shows(console, "the-end");
    console_type(console, "g");
    assert_shows(console, "語");
    console_type(console, "w/the-end" ENTER);
    assert_string_equal(console_text_in(console, ~0U, STYLE_MATCH), "the-end");
}

static void bars_repeats_and_noise_fold_until_raw(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    for (int rank = 0; rank < 8; rank++) {
        console_log(console, id, true, STAMP " TP%d] the same", rank);
        console_log(console, id, true, STAMP " TP%d] free=%.2f GB", rank,
                    rank == 5 ? 2.0 : 20 + rank / 10.0);
    }
    for (int step = 1; step <= 3; step++)
        console_log(console, id, true,
                    "Loading safetensors checkpoint shards: %d0%% Completed | %d/10 [00:01<00:09, "
                    "1.00it/s]",
                    step, step);
    console_log(console, id, true,
                STAMP "] INFO:     127.0.0.1:5000 - \"GET /health HTTP/1.1\" 200 OK");
    console_type(console, ENTER);
    assert_contains(console_row_with(console, "the same"), "×8");
    assert_contains(console_row_with(console, "free=20.00"), "≈7");
    assert_shows(console, "TP5] free=2.00");
    assert_shows(console, "3/10");
    assert_hides(console, "2/10");
    assert_hides(console, "/health");
    assert_shows(console, "1 hidden as noise");
    console_type(console, "/20.30" ENTER);
    assert_shows(console, "TP3] free=20.30");
    console_type(console, "a");
    assert_shows(console, "TP7] the same");
    assert_shows(console, "2/10");
    assert_shows(console, "/health");
}

static void search_is_incremental_and_goes_round(void **state)
{
    struct console *console = *state;
    write_lines(console, start(console, "a", NULL), 0, 300, true);
    console_type(console, ENTER "/line 4.;");
    assert_contains(console_text_in(console, ~0U, STYLE_MATCH), "line 49;");
    console_type(console, ENTER "Ny");
    assert_string_equal(console->clipboard.data, "line 48;");
    console_type(console, "nny");
    assert_string_equal(console->clipboard.data, "line 40;");
    console_type(console, "/LINE" ENTER);
    assert_shows(console, "No match");
    console_type(console, "G/line 7(" ESC);
    assert_shows(console, "following");
}

static void filters_by_pattern_rank_and_level(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    console_log(console, id, true, STAMP " TP1] apple");
    console_log(console, id, true, STAMP " TP2] banana");
    console_log(console, id, true, "ValueError: cherry");
    console_type(console, ENTER "&app|che" ENTER);
    assert_shows(console, "apple");
    assert_hides(console, "banana");
    console_type(console, ESC "&!apple" ENTER);
    assert_hides(console, "] apple");
    console_type(console, ESC "#2" ENTER);
    assert_shows(console, "banana");
    assert_hides(console, "cherry");
    console_type(console, ESC "vv");
    assert_shows(console, "cherry");
    assert_hides(console, "banana");
}

static void it_jumps_to_the_cause_errors_and_phases(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    console_put(console, id, STATE_FAILED);
    write_lines(console, id, 0, 100, true);
    console_log(console, id, true, "ValueError: an afterthought");
    write_lines(console, id, 100, 200, true);
    console_type(console, ENTER);
    assert_cursor(console, "CUDA out of memory");
    console_type(console, "e");
    assert_cursor(console, "an afterthought");
    console_type(console, "[");
    assert_cursor(console, "Load weight begin");
    console_type(console, "Gc");
    assert_cursor(console, "CUDA out of memory");
}

static void a_new_run_does_not_take_away_what_is_being_read(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    console_put(console, id, STATE_FAILED);
    console_type(console, ENTER);
    console_put(console, id, STATE_READY);
    assert_shows(console, "CUDA out of memory");
    assert_shows(console, "a newer run has begun");
    console_type(console, "f");
    assert_shows(console, "ready to roll");
    assert_hides(console, "CUDA out of memory");
    console_type(console, "p");
    assert_shows(console, "previous run");
    assert_shows(console, "CUDA out of memory");
}

static void a_group_merges_in_time_order(void **state)
{
    struct console *console = *state;
    struct service_id ids[] = {start(console, "a", "pair"), start(console, "b", "pair")};
    console_type(console, "L");
    const int64_t times[] = {40, 10, 30, 20}; /* b's lines arrive last, and were written between. */
    for (size_t i = 0; i < 4; i++) {
        console->now_ms = times[(const size_t[]){1, 0, 3, 2}[i]];
        console_log(console, ids[i / 2], true, "at %d", (int)console->now_ms);
    }
    console->now_ms = 50;
    console_type(console, "Y");
    assert_contains(console->clipboard.data,
                    "a/llm: at 10\nb/llm: at 20\nb/llm: at 30\na/llm: at 40\n");
    assert_string_equal(console_text_in(console, ~0U, style_series(1)), "bbb");
}

static void assert_saves_every_line_once(struct console *console, int lines)
{
    char folder[] = "/tmp/coldwatch-log-XXXXXX";
    char *keys = mem_printf("W\025%s/saved" ENTER, mkdtemp(folder));
    char *path = mem_printf("%s/saved", folder);
    struct strbuf saved = {0};
    struct error error;
    console_type(console, keys);
    console_type(console, keys);
    assert_shows(console, "File exists");
    assert_true(files_read(path, 1 << 20, &saved, &error));
    unlink(path);
    rmdir(folder);
    const char *at = strchr(saved.data, '\n') + 1;
    for (int i = 0; i < lines; i++) {
        char line[32];
        size_t length = (size_t)snprintf(line, sizeof line, "line %d;\n", i);
        assert_memory_equal(at, line, length);
        at += length;
    }
    assert_string_equal(at, "");
    strbuf_free(&saved);
    free(keys);
    free(path);
}

static void scrolling_and_jumping_fetch_each_line_exactly_once(void **state)
{
    struct console *console = *state;
    uint64_t seed = 7;
    start_long(console, 4000);
    console->height = 70;
    console_type(console, ENTER);
    assert_int_equal(console->fetches, 0);
    for (int i = 0; i < 4; i++) {
        char *keys =
            mem_printf("/line %d;" ENTER PAGE_UP PAGE_DOWN, (int)random_between(&seed, 100, 3900));
        console_type(console, keys);
        free(keys);
    }
    console_type(console, "G");
    for (int page = 0; page < 100 && !strstr(console_screen(console), "Load weight"); page++)
        console_type(console, PAGE_UP);
    assert_saves_every_line_once(console, 4000);
}

static void search_asks_the_host_for_what_is_not_in_memory(void **state)
{
    struct console *console = *state;
    start_long(console, 20000);
    console_type(console, ENTER "/line 7777;" ENTER);
    assert_shows(console, "line 7778;");
    assert_in_range(console->fetches, 2, 4);
    console_type(console, "/e (15001|x);" ENTER);
    assert_shows(console, "line 15002;");
    console_type(console, "/absent" ENTER);
    assert_shows(console, "No match");
}

static void assert_copies(struct console *console, const char *text)
{
    for (int i = 0; i < 40 && strstr(console_screen(console), "the host"); i++)
        console_settle(console);
    console_type(console, "Y");
    assert_string_equal(console->clipboard.data, text);
}

static void a_filter_reaches_what_is_not_in_memory_and_loses_no_line(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    for (int first = 0; first < 9000; first += 3000) {
        write_lines(console, id, first, first + 10, true);
        write_lines(console, id, first + 10, first + 2990, false);
        write_lines(console, id, first + 2990, first + 3000, true);
    }
    console->height = 70;
    console_type(console, ENTER);
    size_t fetches = console->fetches;
    console_type(console, "&777[67];");
    assert_int_equal(console->fetches, fetches);
    console_type(console, ENTER);
    assert_copies(console, "line 7776;\nline 7777;\n");
    fetches = console->fetches;
    console_type(console, ESC "&4444;" ENTER);
    assert_copies(console, "line 4444;");
    assert_in_range(console->fetches - fetches, 1, 6);
    console_type(console, ESC "&77;" ENTER "g" ESC "G");
    for (int page = 0; page < 300 && !strstr(console_screen(console), "Load weight"); page++)
        console_type(console, PAGE_UP);
    assert_saves_every_line_once(console, 9000);
}

static void lines_that_share_a_position_across_a_gap_are_found(void **state)
{
    struct console *console = *state;
    start_long(console, 3000);
    for (int i = 0; i < 8; i++) {
        int number = i % 4 + (i < 4 ? 50 : 2896);
        char *search = mem_printf(ENTER "/line %d;" ENTER "y" ESC, number);
        char *filter = mem_printf(ENTER "&line %d;" ENTER, number);
        char *line = mem_printf("line %d;", number);
        console_type(console, search);
        assert_string_equal(console->clipboard.data, line);
        console_type(console, filter);
        assert_copies(console, line);
        console_type(console, ESC ESC);
        free(search);
        free(filter);
        free(line);
    }
}

static void gaps_that_cannot_be_fetched_take_one_row_under_a_filter(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    console->ops.fetch_log = NULL;
    for (int i = 0; i < 100; i += 2) {
        write_lines(console, id, i, i + 1, true);
        write_lines(console, id, i + 1, i + 2, false);
    }
    console_type(console, ENTER "&line 0;" ENTER);
    assert_shows(console, "  line 0;");
}

static void a_fetch_may_fail_or_come_too_late(void **state)
{
    struct console *console = *state;
    start_long(console, 1000);
    console->refusal = "the link is down";
    console_type(console, ENTER "g" PAGE_DOWN PAGE_DOWN);
    assert_shows(console, "the link is down");
    assert_shows(console, "not fetched");
    console->refusal = NULL;
    console_feed(console, "j", 0);
    console_feed(console, ESC, 0);
    console_settle(console);
    assert_shows(console, "Enter log");
}

static void a_flood_neither_moves_nor_drops_the_line_being_read(void **state)
{
    struct console *console = *state;
    struct service_id id = start(console, "a", NULL);
    write_lines(console, id, 0, 100, true);
    console_type(console, ENTER PAGE_UP);
    for (int i = 0; i < 3000; i++) {
        console_log(console, id, true, "%d %0*d", i, 8000, 0);
        if (i % 100 == 0)
            assert_shows(console, "line 70;");
    }
    console_type(console, "&^x");
    assert_shows(console, "not fetched");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        console_test(it_follows_pauses_and_pages),
        console_test(a_long_line_wraps_or_scrolls_sideways),
        console_test(bars_repeats_and_noise_fold_until_raw),
        console_test(search_is_incremental_and_goes_round),
        console_test(filters_by_pattern_rank_and_level),
        console_test(it_jumps_to_the_cause_errors_and_phases),
        console_test(a_new_run_does_not_take_away_what_is_being_read),
        console_test(a_group_merges_in_time_order),
        console_test(scrolling_and_jumping_fetch_each_line_exactly_once),
        console_test(search_asks_the_host_for_what_is_not_in_memory),
        console_test(a_filter_reaches_what_is_not_in_memory_and_loses_no_line),
        console_test(lines_that_share_a_position_across_a_gap_are_found),
        console_test(gaps_that_cannot_be_fetched_take_one_row_under_a_filter),
        console_test(a_fetch_may_fail_or_come_too_late),
        console_test(a_flood_neither_moves_nor_drops_the_line_being_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
