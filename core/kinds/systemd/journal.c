#include "core/kinds/systemd/journal.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"
#include "core/kinds/systemd/kernel_lines.h"
#include "core/kinds/systemd/unit_lines.h"

enum {
    RESUME_MAX_ENTRIES = 40000,
    RESUME_MAX_MS = 30 * 60 * 1000, /* After a longer absence, each unit is attached anew. */
    BACKLOGS_AT_ONCE = 4,
    HEAD_ENTRIES = 1000,
    RETRY_TICKS = 2,
    SLOW_TICKS = 2 * HANG_TICKS,
    SKIM_TICKS = 60, /* A skim is silent for as long as it finds nothing. */
    NOT_INSTALLED = 127,
    KERNEL_BACKLOG = 500,
    BURST_BYTES = 48 << 10,
};

enum stage {
    STAGE_IDLE,
    STAGE_MARKING,
    STAGE_MARKED,
    STAGE_RESUMING,
    STAGE_BACKLOGS,
    STAGE_FOLLOWING
};

struct backlog {
    struct shell_job job;
    struct journal_decoder decoder;
    struct unit_source *unit;
};

struct journal {
    struct watched_host *host;
    enum stage stage;
    int64_t due_tick;
    struct shell_job job;
    struct journal_decoder decoder;
    struct shell_job kernel_job;
    struct backlog backlogs[BACKLOGS_AT_ONCE];

    bool reads_system;
    char *mark;                    /* NULL if no entry at all can be read. */
    char *cursor;                  /* Everything up to here has been taken. */
    struct journal_stamp followed; /* How far the host had got when it was last followed. */
    bool has_follower_ended; /* As at a vacuumed file; it may have been far behind `followed`. */
    char *complaint;         /* What journalctl last said that was no entry. */
    char *problem;
    size_t recent_bytes;   /* Halved at each tick at which the link keeps up. */
    size_t followed_bytes; /* Of those, the ones since the follower began. */
    int64_t counted_tick;
    bool wants_skim; /* The follower was stopped, because the link is too slow for it. */
    bool has_kernel_backlog;
    struct journal_stamp last_kernel;
};

static void journal_free(void *part)
{
    struct journal *journal = part;
    journal_decoder_clear(&journal->decoder);
    for (size_t i = 0; i < BACKLOGS_AT_ONCE; i++)
        journal_decoder_clear(&journal->backlogs[i].decoder);
    free(journal->mark);
    free(journal->cursor);
    free(journal->complaint);
    free(journal->problem);
    free(journal);
}

static void journal_connect(void *part)
{
    struct journal *journal = part;
    journal->stage = STAGE_IDLE;
    journal->due_tick = 0;
    journal->wants_skim = false;
    journal->has_kernel_backlog = journal->host->logs_only;
    mem_set_string(&journal->problem, NULL);
    mux_request(&journal->host->mux, "journal_prepare");
}

bool journal_is_behind(const struct journal *journal)
{
    return journal->wants_skim ||
           (journal->host->mux.is_behind && journal->recent_bytes > BURST_BYTES);
}

bool journal_is_readable(const struct journal *journal, const struct unit_source *unit)
{
    return !journal->problem && (journal->reads_system ||
                                 (journal->mark && unit->service->spec.kind == SERVICE_USER_UNIT));
}

/* A unit that runs as this login's user can be read without any right. */
const char *journal_problem(const struct journal *journal, const struct unit_source *unit)
{
    if (journal->problem || !unit->is_current || journal_is_readable(journal, unit) ||
        unit->has_lines)
        return journal->problem;
    return "no access to the journal: add this login to the group systemd-journal (sudo usermod "
           "-aG systemd-journal USER), or use --sudo";
}

static struct unit_source *readable_unit(const struct journal *journal, size_t index)
{
    struct unit_source *unit = unit_of(journal->host->services[index]);
    return unit && unit->is_shown && !unit->is_missing ? unit : NULL;
}

static void take_kernel_entry(struct journal *journal, const struct journal_entry *entry)
{
    struct watched_host *host = journal->host;
    if (kernel_line_matters(entry) &&
        journal_stamp_is_after(&entry->stamp, &journal->last_kernel, host->boot_id)) {
        journal->last_kernel = entry->stamp;
        char *text = secrets_safe_text(host->profiles, entry->fields[FIELD_MESSAGE]);
        host_send(host, (struct event){.kind = EVENT_KERNEL_LINE,
                                       .kernel = {text, journal_entry_written_ms(entry, host)}});
        free(text);
    }
}

