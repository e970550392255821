#include "core/report/report.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/report/markdown.h"
#include "core/report/recording_summary.h"
#include "core/report/sections.h"

/* A report is to be pasted somewhere, so that of a large fleet is cut too. */
enum { LISTED_MAX = 30, DETAILED_MAX = 5, TIMELINES_MAX = 24, DAY_MS = 86400000 };

struct writer {
    struct strbuf *out;
    const struct recording_summary *overview;
    int64_t begin_ms;
    int64_t end_ms;
    int64_t wall_offset_ms;
};

/* With the date, unless it is that of the recording's beginning. */
static void add_time(const struct writer *writer, int64_t at_ms)
{
    int64_t offset_ms = writer->wall_offset_ms;
    markdown_time(writer->out, at_ms + offset_ms,
                  (at_ms + offset_ms) / DAY_MS != (writer->begin_ms + offset_ms) / DAY_MS);
}

static void add_heading(const struct writer *writer, const char *flaw)
{
    const struct fleet *fleet = writer->overview->fleet;
    struct strbuf *out = writer->out;
    section_title(out, fleet);
    strbuf_printf(out, ", recorded for %s from ",
                  format_span(writer->end_ms - writer->begin_ms).text);
    markdown_time(out, writer->begin_ms + fleet->wall_offset_ms, true);
    strbuf_puts(out, ". Times are UTC, by the clock of the machine that recorded.\n\n");
    if (flaw) {
        strbuf_puts(out, "The recording ");
        markdown_text(out, flaw);
        strbuf_puts(out, ".\n\n");
    }
}

static void add_verdicts(const struct writer *writer)
{
    const struct recording_summary *overview = writer->overview;
    struct strbuf *out = writer->out;
    strbuf_puts(out, "## Verdict\n\n");
    for (size_t i = 0; i < overview->incident_count && i < LISTED_MAX; i++) {
        const struct incident *incident = &overview->incidents[i];
        strbuf_printf(out, "%zu. **%s** from ", i + 1, state_names[incident->state]);
        add_time(writer, incident->first_ms);
        strbuf_puts(out, " to ");
        if (is_known(incident->ended_ms))
            add_time(writer, incident->ended_ms);
        else
            strbuf_puts(out, "the end");
        strbuf_puts(out, ". ");
        markdown_text(out, incident->text);
        strbuf_putc(out, '\n');
    }
    if (overview->incident_count > LISTED_MAX)
        strbuf_printf(out, "\n%zu more are left out.\n", overview->incident_count - LISTED_MAX);
    if (overview->has_uncounted_incidents)
        strbuf_puts(out, "\nThere were too many incidents to keep. The latest are not counted.\n");
    bool is_calm = !overview->incident_count && !overview->has_uncounted_incidents;
    strbuf_puts(out, is_calm ? "Nothing failed or got stuck.\n\n" : "\n");
}

static void add_trouble(const struct writer *writer, size_t number,
                        const struct judgement *judgement, const struct verdict *verdict)
{
    struct strbuf *out = writer->out;

    strbuf_printf(out, "## %zu. ", number);
    if (verdict->group)
        markdown_text(out, verdict->group->title);
    else
        section_name(out, verdict->subject->service);
    strbuf_printf(out, ": %s, as of ", state_names[verdict->state]);
    add_time(writer, judgement->now_ms);
    strbuf_puts(out, "\n\n");
    section_trouble(out, judgement, verdict);
}

static void describe_incident(const struct writer *writer, const struct fleet *fleet, size_t index)
{
    const struct incident *incident = &writer->overview->incidents[index];
    struct judgement *judgement = judge(fleet, incident->clearest.at_ms);
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (service_id_equal(verdict->subject->service->id, incident->subject) &&
            text_equal(verdict->text, incident->text))
            add_trouble(writer, index + 1, judgement, verdict);
    }
    judgement_free(judgement);
}

