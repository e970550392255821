#include "core/kinds/logfile/log_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/kinds/logfile/log_file.h"

enum {
    SCAN_TICKS = 2,
    CALM_SCAN_TICKS = 5, /* A write to the log brings one at once. */
    SLOW_SCAN_TICKS = 10,
    YOUNG_RUN_MS = 30000,
    DRAIN_MS = 3000,
    LAST_WORDS_MS = 3000,
    LAUNCH_MS = 5000, /* A script that started this shortly before the server is part of its run. */
    OVERLAP_MS = 1500,
    TRUSTED_AFTER_TICK_MS = 1000,
    UNSEEN_WRITES = 2, /* One may be an attempt that died at once. */
};

/* How sure it is that a process is the server. */
enum standing { STRANGER, WRITER, MATCHING_SHELL, MATCH };

struct log_process {
    struct watched_service *service;
    struct pattern *pattern;
    bool is_scanned; /* Since the link came up. */
    int64_t pid;     /* 0 while there is none. */
    int64_t start_ticks;
    enum standing standing;
    int64_t alive_ms; /* When it was last known to live; what began before that is not a new run. */
    int64_t absent_ms; /* Since when there has been none; UNKNOWN before the first scan. */
    bool is_draining;
    bool has_leftovers;
    bool is_in_doubt;   /* Its tie is only possible, so it is watched but never signalled. */
    bool was_found;     /* Its server has been seen on this host. */
    bool is_unobserved; /* It has no process here, and may run all the same. */
    bool has_hidden_engine;
    int unseen_writes; /* How often this run's log has grown with no writer in sight. */
    int64_t scanned_size;
};

static void log_process_free(void *part)
{
    struct log_process *process = part;
    pattern_free(process->pattern);
    free(process);
}

static void log_process_connect(void *part)
{
    struct log_process *process = part;
    process->is_scanned = false;
}

bool log_process_is_long_over(const struct log_process *process)
{
    return !process->service->run.id ||
           (!process->has_leftovers && !process->is_draining &&
            span_between(process->absent_ms, host_now(process->service->host)) > LAST_WORDS_MS);
}

void log_process_begin_file_run(struct log_process *process, const char *run_id, int64_t started_ms,
                                int64_t written_ms)
{
    struct unit_state state =
        unit_state_blank(process->is_unobserved ? UNIT_UNOBSERVED : UNIT_VANISHED);
    if (!process->is_unobserved)
        process->unseen_writes = 0;
    state.run_id = run_id;
    state.started_ms = started_ms;
    state.ended_ms = process->is_unobserved ? UNKNOWN : written_ms;
    service_report(process->service, &state);
}

static int64_t started_ms(const struct log_process *process, const struct listed_process *listed)
{
    return host_clock_from_ticks(&process->service->host->clock, listed->start_ticks);
}

static bool is_current(const struct log_process *process, const struct listed_process *listed)
{
    return listed->pid == process->pid && listed->start_ticks == process->start_ticks;
}

static bool writes_another_log(const struct log_process *process, const struct log_writers *writers,
                               const struct listed_process *listed)
{
    for (size_t i = 0; i < process->service->host->service_count; i++)
        if (i != process->service->index && log_writers_tie(writers, i, listed->pid) == TIE_WRITES)
            return true;
    return false;
}

/* A unit has a log of its own, except for those under which people start things by hand. */
static bool is_in_unit(const struct listed_process *listed)
{
    return text_ends_with(listed->cgroup, ".service") && !strstr(listed->cgroup, "/ssh") &&
           !strstr(listed->cgroup, "/cron") && !strstr(listed->cgroup, "/supervisor");
}

static enum log_tie tie_of(const struct log_process *process, const struct log_writers *writers,
                           const struct listed_process *listed)
{
    const struct file_stat *file = &log_file_of(process->service)->seen;
    enum log_tie tie = log_writers_tie(writers, process->service->index, listed->pid);
    if (tie < TIE_SHARES && writes_another_log(process, writers, listed))
        return TIE_NONE;
    bool may_have_written = file->verdict == FILE_READABLE && !is_in_unit(listed) &&
                            file->modified_ms >= started_ms(process, listed);
    return tie == TIE_POSSIBLE && !may_have_written ? TIE_NONE : tie;
}

