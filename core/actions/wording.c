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

struct control wording_control(const struct service *service, enum action_verb verb)
{
    const char *login = service->host->info.login;
    return (struct control){verb,
                            verb_words[verb].plain,
                            &service->spec,
                            &service->run->unit,
                            service->host->name,
                            *login ? login : "USER",
                            ""};
}

void wording_commands(const struct profiles *profiles, const struct service *service,
                      enum action_verb verb, struct strbuf *out)
{
    struct strbuf raw = {0};
    struct strbuf processes = {0};
    add_pids_and_ports(service, &processes);
    struct control control = wording_control(service, verb);
    control.processes = processes.data;
    manager_of(service->spec.kind)->describe(&control, &raw);
    strbuf_free(&processes);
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
    const struct service_spec *spec = &service->spec;
    if (spec->placed.target)
        return mem_strdup(spec->placed.target);
    /* A bare name that no fleet file lists would be taken for a unit's. */
    if (spec->kind != SERVICE_DEFAULT && !manager_of(spec->kind)->has_own_commands)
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
    /* A start script's own complaints about rights are not ours to explain. */
    if (!is_about_rights(complaint) || text_starts_with(complaint, "the start command"))
        return;
    struct control control = wording_control(service, ACTION_RESTART);
    const struct manager *manager = manager_of(service->spec.kind);
    if (manager->explain_rights)
        manager->explain_rights(&control, complaint, out);
    else
        strbuf_puts(out, "\nLog in as the user that it runs as.");
    strbuf_printf(out, "\nOr use --sudo, with this in sudoers: %s ALL=(root) NOPASSWD: /bin/sh",
                  control.login);
}
