#include "core/actions/wording.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"

const struct verb_forms verb_words[] = {
    [ACTION_RESTART] = {"restart", "Restart", "restarting", "restarted"},
    [ACTION_STOP] = {"stop", "Stop", "stopping", "stopped"},
    [ACTION_START] = {"start", "Start", "starting", "started"},
};

static void unit_commands(const struct service *service, enum action_verb verb, struct strbuf *out)
{
    const char *tool = service->spec.kind == SERVICE_USER_UNIT ? "systemctl --user" : "systemctl";
    if (verb != ACTION_STOP) {
        if (service->run->unit.needs_reload)
            strbuf_printf(out, "%s daemon-reload; ", tool);
        strbuf_printf(out, "%s reset-failed ", tool);
        strbuf_shell_word(out, service->spec.source);
        strbuf_puts(out, "; ");
    }
    strbuf_printf(out, "%s %s --no-block ", tool, verb_words[verb].plain);
    strbuf_shell_word(out, service->spec.source);
}

/* Appends "pid 12 13, port 30000". */
static void add_pids_and_ports(const struct service *service, struct strbuf *out)
{
    enum { PIDS_SHOWN = 16 };
    const struct run *run = service->run;
    strbuf_printf(out, "pid %" PRId64, run->unit.main_pid);
    size_t others = 0;
    for (size_t i = 0; i < run->process_count; i++)
        if (run->processes[i].pid != run->unit.main_pid && ++others < PIDS_SHOWN)
            strbuf_printf(out, " %" PRId64, run->processes[i].pid);
    if (others >= PIDS_SHOWN)
        strbuf_printf(out, " and %zu more", others + 1 - PIDS_SHOWN);
    const char *label = ", port";
    for (size_t i = 0; i < service->host->socket_count; i++) {
        const struct socket_sample *socket = &service->host->sockets[i];
        if (socket->state == SOCKET_LISTENING && socket->owner == (int)service->id.service) {
            strbuf_printf(out, "%s %d", label, socket->port);
            label = "";
        }
    }
}

static void stop_commands(const struct service *service, struct strbuf *out)
{
    const char *stop = service->spec.stop;
    if (service->run->unit.activity == UNIT_ACTIVE) {
        strbuf_printf(out, stop ? "%s (to end " : "%s (",
                      stop ? stop : "kill -TERM, after 30 s -KILL");
        add_pids_and_ports(service, out);
        strbuf_putc(out, ')');
    } else if (stop) {
        strbuf_printf(out, "%s (no process of its own is seen)", stop);
    } else {
        strbuf_puts(out, "(no process to stop)");
    }
}

static void log_commands(const struct service *service, enum action_verb verb, struct strbuf *out)
{
    const struct service_spec *spec = &service->spec;
    if (verb != ACTION_START)
        stop_commands(service, out);
    if (verb == ACTION_STOP)
        return;
    strbuf_printf(out, "%ssetsid %s >>", verb == ACTION_RESTART ? "; " : "", spec->start);
    strbuf_shell_word(out, spec->source);
}

void wording_commands(const struct profiles *profiles, const struct service *service,
                      enum action_verb verb, struct strbuf *out)
{
    struct strbuf raw = {0};
    if (service->spec.kind == SERVICE_LOG) {
        log_commands(service, verb, &raw);
    } else if (service->spec.kind == SERVICE_CONTAINER) {
        strbuf_printf(&raw, "docker (or podman) %s ", verb_words[verb].plain);
        strbuf_shell_word(&raw, service->spec.source);
    } else {
        unit_commands(service, verb, &raw);
    }
    struct strbuf shown = {0};
    text_clean(&shown, raw.data, raw.length);
    secrets_mask(profiles, NULL, &shown);
    strbuf_puts(out, strbuf_text(&shown));
    if (service->host->wrapper)
        strbuf_printf(out, " (under %s)", service->host->wrapper);
    strbuf_free(&shown);
    strbuf_free(&raw);
}

char *wording_target(const struct service *service)
{
    /* A bare name that no fleet file lists would be taken for a unit's. */
    const struct service_spec *spec = &service->spec;
    if (spec->kind == SERVICE_CONTAINER || spec->kind == SERVICE_USER_UNIT)
        return mem_printf("%s/%s:%s", service->host->name, service_kind_names[spec->kind],
                          spec->source);
    return mem_printf("%s/%s", service->host->name, spec->name);
}

static bool is_about_rights(const char *complaint)
{
    static const char *const signs[] = {"authentication", "access denied", "permission denied",
                                        "not permitted"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(complaint, signs[i]))
            return true;
    return false;
}

void wording_missing_right(const struct service *service, const char *complaint, struct strbuf *out)
{
    /* A start script's own stderr_tail about rights are not ours to explain. */
    if (!is_about_rights(complaint) || text_starts_with(complaint, "the start command"))
        return;
    const char *login = *service->host->info.login ? service->host->info.login : "USER";
    if (service->spec.kind == SERVICE_UNIT) {
        strbuf_printf(out,
                      "\nTo allow it, put this polkit rule in "
                      "/etc/polkit-1/rules.d/50-coldwatch.rules on %s:\n"
                      "  polkit.addRule(function(action, subject) { if (subject.user == \"%s\" && ",
                      service->host->name, login);
        if (strcasestr(complaint, "reload"))
            strbuf_puts(out, "action.id == \"org.freedesktop.systemd1.reload-daemon\"");
        else
            strbuf_printf(out,
                          "action.id == \"org.freedesktop.systemd1.manage-units\" && "
                          "action.lookup(\"unit\") == \"%s\"",
                          service->spec.source);
        strbuf_puts(out, ") return polkit.Result.YES; });");
    } else if (service->spec.kind == SERVICE_CONTAINER) {
        strbuf_printf(out, "\nTo allow it, run on %s: usermod -aG docker %s", service->host->name,
                      login);
    } else {
        strbuf_puts(out, "\nLog in as the user that it runs as.");
    }
    strbuf_printf(out, "\nOr use --sudo, with this in sudoers: %s ALL=(root) NOPASSWD: /bin/sh",
                  login);
}
