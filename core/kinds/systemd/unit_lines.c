#include "core/kinds/systemd/unit_lines.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/systemd/journal.h"

enum { LATE_FIRST_LINE_MS = 120000, EXIT_LINES_MAX = 16, DRAIN_US = 5000000 };

static bool is_user_unit(const struct unit_source *unit)
{
    return unit->service->spec.kind == SERVICE_USER_UNIT;
}

/* An alias is logged under the unit's real name. */
static const char *unit_name(const struct unit_source *unit)
{
    return unit->shown.text ? unit->shown.id : unit->service->spec.source;
}

static void add_manager_match(const struct unit_source *unit, struct strbuf *out)
{
    remote_wordf(out, "%sUNIT=%s", is_user_unit(unit) ? "USER_" : "", unit_name(unit));
    if (is_user_unit(unit))
        remote_wordf(out, "_UID=%" PRId64, unit->service->host->login_uid);
    else
        strbuf_puts(out, " _PID=1");
}

void unit_lines_add_matches(const struct unit_source *unit, struct strbuf *out)
{
    add_manager_match(unit, out);
    strbuf_puts(out, " +");
    if (is_user_unit(unit)) {
        remote_wordf(out, "_SYSTEMD_USER_UNIT=%s", unit_name(unit));
        remote_wordf(out, "_UID=%" PRId64, unit->service->host->login_uid);
    } else {
        remote_wordf(out, "_SYSTEMD_UNIT=%s", unit_name(unit));
        strbuf_puts(out, " + _UID=0");
        remote_wordf(out, "OBJECT_SYSTEMD_UNIT=%s", unit_name(unit));
    }
}

int64_t journal_entry_written_ms(const struct journal_entry *entry, const struct watched_host *host)
{
    return host_past(host,
                     text_equal(entry->stamp.boot_id, host->boot_id)
                         ? host_clock_from_monotonic(&host->clock, entry->stamp.monotonic_us)
                         : host_clock_from_wall(&host->clock, entry->stamp.realtime_us / 1000));
}

static bool is_from_manager(const struct journal_entry *entry)
{
    return entry->fields[FIELD_UNIT] || entry->fields[FIELD_USER_UNIT] ||
           entry->fields[FIELD_OBJECT_UNIT];
}

/* Feeds the entry's message, with its times and origin. The caller stamps the run. */
static void feed_entry(const struct journal_entry *entry, const struct watched_host *host,
                       struct line_pipeline *pipeline)
{
    int64_t *latest = &pipeline->stamp.position;
    /* The manager may speak between two pieces of a long line. */
    struct line_pipeline aside;
    if (is_from_manager(entry)) {
        line_pipeline_init(&aside, pipeline->profiles, pipeline->deliver, pipeline->context);
        aside.stamp.run_id = pipeline->stamp.run_id;
        aside.stamp.origin = LOG_FROM_MANAGER;
        pipeline = &aside;
    }
    pipeline->stamp.written_ms = journal_entry_written_ms(entry, host);
    pipeline->stamp.wall_ms = entry->stamp.realtime_us / 1000;
    if (entry->stamp.realtime_us > *latest)
        *latest = entry->stamp.realtime_us; /* The wall clock may have been set back. */
    pipeline->stamp.position = *latest;
    if (pipeline != &aside && text_equal(entry->fields[FIELD_LINE_BREAK], "line-max"))
        line_splitter_feed(&pipeline->splitter, entry->fields[FIELD_MESSAGE],
                           entry->message_length);
    else
        line_pipeline_put(pipeline, entry->fields[FIELD_MESSAGE], entry->message_length);
    if (pipeline == &aside)
        line_splitter_clear(&aside.splitter);
}

/* Gives the field that holds its run's id, or FIELD_COUNT if the entry is not this unit's. */
static enum journal_field run_field(const struct unit_source *unit,
                                    const struct journal_entry *entry)
{
    bool is_user = is_user_unit(unit);
    if (text_equal(entry->fields[is_user ? FIELD_OWN_USER_UNIT : FIELD_OWN_UNIT], unit_name(unit)))
        return FIELD_OWN_RUN;
    if (text_equal(entry->fields[is_user ? FIELD_USER_UNIT : FIELD_UNIT], unit_name(unit)))
        return is_user ? FIELD_USER_RUN : FIELD_RUN;
    return !is_user && text_equal(entry->fields[FIELD_OBJECT_UNIT], unit_name(unit))
               ? FIELD_OBJECT_RUN
               : FIELD_COUNT;
}

