#include "tui/terminal/terminal.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/os/handles.h"
#include "core/base/text.h"
#include "tui/terminal/escapes.h"
#include "tui/terminal/painter.h"
#include "tui/terminal/tty.h"

enum { BACKLOG_MAX_BYTES = 1 << 20, FALLBACK_WIDTH = 80, FALLBACK_HEIGHT = 24 };

static const int watched_signals[] = {SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP};

struct terminal {
    struct terminal_listener listener;
    int descriptor;
    struct painter *painter;
    struct canvas canvas;
    struct input_decoder decoder;
    struct strbuf output; /* What the terminal has not taken yet. */
    bool frame_in_output;
    bool frame_owed; /* One fell due while output was waiting. */
    bool closed;
    uv_process_t *borrower; /* The program that has the terminal, or NULL. */
    void (*returned)(void *context, int status);
    char *title;
    char *title_sent;
    uv_poll_t poll;
    int poll_events;
    uv_timer_t frame_timer;
    uv_timer_t input_timer;
    uv_signal_t signals[COUNT_OF(watched_signals)];
    int open_handles;
};

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch_for(struct terminal *terminal, int events)
{
    if (events != terminal->poll_events)
        uv_poll_start(&terminal->poll, events, on_ready);
    terminal->poll_events = events;
}

static void flush(struct terminal *terminal)
{
    struct strbuf *output = &terminal->output;
    ssize_t written =
        output->length ? write(terminal->descriptor, output->data, output->length) : 0;
    if (written < 0 && errno != EAGAIN && errno != EINTR) {
        terminal->listener.ended(terminal->listener.context, SIGHUP);
        return;
    }
    strbuf_drop_front(output, written > 0 ? (size_t)written : 0);
    watch_for(terminal, output->length ? UV_READABLE | UV_WRITABLE : UV_READABLE);
    if (output->length)
        return;
    if (terminal->frame_in_output)
        terminal->listener.shown(terminal->listener.context);
    terminal->frame_in_output = false;
    if (terminal->frame_owed)
        terminal_draw_within(terminal, 0);
}

static void draw(struct terminal *terminal)
{
    uv_timer_stop(&terminal->frame_timer);
    terminal->frame_owed = terminal->frame_in_output;
    if (terminal->frame_owed || terminal->borrower)
        return;
    struct winsize size = {0};
    ioctl(terminal->descriptor, TIOCGWINSZ, &size);
    canvas_reset(&terminal->canvas, size.ws_col ? size.ws_col : FALLBACK_WIDTH,
                 size.ws_row ? size.ws_row : FALLBACK_HEIGHT);
    const struct theme *theme =
        terminal->listener.draw(terminal->listener.context, &terminal->canvas);
    painter_paint(terminal->painter, &terminal->canvas, theme, &terminal->output);
    if (terminal->title && !text_equal(terminal->title, terminal->title_sent))
        escapes_title(&terminal->output, terminal->title, painter_is_unicode(terminal->painter));
    mem_set_string(&terminal->title_sent, terminal->title);
    terminal->frame_in_output = true;
    flush(terminal);
}

static void on_frame_due(uv_timer_t *timer)
{
    draw(timer->data);
}

void terminal_draw_within(struct terminal *terminal, uint64_t delay_ms)
{
    uv_timer_t *timer = &terminal->frame_timer;
    if (!terminal->closed &&
        (!uv_is_active((uv_handle_t *)timer) || uv_timer_get_due_in(timer) > delay_ms))
        uv_timer_start(timer, on_frame_due, delay_ms, 0);
}

void terminal_draw_now(struct terminal *terminal)
{
    draw(terminal);
}

void terminal_repaint(struct terminal *terminal)
{
    painter_forget(terminal->painter);
    terminal_draw_within(terminal, 0);
}

static void on_input(void *context, const struct input *input)
{
    struct terminal *terminal = context;
    if (!terminal->closed && !terminal->borrower)
        terminal->listener.input(terminal->listener.context, input);
}

static void read_input(struct terminal *terminal, bool overdue);

static void on_input_overdue(uv_timer_t *timer)
{
    read_input(timer->data, true);
}

/* Even when overdue it reads first: the rest may be there, and only the loop was late. */
static void read_input(struct terminal *terminal, bool overdue)
{
    char bytes[4096];
    ssize_t got = read(terminal->descriptor, bytes, sizeof bytes);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        terminal->listener.ended(terminal->listener.context, SIGHUP);
    else if (got > 0)
        input_feed(&terminal->decoder, bytes, (size_t)got);
    else if (overdue)
        input_expire(&terminal->decoder);
    if (terminal->closed || terminal->borrower)
        return;
    unsigned patience_ms = input_patience_ms(&terminal->decoder);
    uv_update_time(terminal->poll.loop);
    if (patience_ms)
        uv_timer_start(&terminal->input_timer, on_input_overdue, patience_ms, 0);
    else
        uv_timer_stop(&terminal->input_timer);
    if (!terminal->decoder.pasting)
        draw(terminal);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct terminal *terminal = poll->data;
    if (status < 0)
        terminal->listener.ended(terminal->listener.context, SIGHUP);
    if (!terminal->closed && (events & UV_READABLE))
        read_input(terminal, false);
    if (!terminal->closed && !terminal->borrower && (events & UV_WRITABLE))
        flush(terminal);
}

