#include "tui/commands/status/waiter.h"

#include <stdio.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "tui/cli/tty_prompter.h"
#include "tui/commands/status/outcome.h"
#include "tui/commands/status/progress_block.h"
#include "tui/commands/status/status_json.h"
#include "tui/commands/status/status_text.h"

/* A crash and its cause reach us apart: the exit, the last lines, and the other members' news. */
enum { CAUSE_WITHIN_MS = 700 };

struct first_sight {
    bool seen;
    uint64_t run_serial;
    bool was_readable;
};

struct waiter {
    const struct options *options;
    struct per_service first_sights;
    struct status_feed feed;
    struct progress_block block;
    int64_t failed_ms;
    cJSON *failed_document; /* As it was at the failure, which an automatic restart may hide. */
    struct strbuf notes;    /* What the final judgement may not say. */
};

struct waiter *waiter_new(const struct options *options)
{
    struct waiter *waiter = mem_alloc(1, sizeof *waiter);
    waiter->options = options;
    waiter->failed_ms = UNKNOWN;
    return waiter;
}

void waiter_free(struct waiter *waiter)
{
    if (!waiter)
        return;
    progress_block_erase(&waiter->block);
    per_service_free(&waiter->first_sights, NULL);
    status_feed_clear(&waiter->feed);
    cJSON_Delete(waiter->failed_document);
    strbuf_free(&waiter->notes);
    free(waiter);
}

struct tally {
    enum exit_code code;   /* What ends the wait now, if anything. */
    enum exit_code checks; /* What applies once all are ready. */
    size_t ready;
    size_t awaited;
};

/* Its manager is slow or hung, by our own finding or by its client's. That may pass. */
static bool is_manager_silent(const struct unit_state *unit)
{
    return unit->activity == UNIT_UNREADABLE && unit->problem &&
           (strstr(unit->problem, "not answer") || strcasestr(unit->problem, "timed out"));
}

static enum exit_code outcome_of_service(struct waiter *waiter, const struct service_status *status)
{
    const struct service *service = status->service;
    struct first_sight *first = per_service_get(&waiter->first_sights, service->id, sizeof *first);
    if (is_manager_silent(&service->run->unit))
        return EXIT_DONE;
    if (!first->seen && service->unit_seen && service->log_seen)
        *first = (struct first_sight){true, service->run->serial, false};
    if (!first->seen)
        return EXIT_DONE;
    first->was_readable |= status->state != STATE_UNKNOWN;
    if (status->last_failure && service->run->serial != first->run_serial) {
        strbuf_printf(&waiter->notes, "%s/%s failed, and was started again: %s\n",
                      service->host->name, service->spec.name, status->last_failure);
        return EXIT_FAILED;
    }
    /* What cannot be read from the start will not mend itself. */
    if (!first->was_readable && status->settled)
        return service->run->unit.activity == UNIT_UNREADABLE ? EXIT_FAILED : EXIT_UNREACHABLE;
    return outcome_of_state(status);
}

static bool refuses_us(const struct host_status *status, bool overdue)
{
    const struct host *host = status->host;
    if (host->link == LINK_DOWN)
        return !host->was_up || !is_known(host->retry_at_ms);
    return overdue && !host->was_up;
}

static struct tally take_tally(struct waiter *waiter, const struct judgement *judgement,
                               bool has_answers)
{
    struct tally tally = {0};
    strbuf_clear(&waiter->notes);
    per_service_prune(&waiter->first_sights, judgement->fleet, NULL);
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        if (refuses_us(host, has_answers))
            tally.code = outcome_merge(tally.code, EXIT_UNREACHABLE);
        tally.awaited += !host->current || !host->host->services_listed;
        for (size_t s = 0; s < host->service_count; s++) {
            const struct service_status *status = &host->services[s];
            if (!status->counts)
                continue;
            tally.code = outcome_merge(tally.code, outcome_of_service(waiter, status));
            tally.checks = outcome_merge(tally.checks, outcome_of_checks(status));
            bool is_ready = status->state == STATE_READY && status->settled;
            tally.ready += is_ready;
            tally.awaited += !is_ready;
        }
    }
    return tally;
}

