/* `coldwatch monitor`: prints each change, for as long as it runs. */
#include "core/base/format.h"
#include "core/watch/changes.h"
#include "tui/commands/commands.h"
#include "tui/commands/monitor/metrics_server.h"
#include "tui/commands/runner.h"
#include "tui/commands/status/status_json.h"
#include "tui/notify/notifier.h"

struct monitor {
    bool json;
    struct changes *changes;
    struct metrics_server *server;
};

static void print_json(const struct change *change)
{
    cJSON *object = cJSON_CreateObject();
    json_add_text(object, "time", format_utc(change->wall_ms).text);
    json_add_text(object, "host", change->host);
    json_add_text(object, "service", change->service);
    json_add_text(object, "state", state_names[change->state]);
    json_add_text(object, "previous_state",
                  change->is_first ? NULL : state_names[change->previous_state]);
    json_add_text(object, "cause", cause_names[change->cause]);
    json_add_text(object, "text", change->text);
    json_print(object);
}

static void print_change(void *context, const struct change *change)
{
    const struct monitor *monitor = context;
    /* No service is known there yet that could show it. */
    bool is_never_reached =
        change->kind == CHANGE_LINK && change->state == STATE_UNKNOWN && change->is_first;
    if (!monitor->json)
        printf("%s  %s%s%s  %s\n", format_local(change->wall_ms).text, change->host,
               change->service ? "/" : "", change->service ? change->service : "", change->text);
    else if (change->kind == CHANGE_STATE || is_never_reached)
        print_json(change);
    fflush(stdout);
}

static void changed(struct runner *runner, void *context)
{
    struct monitor *monitor = context;
    if (!monitor->changes) {
        monitor->changes = changes_open(runner_watch(runner), print_change, monitor);
        if (monitor->server)
            metrics_server_attach(monitor->server, runner_watch(runner));
    }
    if (command_reader_has_left())
        runner_finish(runner, EXIT_DONE);
}

static void end(struct runner *runner, void *context)
{
    (void)runner;
    struct monitor *monitor = context;
    changes_close(monitor->changes);
    metrics_server_close(monitor->server);
    monitor->server = NULL;
}

enum exit_code command_monitor(const struct options *given, const struct profiles *profiles)
{
    struct options options = *given;
    struct monitor monitor = {.json = options.json};
    struct error error;
    options.on_states = options.on_states ? options.on_states : NOTIFIER_EVERY_OUTAGE;
    if (options.listen && !(monitor.server = metrics_server_open(options.listen, &error)))
        return command_fail(EXIT_USAGE, "%s", error.text);
    enum exit_code code = runner_run(
        &options, profiles,
        &(struct task){.changed = changed, .end = end, .context = &monitor, .is_daemon = true});
    metrics_server_close(monitor.server);
    return code;
}