static void enter(struct terminal *terminal, bool from_shell)
{
    struct strbuf farewell = {0};
    escapes_leave(&farewell);
    painter_leave(&farewell);
    tty_take(terminal->descriptor, strbuf_text(&farewell));
    strbuf_free(&farewell);
    if (from_shell)
        painter_enter(&terminal->output);
    escapes_enter(&terminal->output, from_shell);
    mem_set_string(&terminal->title_sent, NULL);
    terminal_repaint(terminal);
}

/* whom is as for kill. */
static void stop_until_resumed(struct terminal *terminal, pid_t whom)
{
    struct sigaction ours;
    strbuf_clear(&terminal->output);
    terminal->frame_in_output = false;
    tty_give_back();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    kill(whom, SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    enter(terminal, true);
}

void terminal_suspend(struct terminal *terminal)
{
    stop_until_resumed(terminal, 0);
}

static void on_borrower_exit(uv_process_t *process, int64_t status, int number)
{
    struct terminal *terminal = process->data;
    handle_release(process);
    terminal->borrower = NULL;
    strbuf_clear(&terminal->output);
    enter(terminal, true);
    watch_for(terminal, UV_READABLE);
    terminal->returned(terminal->listener.context, number ? 128 + number : (int)status);
}

void terminal_lend(struct terminal *terminal, char **argv, void (*ended)(void *context, int status))
{
    uv_stdio_container_t streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = i < 2 ? i : 1};
    uv_process_options_t options = {.exit_cb = on_borrower_exit,
                                    .file = argv[0],
                                    .args = argv,
                                    .stdio_count = 3,
                                    .stdio = streams};
    terminal->frame_in_output = false;
    terminal->poll_events = 0;
    uv_poll_stop(&terminal->poll);
    uv_timer_stop(&terminal->input_timer);
    tty_give_back();
    terminal->borrower = mem_alloc(1, sizeof *terminal->borrower);
    terminal->borrower->data = terminal;
    terminal->returned = ended;
    if (uv_spawn(terminal->poll.loop, terminal->borrower, &options))
        on_borrower_exit(terminal->borrower, 127, 0);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct terminal *terminal = handle->data;
    if (terminal->borrower && number != SIGTERM && number != SIGHUP)
        return;
    if (number == SIGWINCH)
        terminal_repaint(terminal);
    else if (number == SIGTSTP)
        stop_until_resumed(terminal, getpid());
    else if (number == SIGCONT) /* After a SIGSTOP, the shell has put its own modes back. */
        enter(terminal, false);
    else
        terminal->listener.ended(terminal->listener.context, number);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct terminal *terminal = handle->data;
    if (--terminal->open_handles > 0)
        return;
    close(terminal->descriptor);
    painter_free(terminal->painter);
    canvas_free(&terminal->canvas);
    input_clear(&terminal->decoder);
    strbuf_free(&terminal->output);
    free(terminal->title);
    free(terminal->title_sent);
    free(terminal);
}

static void close_handle(struct terminal *terminal, void *handle)
{
    terminal->open_handles++;
    uv_close(handle, on_handle_closed);
}

void terminal_close(struct terminal *terminal)
{
    terminal->closed = true;
    if (terminal->borrower)
        uv_process_kill(terminal->borrower, SIGHUP);
    handle_release(terminal->borrower);
    tty_give_back();
    close_handle(terminal, &terminal->poll);
    close_handle(terminal, &terminal->frame_timer);
    close_handle(terminal, &terminal->input_timer);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        close_handle(terminal, &terminal->signals[i]);
}

struct terminal *terminal_open(uv_loop_t *loop, const struct terminal_listener *listener,
                               struct error *error)
{
    int descriptor = tty_open(error);
    if (descriptor < 0)
        return NULL;
    struct terminal *terminal = mem_alloc(1, sizeof *terminal);
    int failure = uv_poll_init(loop, &terminal->poll, descriptor);
    if (failure) {
        error_write(error, "cannot watch the terminal: %s", uv_strerror(failure));
        close(descriptor);
        free(terminal);
        return NULL;
    }
    terminal->listener = *listener;
    terminal->descriptor = descriptor;
    terminal->decoder = (struct input_decoder){.take = on_input, .context = terminal};
    uv_timer_init(loop, &terminal->frame_timer);
    uv_timer_init(loop, &terminal->input_timer);
    terminal->poll.data = terminal->frame_timer.data = terminal->input_timer.data = terminal;
    /* Before ncurses starts, so that it leaves these signals alone. */
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        uv_signal_init(loop, &terminal->signals[i]);
        terminal->signals[i].data = terminal;
        uv_signal_start(&terminal->signals[i], on_signal, watched_signals[i]);
    }
    terminal->painter = painter_new(error);
    if (!terminal->painter) {
        terminal_close(terminal);
        return NULL;
    }
    enter(terminal, true);
    watch_for(terminal, UV_READABLE);
    return terminal;
}

void terminal_set_title(struct terminal *terminal, const char *title)
{
    mem_set_string(&terminal->title, title);
}

void terminal_alert(struct terminal *terminal, const char *text)
{
    if (terminal->output.length < BACKLOG_MAX_BYTES)
        escapes_alert(&terminal->output, text, painter_is_unicode(terminal->painter));
    terminal_draw_within(terminal, 0);
}

void terminal_copy(struct terminal *terminal, const char *text)
{
    if (terminal->output.length < BACKLOG_MAX_BYTES)
        escapes_copy(&terminal->output, text);
    terminal_draw_within(terminal, 0);
}