static bool looks_like_server(const struct log_process *process,
                              const struct listed_process *listed)
{
    if (process->pattern)
        return pattern_matches(process->pattern, listed->command_line);
    return profiles_detect(process->service->host->profiles, listed->command_line) != NULL;
}

/* It copies the output of a server that runs somewhere else. */
static bool is_relay(const struct listed_process *listed)
{
    static const char *const names[] = {"docker", "journalctl", "kubectl", "podman",
                                        "srun",   "ssh",        "tail"};
    return text_index(listed->name, names, COUNT_OF(names)) >= 0;
}

static enum standing standing_of(const struct log_process *process,
                                 const struct log_writers *writers,
                                 const struct listed_process *listed)
{
    enum log_tie tie = tie_of(process, writers, listed);
    bool is_onlooker = process_is_onlooker(listed);
    bool is_eligible = tie > TIE_POSSIBLE || (tie == TIE_POSSIBLE && process->pattern);
    /* A rotated log no longer ties the process that it tied before. */
    if ((is_eligible || is_current(process, listed)) && !text_equal(listed->name, "tee") &&
        (!is_onlooker || (tie == TIE_WRITES && process->pattern)) &&
        looks_like_server(process, listed))
        return process_is_shell(listed) ? MATCHING_SHELL : MATCH;
    if (is_current(process, listed))
        return WRITER;
    bool is_new = is_known(process->absent_ms) && started_ms(process, listed) > process->absent_ms;
    return tie == TIE_WRITES && (is_new || !process->pattern) && !is_onlooker && !is_relay(listed)
               ? WRITER
               : STRANGER;
}

/* The workers that a dead server leaves behind share its command line, and are no new run. */
static const struct listed_process *choose(const struct log_process *process,
                                           const struct log_writers *writers,
                                           enum standing *standing)
{
    const struct listed_process *best = NULL;
    int best_merit = 0;
    for (size_t i = 0; i < writers->processes.count; i++) {
        const struct listed_process *listed = &writers->processes.items[i];
        enum standing own = standing_of(process, writers, listed);
        bool is_heir = process->standing < MATCH && own == MATCH &&
                       listed->start_ticks >= process->start_ticks;
        if (own == STRANGER ||
            (!is_current(process, listed) && !is_heir && is_known(process->alive_ms) &&
             started_ms(process, listed) < process->alive_ms - OVERLAP_MS))
            continue;
        bool is_sure = tie_of(process, writers, listed) > TIE_POSSIBLE ||
                       (is_current(process, listed) && !process->is_in_doubt);
        int merit = (int)own + (is_sure ? MATCH : 0);
        /* A parent and its child can start in the same tick. */
        if (merit > best_merit ||
            (best && merit == best_merit &&
             (listed->start_ticks < best->start_ticks || listed->pid == best->parent))) {
            best = listed;
            best_merit = merit;
            *standing = own;
        }
    }
    return best;
}

static void set_root(struct watched_service *service, int slot, const struct listed_process *listed)
{
    service_set_scope(service, slot, listed ? "root" : NULL,
                      listed ? mem_printf("%" PRId64 ":%" PRId64, listed->pid, listed->start_ticks)
                             : NULL);
}

static void end_run(struct log_process *process)
{
    struct unit_state state =
        unit_state_blank(process->service->run.id ? UNIT_VANISHED : UNIT_INACTIVE);
    state.ended_ms = process->is_draining ? process->absent_ms : process->service->state.ended_ms;
    process->is_draining = false;
    service_report(process->service, &state);
}

/* Whether the launcher's whole tree is this service's: a script may start several servers. */
static bool serves_alone(const struct log_process *process, const struct log_writers *writers,
                         const struct listed_process *launcher)
{
    for (size_t i = 0; i < writers->processes.count; i++) {
        const struct listed_process *listed = &writers->processes.items[i];
        if (log_writers_tie(writers, process->service->index, listed->pid) == TIE_DESCENDS &&
            writes_another_log(process, writers, listed))
            return false;
    }
    return tie_of(process, writers, launcher) == TIE_WRITES;
}