/* For a run that is over before systemctl can be asked. */
static void note_ending(struct unit_source *unit, const struct journal_entry *entry,
                        int64_t written_ms)
{
    struct unit_state *ending = &unit->ending;
    if (entry->fields[FIELD_EXIT_STATUS]) {
        bool has_exited = text_equal(entry->fields[FIELD_EXIT_CODE], "exited");
        *(has_exited ? &ending->exit_status : &ending->exit_signal) =
            tokens_number(entry->fields[FIELD_EXIT_STATUS]);
    }
    if (entry->fields[FIELD_RESULT]) {
        text_copy(unit->ending_result, sizeof unit->ending_result, entry->fields[FIELD_RESULT]);
        ending->result = unit->ending_result;
        ending->activity = UNIT_FAILED;
    }
    const char *message = entry->fields[FIELD_MESSAGE];
    if (!is_known(ending->ended_ms) &&
        (entry->fields[FIELD_RESULT] || text_starts_with(message, "Stopped ") ||
         text_ends_with(message, ": Deactivated successfully.") ||
         text_ends_with(message, ": Succeeded.")))
        ending->ended_ms = written_ms;
}

/* A run begins with a line of its manager's, unless that has been vacuumed. */
static bool lacks_beginning(const struct unit_source *unit, const struct journal_entry *entry,
                            int64_t written_ms)
{
    const struct watched_service *service = unit->service;
    return !unit->has_lines && !unit->is_current && !is_from_manager(entry) &&
           journal_is_readable(journal_of(service->host), unit) &&
           span_between(service->state.started_ms, written_ms) > LATE_FIRST_LINE_MS;
}

void unit_lines_release(struct unit_source *unit)
{
    struct exit_lines *held = &unit->exit_lines;
    unit->pipeline.stamp.run_id = NULL;
    for (size_t i = 0; i < held->count; i++) {
        struct journal_entry entry = {.fields[FIELD_MESSAGE] = held->items[i].text,
                                      .fields[FIELD_UNIT] = unit_name(unit),
                                      .message_length = strlen(held->items[i].text),
                                      .stamp = held->items[i].stamp};
        feed_entry(&entry, unit->service->host, &unit->pipeline);
        free(held->items[i].text);
    }
    free(held->items);
    *held = (struct exit_lines){0};
}

/* Says whether this entry of the current run is held back. */
static bool hold_back(struct unit_source *unit, const struct journal_entry *entry,
                      bool is_from_systemd)
{
    struct exit_lines *held = &unit->exit_lines;
    if (held->count == EXIT_LINES_MAX ||
        (held->count && entry->stamp.monotonic_us - held->items[0].stamp.monotonic_us > DRAIN_US))
        unit_lines_release(unit);
    if (!is_from_systemd || !held->count)
        held->heard_ms = host_now(unit->service->host);
    bool tells_end = entry->fields[FIELD_EXIT_STATUS] || is_known(unit->ending.ended_ms);
    if (!is_from_systemd || (!held->count && !tells_end))
        return false;
    *ARRAY_PUSH(held->items, held->count) =
        (struct exit_line){mem_strdup(entry->fields[FIELD_MESSAGE]), entry->stamp};
    return true;
}

