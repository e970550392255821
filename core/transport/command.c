#include "core/transport/command.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/base/timer.h"

enum {
    MAX_SHORT_RUNNING = 4, /* sshd allows ten channels. */
    START_DEADLINE_MS = 30000,
    MAX_HELD_INPUT = 1 << 20,
};

/* The script prints the marker as \100, so an echo or a trace of it cannot pass for it. */
#define MARKER "@coldwatch-runs@\n"
#define PRINT_MARKER "printf '\\n\\100coldwatch-runs\\100\\n'"
#define SET_PATH                                                                                   \
    "PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin; " \
    "export PATH; "

enum stage {
    STAGE_QUEUED,
    STAGE_WRAPPING, /* The outer sh has yet to take the line that enters sudo and `via`. */
    STAGE_SENT,
    STAGE_RUNNING,
    STAGE_OVER, /* `done` is about to be called. */
};

struct command {
    struct commands *commands;
    TAILQ_ENTRY(command) node;
    struct command_request request;
    char *script;
    enum stage stage;
    struct byte_stream *stream;
    struct timer *timer;
    uint64_t asked_ms;
    size_t matched[2];    /* How much of the marker has come, on stdout and on stderr. */
    struct strbuf held;   /* Input that waits until sh has read the whole script. */
    struct strbuf banner; /* What the login printed: the only clue when sh never runs. */
    struct strbuf errors;
    struct command_result result;
    bool cancelled;
};

static void start_waiting(struct commands *commands);

static void close_channel(struct command *command)
{
    if (!command->stream)
        return;
    byte_stream_drop(&command->stream);
    command->commands->short_running -= !command->request.keep_input;
}

static void destroy(struct command *command)
{
    close_channel(command);
    TAILQ_REMOVE(&command->commands->all, command, node);
    free(command->script);
    strbuf_free(&command->held);
    strbuf_free(&command->banner);
    strbuf_free(&command->errors);
    command->cancelled = true;
    timer_free_then(command->timer, free);
}

static void report(void *context)
{
    struct command *command = context;
    struct command_result result = command->result;
    char *errors = stderr_tail_lines(&command->errors);
    result.errors = errors;
    destroy(command);
    start_waiting(command->commands);
    if (command->request.done)
        command->request.done(command->request.context, &result);
    free(errors);
}

static void finish(struct command *command, enum command_end end, int exit_status, const char *why)
{
    if (why) {
        if (command->errors.length && command->errors.data[command->errors.length - 1] != '\n')
            strbuf_putc(&command->errors, '\n');
        strbuf_puts(&command->errors, why);
    }
    close_channel(command);
    command->stage = STAGE_OVER;
    command->result = (struct command_result){.end = end, .exit_status = exit_status};
    timer_call(command->timer, report, 0);
}

static void give_up(struct command *command, enum command_end end, const char *why)
{
    finish(command, command->stage < STAGE_SENT ? COMMAND_NOT_STARTED : end, -1, why);
}

static void on_deadline(void *context)
{
    struct command *command = context;
    char *why = mem_printf(
        command->stage == STAGE_RUNNING ? "no answer within %s" : "sh did not start within %s",
        format_span((int64_t)(uv_now(command->commands->loop) - command->asked_ms)).text);
    give_up(command, COMMAND_TIMED_OUT, why);
    free(why);
}

static void send_text(struct command *command, struct strbuf *text)
{
    command->stream->ops->write(command->stream, strbuf_text(text), text->length);
    strbuf_free(text);
}

/* sh parses the braces and the rest of their line before it runs any of it. So a script that is cut
 * short never runs, and once the marker is back, sh has nothing left to read ahead. */
static void send_script(struct command *command)
{
    struct strbuf text = {0};
    strbuf_puts(&text, "{ " SET_PATH PRINT_MARKER " >&2; " PRINT_MARKER "\n");
    strbuf_puts(&text, command->script);
    strbuf_puts(&text, command->request.keep_input ? "\n\n}; exit\n" : "\n\n} </dev/null; exit\n");
    send_text(command, &text);
    mem_set_string(&command->script, NULL);
    if (!command->request.keep_input)
        command->stream->ops->end_input(command->stream);
    command->stage = STAGE_SENT;
}

static void send_wrapper(struct command *command)
{
    const struct host_spec *host = command->commands->host;
    struct strbuf text = {0};
    strbuf_puts(&text, SET_PATH PRINT_MARKER "; exec ");
    if (host->sudo)
        strbuf_puts(&text, "sudo -n ");
    for (size_t i = 0; i < host->via_count; i++) {
        strbuf_shell_word(&text, host->via[i]);
        strbuf_putc(&text, ' ');
    }
    strbuf_puts(&text, "/bin/sh -s\n");
    send_text(command, &text);
    command->stage = STAGE_WRAPPING;
}

/* Gives how many bytes it took: up to the marker's end, or all. */
static size_t seek_marker(size_t *matched, const char *bytes, size_t length)
{
    size_t taken = 0;
    while (taken < length && *matched < strlen(MARKER)) {
        char byte = bytes[taken++];
        *matched = byte == MARKER[*matched] ? *matched + 1 : byte == MARKER[0];
    }
    return taken;
}

static void take_stderr(struct command *command, const char *bytes, size_t length)
{
    size_t taken = seek_marker(&command->matched[1], bytes, length);
    if (taken && command->matched[1] == strlen(MARKER)) {
        strbuf_clear(&command->errors);
        bytes += taken;
        length -= taken;
    }
    stderr_tail_add(&command->errors, bytes, length);
}