static const struct listed_process *find_launcher(const struct log_process *process,
                                                  const struct log_writers *writers,
                                                  const struct listed_process *server)
{
    const struct listed_process *parent = process_list_find(&writers->processes, server->parent);
    if (!parent || !process_is_shell(parent) ||
        started_ms(process, server) - started_ms(process, parent) > LAUNCH_MS ||
        started_ms(process, parent) < process->alive_ms)
        return NULL;
    return standing_of(process, writers, parent) != STRANGER ||
                   tie_of(process, writers, parent) == TIE_WRITES
               ? parent
               : NULL;
}

static void take_server(struct log_process *process, const struct log_writers *writers,
                        const struct listed_process *server, enum standing standing)
{
    struct watched_service *service = process->service;
    const struct process_list *list = &writers->processes;
    const struct listed_process *launcher = find_launcher(process, writers, server);
    bool is_same = is_current(process, server);
    bool continues = process->pid && process->standing < standing &&
                     (process->standing == WRITER || process_list_find(list, process->pid) ||
                      started_ms(process, server) - service->state.started_ms < LAUNCH_MS);
    struct unit_state state = unit_state_blank(UNIT_ACTIVE);
    char run_id[64];
    if (!is_same && !continues) {
        if (service_has_processes(service))
            end_run(process);
        snprintf(run_id, sizeof run_id, "%.8s-%" PRId64 "-%" PRId64, service->host->boot_id,
                 server->pid, server->start_ticks);
        state.run_id = run_id;
        state.started_ms = started_ms(process, launcher ? launcher : server);
        set_root(service, SCOPE_EXTRA,
                 launcher && serves_alone(process, writers, launcher) ? launcher : NULL);
    } else if (!is_same) {
        const struct listed_process *earlier = process_list_find(list, process->pid);
        set_root(service, SCOPE_EXTRA,
                 earlier && serves_alone(process, writers, earlier) ? earlier : NULL);
    }
    set_root(service, SCOPE_OWN, server);
    process->pid = state.main_pid = server->pid;
    process->start_ticks = server->start_ticks;
    process->standing = standing;
    process->is_in_doubt =
        tie_of(process, writers, server) <= TIE_POSSIBLE && (!is_same || process->is_in_doubt);
    process->was_found = true;
    process->is_draining = process->is_unobserved = false;
    process->unseen_writes = 0;
    if (process->is_in_doubt)
        state.problem = "its process matches the pattern, but cannot be seen to write its log";
    state.command_line = server->command_line;
    service_report(service, &state);
    if (continues)
        service_describe(service, server->command_line, NULL);
    service->gone_pid = 0;
    service_watch_pid(service, server->pid);
}

/* Notes who else writes the log, and says whether its server may run where it cannot be found. */
static bool weigh_other_writers(struct log_process *process, const struct log_writers *writers,
                                bool is_full)
{
    const struct log_file *file = log_file_of(process->service);
    bool is_relayed = false;
    process->has_leftovers = false;
    process->has_hidden_engine &= !is_full;
    for (size_t i = 0; i < writers->processes.count; i++) {
        const struct listed_process *listed = &writers->processes.items[i];
        enum log_tie tie = tie_of(process, writers, listed);
        process->has_leftovers |= tie == TIE_WRITES && !process_is_onlooker(listed);
        is_relayed |= tie == TIE_WRITES ? is_relay(listed) : tie == TIE_SHARES && !process->pattern;
        process->has_hidden_engine |=
            tie == TIE_POSSIBLE && !process->pattern && looks_like_server(process, listed);
    }
    /* Some loggers open the file for each line. Only a file run, which has a parser, is doubted. */
    enum log_outcome outcome =
        file->parser ? log_parser_summary(file->parser)->outcome : OUTCOME_NONE;
    process->unseen_writes += outcome != OUTCOME_NONE && outcome != OUTCOME_FAILED &&
                              !process->has_leftovers && file->seen.size > process->scanned_size &&
                              process->unseen_writes < UNSEEN_WRITES;
    process->scanned_size = file->seen.size;
    if (file->seen.verdict != FILE_READABLE)
        return file->seen.verdict == FILE_DENIED;
    if (process->unseen_writes == UNSEEN_WRITES)
        return true;
    bool is_out_of_sight =
        process->has_hidden_engine || !writers->logs[process->service->index].shows_writers;
    return !process->was_found && (is_relayed || (is_out_of_sight && !process->pattern));
}