/* By the end a trouble may be cured and its log gone, so the model is built again up to each. */
static void add_incidents(const struct writer *writer, struct recording *recording,
                          const struct profiles *profiles)
{
    const struct recording_summary *overview = writer->overview;
    size_t count =
        overview->incident_count < DETAILED_MAX ? overview->incident_count : DETAILED_MAX;
    struct strbuf texts[DETAILED_MAX] = {{0}};
    struct fleet *fleet = fleet_new(profiles);
    recording_rewind(recording);
    for (uint64_t events = 1, left = count; left && recording_peek(recording); events++) {
        fleet_apply(fleet, recording_peek(recording));
        recording_step(recording);
        for (size_t i = 0; i < count; i++) {
            if (overview->incidents[i].clearest.events != events)
                continue;
            struct writer part = *writer;
            part.out = &texts[i];
            describe_incident(&part, fleet, i);
            left--;
        }
    }
    fleet_free(fleet);
    for (size_t i = 0; i < count; i++) {
        strbuf_puts(writer->out, strbuf_text(&texts[i]));
        strbuf_free(&texts[i]);
    }
}

static void add_end(const struct writer *writer)
{
    struct judgement *judgement = judge(writer->overview->fleet, writer->end_ms);
    struct status_list list = status_list_of_fleet(judgement);
    strbuf_puts(writer->out, "## At the end of the recording\n\n");
    size_t empty = 0;
    for (size_t i = 0; i < judgement->host_count; i++) {
        const struct host_status *host = &judgement->hosts[i];
        if (host->service_count || ++empty > LISTED_MAX)
            continue;
        char *text = mem_printf("No service was seen on %s. %s", host->host->name,
                                host->error ? host->error : "");
        markdown_text(writer->out, text);
        strbuf_puts(writer->out, "\n\n");
        free(text);
    }
    if (empty > LISTED_MAX)
        strbuf_printf(writer->out, "%zu more hosts without a service are left out.\n\n",
                      empty - LISTED_MAX);
    if (list.count) {
        section_states(writer->out, &list);
        section_configuration(writer->out, &list);
        section_slowdowns(writer->out, &list);
        if (!writer->overview->incident_count)
            section_gpus(writer->out, &list);
    }
    free(list.services);
    judgement_free(judgement);
}

static void add_timeline(const struct writer *writer, const struct timeline *timeline)
{
    struct strbuf *out = writer->out;
    strbuf_puts(out, "### ");
    markdown_text(out, timeline->name);
    strbuf_puts(out, "\n\n| Time | Into the run | What |\n|-|-|-|\n");
    for (size_t i = 0; i < timeline->count; i++) {
        const struct happening *happening = &timeline->happenings[i];
        if (timeline->left_out && i == timeline->count / 2)
            strbuf_printf(out, "| | | %zu more are left out |\n", timeline->left_out);
        strbuf_puts(out, "| ");
        add_time(writer, happening->at_ms);
        strbuf_printf(out, " | %s |", format_stopwatch(happening->into_run_ms).text);
        markdown_cell(out, happening->text);
        strbuf_putc(out, '\n');
    }
    strbuf_putc(out, '\n');
}

/* `seen` counts them, shown or not. */
static void add_timelines(const struct writer *writer, bool troubled, size_t *seen)
{
    const struct recording_summary *overview = writer->overview;
    for (size_t i = 0; i < overview->timelines.count; i++) {
        const struct timeline *timeline = overview->timelines.entries[i].record;
        if (timeline->troubled == troubled && (*seen)++ < TIMELINES_MAX)
            add_timeline(writer, timeline);
    }
}

static void add_closing(const struct writer *writer)
{
    add_end(writer);
    strbuf_puts(writer->out, "## Timeline\n\n");
    size_t seen = 0;
    add_timelines(writer, true, &seen);
    add_timelines(writer, false, &seen);
    if (seen > TIMELINES_MAX)
        strbuf_printf(writer->out, "%zu more services are left out.\n\n", seen - TIMELINES_MAX);
    strbuf_puts(writer->out, "Written by coldwatch " COLDWATCH_VERSION ".\n");
}

void report_write(struct recording *recording, const struct profiles *profiles, struct strbuf *out)
{
    struct recording_summary overview = recording_summarize(recording, profiles);
    struct writer writer = {out, &overview, recording_begin_ms(recording),
                            recording_end_ms(recording), overview.fleet->wall_offset_ms};
    add_heading(&writer, recording_flaw(recording));
    add_verdicts(&writer);

    /* The closing is written first, so that two models are never held at once. */
    struct strbuf closing = {0};
    writer.out = &closing;
    add_closing(&writer);
    fleet_free(overview.fleet);
    overview.fleet = NULL;
    writer.out = out;
    add_incidents(&writer, recording, profiles);
    strbuf_puts(out, strbuf_text(&closing));
    strbuf_free(&closing);
    recording_summary_clear(&overview);
}
