#include "tests/support/console.h"

#include <string.h>
#include <time.h>
#include <utf8proc.h>

#include "core/base/mem.h"
#include "tests/support/canvas_text.h"
#include "tests/support/console_source.h"
#include "tui/draw/pen.h"

enum { KEY_PAUSE_MS = 1000 };

static void on_changed(void *context)
{
    (void)context;
}

static void on_copy(void *context, const char *text)
{
    struct console *console = context;
    strbuf_clear(&console->clipboard);
    strbuf_puts(&console->clipboard, text);
}

static void on_request(void *context, enum key_action action)
{
    ((struct console *)context)->request = action;
}

static void on_input(void *context, const struct input *input)
{
    struct console *console = context;
    ui_input(console->ui, input, console->ui_ms);
}

int console_setup(void **state)
{
    struct console *console = *state = mem_alloc(1, sizeof *console);
    struct error error;
    setenv("TZ", "UTC", 1);
    setenv("XDG_STATE_HOME", "/dev/null", 1);
    tzset();
    uv_loop_init(&console->loop);
    console->width = 100;
    console->height = 30;
    console->ui_ms = 1000000;
    console->decoder = (struct input_decoder){.take = on_input, .context = console};
    console->profiles = profiles_load(NULL, &error);
    console->watch = watch_open(&(struct watch_options){.loop = &console->loop,
                                                        .profiles = console->profiles,
                                                        .open_source = console_source_open,
                                                        .source_options = console},
                                &error);
    console->ui = ui_new(&(struct ui_listener){on_changed, on_copy, on_request, console});
    ui_attach(console->ui, console->watch);
    return 0;
}

int console_teardown(void **state)
{
    struct console *console = *state;
    ui_detach(console->ui);
    watch_close(console->watch);
    uv_run(&console->loop, UV_RUN_DEFAULT);
    int busy = uv_loop_close(&console->loop);
    ui_free(console->ui);
    profiles_free(console->profiles);
    input_clear(&console->decoder);
    canvas_free(&console->canvas);
    strbuf_free(&console->screen);
    strbuf_free(&console->commands);
    strbuf_free(&console->clipboard);
    free(console);
    return busy;
}

const char *console_screen(struct console *console)
{
    canvas_reset(&console->canvas, console->width, console->height);
    ui_draw(console->ui, &console->canvas, console->ui_ms);
    if (!console->stalled)
        ui_shown(console->ui);
    strbuf_clear(&console->screen);
    canvas_text(&console->canvas, &console->screen);
    return console->screen.data;
}

void console_feed(struct console *console, const char *bytes, int64_t after_ms)
{
    console->ui_ms += after_ms;
    console_screen(console);
    input_feed(&console->decoder, bytes, strlen(bytes));
    if (!console->decoder.pasting)
        input_expire(&console->decoder);
    console_screen(console);
}

void console_type(struct console *console, const char *keys)
{
    while (*keys) {
        size_t length = (size_t)utf8proc_utf8class[(unsigned char)keys[0]];
        if (keys[0] == '\033' && keys[1] == '[')
            length = strcspn(keys, "ABCDZ~") + 1;
        char *key = mem_strndup(keys, length);
        console_feed(console, key, KEY_PAUSE_MS);
        console_settle(console);
        free(key);
        keys += length;
    }
    console->ui_ms += KEY_PAUSE_MS;
}

void console_await(struct console *console, const char *text)
{
    enum { PATIENCE_TURNS = 30 };
    for (int turn = 0; turn < PATIENCE_TURNS && !strstr(console_screen(console), text); turn++)
        uv_run(&console->loop, UV_RUN_ONCE);
    assert_shows(console, text);
}

const char *console_row_with(struct console *console, const char *text)
{
    assert_shows(console, text);
    char *screen = console->screen.data;
    char *row = strstr(screen, text);
    row[strcspn(row, "\n")] = '\0';
    while (row > screen && row[-1] != '\n')
        row--;
    return row;
}

void console_click(struct console *console, const char *text)
{
    const char *row = console_row_with(console, text);
    int y = 1;
    for (const char *at = console->screen.data; at < row; at++)
        y += *at == '\n';
    int x = 1 + columns_of_bytes(row, (size_t)(strstr(row, text) - row));
    char *report = mem_printf("\033[<0;%d;%dM\033[<0;%d;%dm", x, y, x, y);
    console_feed(console, report, KEY_PAUSE_MS);
    console->ui_ms += KEY_PAUSE_MS;
    free(report);
}

const char *console_text_in(struct console *console, unsigned mask, unsigned style)
{
    console_screen(console);
    strbuf_clear(&console->screen);
    for (int i = 0; i < console->width * console->height; i++) {
        const struct cell *cell = &console->canvas.cells[i];
        if ((cell->style & mask) == style && cell->code < 0x80)
            strbuf_putc(&console->screen, (char)cell->code);
    }
    while (console->screen.length && console->screen.data[console->screen.length - 1] == ' ')
        strbuf_truncate(&console->screen, console->screen.length - 1);
    return strbuf_text(&console->screen);
}