static void take_absence(struct log_process *process, const struct log_writers *writers,
                         bool is_full)
{
    struct watched_service *service = process->service;
    process->is_unobserved = weigh_other_writers(process, writers, is_full) && !process->pid;
    if (process->pid || !is_known(process->absent_ms))
        process->absent_ms = host_now(service->host);
    if (process->pid) {
        process->pid = 0;
        process->standing = MATCH;
        process->is_draining = true;
        service_watch_pid(service, 0);
        for (int slot = 0; slot < SCOPE_COUNT; slot++)
            set_root(service, slot, NULL);
        file_poller_hurry(service->host);
    }
    enum unit_activity activity = service->state.activity;
    if (process->is_unobserved) {
        struct unit_state state = unit_state_blank(UNIT_UNOBSERVED);
        process->is_draining = false;
        service_report(service, &state);
    } else if (!service->is_state_sent || activity == UNIT_UNOBSERVED ||
               (!process->is_draining && activity == UNIT_UNREADABLE)) {
        end_run(process);
    }
}

void log_process_take_scan(struct log_process *process, const struct log_writers *writers,
                           bool is_full)
{
    enum standing standing = STRANGER;
    const struct listed_process *server = choose(process, writers, &standing);
    if (server)
        take_server(process, writers, server, standing);
    else
        take_absence(process, writers, is_full);
    process->is_scanned = true;
}

void log_process_advance(void *part)
{
    struct log_process *process = part;
    struct watched_service *service = process->service;
    int64_t now = host_now(service->host);
    if (service->watched_pid && process->is_scanned) {
        /* Only a tick looks, and the next of a steady host is seconds away. */
        const struct host_clock *clock = &service->host->clock;
        int64_t trusted_until_ms = clock->boot_ms + clock->uptime_ms + TRUSTED_AFTER_TICK_MS;
        process->alive_ms = now < trusted_until_ms ? now : trusted_until_ms;
    } else if (file_hangs(log_file_of(service))) {
        service_report_problem(service, LOG_DISK_HANGS);
    } else if (process->is_draining && !file_is_late(log_file_of(service)) &&
               (log_file_is_drained(log_file_of(service), process->absent_ms) ||
                now > process->absent_ms + DRAIN_MS)) {
        end_run(process);
    }
}

bool log_process_is_scanned(const struct log_process *process)
{
    return process->is_scanned;
}

/* A shell that matches may yet start the server proper. */
bool log_process_wants_scan(const struct log_process *process, int64_t ticks_since_scan)
{
    const struct watched_service *service = process->service;
    bool is_young = span_between(service->state.started_ms, host_now(service->host)) < YOUNG_RUN_MS;
    bool is_awaited = process->pid ? is_young : !process->is_unobserved;
    int64_t pause =
        is_awaited ? host_pause(service->host, SCAN_TICKS, CALM_SCAN_TICKS) : SLOW_SCAN_TICKS;
    return service->wants_check || (!process->is_scanned && !service->is_state_sent) ||
           ((!process->pid || process->standing < MATCH || !process->is_scanned) &&
            ticks_since_scan >= pause);
}

int64_t log_process_pid(const struct log_process *process)
{
    return process->pid;
}

static const struct part_ops ops = {
    .free = log_process_free,
    .connect = log_process_connect,
    .advance = log_process_advance,
};

void log_process_add(struct watched_service *service)
{
    struct log_process *process = mem_alloc(1, sizeof *process);
    process->service = service;
    process->alive_ms = process->absent_ms = UNKNOWN;
    struct error error;
    const char *source = service->spec.process;
    if (source && !(process->pattern = pattern_new(source, PATTERN_PLAIN, &error)))
        process->pattern = pattern_new(source, PATTERN_LITERAL, &error);
    parts_add(&service->parts, &ops, process);
}

struct log_process *log_process_of(const struct watched_service *service)
{
    return parts_find(&service->parts, &ops);
}
