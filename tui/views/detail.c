/* All that is known of one service: state, checks, findings, configuration and machine. */
#include "tui/views/detail.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/widgets/status.h"

enum { HALF_COLUMNS = 72, KEY_MAX_COLUMNS = 40 };

static void write_line(struct page *page, const char *label, unsigned style, const char *text)
{
    page_pair(page, label, DETAIL_LABEL_COLUMNS, style, text);
}

/* Writes the text if there is any, and empties it. */
static void flush_line(struct page *page, const char *label, struct strbuf *text)
{
    write_line(page, label, STYLE_TEXT, text->length ? text->data : NULL);
    strbuf_free(text);
}

static void write_progress(struct page *page, const struct service_status *status)
{
    bool serving = status_is_serving(status);
    const char *label = serving ? "serving" : "phase";
    if ((!serving && !status_has_track(status)) ||
        !page_wants(page, label, phase_names[status->phase]))
        return;
    struct pen pen = page_line(page);
    pen_cell(&pen, DETAIL_LABEL_COLUMNS, STYLE_MUTED, label);
    if (serving) {
        status_draw_serving(&pen, status);
        return;
    }
    status_draw_track(&pen, status, true);
    status_draw_phase(&pen, status);
}

static void write_signs(struct page *page, const struct service_status *status)
{
    struct strbuf text = {0};
    if (status_has_track(status) && status->state != STATE_FAILED && is_known(status->silent_ms)) {
        strbuf_printf(&text, "the log for %s", format_span(status->silent_ms).text);
        if (is_known(status->still_ms))
            strbuf_printf(&text, ", everything for %s", format_span(status->still_ms).text);
    }
    flush_line(page, "silent", &text);
    for (size_t i = 0; i < status->behind_count; i++) {
        strbuf_list_separator(&text, i, status->behind_count);
        strbuf_printf(&text, "%d", status->behind_ranks[i]);
    }
    flush_line(page, "ranks behind", &text);
}

static void write_identity(struct page *page, const struct service_status *status)
{
    const struct service *service = status->service;
    const struct run *run = service->run;
    struct strbuf text = {0};
    strbuf_printf(&text, "%s %s", service_kind_names[service->spec.kind], service->spec.source);
    if (status->engine)
        strbuf_printf(&text, ", %s", status->engine->title);
    if (run->unit.main_pid > 0)
        strbuf_printf(&text, ", pid %" PRId64, run->unit.main_pid);
    if (run->unit.restarts > 0)
        strbuf_printf(&text, ", %" PRId64 " automatic restart%s", run->unit.restarts,
                      format_plural(run->unit.restarts));
    flush_line(page, "runs as", &text);
    if (status->group)
        strbuf_printf(&text, "@%s, %zu member%s", status->group->title, status->group->member_count,
                      format_plural((int64_t)status->group->member_count));
    if (status->group && is_known(status->node_rank))
        strbuf_printf(&text, "; this is node %" PRId64, status->node_rank);
    flush_line(page, "group", &text);
    if (status_deployment(status))
        strbuf_printf(&text, "@%s%s%s", status_deployment(status)->name,
                      status->role ? ", as " : "", status->role ? role_names[status->role] : "");
    flush_line(page, "deployment", &text);
    if (run->suppressed_lines > 0)
        strbuf_printf(&text, "journald suppressed %s of this run's lines",
                      format_count(run->suppressed_lines).text);
    flush_line(page, "log", &text);
    write_line(page, "log", STYLE_WARNING, service->log_problem);
    write_line(page, "probe", run->probe.outcome == PROBE_PASSED ? STYLE_TEXT : STYLE_WARNING,
               run->probe.detail);
    write_line(page, "last action", service->action.stage == ACTION_FAILED ? STYLE_BAD : STYLE_TEXT,
               service->action.text);
}