void unit_lines_take(struct unit_source *unit, const struct journal_entry *entry)
{
    struct watched_service *service = unit->service;
    enum journal_field field = run_field(unit, entry);
    if (field == FIELD_COUNT)
        return;
    bool has_skipped = unit->has_skipped;
    bool has_lost_track = unit->has_lost_track;
    unit->has_skipped = unit->has_lost_track = false;
    if (!journal_stamp_is_after(&entry->stamp, &unit->last, service->host->boot_id))
        return;
    unit->last = entry->stamp;
    if (has_lost_track)
        service_send_gap(service, NULL, GAP_NOT_FETCHED, UNKNOWN);

    const char *named = entry->fields[field] && *entry->fields[field] ? entry->fields[field] : NULL;
    if (named && named[strspn(named, "0123456789abcdef")])
        return;
    int64_t written_ms = journal_entry_written_ms(entry, service->host);
    const char *run_id = unit_source_place(unit, named, written_ms);
    bool is_from_systemd = field == FIELD_RUN || field == FIELD_USER_RUN;
    service->wants_check |= is_from_systemd && unit->is_current;
    if (!run_id)
        return;
    if (run_id == service->run.id) {
        if (lacks_beginning(unit, entry, written_ms))
            service_send_gap(service, run_id, GAP_LOST, UNKNOWN);
        unit->has_lines = true;
        if (is_from_systemd) {
            unit->manager_us = entry->stamp.monotonic_us;
            note_ending(unit, entry, written_ms);
        }
    }
    bool is_held = run_id == service->run.id && hold_back(unit, entry, is_from_systemd);
    unit->pipeline.stamp.run_id = run_id;
    if (has_skipped || has_lost_track || entry->fields[FIELD_DROPPED])
        line_pipeline_skip(&unit->pipeline);
    if (has_skipped) {
        line_splitter_finish(&unit->pipeline.splitter);
        service_send_gap(service, run_id, GAP_NOT_FETCHED, UNKNOWN);
    }
    if (entry->fields[FIELD_DROPPED])
        service_send_gap(service, run_id, GAP_SUPPRESSED,
                         tokens_number(entry->fields[FIELD_DROPPED]));
    else if (!is_held)
        feed_entry(entry, service->host, &unit->pipeline);
    unit->pipeline.stamp.run_id = NULL;
}

static void ask_page(const struct watched_service *service, const struct run_place *place,
                     const struct log_request *request, struct page_query *query)
{
    (void)service;
    struct strbuf *script = &query->script;
    query->is_reversed = request->direction == LOG_OLDER;
    remote_include(script, "journal.sh");
    strbuf_puts(script, "journal_prepare\njournal_page");
    remote_word(script, place->id);
    remote_number(script, (int64_t)request->max_lines);
    remote_number(script, request->position);
    if (request->direction == LOG_OLDER)
        strbuf_puts(script, " --reverse");
    if (is_known(request->position))
        remote_wordf(script, "--cursor=t=%" PRIx64, (uint64_t)request->position);
    if (!request->containing)
        return;
    struct strbuf pattern = {0};
    for (const char *at = request->containing; *at; at++)
        strbuf_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *at) ? "\\" : "", *at);
    remote_wordf(script, "--grep=(?i)%s", strbuf_text(&pattern));
    strbuf_free(&pattern);
}

static void feed(const struct watched_service *service, const struct page_query *query,
                 char *record, struct line_pipeline *pipeline)
{
    (void)query;
    struct journal_entry entry;
    if (journal_entry_parse(record, strlen(record), &entry))
        feed_entry(&entry, service->host, pipeline);
}

static bool is_invocation_id(const char *id)
{
    enum { DIGITS = 32 };
    return id && strspn(id, "0123456789abcdef") == DIGITS && !id[DIGITS];
}

static void ask_earlier_runs(const void *part, size_t max_runs, struct strbuf *script)
{
    const struct unit_source *unit = part;
    if (log_file_of(unit->service))
        return;
    remote_include(script, "journal.sh runs.awk sift.awk");
    strbuf_printf(script, "journal_prepare\njournal_earlier_runs %zu", max_runs);
    remote_word(script, unit->service->run.id ? unit->service->run.id : "none");
    add_manager_match(unit, script);
}

static bool is_settled(const void *part, const char **problem)
{
    const struct unit_source *unit = part;
    *problem = journal_problem(journal_of(unit->service->host), unit);
    return (unit->is_current || *problem) && unit->knows_output;
}

static bool is_behind(const void *part)
{
    const struct watched_service *service = ((const struct unit_source *)part)->service;
    return journal_is_behind(journal_of(service->host)) &&
           (service_has_processes(service) || service->is_log_behind);
}

const struct log_ops journal_log = {is_settled, ask_page,         feed,
                                    is_behind,  is_invocation_id, ask_earlier_runs};
