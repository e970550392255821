#include "core/sources/live/remote_script.h"

#include <string.h>

#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"

enum { OUTPUT_MAX_BYTES = 1 << 20 };

struct running {
    const struct profiles *profiles;
    struct command *command;
    struct strbuf output;
    size_t cut_bytes;
    void (*done)(void *state, const struct remote_script_result *result);
    void *state;
};

static void free_running(struct running *running)
{
    strbuf_free(&running->output);
    free(running->state);
    free(running);
}

static void cancel(void *work)
{
    command_cancel(((struct running *)work)->command);
    free_running(work);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    struct running *running = context;
    size_t room = OUTPUT_MAX_BYTES - running->output.length;
    size_t kept = length < room ? length : room;
    strbuf_add(&running->output, bytes, kept);
    running->cut_bytes += length - kept;
}

static void add_masked_lines(struct strbuf *out, const struct profiles *profiles, const char *text)
{
    struct secrets_state secrets = {0};
    struct strbuf line = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        strbuf_clear(&line);
        text_clean(&line, text, length);
        secrets_mask(profiles, &secrets, &line);
        strbuf_printf(out, "%s%s", out->length ? "\n" : "", strbuf_text(&line));
        text += length + (text[length] == '\n');
    }
    strbuf_free(&line);
}

static void on_done(void *context, const struct command_result *result)
{
    struct running *running = context;
    struct strbuf text = {0};
    add_masked_lines(&text, running->profiles, strbuf_text(&running->output));
    if (running->cut_bytes)
        strbuf_printf(&text, "\n[output cut: %zu more bytes]", running->cut_bytes);
    add_masked_lines(&text, running->profiles, result->errors ? result->errors : "");
    running->done(running->state, &(struct remote_script_result){result->end, result->exit_status,
                                                                 strbuf_text(&text)});
    strbuf_free(&text);
    free_running(running);
}

struct cancellation remote_script_run(struct remote remote, const struct remote_script *request)
{
    struct strbuf script = {0};
    if (request->needs_pids)
        collector_pids_script(remote.collector, remote.index, &script);
    strbuf_printf(&script, "\n%s%s", request->settings, embedded_text(request->script));

    struct running *running = mem_alloc(1, sizeof *running);
    running->profiles = remote.context->profiles;
    running->done = request->done;
    running->state = request->state;
    running->command =
        link_run(collector_link(remote.collector), &(struct command_request){
                                                       .script = script.data,
                                                       .timeout_ms = request->timeout_ms,
                                                       .output = on_output,
                                                       .done = on_done,
                                                       .context = running,
                                                   });
    strbuf_free(&script);
    return (struct cancellation){cancel, running};
}
