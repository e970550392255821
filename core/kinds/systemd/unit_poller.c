#include "core/kinds/systemd/unit_poller.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/systemd/journal.h"
#include "core/kinds/systemd/unit_source.h"

enum { POLL_TICKS = 5, CALM_POLL_TICKS = 60, BLIND_POLL_TICKS = 2 };
enum { UNITS_PER_EXTRA_TICK = 3, NOT_INSTALLED = 127 };

struct systemd_instance {
    struct watched_host *host;
    enum service_kind kind;
    struct shell_job job;
    int64_t asked_tick;
    size_t asked_count; /* The job is about the units among this many services. */
};

struct unit_poller {
    struct systemd_instance managers[2];
};

/* A template would end the whole batch, and a glob would answer for any number of units. */
static bool names_one_unit(const char *name)
{
    return !strstr(name, "@.") && !text_is_glob(name);
}

static struct unit_source *asked_unit(const struct systemd_instance *manager, size_t index)
{
    const struct watched_service *service = manager->host->services[index];
    return service->spec.kind == manager->kind && names_one_unit(service->spec.source)
               ? unit_of(service)
               : NULL;
}

static void fail_all(const struct systemd_instance *manager, const char *problem)
{
    for (size_t i = 0; i < manager->asked_count; i++)
        if (asked_unit(manager, i))
            unit_source_take_failure(asked_unit(manager, i), problem);
}

static char *explain_failure(const struct systemd_instance *manager, const char *output, int status)
{
    if (status == NOT_INSTALLED)
        return mem_strdup(
            "this host has no systemctl: name the service's `container` or `log` in a fleet file");
    return mem_printf(
        "systemctl failed: %.*s%s", (int)strcspn(output, "\n") % 300, output,
        manager->kind == SERVICE_USER_UNIT
            ? ". Log in as the unit's user, and run loginctl enable-linger for that user"
            : "");
}

static void take_shows(void *context, char *output, int status)
{
    struct systemd_instance *manager = context;
    if (status != 0) {
        char *problem = explain_failure(manager, output, status);
        fail_all(manager, problem);
        free(problem);
        return;
    }
    const char *rest = output;
    for (size_t i = 0; i < manager->asked_count; i++) {
        struct unit_source *unit = asked_unit(manager, i);
        struct unit_show show = {0};
        if (unit && unit_show_parse(&rest, &show)) {
            unit_source_take_show(unit, &show, manager->job.started_ms,
                                  unit_show_edited_wall_ms(&show, output));
        } else if (unit) {
            unit_show_clear(&show);
            unit_source_take_failure(unit, "systemctl said nothing of this unit: check its name");
        }
    }
}

static bool is_due(const struct systemd_instance *manager)
{
    const struct watched_host *host = manager->host;
    int64_t count = 0;
    bool is_blind = false;
    for (size_t i = 0; i < host->service_count; i++) {
        const struct watched_service *service = host->services[i];
        struct unit_source *unit = asked_unit(manager, i);
        if (!unit && service->spec.kind == manager->kind && !service->is_state_sent)
            unit_source_take_failure(
                unit_of(service),
                "this names a template or a pattern: name one unit, such as vllm@0");
        if (!unit)
            continue;
        if (!unit->is_shown || service->wants_check)
            return true;
        is_blind |= unit->is_missing || !journal_is_readable(journal_of(host), unit);
        count++;
    }
    int64_t last_tick = manager->asked_tick + count / UNITS_PER_EXTRA_TICK;
    return count > 0 && (is_blind ? host->tick >= last_tick + BLIND_POLL_TICKS
                                  : host_poll_is_due(host, last_tick, POLL_TICKS, CALM_POLL_TICKS));
}

static void advance_manager(struct systemd_instance *manager)
{
    static const struct job_handlers handlers = {.done = take_shows};
    struct watched_host *host = manager->host;
    if (job_hangs(&manager->job, HANG_TICKS))
        fail_all(manager, "systemctl does not answer: systemd or D-Bus may be hung");
    if (job_runs(&manager->job) || !is_due(manager))
        return;
    manager->asked_tick = host->tick;
    manager->asked_count = host->service_count;
    struct strbuf *request =
        mux_job(&host->mux, &manager->job, &handlers, manager,
                manager->kind == SERVICE_UNIT ? "show_units system" : "show_units user");
    for (size_t i = 0; i < host->service_count; i++) {
        if (!asked_unit(manager, i))
            continue;
        host->services[i]->wants_check = false;
        remote_word(request, host->services[i]->spec.source);
    }
}

static void unit_poller_advance(void *part)
{
    struct unit_poller *poller = part;
    for (size_t i = 0; i < COUNT_OF(poller->managers); i++)
        advance_manager(&poller->managers[i]);
}

static const struct part_ops ops = {
    .free = free,
    .advance = unit_poller_advance,
};

void unit_poller_add(struct watched_host *host)
{
    struct unit_poller *poller = mem_alloc(1, sizeof *poller);
    poller->managers[0] = (struct systemd_instance){.host = host, .kind = SERVICE_UNIT};
    poller->managers[1] = (struct systemd_instance){.host = host, .kind = SERVICE_USER_UNIT};
    parts_add(&host->parts, &ops, poller);
}
