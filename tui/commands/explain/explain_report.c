#include "tui/commands/explain/explain_report.h"

#include <ctype.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/widgets/status.h"

enum { LABEL_WIDTH = 22, MARGIN = 2, TRACK_CELLS = 36, PIPE_WIDTH = 1 << 16 };

/* In a pipe there is no colour, and lines stay whole so that grep finds them. */
struct page {
    bool colour;
    bool unicode;
    size_t width;
};

static const char plain[] = "0", bold[] = "1", dim[] = "2";
static const char red[] = "1;31", green[] = "1;32", yellow[] = "1;33", cyan[] = "1;36";

static struct page open_page(void)
{
    struct winsize size = {0};
    setlocale(LC_CTYPE, "");
    bool terminal = isatty(STDOUT_FILENO) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    const char *no_colour = getenv("NO_COLOR");
    return (struct page){
        .colour = terminal && !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb"),
        .unicode = text_equal(nl_langinfo(CODESET), "UTF-8"),
        .width = size.ws_col >= 50 ? size.ws_col : PIPE_WIDTH,
    };
}

static void set_style(const struct page *page, const char *style)
{
    if (page->colour)
        printf("\033[%sm", style);
}

static void heading(const struct page *page, const char *title)
{
    putchar('\n');
    set_style(page, bold);
    fputs(title, stdout);
    set_style(page, plain);
    putchar('\n');
}

/* Prints text from the column `indent`, where the cursor is, folded at spaces. */
static void fold(const struct page *page, size_t indent, const char *text)
{
    size_t room = page->width > indent + 20 ? page->width - indent : 20;
    for (;;) {
        size_t length = strlen(text);
        if (length > room) {
            for (length = room; length > 0 && text[length] != ' ';)
                length--;
            length = length ? length : strcspn(text, " ");
        }
        printf("%.*s\n", (int)length, text);
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        printf("%*s", (int)indent, "");
    }
}

static void row(const struct page *page, const char *style, const char *label, const char *text)
{
    set_style(page, style);
    printf("%*s%-*s ", MARGIN, "", LABEL_WIDTH - 1, label);
    set_style(page, plain);
    size_t used = strlen(label) + 1;
    fold(page, MARGIN + (used > LABEL_WIDTH ? used : LABEL_WIDTH), text);
}

static void quote_row(const struct page *page, const struct quote *quote)
{
    char label[32] = "";
    if (is_known(quote->position))
        snprintf(label, sizeof label, "  line %" PRId64, quote->position);
    if (quote->text)
        row(page, dim, label, quote->text);
}

/* Gives the columns that it took. */
static size_t print_badge(const struct page *page, enum state state)
{
    static const struct {
        const char *ascii;
        const char *style;
    } looks[STATE_COUNT] = {
        [STATE_UNKNOWN] = {"?", bold},   [STATE_STOPPED] = {"-", bold},
        [STATE_RUNNING] = {">", bold},   [STATE_STARTING] = {"*", cyan},
        [STATE_WAITING] = {"o", yellow}, [STATE_STUCK] = {"!", red},
        [STATE_READY] = {"+", green},    [STATE_UNHEALTHY] = {"!", yellow},
        [STATE_FAILED] = {"x", red},     [STATE_STOPPING] = {"v", bold},
        [STATE_QUEUED] = {"o", yellow},
    };
    set_style(page, looks[state].style);
    printf("%s ", page->unicode ? state_glyph(state) : looks[state].ascii);
    for (const char *letter = state_names[state]; *letter; letter++)
        putchar(toupper((unsigned char)*letter));
    set_style(page, plain);
    fputs("  ", stdout);
    return strlen(state_names[state]) + 4;
}

static void print_headline(const struct page *page, const struct service_status *status)
{
    const struct run *run = status->service->run;
    const struct summary *summary = run->summary;
    fold(page, print_badge(page, status->state), status->reason ? status->reason : "");
    const struct setting *version = summary_fact(summary, "engine_version");
    set_style(page, dim);
    printf("  %s%s%s, %s line%s", status->engine ? status->engine->title : "unknown engine",
           version ? " " : "", version ? version->value : "", format_count(run->last_position).text,
           format_plural(run->last_position));
    if (run->serial > 1)
        printf("; the last of %" PRIu64 " runs, from line %" PRId64, run->serial,
               summary->spans[0].position);
    set_style(page, plain);
    putchar('\n');
}

static void print_cause(const struct page *page, const char *title, enum cause cause,
                        const char *advice, const struct run *run)
{
    heading(page, title);
    row(page, red, cause_names[cause], advice ? advice : "");
    quote_row(page, &run->summary->cause_line);
}

static void print_earlier_cause(const struct page *page, const struct run *run)
{
    struct strbuf advice = {0};
    log_parser_advise(run->parser, run->summary->cause, &advice);
    print_cause(page, "The run before it failed", run->summary->cause, advice.data, run);
    strbuf_free(&advice);
}

