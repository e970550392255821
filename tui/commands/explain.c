/* `coldwatch explain FILE|-`: what a saved log says of its last run. */
#include "core/base/mem.h"
#include "core/sources/saved/saved_log.h"
#include "tui/commands/commands.h"
#include "tui/commands/explain_report.h"
#include "tui/commands/session.h"
#include "tui/commands/status_json.h"

static void add_duration(cJSON *object, const char *key, int64_t ms)
{
    cJSON_AddItemToObject(
        object, key, is_known(ms) ? cJSON_CreateNumber((double)ms / 1000) : cJSON_CreateNull());
}

static cJSON *json_node(const struct service_status *status)
{
    const struct run *run = status->service->run;
    const struct summary *summary = run->summary;
    cJSON *object = json_service(status, true);
    cJSON_ReplaceItemInObject(object, "run", cJSON_CreateNull());
    json_add_int(object, "cause_line_number", status->cause_position);
    json_add_int(object, "runs", (int64_t)run->serial);
    cJSON *phases = cJSON_AddArrayToObject(object, "phases");
    for (size_t i = 0; status->phase && i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        cJSON *item = cJSON_CreateObject();
        json_add_text(item, "phase", phase_names[span->phase]);
        add_duration(item, "begin_s", span_between(summary->spans[0].begin_ms, span->begin_ms));
        add_duration(item, "duration_s", explain_span_ms(summary, i));
        json_add_int(item, "line", span->position);
        cJSON_AddItemToArray(phases, item);
    }
    return object;
}

static bool read_expectations(const struct selection *selection, const struct profiles *profiles,
                              struct service_spec *spec, struct error *error)
{
    for (size_t i = 0; i < selection->expect_count; i++)
        if (!check_parse(selection->expects[i], ARRAY_PUSH(spec->expect, spec->expect_count),
                         error))
            return false;
    return check_refuse_secrets(profiles, spec->expect, spec->expect_count, error);
}

enum exit_code command_explain(const struct options *options, const struct profiles *profiles)
{
    struct error error;
    struct service_spec spec = {.name = mem_strdup(options->selection.targets[0]),
                                .engine = mem_strdup(options->engine),
                                .kind = SERVICE_LOG};
    struct watch *watch = NULL;
    if ((!spec.engine || profiles_find(profiles, spec.engine, &error)) &&
        read_expectations(&options->selection, profiles, &spec, &error))
        watch = session_watch_source(options, profiles, saved_open, &spec);
    else
        command_fail(EXIT_USAGE, "%s", error.text);
    service_spec_clear(&spec);
    const struct service_status *status = watch ? watch_judgement(watch)->hosts->services : NULL;
    if (status && options->json)
        json_print(json_node(status));
    else if (status)
        explain_report(status, options->args);
    session_end(watch);
    return status ? EXIT_DONE : EXIT_USAGE;
}