static void marker_came(struct command *command)
{
    strbuf_free(&command->banner);
    if (command->stage == STAGE_WRAPPING) {
        command->matched[0] = 0;
        send_script(command);
        return;
    }
    command->stage = STAGE_RUNNING;
    if (command->held.length)
        send_text(command, &command->held);
    if (!command->request.timeout_ms)
        timer_stop(command->timer);
}

static void on_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct command *command = context;
    if (is_stderr) {
        take_stderr(command, bytes, length);
        return;
    }
    while (length && command->stage != STAGE_RUNNING) {
        size_t taken = seek_marker(&command->matched[0], bytes, length);
        stderr_tail_add(&command->banner, bytes, taken);
        bytes += taken;
        length -= taken;
        if (command->matched[0] == strlen(MARKER))
            marker_came(command);
    }
    if (length && command->request.output)
        command->request.output(command->request.context, bytes, length);
}

static void explain_no_start(struct command *command, int exit_status)
{
    const struct host_spec *host = command->commands->host;
    char *said = stderr_tail_summary(command->errors.length ? &command->errors : &command->banner);
    bool wrapped = command->stage == STAGE_SENT && (host->sudo || host->via_count);
    struct strbuf *why = &command->errors;
    strbuf_clear(why);
    if (*said)
        strbuf_printf(why, "sh did not start: %s", said);
    else
        strbuf_puts(why, "sh did not start");
    if (wrapped && host->sudo && (!host->via_count || strstr(said, "sudo")))
        strbuf_printf(why,
                      "; allow it with the sudoers rule `%s ALL=(root) NOPASSWD: %s`, or do "
                      "without sudo",
                      command->commands->user ? command->commands->user : "USER",
                      host->via_count ? "ALL" : "/bin/sh");
    else if (wrapped && !*said && exit_status == 0)
        strbuf_puts(why, "; the `via` words must pass stdin on, as `docker exec -i` does");
    else if (wrapped)
        strbuf_puts(why, "; check the `via` words");
    else if (exit_status != STREAM_NO_STATUS)
        strbuf_puts(why, "; the login needs a shell that runs commands, and /bin/sh");
    free(said);
}

static void on_ended(void *context, int exit_status)
{
    struct command *command = context;
    if (command->stage >= STAGE_SENT && exit_status == STREAM_NO_STATUS) {
        give_up(command, COMMAND_LOST, "the host closed the stream");
    } else if (command->stage == STAGE_RUNNING) {
        finish(command, COMMAND_EXITED, exit_status, NULL);
    } else {
        explain_no_start(command, exit_status);
        finish(command, COMMAND_NOT_STARTED, exit_status, NULL);
    }
}

static void start(struct command *command)
{
    struct commands *commands = command->commands;
    struct error error;
    command->stream = commands->connection->ops->open_shell(
        commands->connection, &(struct byte_stream_events){on_data, on_ended, command}, &error);
    if (!command->stream) {
        give_up(command, COMMAND_NOT_STARTED, error.text);
        return;
    }
    commands->short_running += !command->request.keep_input;
    if (!command->request.timeout_ms)
        timer_call(command->timer, on_deadline, START_DEADLINE_MS);
    if (commands->host->sudo || commands->host->via_count)
        send_wrapper(command);
    else
        send_script(command);
}

static void start_waiting(struct commands *commands)
{
    struct command *command;
    TAILQ_FOREACH (command, &commands->all, node) {
        if (command->stage == STAGE_QUEUED &&
            (command->request.keep_input || commands->short_running < MAX_SHORT_RUNNING))
            start(command);
    }
}

struct command *commands_run(struct commands *commands, const struct command_request *request)
{
    struct command *command = mem_alloc(1, sizeof *command);
    *command = (struct command){.commands = commands,
                                .request = *request,
                                .script = mem_strdup(request->script),
                                .timer = timer_new(commands->loop, NULL, command),
                                .asked_ms = uv_now(commands->loop)};
    TAILQ_INSERT_TAIL(&commands->all, command, node);
    if (request->timeout_ms)
        timer_call(command->timer, on_deadline, request->timeout_ms);
    if (commands->connection)
        start_waiting(commands);
    else
        give_up(command, COMMAND_NOT_STARTED, "the host is not connected");
    return command;
}

void commands_disconnect(struct commands *commands, const char *why)
{
    struct command *command;
    TAILQ_FOREACH (command, &commands->all, node) {
        if (command->stage != STAGE_OVER)
            give_up(command, COMMAND_LOST, why);
    }
    commands->connection = NULL;
}

void commands_cancel(struct commands *commands)
{
    while (!TAILQ_EMPTY(&commands->all))
        destroy(TAILQ_FIRST(&commands->all));
}

void command_write(struct command *command, const char *bytes, size_t length)
{
    if (command->stage == STAGE_RUNNING)
        command->stream->ops->write(command->stream, bytes, length);
    else if (command->stage != STAGE_OVER && command->held.length + length <= MAX_HELD_INPUT)
        strbuf_add(&command->held, bytes, length);
}

void command_cancel(struct command *command)
{
    if (command->cancelled) /* From within its own `done`. */
        return;
    destroy(command);
    start_waiting(command->commands);
}
