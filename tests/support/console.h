/* The dashboard without a terminal or a clock: keys go in as a terminal's bytes, and the screen
 * comes out as text. Its fleet is the demo's, or one that the test sends event by event. */
#ifndef CW_TESTS_SUPPORT_CONSOLE_H
#define CW_TESTS_SUPPORT_CONSOLE_H
#include "core/sources/demo/demo.h"
#include "tests/support/test.h"
#include "tui/views/ui.h"

#define ENTER "\r"
#define ESC "\033"
#define UP "\033[A"
#define PAGE_UP "\033[5~"
#define PAGE_DOWN "\033[6~"

enum { CONSOLE_HOSTS_MAX = 8 };

/* A host's whole log, of which the model may have been sent only a part. */
struct console_journal {
    struct log_line *lines;
    size_t count;
};

struct console {
    struct source source;
    struct source_ops ops;
    struct source_context context;
    uv_loop_t loop;
    struct profiles *profiles;
    struct watch *watch;
    struct ui *ui;
    struct simulation *simulation;
    struct input_decoder decoder;
    struct canvas canvas;
    struct strbuf screen;
    int width, height;
    int64_t now_ms; /* The model's. */
    int64_t ui_ms;  /* The dashboard's, which keys advance. */
    bool stalled;   /* Frames do not reach the user. */

    struct console_journal journals[CONSOLE_HOSTS_MAX];
    int runs;
    int64_t restarts; /* What console_put says of automatic restarts. */
    struct console_reply **replies;
    size_t reply_count;
    const char *refusal; /* What the host answers to a command or a fetch, if set. */
    bool loses_commands; /* The link breaks under each. */
    size_t fetches;
    size_t cancellations;   /* Counted when the hosts would have answered. */
    struct strbuf commands; /* "restart 1/0;" for each that was sent. */
    struct strbuf clipboard;
    enum key_action request; /* The last that the dashboard passed on. */
    struct playback playback;
};

int console_setup(void **state); /* For cmocka: *state is a console of 100x30, with no host. */
int console_teardown(void **state);
#define console_test(name) cmocka_unit_test_setup_teardown(name, console_setup, console_teardown)

void console_play(struct console *console, const char *scenario, size_t hosts, int64_t seconds);

/* One key after another, each well after the last, with a frame and all answers in between. */
void console_type(struct console *console, const char *keys);
void console_feed(struct console *console, const char *bytes, int64_t after_ms); /* One read. */
void console_click(struct console *console, const char *text); /* Where that is on the screen. */
void console_settle(struct console *console);                  /* The hosts answer. */

void console_await(struct console *console, const char *text); /* Runs the loop until it shows. */

const char *console_screen(struct console *console);                     /* A fresh frame. */
const char *console_row_with(struct console *console, const char *text); /* Until the next frame. */
const char *console_text_in(struct console *console, unsigned mask, unsigned style);
#define assert_shows(console, part) assert_contains(console_screen(console), (part))
#define assert_hides(console, part) assert_lacks(console_screen(console), (part))

/* For a fleet of the test's own. A host is connected, and a service is an SGLang unit. */
size_t console_add_host(struct console *console, const char *name, const char *tag);
struct service_id console_add_service(struct console *console, size_t host, const char *name,
                                      const char *group);
void console_send(struct console *console, struct service_id id, struct event event);

void console_pass(struct console *console, int64_t ms); /* Every host is heard at its end. */

/* Stopped, starting, ready or failed; each but stopped as a new run. */
void console_put(struct console *console, struct service_id id, enum state state);

/* Writes a line to the host's journal, and to the model unless it is to be fetched. */
__attribute__((format(printf, 4, 5))) void
console_log(struct console *console, struct service_id id, bool sent, const char *format, ...);
#endif
