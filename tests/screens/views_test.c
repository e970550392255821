/* Each view of the demo as text, at two sizes. After a change that is meant, rewrite the files with
 *   COLDWATCH_UPDATE_SCREENS=1 ./dev unit views_test
 * and read the diff. */
#include <stdio.h>
#include <string.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/random.h"
#include "tests/support/console.h"

struct screen {
    const char *name;
    const char *scenario;
    size_t hosts;
    int64_t seconds;
    const char *keys;
};

static const struct screen screens[] = {
    {"fleet", "tour", 0, 5, ""},
    {"cards", "stuck-node", 0, 5, ""},
    {"failed", "gpu-oom", 0, 120, ""},
    {"unreachable", "member-unreachable", 0, 60, ""},
    {"lost-gpu", "gpu-lost", 0, 60, ""},
    {"rows", "tour", 30, 5, "n"},
    {"map", "tour", 200, 5, "n"},
    {"filtered", "tour", 0, 5, "/@k2" ENTER "  "},
    {"log", "tour", 0, 5, ENTER},
    {"log-cause", "gpu-oom", 0, 120, ENTER},
    {"log-merged", "stuck-node", 0, 5, "Lt"},
    {"detail", "failed-check", 0, 5, "d"},
    {"detail-search", "failed-check", 0, 5, "d/kv" ENTER},
    {"plots", "quiet-compile", 0, 30, "d/VRAM" ENTER},
    {"evidence", "stuck-node", 0, 5, "e"},
    {"waterfall", "stuck-node", 0, 5, "w"},
    {"stacks", "stuck-node", 0, 5, "P"},
    {"question", "stuck-node", 0, 5, "R"},
    {"help", "stuck-node", 0, 5, "?"},
};

static void add_rendering(const struct screen *screen, int width, int height, struct strbuf *out)
{
    void *state;
    console_setup(&state);
    struct console *console = state;
    console->width = width;
    console->height = height;
    if (!screen->hosts) /* As the demo does. */
        ui_favour_cards(console->ui);
    console_play(console, screen->scenario, screen->hosts, screen->seconds);
    console_type(console, screen->keys);
    strbuf_printf(out, "==== %dx%d\n%s", width, height, console_screen(console));
    assert_int_equal(console_teardown(&state), 0);
}

static void print_first_difference(const char *held, const char *drawn)
{
    for (size_t length; strncmp(held, drawn, length = strcspn(held, "\n") + 1) == 0;) {
        held += length;
        drawn += length;
    }
    print_error("held:  %.*s\ndrawn: %.*s\n", (int)strcspn(held, "\n"), held,
                (int)strcspn(drawn, "\n"), drawn);
}

static void reads_as_it_is_held(void **state)
{
    const struct screen *screen = *state;
    struct strbuf drawn = {0};
    struct strbuf held = {0};
    struct error error;
    char *path = mem_printf("%s/screens/%s.txt", TESTS_DIR, screen->name);
    add_rendering(screen, 80, 24, &drawn);
    add_rendering(screen, 160, 48, &drawn);
    FILE *file = getenv("COLDWATCH_UPDATE_SCREENS") ? fopen(path, "w") : NULL;
    if (file) {
        fputs(drawn.data, file);
        fclose(file);
    }
    files_read(path, 1 << 20, &held, &error);
    bool same = strcmp(strbuf_text(&held), drawn.data) == 0;
    if (!same)
        print_first_difference(strbuf_text(&held), drawn.data);
    strbuf_free(&drawn);
    strbuf_free(&held);
    free(path);
    if (!same)
        fail_msg("%s.txt differs; if that is meant, set COLDWATCH_UPDATE_SCREENS=1", screen->name);
}

/* The sanitizers do most of the checking here. */
static void survives_any_key_at_any_size(void **state)
{
    static const char *const keys[] = {
        ENTER, ESC, ESC, UP, PAGE_UP, PAGE_DOWN, "\033[<0;9;6M", "\033[<64;1;1M", "\t", "語"};
    static const char letters[] = "hjklgG/?mLdewpPnNvo *fat&#cE[]yYrRx.0(";
    struct console *console = *state;
    uint64_t seed = 1;
    console_play(console, "tour", 0, 0);
    for (int step = 0; step < 3000; step++) {
        size_t pick = random_next(&seed) % (COUNT_OF(keys) + strlen(letters));
        bool tiny = random_next(&seed) % 2;
        if (step % 5 == 0) {
            console->width = (int)random_between(&seed, 1, tiny ? 24 : 250);
            console->height = (int)random_between(&seed, 1, tiny ? 8 : 70);
        }
        if (step % 20 == 0)
            console_play(console, NULL, 0, 1);
        char letter[2] = "";
        if (pick >= COUNT_OF(keys))
            letter[0] = letters[pick - COUNT_OF(keys)];
        console_feed(console, *letter ? letter : keys[pick], 200);
        if (step % 3 == 0)
            console_settle(console);
    }
    console->width = 80;
    console->height = 24;
    console_type(console, ESC ESC);
    assert_shows(console, "simulated");
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(screens) + 1] = {console_test(survives_any_key_at_any_size)};
    for (size_t i = 0; i < COUNT_OF(screens); i++)
        tests[i + 1] = (struct CMUnitTest){screens[i].name, reads_as_it_is_held,
                                           .initial_state = (void *)&screens[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