static void print_costliest_slowdown(const struct judgement *judgement)
{
    const struct service_status *slowest = NULL;
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *status = &judgement->hosts[h].services[s];
            if (status->counts && status->slowdown_count &&
                (!slowest || status->slowdowns->lost_ms > slowest->slowdowns->lost_ms))
                slowest = status;
        }
    }
    if (slowest)
        printf("On %s/%s, %s. %s\n", slowest->service->host->name, slowest->service->spec.name,
               slowest->slowdowns->text, slowest->slowdowns->advice);
}

static void conclude(struct waiter *waiter, struct runner *runner, enum exit_code code,
                     const char *last_words)
{
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    runner_finish(runner, code);
    if (waiter->options->json) {
        cJSON *document = waiter->failed_document;
        waiter->failed_document = NULL;
        json_print(document ? document : json_status(judgement, waiter->options->args));
        fputs(strbuf_text(&waiter->notes), stderr);
        return;
    }
    if (progress_block_is_possible()) {
        progress_block_erase(&waiter->block);
        status_feed_clear(&waiter->feed);
    }
    status_feed_print(&waiter->feed, judgement);
    fputs(strbuf_text(&waiter->notes), stdout);
    status_print_verdicts(judgement, true);
    print_costliest_slowdown(judgement);
    if (last_words)
        puts(last_words);
}

static void show_progress(struct waiter *waiter, struct runner *runner)
{
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    if (waiter->options->json)
        return;
    if (!progress_block_is_possible())
        status_feed_print(&waiter->feed, judgement);
    else if (runner_has_answers(runner) && !tty_prompter_is_asking(runner_prompter(runner)))
        progress_block_draw(&waiter->block, judgement, NULL);
}

static bool has_finished_failing(struct waiter *waiter, const struct judgement *judgement)
{
    if (!is_known(waiter->failed_ms))
        waiter->failed_ms = judgement->now_ms;
    if (waiter->options->json && judgement->state_counts[STATE_FAILED]) {
        cJSON_Delete(waiter->failed_document);
        waiter->failed_document = json_status(judgement, waiter->options->args);
    }
    return judgement->now_ms - waiter->failed_ms >= CAUSE_WITHIN_MS;
}

void waiter_changed(struct waiter *waiter, struct runner *runner)
{
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    bool has_answers = runner_has_answers(runner);
    struct tally tally = take_tally(waiter, judgement, has_answers);
    if (tally.code == EXIT_FAILED || is_known(waiter->failed_ms)) {
        if (has_finished_failing(waiter, judgement))
            conclude(waiter, runner, EXIT_FAILED, NULL);
    } else if (has_answers && tally.code != EXIT_DONE) {
        conclude(waiter, runner, tally.code, NULL);
    } else if (has_answers && tally.ready && !tally.awaited) {
        char *words =
            mem_printf("%zu service%s ready%s.", tally.ready, tally.ready == 1 ? " is" : "s are",
                       tally.checks ? ", but not every check passed" : "");
        conclude(waiter, runner, tally.checks, words);
        free(words);
    } else {
        show_progress(waiter, runner);
    }
}

void waiter_timed_out(struct waiter *waiter, struct runner *runner)
{
    struct tally tally = take_tally(waiter, watch_judgement(runner_watch(runner)), false);
    char *words =
        mem_printf("Timed out after %g s, with %zu service%s ready.", waiter->options->timeout_s,
                   tally.ready, format_plural((int64_t)tally.ready));
    enum exit_code code = is_known(waiter->failed_ms) ? EXIT_FAILED : tally.code;
    conclude(waiter, runner, outcome_merge(code, EXIT_TIMEOUT), words);
    free(words);
}
