#include <string.h>
#include <utf8proc.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "tests/support/canvas_text.h"
#include "tests/support/test.h"
#include "tui/draw/ascii.h"
#include "tui/draw/pen.h"
#include "tui/draw/theme.h"
#include "tui/log/lines.h"
#include "tui/log/query.h"

static void assert_reads(struct canvas *canvas, const char *expected)
{
    struct strbuf text = {0};
    canvas_text(canvas, &text);
    assert_string_equal(text.data, expected);
    strbuf_free(&text);
    canvas_free(canvas);
}

static void characters_keep_their_columns(void **state)
{
    (void)state;
    static const char *const rows[] = {"語語語語", "e\u0301abcde", "a\033\xc2\x9b\xff"};
    struct canvas canvas = {0};
    struct rect area = {0, 0, 6, 4};
    canvas_reset(&canvas, 6, 4);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct pen pen = pen_next(&canvas, &area);
        pen_text(&pen, STYLE_TEXT, rows[i]);
    }
    struct pen pen = pen_next(&canvas, &area);
    pen_text(&pen, STYLE_TEXT, "語語語");
    pen.x = 1;
    pen_text(&pen, STYLE_TEXT, "ab"); /* Over a half of each of two. */
    assert_reads(&canvas, "語語…\ne\u0301abcde\na \xef\xbf\xbd\xef\xbf\xbd\n ab 語\n");
}

static void paragraphs_wrap_between_words(void **state)
{
    (void)state;
    struct canvas canvas = {0};
    struct rect area = {0, 0, 8, 5};
    canvas_reset(&canvas, 8, 5);
    pen_paragraph(&canvas, &area, 5, STYLE_TEXT, "one two\nunbreakable and then some more");
    assert_reads(&canvas, "one two\nunbreaka\nble and\nthen\nsome mo…\n");
}

static void every_glyph_of_every_screen_has_an_ascii_form(void **state)
{
    (void)state;
    size_t count;
    char **paths = files_list(TESTS_DIR "/screens", ".txt", &count);
    assert_true(count > 0);
    for (size_t i = 0; i < count; i++) {
        struct strbuf text = {0};
        struct error error;
        assert_true(files_read(paths[i], 1 << 20, &text, &error));
        for (const char *at = text.data; *at;) {
            int32_t code;
            at += utf8proc_iterate((const uint8_t *)at, -1, &code);
            if (code != '?' && ascii_for(code) == '?')
                fail_msg("U+%X in %s", (unsigned)code, paths[i]);
        }
        strbuf_free(&text);
    }
    mem_free_strings(paths, count);
}

static void a_cut_is_no_full_stop_in_ascii(void **state)
{
    (void)state;
    struct canvas canvas = {0};
    canvas_reset(&canvas, 4, 1);
    struct pen pen = pen_at(&canvas, (struct rect){0, 0, 4, 1}, 0);
    pen_text(&pen, STYLE_TEXT, "failed");
    assert_int_equal(ascii_for(canvas_cell(&canvas, 3, 0)->code), '~');
    canvas_free(&canvas);
}

static void every_theme_can_be_read_in_every_palette(void **state)
{
    (void)state;
    static const char *const names[] = {"default",       "dark",         "light",
                                        "high-contrast", "colour-blind", "mono"};
    static const int palettes[] = {256, 16, 8, 0};
    struct themes themes;
    struct error error;
    assert_true(themes_load(&themes, NULL, &error));
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(palettes); i++) {
        const struct theme *theme = themes_find(&themes, names[i / COUNT_OF(palettes)], &error);
        int palette = palettes[i % COUNT_OF(palettes)];
        assert_non_null(theme);
        for (unsigned role = 0; role < 2 * STYLE_ROLE_COUNT; role++) {
            struct look look =
                theme_look(theme, role / 2 | (role % 2 ? STYLE_SELECTED : 0), palette);
            assert_true(look.foreground < palette && look.background < palette);
            assert_true(look.foreground != look.background || look.foreground == COLOUR_DEFAULT);
        }
        struct look plain = theme_look(theme, STYLE_TEXT, palette);
        struct look selected = theme_look(theme, STYLE_SELECTED, palette);
        assert_true(selected.reverse || selected.background != plain.background);
    }
    assert_int_equal(theme_look(themes.items, STYLE_TEXT, 256).background, COLOUR_DEFAULT);
    themes_clear(&themes);
}

static void a_theme_extends_another_and_a_bad_one_names_its_place(void **state)
{
    (void)state;
    static const char *const bad[][2] = {
        {"{\n\"styles\": {\"redy\": 1}}", "t.json:2:12"},
        {"{\"styles\": {\"redy\": 1}}", "ready"},
        {"{\"styles\": {\"bad\": \"#12\"}}", "#rrggbb"},
        {"{\"styles\": {\"bad\": 256}}", "0 to 255"},
        {"{\"styles\": {\"bad\": {\"bold\": 1}}}", "true or false"},
        {"{\"extends\": \"drak\"}", "dark"},
        {"{\"version\": 2}", "version"},
        {"[]", "t.json:1:1"},
        {"{\"styles\": ", "t.json:1"},
    };
    static const char good[] =
        "{\"version\": 1, \"extends\": \"dark\", // mine\n\"styles\": {\"ready\": \"#ff0000\",}}";
    struct themes themes;
    struct error error;
    assert_true(themes_load(&themes, "/nonexistent", &error));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(themes_add(&themes, "t.json", bad[i][0], strlen(bad[i][0]), &error));
        assert_contains(error.text, bad[i][1]);
    }
    assert_true(themes_add(&themes, "/home/mine.json", good, strlen(good), &error));
    struct look look = theme_look(themes_find(&themes, "mine", &error), STYLE_READY, 256);
    assert_int_equal(look.foreground, 196);
    assert_int_equal(look.background, 233);
    themes_clear(&themes);
}

static void the_host_is_asked_only_for_text_that_every_match_has(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"out of memory", "out of memory"},
                                           {"torch.distributed", "distributed"},
                                           {"^ab.*errors?$", "error"},
                                           {"café?", "caf"},
                                           {"a|b", NULL},
                                           {"TP[0-7]", NULL},
                                           {".*", NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *literal = query_literal(cases[i][0]);
        assert_string_equal(literal ? literal : "none", cases[i][1] ? cases[i][1] : "none");
        free(literal);
    }
}

static void lines_are_alike_only_in_close_measurements(void **state)
{
    (void)state;
    assert_true(log_alike("took 56.12 s, free 9.99 GB", "took 57.9 s, free 10.01 GB"));
    assert_false(log_alike("free 20.11 GB", "free 2.11 GB"));
    assert_false(log_alike("GPU 100 failed", "GPU 101 failed"));
    assert_false(log_alike("peer 10.0.200.5", "peer 10.0.200.6"));
    assert_false(log_alike("port 1", "port 12"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_keep_their_columns),
        cmocka_unit_test(paragraphs_wrap_between_words),
        cmocka_unit_test(every_glyph_of_every_screen_has_an_ascii_form),
        cmocka_unit_test(a_cut_is_no_full_stop_in_ascii),
        cmocka_unit_test(every_theme_can_be_read_in_every_palette),
        cmocka_unit_test(a_theme_extends_another_and_a_bad_one_names_its_place),
        cmocka_unit_test(the_host_is_asked_only_for_text_that_every_match_has),
        cmocka_unit_test(lines_are_alike_only_in_close_measurements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
