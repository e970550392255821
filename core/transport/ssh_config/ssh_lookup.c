#include "core/transport/ssh_config/ssh_lookup.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/base/timer.h"
#include "core/transport/child.h"
#include "core/transport/pacer.h"
#include "core/transport/shared.h"
#include "core/transport/ssh_config/ssh_cache.h"

enum { HOLD_MS = 500, DEADLINE_MS = 20000, MAX_OUTPUT_BYTES = 1 << 20 };

struct ssh_lookup {
    struct transport *transport;
    const struct host_spec *host;
    ssh_lookup_fn *done;
    void *context;
    struct timer *timer;
    struct names arguments;
    uint64_t stamp;
    struct turn *turn;
    struct byte_stream *child;
    struct strbuf output;
    struct strbuf errors;
};

void ssh_lookup_cancel(struct ssh_lookup *lookup)
{
    if (!lookup)
        return;
    byte_stream_drop(&lookup->child);
    turn_end(lookup->turn);
    names_clear(&lookup->arguments);
    strbuf_free(&lookup->output);
    strbuf_free(&lookup->errors);
    timer_free_then(lookup->timer, free);
}

static void finish(struct ssh_lookup *lookup, struct ssh_settings *settings,
                   enum link_failure failure, const char *error)
{
    ssh_lookup_cancel(lookup);
    lookup->done(lookup->context, settings, failure, error);
}

static void on_data(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct ssh_lookup *lookup = context;
    if (is_stderr)
        stderr_tail_add(&lookup->errors, bytes, length);
    else if (lookup->output.length < MAX_OUTPUT_BYTES)
        strbuf_add(&lookup->output, bytes, length);
}

static void on_ended(void *context, int exit_status)
{
    struct ssh_lookup *lookup = context;
    const char *text = strbuf_text(&lookup->output);
    struct ssh_settings *settings =
        exit_status == 0 ? ssh_settings_parse(text, ssh_settings_destination(lookup->host)) : NULL;
    if (settings) {
        struct transport *transport = lookup->transport;
        if (ssh_cache_stamp(transport->ssh_cache, uv_now(transport->loop)) == lookup->stamp)
            ssh_cache_put(lookup->stamp, &lookup->arguments, text);
        finish(lookup, settings, LINK_FAILURE_NONE, NULL);
        return;
    }
    struct error error;
    char *said = stderr_tail_summary(&lookup->errors);
    bool unresolved = strstr(said, "Could not resolve") != NULL; /* By CanonicalizeHostname. */
    error_write(&error, "ssh cannot read its settings: %s; check them with `ssh -G %s`", said,
                ssh_settings_destination(lookup->host));
    free(said);
    finish(lookup, NULL, unresolved ? LINK_FAILURE_NAME : LINK_FAILURE_CONFIG, error.text);
}

static void on_deadline(void *context)
{
    finish(context, NULL, LINK_FAILURE_NAME,
           "`ssh -G` did not end within 20s; check `Match exec` and CanonicalizeHostname in ssh "
           "config");
}

static void run_ssh(void *context)
{
    struct ssh_lookup *lookup = context;
    struct error cause;
    const char **argv = child_argv(&lookup->arguments);
    struct child_request request = {argv, .kill_on_close = true,
                                    .events = {on_data, on_ended, lookup}};
    lookup->child = child_start(lookup->transport->children, &request, &cause);
    free(argv);
    if (lookup->child) {
        lookup->child->ops->end_input(lookup->child);
        timer_call(lookup->timer, on_deadline, DEADLINE_MS);
    } else if (strstr(cause.text, "No such file")) {
        finish(lookup, NULL, LINK_FAILURE_CONFIG,
               "there is no `ssh` on PATH to read ssh config with; install OpenSSH's client");
    } else {
        finish(lookup, NULL, LINK_FAILURE_CONNECT, cause.text);
    }
}

static void begin(void *context)
{
    struct ssh_lookup *lookup = context;
    struct transport *transport = lookup->transport;
    const char *destination = ssh_settings_destination(lookup->host);
    struct error error;
    if (!ssh_settings_check(lookup->host, &error)) {
        finish(lookup, NULL, LINK_FAILURE_CONFIG, error.text);
        return;
    }
    ssh_settings_arguments(lookup->host, transport->ssh_config, true, &lookup->arguments);
    names_add(&lookup->arguments, "-GT");
    names_add(&lookup->arguments, destination);
    lookup->stamp = ssh_cache_stamp(transport->ssh_cache, uv_now(transport->loop));
    char *text = ssh_cache_get(lookup->stamp, &lookup->arguments);
    struct ssh_settings *settings = text ? ssh_settings_parse(text, destination) : NULL;
    free(text);
    if (settings)
        finish(lookup, settings, LINK_FAILURE_NONE, NULL);
    else
        lookup->turn = pacer_wait(transport->lookup_pacer,
                                  &(struct turn_request){"ssh -G", HOLD_MS, run_ssh, lookup});
}

struct ssh_lookup *ssh_lookup_start(struct transport *transport, const struct host_spec *host,
                                    ssh_lookup_fn *done, void *context)
{
    struct ssh_lookup *lookup = mem_alloc(1, sizeof *lookup);
    *lookup = (struct ssh_lookup){transport, host, done, context,
                                  .timer = timer_new(transport->loop, NULL, lookup)};
    timer_call(lookup->timer, begin, 0);
    return lookup;
}
