#include "core/transport/ssh_config/ssh_lookup.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/stderr_tail.h"
#include "core/base/timer.h"
#include "core/transport/pacer.h"
#include "core/transport/shared.h"
#include "core/transport/ssh_config/lookup_shell.h"
#include "core/transport/ssh_config/ssh_cache.h"

enum { HOLD_MS = 500, DEADLINE_MS = 20000, NOT_INSTALLED = 127 };

struct ssh_lookup {
    struct transport *transport;
    const struct host_spec *host;
    ssh_lookup_fn *done;
    void *context;
    struct timer *timer;
    struct names arguments;
    uint64_t stamp;
    struct turn *turn;
    struct lookup_shell *shell;
};

void ssh_lookup_cancel(struct ssh_lookup *lookup)
{
    if (!lookup)
        return;
    lookup_shell_cancel(lookup->shell);
    turn_end(lookup->turn);
    names_clear(&lookup->arguments);
    timer_free_then(lookup->timer, free);
}

static void finish(struct ssh_lookup *lookup, struct ssh_settings *settings,
                   enum link_failure failure, const char *error)
{
    ssh_lookup_cancel(lookup);
    lookup->done(lookup->context, settings, failure, error);
}

static void on_answer(void *context, int exit_status, const char *text, const struct strbuf *errors)
{
    struct ssh_lookup *lookup = context;
    lookup->shell = NULL;
    if (exit_status == NOT_INSTALLED) {
        finish(lookup, NULL, LINK_FAILURE_CONFIG,
               "there is no `ssh` on PATH to read ssh config with; install OpenSSH's client");
        return;
    }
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
    char *said = stderr_tail_summary(errors);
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
    bool may_run_programs = !lookup->stamp; /* No config with a `Match exec` has one. */
    lookup->shell = lookup_shell_run(lookup->transport->lookup_shells, &lookup->arguments,
                                     may_run_programs, on_answer, lookup, &cause);
    if (lookup->shell)
        timer_call(lookup->timer, on_deadline, DEADLINE_MS);
    else
        finish(lookup, NULL, LINK_FAILURE_CONNECT, cause.text);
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