static void mark_loss(struct journal *journal, const struct journal_entry *oldest)
{
    bool was_followed =
        !journal->has_follower_ended &&
        !journal_stamp_is_after(&oldest->stamp, &journal->followed, journal->host->boot_id);
    if (was_followed || text_equal(oldest->fields[FIELD_CURSOR], journal->cursor))
        return;
    for (size_t i = 0; i < journal->host->service_count; i++) {
        const struct watched_service *service = journal->host->services[i];
        if (unit_of(service) && unit_of(service)->has_backlog && service_has_processes(service))
            service_send_gap(service, NULL, GAP_LOST, UNKNOWN);
    }
}

/* Whose lines were left out is not known, so any unit that runs may lack some. */
static void mark_skip(const struct journal *journal)
{
    for (size_t i = 0; i < journal->host->service_count; i++) {
        struct unit_source *unit = unit_of(journal->host->services[i]);
        if (unit && unit->has_backlog && unit->service->run.id)
            unit->has_skipped = true;
    }
}

static void take_line(void *context, char *text, size_t length)
{
    struct journal *journal = context;
    bool is_oldest = tokens_skip(&text, "oldest ");
    struct journal_entry entry;
    journal->recent_bytes += length;
    journal->followed_bytes += length;
    if (text_equal(text, "skip")) {
        mark_skip(journal);
    } else if (!journal_is_entry(text)) {
        mem_set_string(&journal->complaint, text);
    } else if (is_oldest) {
        if (journal_entry_parse(text, length, &entry))
            mark_loss(journal, &entry);
    } else if (journal_decode(&journal->decoder, text, length, &entry)) {
        mem_set_string(&journal->cursor, entry.fields[FIELD_CURSOR]);
        take_kernel_entry(journal, &entry);
        for (size_t i = 0; i < journal->host->service_count; i++) {
            struct unit_source *unit = unit_of(journal->host->services[i]);
            if (unit && unit->has_backlog)
                unit_lines_take(unit, &entry);
        }
    }
}

static void take_kernel_line(void *context, char *text, size_t length)
{
    struct journal_entry entry;
    if (journal_entry_parse(text, length, &entry))
        take_kernel_entry(context, &entry);
}

static void end_kernel_backlog(void *context, int status)
{
    (void)status;
    ((struct journal *)context)->has_kernel_backlog = true;
}

static void take_backlog_line(void *context, char *text, size_t length)
{
    struct backlog *backlog = context;
    struct journal_entry entry;
    if (text_equal(text, "skip"))
        backlog->unit->has_skipped = true;
    else if (journal_decode(&backlog->decoder, text, length, &entry))
        unit_lines_take(backlog->unit, &entry);
}

static void end_backlog(void *context, int status)
{
    (void)status;
    struct backlog *backlog = context;
    struct unit_source *unit = backlog->unit;
    journal_decoder_clear(&backlog->decoder);
    unit_lines_release(unit);
    unit->has_backlog = unit->is_current = true;
}

static void set_problem(struct journal *journal, const char *problem, const char *detail)
{
    free(journal->problem);
    journal->problem = mem_printf("%s%s%.300s", problem, detail ? ": " : "", detail ? detail : "");
}

static void take_mark(void *context, char *output, int status)
{
    struct journal *journal = context;
    struct watched_host *host = journal->host;
    journal->stage = STAGE_MARKED;
    journal->reads_system = false;
    mem_set_string(&journal->mark, NULL);
    for (char *line; (line = tokens_line(&output));) {
        struct journal_entry entry;
        journal->reads_system |= text_equal(line, "system");
        if (!journal_entry_parse(line, strlen(line), &entry))
            continue;
        mem_set_string(&journal->mark, entry.fields[FIELD_CURSOR]);
        if (host->has_suspended && text_equal(entry.stamp.boot_id, host->boot_id))
            host->clock.slept_ms =
                span_between(host->clock.boot_wall_ms + entry.stamp.monotonic_us / 1000,
                             entry.stamp.realtime_us / 1000);
    }
    if (status == NOT_INSTALLED) {
        set_problem(journal, "this host has no journalctl", NULL);
        journal->stage = STAGE_IDLE;
        journal->due_tick = host->tick + 30 * RETRY_TICKS;
    }
}

