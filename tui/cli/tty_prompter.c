#include "tui/cli/tty_prompter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "core/base/mem.h"

struct tty_prompter {
    uv_poll_t poll;
    int input; /* Opened anew, since polling makes it non-blocking. */
    struct termios usual;
    struct prompt **queue; /* The first is on the screen. */
    size_t queue_length;
};

static void on_input(uv_poll_t *poll, int status, int events);

static void show_first(struct tty_prompter *tty)
{
    const struct prompt *prompt = tty->queue[0];
    tcgetattr(tty->input, &tty->usual);
    struct termios asking = tty->usual;
    if (prompt->kind == PROMPT_SECRET)
        asking.c_lflag = (asking.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(tty->input, TCSAFLUSH, &asking); /* What was typed ahead answers nothing. */
    fprintf(stderr, "%s %s", prompt->text, prompt->kind == PROMPT_CONFIRM ? "[y/N] " : "");
    uv_poll_start(&tty->poll, UV_READABLE, on_input);
}

static void remove_at(struct tty_prompter *tty, size_t index)
{
    memmove(tty->queue + index, tty->queue + index + 1,
            (--tty->queue_length - index) * sizeof *tty->queue);
    if (index > 0)
        return;
    uv_poll_stop(&tty->poll);
    tcsetattr(tty->input, TCSANOW, &tty->usual);
    if (tty->queue_length)
        show_first(tty);
}

static void on_input(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct tty_prompter *tty = poll->data;
    char line[1024];
    ssize_t length = status < 0 ? 0 : read(tty->input, line, sizeof line - 1);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    line[length > 0 ? length : 0] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    struct prompt *prompt = tty->queue[0];
    const char *reply = *line ? line : NULL;
    if (prompt->kind == PROMPT_CONFIRM)
        reply = strcasecmp(line, "y") == 0 || strcasecmp(line, "yes") == 0 ? "yes" : NULL;
    remove_at(tty, 0);
    prompt->answer(prompt, reply);
    for (volatile char *byte = line; byte < line + sizeof line; byte++)
        *byte = '\0';
}

static void ask(void *context, struct prompt *prompt)
{
    struct tty_prompter *tty = context;
    *ARRAY_PUSH(tty->queue, tty->queue_length) = prompt;
    if (tty->queue_length == 1)
        show_first(tty);
}

static void withdraw(void *context, struct prompt *prompt)
{
    struct tty_prompter *tty = context;
    for (size_t i = 0; i < tty->queue_length; i++) {
        if (tty->queue[i] == prompt) {
            if (i == 0)
                fputc('\n', stderr);
            remove_at(tty, i);
            return;
        }
    }
}

struct prompter tty_prompter_open(uv_loop_t *loop)
{
    const char *name = ttyname(STDIN_FILENO);
    int flags = O_RDONLY | O_NOCTTY | O_CLOEXEC;
    int input = name ? open(name, flags) : -1;
    if (name && input < 0)
        input = open("/dev/tty", flags); /* After su, the named device is another user's. */
    if (input < 0)
        return (struct prompter){0};
    struct tty_prompter *tty = mem_alloc(1, sizeof *tty);
    if (uv_poll_init(loop, &tty->poll, input) != 0) {
        close(input);
        free(tty);
        return (struct prompter){0};
    }
    tty->poll.data = tty;
    tty->input = input;
    return (struct prompter){ask, withdraw, tty};
}

static void on_closed(uv_handle_t *handle)
{
    struct tty_prompter *tty = handle->data;
    close(tty->input);
    free(tty->queue);
    free(tty);
}

void tty_prompter_close(struct prompter prompter)
{
    struct tty_prompter *tty = prompter.context;
    if (!tty)
        return;
    while (tty->queue_length)
        withdraw(tty, tty->queue[tty->queue_length - 1]);
    uv_close((uv_handle_t *)&tty->poll, on_closed);
}

bool tty_prompter_is_asking(struct prompter prompter)
{
    const struct tty_prompter *tty = prompter.context;
    return tty && tty->queue_length > 0;
}
