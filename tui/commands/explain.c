/* `coldwatch explain FILE|-`: what a saved log says of its last run. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/commands/commands.h"
#include "tui/commands/explain_report.h"
#include "tui/commands/status_json.h"

enum { CRASH_LOOP_FAILURES = 3 };

/* A service's status with no host or process behind it, and what that borrows. */
struct explanation {
    struct service_status status;
    struct strbuf reason;
    struct strbuf advice;
    struct finding findings[FINDING_COUNT];
    char crash_loop[64];
    struct service_spec spec; /* Its name and expectations. */
    struct check *checks;
};

static enum state state_of(const struct saved_log *log)
{
    const struct summary *summary = log_parser_summary(log->parser);
    if (!summary->recognised)
        return STATE_UNKNOWN;
    switch (summary->outcome) {
    case OUTCOME_NONE:
        return is_known(summary->failed_ms) || summary->cause ? STATE_FAILED : STATE_UNKNOWN;
    case OUTCOME_STARTING:
        return STATE_STARTING;
    case OUTCOME_READY:
        return STATE_READY;
    case OUTCOME_FAILED:
        return STATE_FAILED;
    default:
        return STATE_STOPPED;
    }
}

static void describe_nothing(const struct saved_log *log, const struct profiles *profiles,
                             struct strbuf *out)
{
    if (log->line_count == 0) {
        strbuf_puts(out, "nothing recognised: the log is empty");
        return;
    }
    strbuf_printf(out,
                  "nothing recognised in %s line%s: no known engine wrote them. There are "
                  "profiles for ",
                  format_count(log->line_count).text, format_plural(log->line_count));
    for (size_t i = 0; i < profiles_count(profiles); i++) {
        strbuf_list_separator(out, i, profiles_count(profiles));
        strbuf_puts(out, profiles_engine(profiles, i)->name);
    }
    strbuf_puts(out, "; name one with --engine, or add your own");
}

static void describe_start(const struct summary *summary, struct strbuf *out)
{
    strbuf_printf(out, "the log ends in %s", phase_names[summary->phase]);
    if (is_known(summary->bar.total))
        strbuf_printf(out, " at %" PRId64 "/%" PRId64, summary->bar.done, summary->bar.total);
    strbuf_puts(out, ", with no error");
    if (summary->behind_count)
        strbuf_printf(out, "; rank%s ", format_plural((int64_t)summary->behind_count));
    for (size_t i = 0; i < summary->behind_count; i++) {
        strbuf_list_separator(out, i, summary->behind_count);
        strbuf_printf(out, "%d", summary->behind_ranks[i]);
    }
    if (summary->behind_count)
        strbuf_puts(out, summary->behind_count == 1 ? " is behind" : " are behind");
    if (summary->headless)
        strbuf_puts(out, "; a headless worker never says that it is ready, so see its head's log");
}

static void describe(const struct service_status *status, const struct summary *summary,
                     struct strbuf *out)
{
    int64_t took_ms = status->elapsed_ms;
    if (status->state == STATE_STARTING) {
        describe_start(summary, out);
        return;
    }
    if (status->state == STATE_READY) {
        strbuf_puts(out, "it came up");
        took_ms = span_between(summary->first_line_ms, summary->ready_ms);
    } else {
        strbuf_puts(out,
                    status->state == STATE_FAILED ? cause_names[status->cause] : "a clean stop");
        if (status->phase == PHASE_SERVING)
            strbuf_puts(out, " while serving");
        else if (status->phase)
            strbuf_printf(out, " in %s", phase_names[status->phase]);
    }
    if (took_ms >= 1000)
        strbuf_printf(out, " after %s", format_span(took_ms).text);
}

static void add_findings(struct explanation *explanation, const struct saved_log *log)
{
    const struct summary *summary = log_parser_summary(log->parser);
    struct service_status *status = &explanation->status;
    status->findings = explanation->findings;
    for (size_t i = 0; i < summary->finding_count; i++) {
        const struct log_finding *found = &summary->findings[i];
        explanation->findings[status->finding_count++] =
            (struct finding){found->id, found->text, found->evidence.text};
    }
    int64_t failures = log->failures_in_a_row + (status->state == STATE_FAILED);
    if (failures < CRASH_LOOP_FAILURES || status->phase == PHASE_SERVING ||
        status->finding_count == FINDING_COUNT)
        return;
    snprintf(explanation->crash_loop, sizeof explanation->crash_loop,
             "It failed %" PRId64 " times in a row.", failures);
    explanation->findings[status->finding_count++] =
        (struct finding){FINDING_CRASH_LOOP, explanation->crash_loop,
                         log_parser_summary(log->previous)->cause_line.text};
}

