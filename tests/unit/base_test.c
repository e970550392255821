#include <string.h>

#include "core/base/format.h"
#include "core/base/jsonfile.h"
#include "core/base/mem.h"
#include "core/base/pattern.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "tests/support/test.h"

static void assert_cleans_to(const char *raw, const char *expected)
{
    struct strbuf out = {0};
    text_clean(&out, raw, strlen(raw));
    assert_string_equal(strbuf_text(&out), expected);
    strbuf_free(&out);
}

static void cleaning_drops_what_a_terminal_would_obey(void **state)
{
    (void)state;
    assert_cleans_to("\033[1;36m(pid=7)\033[0m up", "(pid=7) up");
    assert_cleans_to("a\033]52;c;aGk=\007b\033]0;title\033\\c", "abc");
    assert_cleans_to("\033]0;never ends, error", "0;never ends, error");
    assert_cleans_to("c1\xc2\x9b"
                     "2J del\x7f",
                     "c12J del");
    assert_cleans_to("bad \xff byte, 日本\ttab", "bad \xef\xbf\xbd byte, 日本\ttab");
}

static void cleaning_any_bytes_twice_changes_nothing_more(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char raw[24];
        for (size_t i = 0; i < sizeof raw; i++)
            raw[i] = (char)(random_next(&seed) % 8 ? random_between(&seed, 32, 126)
                                                   : random_between(&seed, 0, 255));
        struct strbuf once = {0};
        text_clean(&once, raw, sizeof raw);
        for (size_t i = 0; i < once.length; i++)
            assert_true((unsigned char)once.data[i] >= 0x20 || once.data[i] == '\t');
        assert_lacks(strbuf_text(&once), "\x7f");
        assert_cleans_to(strbuf_text(&once), strbuf_text(&once));
        strbuf_free(&once);
    }
}

static void a_copy_never_cuts_a_character(void **state)
{
    (void)state;
    char out[6];
    text_copy(out, sizeof out, "日本語");
    assert_string_equal(out, "日");
    text_abridge(out, sizeof out, "12345");
    assert_string_equal(out, "12345");
    text_abridge(out, sizeof out, "1日本");
    assert_string_equal(out, "1...");
}

static void shell_words_stay_words(void **state)
{
    (void)state;
    struct strbuf out = {0};
    strbuf_shell_word(&out, "it's $(here)");
    strbuf_shell_word(&out, "");
    strbuf_shell_word(&out, "/srv/a.log");
    assert_string_equal(out.data, "'it'\\''s $(here)'''/srv/a.log");
    strbuf_free(&out);
}

static void figures_read_well(void **state)
{
    (void)state;
    assert_string_equal(format_span(130000).text, "2m10s");
    assert_string_equal(format_span(120000).text, "2m");
    assert_string_equal(format_stopwatch(48900).text, "0:48");
    assert_string_equal(format_stopwatch(8040000).text, "2h14m");
    assert_string_equal(format_count(-1549056).text, "-1,549,056");
    assert_string_equal(format_bytes(1200000000).text, "1.2 GB");
    assert_string_equal(format_mib(62668).text, "61.2G");
    assert_string_equal(format_mib(UNKNOWN).text, "?");
}

static void a_runaway_pattern_gives_up(void **state)
{
    (void)state;
    struct error error;
    struct pattern *pattern = pattern_new("^(a+)+$", PATTERN_PLAIN, &error);
    assert_false(pattern_matches(pattern, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"));
    assert_true(pattern_matches(pattern, "aaa"));
    pattern_free(pattern);
    assert_null(pattern_new("(", PATTERN_PLAIN, &error));
    assert_contains(error.text, "missing closing parenthesis");
}

static void a_group_never_cuts_a_character(void **state)
{
    (void)state;
    struct error error;
    struct span span;
    struct pattern *pattern = pattern_new("^..(...)", PATTERN_PLAIN, &error);
    assert_true(pattern_matches(pattern, "a漢字b"));
    assert_true(pattern_group(pattern, 1, &span));
    assert_int_equal(span.start, strlen("a"));
    assert_int_equal(span.length, strlen("漢字"));
    pattern_free(pattern);
}

static void a_long_line_is_searched_to_its_end_but_not_for_ever(void **state)
{
    (void)state;
    enum { SHORT = 1500, LONG = 200000 };
    struct error error;
    struct span span;
    struct pattern *word = pattern_new("(?<=a)bc\\b", PATTERN_PLAIN, &error);
    struct pattern *slow = pattern_new("(?=.*\\d.*)a", PATTERN_PLAIN, &error);
    char *line = memset(mem_alloc(LONG, 1), 'a', LONG);
    for (size_t at = 1; at + 3 <= SHORT; at++) {
        memcpy(line + at, (char[]){'b', 'c', ' '}, 3);
        assert_int_equal(pattern_search(word, line, SHORT, 0), SEARCH_FOUND);
        assert_true(pattern_group(word, 0, &span) && span.start == at);
        memset(line + at, 'a', 3);
    }
    assert_int_equal(pattern_search(word, line, LONG, 0), SEARCH_NONE);
    assert_int_equal(pattern_search(slow, line, LONG, 0), SEARCH_GAVE_UP);
    struct pattern *scanning = pattern_new("a[a-z]*+\\d", PATTERN_PLAIN, &error);
    assert_int_equal(pattern_search(scanning, line, LONG, 0), SEARCH_GAVE_UP);
    line[LONG - 1] = '1';
    assert_int_equal(pattern_search(scanning, line, LONG, 0), SEARCH_FOUND);
    assert_true(pattern_group(scanning, 0, &span) && span.length == LONG);
    pattern_free(scanning);
    free(line);
    pattern_free(word);
    pattern_free(slow);
}

static void json_errors_name_their_place(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbf// note\r\n{\"a\": [1, {\"x\": \"//\"},],\r\n"
                               " /* b */ \"hots\": 2,\r\n}";
    static const char *const keys[] = {"a", "hosts", "defaults"};
    struct error error;
    struct jsonfile *file = jsonfile_parse("f.json", text, sizeof text - 1, &error);
    assert_non_null(file);
    assert_false(
        jsonfile_check_keys(file, jsonfile_root(file), "it", keys, COUNT_OF(keys), &error));
    assert_string_equal(error.text,
                        "f.json:3:10: unknown key \"hots\" in it; did you mean \"hosts\"?");
    jsonfile_free(file);

    static const char broken[] = "{\"a\": 1\n \"b\": 2}";
    assert_null(jsonfile_parse("f.json", broken, sizeof broken - 1, &error));
    assert_contains(error.text, "f.json:2:2: not valid JSON; a comma");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleaning_drops_what_a_terminal_would_obey),
        cmocka_unit_test(cleaning_any_bytes_twice_changes_nothing_more),
        cmocka_unit_test(a_copy_never_cuts_a_character),
        cmocka_unit_test(shell_words_stay_words),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(a_runaway_pattern_gives_up),
        cmocka_unit_test(a_group_never_cuts_a_character),
        cmocka_unit_test(a_long_line_is_searched_to_its_end_but_not_for_ever),
        cmocka_unit_test(json_errors_name_their_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
