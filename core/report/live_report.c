#include "core/report/live_report.h"

#include "core/actions/stacks.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/report/markdown.h"
#include "core/report/sections.h"

enum { LISTED_MAX = 30, DETAILED_MAX = 5, DUMPED_MAX = 64, STACKS_MAX = 12, TIMELINES_MAX = 24 };

struct live_report {
    struct strbuf text;
    struct stack_dump *dump;
    struct timer *timer;
    void (*done)(void *context, const char *text);
    void *context;
};

static void add_verdicts(struct strbuf *out, const struct judgement *judgement)
{
    strbuf_puts(out, "## Verdict\n\n");
    for (size_t i = 0; i < judgement->verdict_count && i < LISTED_MAX; i++) {
        strbuf_printf(out, "%zu. **%s**. ", i + 1, state_names[judgement->verdicts[i].state]);
        markdown_text(out, judgement->verdicts[i].text);
        strbuf_putc(out, '\n');
    }
    if (judgement->verdict_count > LISTED_MAX)
        strbuf_printf(out, "\n%zu more are left out.\n", judgement->verdict_count - LISTED_MAX);
    strbuf_puts(out, judgement->verdict_count ? "\n" : "Nothing has failed or is stuck.\n\n");
    for (size_t i = 0, shown = 0; i < judgement->verdict_count && shown < DETAILED_MAX; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (!verdict->trouble || verdict->deployment)
            continue;
        shown++;
        strbuf_printf(out, "## %zu. ", i + 1);
        section_name(out, verdict->subject->service);
        strbuf_printf(out, ": %s\n\n", state_names[verdict->state]);
        section_trouble(out, judgement, verdict);
    }
}

static void add_phases(struct strbuf *out, const struct service *service, int64_t wall_offset_ms)
{
    const struct summary *summary = service->run->summary;
    strbuf_puts(out, "### ");
    section_name(out, service);
    strbuf_puts(out, "\n\n| Time | Into the run | Phase |\n|-|-|-|\n");
    for (const struct phase_span *span = summary->spans;
         span < summary->spans + summary->span_count; span++) {
        strbuf_puts(out, "| ");
        if (is_known(span->begin_ms))
            markdown_time(out, span->begin_ms + wall_offset_ms, true);
        strbuf_printf(out, " | %s | %s |\n",
                      format_stopwatch(span_between(service->run->started_ms, span->begin_ms)).text,
                      phase_names[span->phase]);
    }
    strbuf_putc(out, '\n');
}

static void add_fleet(struct strbuf *out, const struct judgement *judgement)
{
    struct status_list list = status_list_of_fleet(judgement);
    strbuf_puts(out, "## The fleet\n\n");
    section_states(out, &list);
    for (size_t i = 0, shown = 0; i < judgement->host_count && shown < LISTED_MAX; i++) {
        if (judgement->hosts[i].current || judgement->hosts[i].service_count)
            continue;
        char *text = mem_printf("%s cannot be reached: %s", judgement->hosts[i].host->name,
                                judgement->hosts[i].error);
        markdown_text(out, text);
        strbuf_puts(out, "\n\n");
        free(text);
        shown++;
    }
    section_slowdowns(out, &list);
    if (!judgement->verdict_count || !judgement->verdicts->trouble) {
        section_configuration(out, &list);
        section_gpus(out, &list);
    }
    strbuf_puts(out, "## Timeline\n\n");
    for (size_t i = 0; i < list.count && i < TIMELINES_MAX; i++)
        if (list.services[i]->phase)
            add_phases(out, list.services[i]->service, judgement->fleet->wall_offset_ms);
    if (list.count > TIMELINES_MAX)
        strbuf_printf(out, "%zu more services are left out.\n\n", list.count - TIMELINES_MAX);
    free(list.services);
}