static void explain(struct explanation *explanation, const struct saved_log *log,
                    const struct profiles *profiles)
{
    const struct summary *summary = log_parser_summary(log->parser);
    enum state state = state_of(log);
    bool known = summary->engine && state != STATE_UNKNOWN;
    bool has_bar = state == STATE_STARTING && is_known(summary->bar.total);
    struct service_status *status = &explanation->status;
    *status = (struct service_status){
        .engine = summary->engine,
        .node_rank = summary_fact_int(summary, "node_rank"),
        .node_count = summary_fact_int(summary, "nnodes"),
        .state = state,
        .phase = known ? summary->phase : PHASE_NONE,
        .progress = has_bar ? (double)summary->bar.done / (double)summary->bar.total : NAN,
        .elapsed_ms =
            span_between(summary->first_line_ms,
                         is_known(summary->failed_ms) ? summary->failed_ms : summary->last_line_ms),
        .silent_ms = UNKNOWN,
        .still_ms = UNKNOWN,
        .eta_ms = UNKNOWN,
        .behind_ranks = summary->behind_ranks,
        .behind_count = summary->behind_count,
        .serving = summary->serving,
    };
    if (state == STATE_FAILED) {
        status->cause = summary->cause;
        status->cause_line = summary->cause_line.text;
        log_parser_advise(log->parser, summary->cause, &explanation->advice);
        status->advice = explanation->advice.data;
    }
    if (state == STATE_UNKNOWN)
        describe_nothing(log, profiles, &explanation->reason);
    else
        describe(status, summary, &explanation->reason);
    if (summary->drops) {
        strbuf_puts(&explanation->reason, "; ");
        summary_describe_drops(summary, &explanation->reason);
    }
    status->reason = explanation->reason.data;
    add_findings(explanation, log);
    for (size_t i = 0; i < explanation->spec.expect_count; i++)
        *ARRAY_PUSH(explanation->checks, status->check_count) =
            check_evaluate(log->parser, &explanation->spec.expect[i], state != STATE_STARTING);
    status->checks = explanation->checks;
}

static void add_duration(cJSON *object, const char *key, int64_t ms)
{
    cJSON_AddItemToObject(
        object, key, is_known(ms) ? cJSON_CreateNumber((double)ms / 1000) : cJSON_CreateNull());
}

static void print_json(const struct saved_log *log, const struct explanation *explanation)
{
    const struct summary *summary = log_parser_summary(log->parser);
    struct host host = {0};
    struct run run = {.parser = log->parser, .summary = summary};
    struct service service = {.host = &host, .spec = explanation->spec, .run = &run};
    struct service_status status = explanation->status;
    status.service = &service;
    cJSON *object = json_service(&status, true);
    json_add_int(object, "cause_line_number",
                 status.cause ? summary->cause_line.position : UNKNOWN);
    json_add_int(object, "runs", log->run_count);
    cJSON *phases = cJSON_AddArrayToObject(object, "phases");
    for (size_t i = 0; status.phase && i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        cJSON *item = cJSON_CreateObject();
        json_add_text(item, "phase", phase_names[span->phase]);
        add_duration(item, "begin_s", span_between(summary->spans[0].begin_ms, span->begin_ms));
        add_duration(item, "duration_s", explain_span_ms(summary, i));
        json_add_int(item, "line", span->position);
        cJSON_AddItemToArray(phases, item);
    }
    json_print(object);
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

static bool read_log(struct saved_log *log, const char *path, const struct options *options,
                     const struct profiles *profiles, struct error *error)
{
    FILE *file = text_equal(path, "-") ? stdin : fopen(path, "rb");
    if (!file)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    struct error reason;
    bool good = saved_log_read(log, file, profiles, options->engine, &reason);
    if (file != stdin)
        fclose(file);
    return good || error_set(error, "cannot read %s: %s", path, reason.text);
}

static void report(struct explanation *explanation, const struct saved_log *log,
                   const struct options *options)
{
    const char *path = options->selection.targets[0];
    struct strbuf name = {0};
    text_clean(&name, path, strlen(path));
    explanation->spec.name = strbuf_take(&name);
    if (options->json)
        print_json(log, explanation);
    else if (explanation->status.state == STATE_UNKNOWN)
        printf("%s: %s.\n", explanation->spec.name, explanation->status.reason);
    else
        explain_report(log, &explanation->status, options->args);
}

enum exit_code command_explain(const struct options *options, const struct profiles *profiles)
{
    const struct selection *selection = &options->selection;
    if (selection->target_count != 1)
        return command_fail(EXIT_USAGE, "explain takes one FILE, or - for standard input");
    struct error error;
    struct saved_log log = {0};
    struct explanation explanation = {0};
    bool good = (!options->engine || profiles_find(profiles, options->engine, &error)) &&
                read_expectations(selection, profiles, &explanation.spec, &error) &&
                read_log(&log, selection->targets[0], options, profiles, &error);
    if (good) {
        explain(&explanation, &log, profiles);
        report(&explanation, &log, options);
    }
    saved_log_clear(&log);
    service_spec_clear(&explanation.spec);
    strbuf_free(&explanation.reason);
    strbuf_free(&explanation.advice);
    free(explanation.checks);
    return good ? EXIT_DONE : command_fail(EXIT_USAGE, "%s", error.text);
}