static void add_matches(const struct journal *journal, struct strbuf *request)
{
    strbuf_puts(request, " " KERNEL_LINE_MATCHES);
    for (size_t i = 0; i < journal->host->service_count; i++) {
        const struct unit_source *unit = unit_of(journal->host->services[i]);
        if (!unit || !unit->has_backlog)
            continue;
        strbuf_puts(request, " +");
        unit_lines_add_matches(unit, request);
    }
}

/* The quoted words join into one argument. */
static void add_landmarks(const struct journal *journal, struct strbuf *request)
{
    struct strbuf word = {0};
    strbuf_puts(request, " ''");
    for (size_t i = 0; i < journal->host->service_count; i++) {
        strbuf_clear(&word);
        service_add_landmarks(journal->host->services[i], &word);
        strbuf_puts(request, word.data + 1);
    }
    strbuf_free(&word);
}

static void end_resume(void *context, int status)
{
    struct journal *journal = context;
    journal->stage = STAGE_BACKLOGS;
    journal->wants_skim = false;
    for (size_t i = 0; i < journal->host->service_count; i++) {
        struct unit_source *unit = unit_of(journal->host->services[i]);
        if (unit && status != 0) {
            unit->has_lost_track |= unit->has_backlog && service_has_processes(unit->service);
            unit->has_backlog = false;
        }
        if (unit)
            unit->is_current = unit->has_backlog;
    }
}

static void resume(struct journal *journal)
{
    static const struct job_handlers handlers = {.line = take_line, .ended = end_resume};
    struct watched_host *host = journal->host;
    for (size_t i = 0; i < host->service_count; i++)
        if (unit_of(host->services[i]) && !unit_of(host->services[i])->is_shown)
            return;
    int64_t away_ms = host->clock.uptime_ms - host->clock.slept_ms;
    if (text_equal(journal->followed.boot_id, host->boot_id))
        away_ms -= journal->followed.monotonic_us / 1000;
    if (!journal->cursor || away_ms > RESUME_MAX_MS) {
        end_resume(journal, JOB_NO_STATUS);
        return;
    }
    journal->stage = STAGE_RESUMING;
    if (journal->wants_skim)
        host_need_landmarks(host);
    struct strbuf *request = mux_job(&host->mux, &journal->job, &handlers, journal,
                                     journal->wants_skim ? "journal_skim" : "journal_resume");
    remote_word(request, journal->cursor);
    if (journal->wants_skim)
        add_landmarks(journal, request);
    else
        remote_number(request, RESUME_MAX_ENTRIES);
    add_matches(journal, request);
}

static void start_backlog(struct journal *journal, struct backlog *backlog,
                          struct unit_source *unit)
{
    static const struct job_handlers handlers = {.line = take_backlog_line, .ended = end_backlog};
    const struct unit_show *shown = &unit->shown;
    backlog->unit = unit;
    unit->is_current = false;
    struct strbuf *request =
        mux_job(&journal->host->mux, &backlog->job, &handlers, backlog, "journal_backlog");
    remote_word(request, !shown->has_run_ids ? "none" : *shown->run_id ? shown->run_id : "last");
    bool is_new = !text_equal(shown->run_id, unit->service->run.id);
    remote_number(request, is_new && unit->is_held && shown->restarts > 0);
    remote_number(request, journal->host->logs_only ? 0 : HEAD_ENTRIES);
    remote_number(request, (int64_t)journal->host->tail_lines);
    unit_lines_add_matches(unit, request);
}

/* Says whether all are done. */
static bool fetch_backlogs(struct journal *journal)
{
    static const struct job_handlers kernel = {.line = take_kernel_line,
                                               .ended = end_kernel_backlog};
    if (!journal->has_kernel_backlog && !job_runs(&journal->kernel_job))
        strbuf_printf(
            mux_job(&journal->host->mux, &journal->kernel_job, &kernel, journal, "journal_kernel"),
            " %d '" KERNEL_LINE_WORDS "' " KERNEL_LINE_MATCHES, KERNEL_BACKLOG);
    bool is_done = journal->has_kernel_backlog;
    for (size_t i = 0; i < journal->host->service_count; i++) {
        struct unit_source *unit = readable_unit(journal, i);
        struct backlog *backlog = &journal->backlogs[i % BACKLOGS_AT_ONCE];
        if (unit && !unit->has_backlog && !job_runs(&backlog->job))
            start_backlog(journal, backlog, unit);
        is_done &= !job_runs(&backlog->job);
    }
    return is_done;
}

