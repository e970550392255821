#include <stdio.h>

#include "tui/commands/runner.h"
#include "tui/commands/status/outcome.h"
#include "tui/commands/status/status_json.h"
#include "tui/commands/status/status_text.h"

static void add_evidence(struct strbuf *out, const char *evidence)
{
    if (evidence)
        strbuf_printf(out, "           | %s\n", evidence);
}

static void add_facts(struct strbuf *out, const struct summary *summary)
{
    for (size_t i = 0; i < summary->fact_count; i++) {
        const struct setting *fact = &summary->facts[i];
        if (fact->requested)
            strbuf_printf(out, "  resolved %s %s -> %s\n", fact->key, fact->requested, fact->value);
        else
            strbuf_printf(out, "  fact     %s %s\n", fact->key, fact->value);
    }
}

static void print_service(const struct service_status *status)
{
    struct strbuf out = {0};
    status_line(status, 0, &out);
    strbuf_putc(&out, '\n');
    for (size_t i = 0; i < status->check_count; i++) {
        const struct check *check = &status->checks[i];
        strbuf_printf(&out, "  %-8s ", check_status_names[check->status]);
        status_check_line(check, &out);
        strbuf_putc(&out, '\n');
        add_evidence(&out, check->actual ? check->actual->evidence.text : NULL);
    }
    for (size_t i = 0; i < status->finding_count; i++) {
        const struct finding *finding = &status->findings[i];
        strbuf_printf(&out, "  finding  %s: %s\n", finding_names[finding->id], finding->text);
        add_evidence(&out, finding->evidence);
    }
    if (status->state != STATE_UNKNOWN)
        add_facts(&out, status->service->run->summary);
    for (size_t i = 0; i < status->change_count; i++)
        strbuf_printf(&out, "  changed  %s\n", status->changes[i]);
    if (!status->check_count)
        strbuf_puts(&out, "  nothing is expected of it; see --expect\n");
    fputs(out.data, stdout);
    strbuf_free(&out);
}

static enum exit_code check_host(const struct host_status *host, bool print)
{
    if (!host->current) {
        if (print)
            printf("%s  %s\n", host->host->name, host->error ? host->error : "it did not answer");
        return EXIT_UNREACHABLE;
    }
    enum exit_code code = EXIT_DONE;
    size_t counted = 0;
    for (size_t i = 0; i < host->service_count; i++) {
        const struct service_status *status = &host->services[i];
        if (!status->counts)
            continue;
        counted++;
        code = outcome_merge(code, outcome_of_state(status));
        code = outcome_merge(code, status->state == STATE_UNKNOWN ? EXIT_CHECK
                                                                  : outcome_of_checks(status));
        if (print)
            print_service(status);
    }
    if (host->is_only_login)
        return code;
    if (!counted && print)
        printf("%s  no inference server runs there, so nothing was checked\n", host->host->name);
    return counted ? code : EXIT_CHECK;
}

static void answer(struct runner *runner, void *context)
{
    const struct options *options = context;
    if (!runner_has_answers(runner))
        return;
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    enum exit_code code = EXIT_DONE;
    for (size_t i = 0; i < judgement->host_count; i++)
        code = outcome_merge(code, check_host(&judgement->hosts[i], !options->json));
    if (options->json)
        json_print(json_status(judgement, options->args));
    runner_finish(runner, code);
}

enum exit_code command_check(const struct options *options, const struct profiles *profiles)
{
    struct options own = *options;
    return runner_run(options, profiles, &(struct task){.changed = answer, .context = &own});
}