/* What people come for. */
static void write_essentials(struct page *page, const struct service_status *status)
{
    static const char *const facts[][2] = {{"model", "model"},
                                           {"kv_cache_dtype", "KV dtype"},
                                           {"kv_tokens", "capacity"},
                                           {"context_length", "context"}};
    for (size_t i = 0; status->state != STATE_UNKNOWN && i < COUNT_OF(facts); i++) {
        const struct setting *fact = summary_fact(status->service->run->summary, facts[i][0]);
        struct strbuf text = {0};
        if (fact)
            strbuf_printf(&text, "%s%s", setting_shown(fact, &(struct figure){""}),
                          fact->type == VALUE_NUMBER ? " tokens" : "");
        if (fact && fact->requested)
            strbuf_printf(&text, ", asked for as %s", fact->requested);
        if (i == 0 && fact && service_port(status->service) &&
            !status->service->run->summary->headless)
            strbuf_printf(&text, ", on port %d", service_port(status->service));
        flush_line(page, facts[i][1], &text);
    }
    for (size_t i = 0; i < status->change_count; i++)
        write_line(page, "changed", STYLE_ACCENT, status->changes[i]);
}

void detail_write_slowdowns(struct page *page, const struct service_status *status)
{
    page_section(page, "Slowdowns");
    for (size_t i = 0; i < status->slowdown_count; i++) {
        char *text = mem_printf("%s: %s", slowdown_names[status->slowdowns[i].id],
                                status->slowdowns[i].text);
        page_text(page, "▲ ", STYLE_WARNING, text);
        page_text(page, "  ", STYLE_TEXT, status->slowdowns[i].advice);
        free(text);
    }
}

static void write_state(struct page *page, const struct service_status *status)
{
    write_progress(page, status);
    write_line(page, state_names[status->state], state_style(status->state), status->reason);
    write_line(page, "restarted", STYLE_WARNING, status->comeback);
    write_line(page, "pace", STYLE_WARNING, status->pace);
    write_line(page, status->cause ? cause_names[status->cause] : "cause", STYLE_BAD,
               status->cause_line);
    write_line(page, "advice", STYLE_TEXT, status->advice);
    write_essentials(page, status);
    write_signs(page, status);
    write_identity(page, status);
}

static void write_evidence(struct page *page, const char *text)
{
    if (!text)
        return;
    struct pen pen = page_line(page);
    pen_text(&pen, STYLE_BORDER, "  │ ");
    page_wrap(page, pen, STYLE_MUTED, text);
}

static void write_check(struct page *page, const struct check *check)
{
    const struct setting *actual = check->actual;
    struct strbuf text = {0};
    strbuf_printf(&text, "%s: %s, expected %s", check->expected->key,
                  actual ? actual->value : check_status_names[check->status],
                  check->expected->value);
    if (check->note[0])
        strbuf_printf(&text, "; %s", check->note);
    if (page_wants(page, text.data, NULL)) {
        struct pen pen = page_line(page);
        pen_printf(&pen, check_style(check->status), "%s ", check_glyph(check->status));
        page_wrap(page, pen, check->status == CHECK_FAIL ? STYLE_BAD : STYLE_TEXT, text.data);
        write_evidence(page, actual ? actual->evidence.text : NULL);
    }
    strbuf_free(&text);
}

static void write_judgements(struct page *page, const struct service_status *status)
{
    page_section(page, "Checks");
    for (size_t i = 0; i < status->check_count; i++)
        write_check(page, &status->checks[i]);
    page_section(page, "Findings");
    for (size_t i = 0; i < status->finding_count; i++) {
        const struct finding *finding = &status->findings[i];
        if (!page_wants(page, finding_names[finding->id], finding->text))
            continue;
        char *text = mem_printf("%s: %s", finding_names[finding->id], finding->text);
        struct pen pen = page_line(page);
        pen_text(&pen, STYLE_WARNING, "▲ ");
        page_wrap(page, pen, STYLE_WARNING, text);
        write_evidence(page, finding->evidence);
        free(text);
    }
    detail_write_slowdowns(page, status);
}

