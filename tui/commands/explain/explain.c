/* `coldwatch explain`: what the saved logs of one or more nodes say of their last run. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/sources/saved/saved_log.h"
#include "tui/commands/commands.h"
#include "tui/commands/explain/explain_report.h"
#include "tui/commands/session.h"
#include "tui/commands/status/status_json.h"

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
        json_add_duration(item, "begin_s",
                          span_between(summary->spans[0].begin_ms, span->begin_ms));
        json_add_duration(item, "duration_s", explain_span_ms(summary, i));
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

/* A verdict on several logs begins with a name that only the judge has a use for. */
static const char *sentence_of(const struct verdict *verdict)
{
    static const char prefix[] = SAVED_GROUP_NAME ": ";
    return verdict->text + (text_starts_with(verdict->text, prefix) ? strlen(prefix) : 0);
}

static struct explanation explain(const struct judgement *judgement)
{
    const struct service_status *only = judgement->hosts->services;
    struct explanation whole = {.judgement = judgement, .subject = only, .state = only->state};
    struct strbuf sentence = {0};
    for (size_t i = judgement->verdict_count; i-- > 0;)
        if (!whole.verdict || !whole.verdict->deployment)
            whole.verdict = &judgement->verdicts[i];
    if (judgement->host_count > 1 && whole.verdict) {
        whole.subject = whole.verdict->subject;
        whole.state = whole.verdict->state;
        strbuf_puts(&sentence, sentence_of(whole.verdict));
    } else {
        strbuf_printf(&sentence, "%s: %s: %s.", only->service->host->name, state_names[only->state],
                      only->reason ? only->reason : "its log says no more");
    }
    if (judgement->clock_caveat)
        strbuf_printf(&sentence, " %s", judgement->clock_caveat);
    whole.sentence = strbuf_take(&sentence);
    /* A culprit that went silent has no cause of its own, so that of a peer is shown. */
    for (size_t i = 0; i < judgement->host_count && !whole.subject->cause; i++)
        if (judgement->hosts[i].services->cause)
            whole.subject = judgement->hosts[i].services;
    return whole;
}

static void replace_text(cJSON *object, const char *key, const char *text)
{
    cJSON_ReplaceItemInObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static cJSON *json_explanation(const struct explanation *whole)
{
    const struct judgement *judgement = whole->judgement;
    cJSON *object = json_node(whole->subject);
    replace_text(object, "state", state_names[whole->state]);
    json_add_text(object, "verdict", whole->sentence);
    cJSON *culprits = cJSON_AddArrayToObject(object, "culprits");
    for (size_t i = 0; whole->verdict && whole->state && i < whole->verdict->culprit_count; i++)
        cJSON_AddItemToArray(culprits, cJSON_CreateString(whole->verdict->culprits[i]->name));
    cJSON *nodes = cJSON_AddArrayToObject(object, "nodes");
    for (size_t i = 0; i < judgement->host_count; i++) {
        cJSON *node = json_node(judgement->hosts[i].services);
        replace_text(node, "name", judgement->hosts[i].host->name);
        cJSON_AddItemToArray(nodes, node);
    }
    return object;
}

static void print_explanation(const struct judgement *judgement, const struct options *options,
                              const struct strbuf *notes)
{
    struct explanation whole = explain(judgement);
    struct strbuf clean = {0};
    text_clean_lines(&clean, strbuf_text(notes), notes->length);
    if (options->json) {
        json_print(json_explanation(&whole));
        fputs(strbuf_text(&clean), stderr);
    } else {
        explain_report(&whole, strbuf_text(&clean), options->args);
    }
    strbuf_free(&clean);
    free(whole.sentence);
}

enum exit_code command_explain(const struct options *options, const struct profiles *profiles)
{
    struct error error;
    struct strbuf notes = {0};
    struct saved_options saved = {options->selection.targets,
                                  options->selection.target_count,
                                  {.engine = mem_strdup(options->engine)},
                                  &notes};
    struct watch *watch = NULL;
    if ((!options->engine || profiles_find(profiles, options->engine, &error)) &&
        read_expectations(&options->selection, profiles, &saved.spec, &error))
        watch = session_watch_source(options, profiles, saved_open, &saved);
    else
        command_fail(EXIT_USAGE, "%s", error.text);
    if (watch)
        print_explanation(watch_judgement(watch), options, &notes);
    enum exit_code code = watch ? EXIT_DONE : EXIT_USAGE;
    service_spec_clear(&saved.spec);
    strbuf_free(&notes);
    session_end(watch);
    return code;
}