static void add_changes(struct strbuf *out, const struct changes *changes)
{
    enum { CHANGES_MAX = 100 };
    size_t count = changes_count(changes) < CHANGES_MAX ? changes_count(changes) : CHANGES_MAX;
    strbuf_printf(out, "### The last %zu events\n\n| Time | Host | Service | What |\n|-|-|-|-|\n",
                  count);
    while (count--) {
        const struct change *change = changes_get(changes, count);
        strbuf_puts(out, "| ");
        markdown_time(out, change->wall_ms, true);
        strbuf_puts(out, " |");
        markdown_cell(out, change->host);
        markdown_cell(out, change->service);
        markdown_cell(out, change->text);
        strbuf_putc(out, '\n');
    }
    strbuf_putc(out, '\n');
}

static void add_stacks(struct strbuf *out, const struct stack_report *stacks)
{
    struct strbuf lines = {0};
    for (size_t i = 0; i < stacks->note_count; i++)
        strbuf_printf(&lines, "%s\n", stacks->notes[i]);
    for (size_t i = 0; i < stacks->stack_count && i < STACKS_MAX; i++) {
        strbuf_printf(&lines, "%s%s\n", lines.length ? "\n" : "", stacks->stacks[i].who);
        for (size_t f = 0; f < stacks->stacks[i].frame_count; f++)
            strbuf_printf(&lines, "    %s\n", stacks->stacks[i].frames[f]);
    }
    if (stacks->stack_count > STACKS_MAX)
        strbuf_printf(&lines, "\n%zu more stacks are left out.\n",
                      stacks->stack_count - STACKS_MAX);
    strbuf_puts(out, "## Stacks\n\nEqual stacks are folded, and the rarest comes first.\n\n");
    markdown_block(out, lines.length ? lines.data : "No stack could be taken.\n");
    strbuf_free(&lines);
}

static void finish(void *context)
{
    struct live_report *report = context;
    if (report->dump)
        add_stacks(&report->text, stack_dump_report(report->dump));
    strbuf_puts(&report->text, "Written by coldwatch " COLDWATCH_VERSION ".\n");
    report->done(report->context, report->text.data);
    live_report_cancel(report);
}

/* The dump may not be freed from within its own callback. */
static void on_dumped(void *context)
{
    timer_set(((struct live_report *)context)->timer, 0, 0);
}

static struct stack_dump *dump_stuck(struct watch *watch, const struct judgement *judgement,
                                     struct live_report *report)
{
    struct service_id ids[DUMPED_MAX];
    size_t count = 0;
    for (const struct verdict *verdict = judgement->verdicts;
         verdict < judgement->verdicts + judgement->verdict_count; verdict++) {
        bool hangs = verdict->state == STATE_STUCK || verdict->state == STATE_UNHEALTHY ||
                     verdict->state == STATE_WAITING || verdict->subject->quiet;
        size_t members = !hangs || verdict->deployment ? 0
                         : verdict->group              ? verdict->group->member_count
                                                       : 1;
        for (size_t i = 0; i < members && count < DUMPED_MAX; i++)
            ids[count++] =
                (verdict->group ? verdict->group->members[i] : verdict->subject)->service->id;
    }
    return count ? stack_dump_begin(watch, ids, count, on_dumped, report, &(struct error){""})
                 : NULL;
}

struct live_report *live_report_begin(struct watch *watch, const struct changes *changes,
                                      void (*done)(void *context, const char *text), void *context)
{
    const struct judgement *judgement = watch_judgement(watch);
    const struct fleet *fleet = judgement->fleet;
    struct live_report *report = mem_alloc(1, sizeof *report);
    *report = (struct live_report){
        .timer = timer_new(watch_loop(watch), finish, report), .done = done, .context = context};
    struct strbuf *out = &report->text;
    section_title(out, fleet);
    strbuf_puts(out, ", as of ");
    markdown_time(out, judgement->now_ms + fleet->wall_offset_ms, true);
    strbuf_puts(out, ". Times are UTC.\n\n");
    add_verdicts(out, judgement);
    add_fleet(out, judgement);
    if (changes && changes_count(changes))
        add_changes(out, changes);
    report->dump = dump_stuck(watch, judgement, report);
    if (!report->dump)
        timer_set(report->timer, 0, 0);
    return report;
}

void live_report_cancel(struct live_report *report)
{
    if (!report)
        return;
    stack_dump_free(report->dump);
    timer_free(report->timer);
    strbuf_free(&report->text);
    free(report);
}