int64_t explain_span_ms(const struct summary *summary, size_t index)
{
    int64_t end_ms = is_known(summary->failed_ms) ? summary->failed_ms : summary->last_line_ms;
    if (index + 1 < summary->span_count)
        end_ms = summary->spans[index + 1].begin_ms;
    return span_between(summary->spans[index].begin_ms, end_ms);
}

/* Each phase of the start on one time axis. Serving is left off it, being days long. */
static void print_track(const struct page *page, const struct summary *summary, size_t index)
{
    size_t last = summary->span_count - 1;
    int64_t origin_ms = summary->spans[0].begin_ms;
    int64_t total_ms = span_between(origin_ms, summary->spans[last].begin_ms);
    if (!is_known(total_ms) || summary->spans[index].phase == PHASE_SERVING)
        return;
    if (summary->spans[last].phase != PHASE_SERVING && explain_span_ms(summary, last) > 0)
        total_ms += explain_span_ms(summary, last);
    if (total_ms == 0)
        return;
    int64_t cells = page->width < 80 ? (int64_t)page->width - 44 : TRACK_CELLS;
    int64_t from_ms = span_between(origin_ms, summary->spans[index].begin_ms);
    int64_t first = from_ms < total_ms ? from_ms * cells / total_ms : cells - 1;
    int64_t end = (from_ms + explain_span_ms(summary, index)) * cells / total_ms;
    printf("  %*s", (int)first, "");
    set_style(page, index == last && summary->outcome == OUTCOME_FAILED ? red : "36");
    if (end <= first)
        fputs(page->unicode ? "▏" : "|", stdout);
    for (int64_t cell = first; cell < end && cell < cells; cell++)
        fputs(page->unicode ? "▆" : "#", stdout);
    set_style(page, plain);
}

static void print_timeline(const struct page *page, const char *title,
                           const struct summary *summary)
{
    heading(page, title);
    for (size_t i = 0; i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        int64_t at_ms = span_between(summary->spans[0].begin_ms, span->begin_ms);
        printf("%*s%-*s", MARGIN, "", LABEL_WIDTH, phase_names[span->phase]);
        if (!is_known(at_ms)) {
            printf("from line %" PRId64 "\n", span->position);
            continue;
        }
        set_style(page, dim);
        printf("at %-6s", format_stopwatch(at_ms).text);
        set_style(page, plain);
        printf("%7s", format_span(explain_span_ms(summary, i)).text);
        print_track(page, summary, i);
        putchar('\n');
    }
}

static void print_findings(const struct page *page, const struct service_status *status,
                           const struct summary *summary)
{
    if (status->finding_count)
        heading(page, "Findings");
    for (size_t i = 0; i < status->finding_count; i++) {
        row(page, yellow, finding_names[status->findings[i].id], status->findings[i].text);
        for (size_t j = 0; j < summary->finding_count; j++)
            if (summary->findings[j].id == status->findings[i].id)
                quote_row(page, &summary->findings[j].evidence);
    }
}

static void print_slowdowns(const struct page *page, const struct service_status *status)
{
    if (status->slowdown_count)
        heading(page, "Slowdowns");
    for (size_t i = 0; i < status->slowdown_count; i++) {
        row(page, yellow, slowdown_names[status->slowdowns[i].id], status->slowdowns[i].text);
        row(page, plain, "", status->slowdowns[i].advice);
    }
}

static void print_checks(const struct page *page, const struct service_status *status)
{
    static const char *const styles[] = {green, red, dim, yellow};
    if (status->check_count)
        heading(page, "Checks");
    for (size_t i = 0; i < status->check_count; i++) {
        const struct check *check = &status->checks[i];
        struct strbuf text = {0};
        strbuf_printf(&text, "%s: expected %s", check_status_names[check->status],
                      check->expected->value);
        if (check->actual)
            strbuf_printf(&text, ", found %s", check->actual->value);
        if (*check->note)
            strbuf_printf(&text, "; %s", check->note);
        row(page, styles[check->status], check->expected->key, text.data);
        if (check->actual)
            quote_row(page, &check->actual->evidence);
        strbuf_free(&text);
    }
}

static void print_setting(const struct page *page, const struct setting *setting)
{
    struct strbuf text = {0};
    if (setting->requested)
        strbuf_printf(&text, "%s -> ", setting->requested);
    strbuf_puts(&text, setting->value);
    row(page, setting->requested ? bold : plain, setting->key, strbuf_text(&text));
    strbuf_free(&text);
}

/* What people come for stands first; the rest follows in the log's order. */
static void print_facts(const struct page *page, const struct summary *summary)
{
    static const char *const first[] = {"model",   "kv_cache_dtype", "context_length", "kv_tokens",
                                        "tp_size", "cuda_graph",     "speculative",    "hicache"};
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        const struct setting *fact = summary_fact(summary, first[i]);
        if (fact)
            print_setting(page, fact);
    }
    for (size_t i = 0; i < summary->fact_count; i++)
        if (text_index(summary->facts[i].key, first, COUNT_OF(first)) < 0)
            print_setting(page, &summary->facts[i]);
}