static void write_setting(struct page *page, const struct setting *setting, int key_columns)
{
    if (!page_wants(page, setting->key, setting->value))
        return;
    struct pen pen = page_line(page);
    bool unset = setting->type == VALUE_NULL;
    pen_cell(&pen, int_max(key_columns, columns_of(setting->key)), STYLE_MUTED, setting->key);
    if (setting->requested)
        pen_printf(&pen, STYLE_WARNING, "%s -> ", setting->requested);
    page_wrap(page, pen,
              setting->requested ? STYLE_WARNING | STYLE_BOLD
              : unset            ? STYLE_MUTED
                                 : STYLE_TEXT,
              setting_shown(setting, &(struct figure){""}));
}

static void write_facts(struct page *page, const struct summary *summary)
{
    int key_columns = 0;
    for (size_t i = 0; i < summary->fact_count; i++)
        key_columns = int_max(key_columns, columns_of(summary->facts[i].key));
    page_section(page, "Configuration: requested -> resolved");
    for (size_t i = 0; i < summary->fact_count; i++)
        write_setting(page, &summary->facts[i], int_min(key_columns, page->area.width / 2));
}

static void write_arguments(struct page *page, const struct run *run)
{
    page_section(page, "Command line");
    page_text(page, "", STYLE_TEXT, run->unit.command_line);
    page_section(page, "Environment");
    page_text(page, "", STYLE_TEXT,
              run->unit.environment && *run->unit.environment ? run->unit.environment : NULL);
    for (int is_given = 1; is_given >= 0; is_given--) {
        page_section(page, is_given ? "Arguments that were set" : "Other arguments");
        for (size_t i = 0; i < run->summary->arg_count; i++) {
            struct setting argument = summary_arg(run->summary, i);
            if (summary_has_flag(run->summary, argument.key) == is_given)
                write_setting(page, &argument, int_min(KEY_MAX_COLUMNS, page->area.width / 2));
        }
    }
}

static void write_service(struct document *document, const struct frame *frame, struct page *page)
{
    const struct service_status *status =
        judgement_service(frame->judgement, document->view.subject);
    write_state(page, status);
    write_judgements(page, status);
    write_facts(page, status->service->run->summary);
}

static void write_service_and_arguments(struct document *document, const struct frame *frame,
                                        struct page *page)
{
    write_service(document, frame, page);
    write_arguments(page, fleet_service(frame->judgement->fleet, document->view.subject)->run);
}

static void write_machine(struct document *document, const struct frame *frame, struct page *page)
{
    const struct judgement *judgement = frame->judgement;
    detail_write_machine(page, judgement_host(judgement, document->view.subject.host),
                         judgement_service(judgement, document->view.subject), judgement->now_ms);
}

static void write_detail(struct document *document, const struct frame *frame, struct page *page)
{
    const struct service_status *status =
        judgement_service(frame->judgement, document->view.subject);
    if (status && document_fits_pair(page, HALF_COLUMNS)) {
        document_write_pair(document, frame, page, HALF_COLUMNS, write_service_and_arguments,
                            write_machine);
    } else if (status) { /* Hundreds of arguments would bury the plots. */
        write_service(document, frame, page);
        write_machine(document, frame, page);
        write_arguments(page, status->service->run);
    } else if (document->view.subject.service != NO_SERVICE) {
        page_text(page, "", STYLE_MUTED, "This service is no longer there.");
    } else if (judgement_host(frame->judgement, document->view.subject.host)) {
        page_text(
            page, "", STYLE_TEXT,
            status_of_bare_host(judgement_host(frame->judgement, document->view.subject.host)));
        write_machine(document, frame, page);
    }
}

struct view *detail_view_open(void)
{
    return document_begin(mem_alloc(1, sizeof(struct document)), "Detail", true, write_detail);
}
