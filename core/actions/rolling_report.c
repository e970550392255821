/* How far a rolling restart is, and where it has left each replica. */
#include "core/actions/rolling_state.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"

static int64_t last_good_start_ms(const struct rolling_replica *replica)
{
    const struct service *head =
        fleet_service(watch_fleet(replica->rolling->watch), replica->members[0]);
    for (size_t i = head ? head->past_start_count : 0; i-- > 0;)
        if (head->past_starts[i].ready)
            return head->past_starts[i].duration_ms;
    return UNKNOWN;
}

/* The mean of the restarts that are done. Before there is one, that of the last good starts. */
static int64_t usual_restart_ms(const struct rolling *rolling)
{
    bool has_own = rolling_count(rolling, REPLICA_DONE) > 0;
    int64_t sum_ms = 0, count = 0;
    for (size_t i = 0; i < rolling->replica_count; i++) {
        const struct rolling_replica *replica = &rolling->replicas[i];
        int64_t ms = !has_own                         ? last_good_start_ms(replica)
                     : replica->stage == REPLICA_DONE ? replica->took_ms
                                                      : UNKNOWN;
        sum_ms += is_known(ms) ? ms : 0;
        count += is_known(ms);
    }
    return count ? sum_ms / count : UNKNOWN;
}

static int64_t drain_left_ms(const struct rolling *rolling)
{
    int64_t left_ms = rolling->draining_ms + rolling->options.drain_ms - watch_now(rolling->watch);
    return left_ms > 0 ? left_ms : 0;
}

/* For one of the batch that is under way; 0 or less for any other. */
static int64_t replica_left_ms(const struct rolling_replica *replica, int64_t usual_ms)
{
    const struct replica *status = rolling_replica_status(replica);
    if (replica->stage == REPLICA_DRAINING)
        return drain_left_ms(replica->rolling) + usual_ms;
    if (replica->stage == REPLICA_STARTING && status && is_known(status->head->eta_ms))
        return status->head->eta_ms;
    if (replica->stage == REPLICA_STARTING || replica->stage == REPLICA_RESTARTING)
        return replica->began_ms + usual_ms - watch_now(replica->rolling->watch);
    return 0;
}

static int64_t time_left_ms(const struct rolling *rolling)
{
    int64_t usual_ms = usual_restart_ms(rolling);
    if (!is_known(usual_ms))
        return UNKNOWN;
    int64_t left_ms = 0;
    size_t pending = 0;
    int64_t later_ms = 0;
    for (size_t i = 0; i < rolling->replica_count; i++) {
        const struct rolling_replica *replica = &rolling->replicas[i];
        int64_t own_ms = replica_left_ms(replica, usual_ms);
        left_ms = own_ms > left_ms ? own_ms : left_ms;
        if (replica->stage == REPLICA_PENDING && pending++ % rolling->options.batch == 0)
            later_ms +=
                usual_ms + (rolling_replica_in_flight(replica) ? rolling->options.drain_ms : 0);
    }
    return left_ms + (rolling->is_stopping ? 0 : later_ms);
}

static void add_state(const struct rolling_replica *replica, struct strbuf *out)
{
    const struct replica *status = rolling_replica_status(replica);
    if (!status)
        strbuf_puts(out, "does not run");
    else if (status->serves)
        strbuf_puts(out, "serves");
    else if (status->state == STATE_UNKNOWN)
        strbuf_puts(out, "cannot be seen");
    else
        strbuf_printf(out, "%s %s", status->state == STATE_FAILED ? "has" : "is",
                      state_names[status->state]);
}

static void add_doing(const struct rolling_replica *replica, struct strbuf *out)
{
    bool is_unseen = is_known(replica->unseen_ms);
    if (!is_unseen && (replica->stage < REPLICA_DRAINING || replica->stage > REPLICA_STARTING))
        return;
    strbuf_printf(out, "%s%s ", out->length ? "; " : "", replica->name);
    int64_t in_flight = rolling_replica_in_flight(replica);
    if (replica->stage == REPLICA_DRAINING)
        strbuf_printf(out, "gets %s to finish %s request%s",
                      format_span(drain_left_ms(replica->rolling)).text,
                      format_count(in_flight).text, format_plural(in_flight));
    else if (replica->stage == REPLICA_RESTARTING)
        strbuf_puts(out, "is restarting");
    else
        add_state(replica, out);
}

struct rolling_progress rolling_progress(const struct rolling *rolling)
{
    struct strbuf doing = {0};
    for (size_t i = 0; i < rolling->replica_count; i++)
        add_doing(&rolling->replicas[i], &doing);
    if (!doing.length)
        strbuf_puts(&doing, rolling->asked ? "waiting for your answer" : "waiting to go on");
    return (struct rolling_progress){.done = rolling_count(rolling, REPLICA_DONE),
                                     .total = rolling_chosen_count(rolling),
                                     .left_ms = time_left_ms(rolling),
                                     .is_stopping = rolling->is_stopping || rolling->halt,
                                     .doing = strbuf_take(&doing)};
}

static void add_indented(struct strbuf *out, const char *lines)
{
    for (const char *rest = lines; *rest; rest += *rest == '\n') {
        size_t length = strcspn(rest, "\n");
        strbuf_printf(out, "\n    %.*s", (int)length, rest);
        rest += length;
    }
}

static void add_standing(const struct rolling_replica *replica, struct strbuf *out)
{
    strbuf_printf(out, "\n  %s ", replica->name);
    if (replica->action) {
        char *standing = action_standing(replica->action);
        strbuf_puts(out, "is in the middle of its restart:");
        add_indented(out, standing);
        free(standing);
        return;
    }
    strbuf_puts(out, replica->stage < REPLICA_RESTARTING       ? "was not restarted, and "
                     : replica->stage == REPLICA_NOT_RESTARTED ? "could not be restarted, and "
                                                               : "was restarted, and ");
    add_state(replica, out);
    if (replica->action_report)
        add_indented(out, replica->action_report);
}

char *rolling_report(const struct rolling *rolling)
{
    size_t done = rolling_count(rolling, REPLICA_DONE);
    size_t total = rolling_chosen_count(rolling);
    if (done == total && !rolling->halt)
        return mem_printf("%zu replica%s restarted and ready.", total,
                          total == 1 ? " is" : "s are");
    struct strbuf report = {0};
    strbuf_printf(&report, "The rolling restart %s with %zu of %zu done%s%s",
                  rolling->halt ? "halted" : "was stopped", done, total, rolling->halt ? ": " : ".",
                  rolling->halt ? rolling->cause : "");
    for (size_t i = 0; i < rolling->replica_count; i++)
        if (rolling->replicas[i].stage != REPLICA_NOT_CHOSEN)
            add_standing(&rolling->replicas[i], &report);
    return strbuf_take(&report);
}