static void print_serving(const struct page *page, const struct serving_figures *figures)
{
    if (isnan(figures->tokens_per_s) && !is_known(figures->running))
        return;
    heading(page, "Last statistics");
    if (!isnan(figures->tokens_per_s))
        row(page, plain, "tokens/s", format_count(llround(figures->tokens_per_s)).text);
    if (is_known(figures->running))
        row(page, plain, "running", format_count(figures->running).text);
    if (is_known(figures->queued))
        row(page, plain, "queued", format_count(figures->queued).text);
    if (!isnan(figures->kv_usage))
        printf("%*s%-*s%.0f%%\n", MARGIN, "", LABEL_WIDTH, "KV use", figures->kv_usage * 100);
}

static void print_configuration(const struct page *page, const struct summary *summary,
                                bool with_args)
{
    if (summary->fact_count)
        heading(page, "Configuration");
    print_facts(page, summary);
    print_serving(page, &summary->serving);
    if (with_args && summary->arg_count)
        heading(page, "Arguments");
    for (size_t i = 0; with_args && i < summary->arg_count; i++) {
        struct setting argument = summary_arg(summary, i);
        print_setting(page, &argument);
    }
}

static void print_lone_node(const struct page *page, const struct service_status *status)
{
    const struct service *service = status->service;
    const struct summary *summary = service->run->summary;
    if (status->state == STATE_FAILED)
        print_cause(page, "Cause", status->cause, status->advice, service->run);
    else if (status->state == STATE_STARTING && service->run->failures_before)
        print_earlier_cause(page, service->previous_run);
    if (status->state == STATE_STARTING && summary->last_line) {
        heading(page, "Last line");
        printf("%*s", MARGIN, "");
        fold(page, MARGIN, summary->last_line);
    }
    print_findings(page, status, summary);
    print_checks(page, status);
    if (status->engine)
        print_timeline(page, "Timeline", summary);
    print_slowdowns(page, status);
}

static bool is_culprit(const struct verdict *verdict, const struct host *host)
{
    for (size_t i = 0; i < verdict->culprit_count; i++)
        if (verdict->culprits[i] == host)
            return true;
    return false;
}

static void print_node_row(const struct page *page, const struct verdict *verdict,
                           const struct service_status *status)
{
    const struct host *host = status->service->host;
    const struct summary *summary = status->service->run->summary;
    bool is_blamed = is_culprit(verdict, host);
    bool followed = verdict->culprit_count && status->state == STATE_FAILED &&
                    cause_kinds[status->cause].is_fallout;
    struct strbuf text = {0};
    if (status->role)
        strbuf_printf(&text, "%s, ", role_names[status->role]);
    strbuf_printf(&text, "%s%s", state_names[status->state],
                  is_blamed  ? " (culprit)"
                  : followed ? " (only followed)"
                             : "");
    if (status->reason)
        strbuf_printf(&text, ": %s", status->reason);
    row(page, is_blamed ? red : plain, host->name, text.data);
    if (status->state == STATE_FAILED)
        quote_row(page, &summary->cause_line);
    else if (status->state != STATE_READY)
        quote_row(page, &(struct quote){summary->last_line, UNKNOWN, UNKNOWN});
    strbuf_free(&text);
}

static void print_nodes(const struct page *page, const struct explanation *whole)
{
    const struct judgement *judgement = whole->judgement;
    const struct service *subject = whole->subject->service;
    char *title = mem_printf("Cause, on %s", subject->host->name);
    if (whole->subject->state == STATE_FAILED)
        print_cause(page, title, whole->subject->cause, whole->subject->advice, subject->run);
    free(title);
    heading(page, "Nodes");
    for (size_t i = 0; i < judgement->host_count; i++)
        print_node_row(page, whole->verdict, judgement->hosts[i].services);
    print_findings(page, whole->subject, subject->run->summary);
    print_checks(page, whole->subject);
    for (size_t i = 0; i < judgement->host_count; i++) {
        const struct service_status *status = judgement->hosts[i].services;
        title = mem_printf("Timeline of %s", status->service->host->name);
        if (status->engine)
            print_timeline(page, title, status->service->run->summary);
        print_slowdowns(page, status);
        free(title);
    }
}

void explain_report(const struct explanation *whole, const char *notes, bool with_args)
{
    const struct page page = open_page();
    const struct service_status *subject = whole->subject;
    bool is_alone = whole->judgement->host_count == 1;
    if (is_alone && subject->state == STATE_UNKNOWN) {
        printf("%s: %s.\n%s", subject->service->spec.name, subject->reason, notes);
        return;
    }
    if (is_alone)
        print_headline(&page, subject);
    else
        fold(&page, print_badge(&page, whole->state), whole->sentence);
    set_style(&page, dim);
    for (const char *rest = notes; *rest; rest += strcspn(rest, "\n") + 1)
        printf("%*s%.*s\n", MARGIN, "", (int)strcspn(rest, "\n"), rest);
    set_style(&page, plain);
    if (is_alone)
        print_lone_node(&page, subject);
    else
        print_nodes(&page, whole);
    print_configuration(&page, subject->service->run->summary, with_args);
}