static void end_follow(void *context, int status)
{
    struct journal *journal = context;
    bool is_early = host_now(journal->host) - journal->job.started_ms < 1000 * RETRY_TICKS;
    if (is_early && status != 0 && journal->mark)
        set_problem(journal, "journalctl cannot follow the journal", journal->complaint);
    journal->stage = STAGE_IDLE;
    journal->has_follower_ended = true;
    journal->due_tick = journal->host->tick + (!is_early       ? 0
                                               : journal->mark ? RETRY_TICKS
                                                               : 5 * RETRY_TICKS);
}

static void follow(struct journal *journal)
{
    static const struct job_handlers handlers = {
        .line = take_line, .ended = end_follow, .is_routine = true};
    journal->stage = STAGE_FOLLOWING;
    journal->has_follower_ended = false;
    journal->followed_bytes = 0;
    mem_set_string(&journal->cursor, journal->mark);
    mem_set_string(&journal->complaint, NULL);
    struct strbuf *request =
        mux_stream(&journal->host->mux, &journal->job, &handlers, journal, 1, 0, "journal_follow");
    if (journal->mark)
        remote_wordf(request, "--cursor=%s", journal->mark);
    add_matches(journal, request);
}

static void keep_following(struct journal *journal)
{
    struct watched_host *host = journal->host;
    /* By its last tick, since its wall clock may be stepped, and we may have been stopped since.
     * journald tells its readers up to half a second late, and a steady host holds lines back. */
    int64_t late_ms = 1000 + (host->pace.is_steady ? 1000 * STEADY_TICK_S : 0);
    journal->followed = (struct journal_stamp){
        .monotonic_us = (host->clock.uptime_ms - host->clock.slept_ms - late_ms) * 1000};
    memcpy(journal->followed.boot_id, host->boot_id, sizeof host->boot_id);
    if (host_now(host) - journal->job.started_ms >= 1000 * RETRY_TICKS)
        mem_set_string(&journal->problem, NULL);
    /* Only a follower that is still held up: one that has caught up would skim nothing. */
    journal->wants_skim = host_thins_logs(host) && journal_is_behind(journal) &&
                          journal->job.quiet_ticks == 0 && journal->followed_bytes > BURST_BYTES;
    bool must_begin_anew = journal->wants_skim;
    for (size_t i = 0; i < host->service_count; i++)
        must_begin_anew |= readable_unit(journal, i) && !readable_unit(journal, i)->has_backlog;
    if (must_begin_anew) {
        mux_stop(&host->mux, &journal->job);
        journal->stage = STAGE_IDLE;
    }
}

static void journal_advance(void *part)
{
    struct journal *journal = part;
    static const struct job_handlers marking = {.done = take_mark};
    struct watched_host *host = journal->host;
    if (host->tick != journal->counted_tick && !host->mux.is_behind) {
        journal->recent_bytes /= 2;
        journal->followed_bytes /= 2;
    }
    journal->counted_tick = host->tick;
    if (journal->stage == STAGE_FOLLOWING)
        keep_following(journal);
    if (journal->stage == STAGE_IDLE && host->tick >= journal->due_tick) {
        journal->stage = STAGE_MARKING;
        mux_job(&host->mux, &journal->job, &marking, journal, "journal_mark");
    }
    if (journal->stage == STAGE_MARKED && host->are_services_listed)
        resume(journal);
    if (journal->stage == STAGE_BACKLOGS && fetch_backlogs(journal))
        follow(journal);

    bool hangs = journal->stage != STAGE_FOLLOWING &&
                 job_hangs(&journal->job, journal->wants_skim ? SKIM_TICKS : SLOW_TICKS);
    for (size_t i = 0; i < BACKLOGS_AT_ONCE; i++)
        hangs |= job_hangs(&journal->backlogs[i].job, SLOW_TICKS);
    if (hangs)
        set_problem(journal, "journalctl does not answer: the journal's disk may be hung", NULL);
}

static const struct part_ops ops = {
    .free = journal_free,
    .connect = journal_connect,
    .advance = journal_advance,
};

void journal_add(struct watched_host *host)
{
    struct journal *journal = mem_alloc(1, sizeof *journal);
    journal->host = host;
    parts_add(&host->parts, &ops, journal);
}

struct journal *journal_of(const struct watched_host *host)
{
    return parts_find(&host->parts, &ops);
}
