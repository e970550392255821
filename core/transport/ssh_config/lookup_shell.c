#include "core/transport/ssh_config/lookup_shell.h"

#include <string.h>
#include <sys/queue.h>

#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/base/timer.h"

enum { KEPT_MS = 1000, MAX_OUTPUT_BYTES = 1 << 20 };

/* A NUL on each stream follows the command. On stdout, the exit status is the line before it. */
#define AFTER_COMMAND "</dev/null; printf '\\n%s\\000' $?; printf '\\000' >&2\n"

struct lookup_shells {
    uv_loop_t *loop;
    struct children *children;
    LIST_HEAD(, lookup_shell) all;
};

struct lookup_shell {
    LIST_ENTRY(lookup_shell) node;
    struct byte_stream *stream;
    struct timer *expiry;
    lookup_done_fn *done; /* NULL while it is idle. */
    void *context;
    struct strbuf output;
    struct strbuf errors;
    bool is_last_use;
    bool has_ended[2]; /* On stdout and on stderr. */
};

static void drop(void *context)
{
    struct lookup_shell *shell = context;
    if (!shell->done)
        child_spare(shell->stream); /* What a `Match exec` has started is the user's. */
    byte_stream_drop(&shell->stream);
    LIST_REMOVE(shell, node);
    strbuf_free(&shell->output);
    strbuf_free(&shell->errors);
    timer_free_then(shell->expiry, free);
}

static void answer(struct lookup_shell *shell)
{
    struct lookup_shell asked = *shell;
    *shell = (struct lookup_shell){.node = asked.node, asked.stream, asked.expiry};
    timer_set(shell->expiry, KEPT_MS, 0);
    const char *last_line = strrchr(strbuf_text(&asked.output), '\n');
    bool is_whole = last_line && asked.has_ended[0] && asked.output.length < MAX_OUTPUT_BYTES;
    int status = is_whole ? (int)strtol(last_line, NULL, 10) : STREAM_NO_STATUS;
    if (is_whole)
        strbuf_truncate(&asked.output, (size_t)(last_line - asked.output.data));
    if (asked.is_last_use || !asked.has_ended[0] || !asked.has_ended[1])
        drop(shell);
    asked.done(asked.context, status, strbuf_text(&asked.output), &asked.errors);
    strbuf_free(&asked.output);
    strbuf_free(&asked.errors);
}

static void on_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct lookup_shell *shell = context;
    if (!shell->done || shell->has_ended[is_stderr])
        return;
    size_t before_nul = strnlen(bytes, length);
    if (is_stderr)
        stderr_tail_add(&shell->errors, bytes, before_nul);
    else if (shell->output.length < MAX_OUTPUT_BYTES)
        strbuf_add(&shell->output, bytes, before_nul);
    shell->has_ended[is_stderr] = before_nul < length;
    if (shell->has_ended[0] && shell->has_ended[1])
        answer(shell);
}

static void on_ended(void *context, int exit_status)
{
    (void)exit_status;
    struct lookup_shell *shell = context;
    if (shell->done)
        answer(shell);
    else
        drop(shell);
}

static struct lookup_shell *idle_shell(struct lookup_shells *shells, struct error *error)
{
    struct lookup_shell *shell;
    LIST_FOREACH (shell, &shells->all, node)
        if (!shell->done)
            return shell;
    shell = mem_alloc(1, sizeof *shell);
    struct child_request request = {(const char *[]){"/bin/sh", "-s", NULL}, .kill_on_close = true,
                                    .events = {on_data, on_ended, shell}};
    shell->stream = child_start(shells->children, &request, error);
    if (!shell->stream) {
        free(shell);
        return NULL;
    }
    shell->expiry = timer_new(shells->loop, drop, shell);
    LIST_INSERT_HEAD(&shells->all, shell, node);
    return shell;
}

struct lookup_shell *lookup_shell_run(struct lookup_shells *shells, const struct names *words,
                                      bool may_leave_processes, lookup_done_fn *done, void *context,
                                      struct error *error)
{
    struct lookup_shell *shell = idle_shell(shells, error);
    if (!shell)
        return NULL;
    timer_stop(shell->expiry);
    shell->done = done;
    shell->is_last_use = may_leave_processes;
    shell->context = context;
    struct strbuf line = {0};
    for (size_t i = 0; i < words->count; i++) {
        strbuf_shell_word(&line, words->items[i]);
        strbuf_putc(&line, ' ');
    }
    strbuf_puts(&line, AFTER_COMMAND);
    shell->stream->ops->write(shell->stream, line.data, line.length);
    strbuf_free(&line);
    return shell;
}

void lookup_shell_cancel(struct lookup_shell *shell)
{
    if (shell)
        drop(shell);
}

struct lookup_shells *lookup_shells_new(uv_loop_t *loop, struct children *children)
{
    struct lookup_shells *shells = mem_alloc(1, sizeof *shells);
    *shells = (struct lookup_shells){.loop = loop, .children = children};
    return shells;
}

void lookup_shells_close(struct lookup_shells *shells)
{
    while (!LIST_EMPTY(&shells->all))
        drop(LIST_FIRST(&shells->all));
    free(shells);
}
