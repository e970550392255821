/* Carries out a rolling restart. */
#include "core/actions/rolling_state.h"

#include "core/base/format.h"
#include "core/base/mem.h"

/* A crash and its cause reach us apart: the exit, the last lines, and the other members' news. */
enum { CAUSE_WITHIN_MS = 700 };

size_t rolling_count(const struct rolling *rolling, enum replica_stage stage)
{
    size_t count = 0;
    for (size_t i = 0; i < rolling->replica_count; i++)
        count += rolling->replicas[i].stage == stage;
    return count;
}

size_t rolling_chosen_count(const struct rolling *rolling)
{
    return rolling->replica_count - rolling_count(rolling, REPLICA_NOT_CHOSEN);
}

/* Takes text over. */
static void tell(const struct rolling *rolling, char *text)
{
    if (rolling->options.told)
        rolling->options.told(rolling->options.context, text);
    free(text);
}

void rolling_halt(struct rolling_replica *replica, enum rolling_end end, char *cause)
{
    struct rolling *rolling = replica->rolling;
    if (!rolling->halt) {
        rolling->halt = end;
        rolling->halted_by = replica;
        rolling->halted_ms = watch_now(rolling->watch);
    }
    if (rolling->halted_by == replica && rolling->halt == end)
        mem_set_string(&rolling->cause, cause);
    free(cause);
}

static void note_done(struct rolling_replica *replica)
{
    struct rolling *rolling = replica->rolling;
    replica->stage = REPLICA_DONE;
    replica->took_ms = watch_now(rolling->watch) - replica->began_ms;
    struct rolling_progress progress = rolling_progress(rolling);
    struct strbuf text = {0};
    strbuf_printf(&text, "%s is ready after %s: %zu of %zu done", replica->name,
                  format_span(replica->took_ms).text, progress.done, progress.total);
    if (progress.done < progress.total && !rolling->halt && !rolling->is_stopping)
        strbuf_printf(&text, ", about %s left", format_stopwatch(progress.left_ms).text);
    free(progress.doing);
    tell(rolling, strbuf_take(&text));
}

/* Gives whether this replica lets the next batch go. One that is done must stay ready. */
static bool follow(struct rolling_replica *replica)
{
    if (replica->stage == REPLICA_NOT_CHOSEN)
        return true;
    if (replica->stage == REPLICA_RESTARTING || replica->stage == REPLICA_NOT_RESTARTED)
        return false;
    if (replica->stage < REPLICA_RESTARTING)
        return replica->rolling->is_stopping || rolling_replica_is_seen(replica);
    bool is_ready = rolling_replica_is_ready(replica);
    if (is_ready && replica->stage == REPLICA_STARTING)
        note_done(replica);
    return is_ready;
}

static void on_restarted(void *context, bool succeeded, const char *report)
{
    struct rolling_replica *replica = context;
    replica->action = NULL;
    replica->stage = succeeded ? REPLICA_STARTING : REPLICA_NOT_RESTARTED;
    if (!succeeded) {
        replica->action_report = mem_strdup(report);
        rolling_halt(replica, ROLLING_FAILED,
                     mem_printf("%s could not be restarted", replica->name));
    }
    const struct fleet *fleet = watch_fleet(replica->rolling->watch);
    for (size_t i = 0; i < replica->member_count; i++) {
        replica->members[i] = fleet_follow(fleet, replica->members[i]);
        const struct service *member = fleet_service(fleet, replica->members[i]);
        replica->new_runs[i] = member ? member->run->serial : 0;
    }
}

static void restart(struct rolling_replica *replica)
{
    struct rolling *rolling = replica->rolling;
    int64_t in_flight = rolling_replica_in_flight(replica);
    if (in_flight)
        tell(rolling, mem_printf("Restarting %s, with %s request%s still in flight", replica->name,
                                 format_count(in_flight).text, format_plural(in_flight)));
    else
        tell(rolling, mem_printf("Restarting %s", replica->name));
    struct action_listener listener = {rolling->options.prompter, on_restarted, replica};
    struct error error;
    struct plan *plan = plan_new_rolling(watch_judgement(rolling->watch), replica->members,
                                         replica->member_count, &error);
    replica->stage = REPLICA_RESTARTING;
    replica->began_ms = watch_now(rolling->watch);
    replica->action = plan ? action_begin(rolling->watch, plan, &listener, &error) : NULL;
    if (!replica->action)
        on_restarted(replica, false, error.text);
    else if (!listener.prompter.ask)
        action_finish_unasked(replica->action);
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct rolling *rolling = (struct rolling *)prompt;
    rolling->asked->may_be_last = reply != NULL;
    rolling->is_stopping |= !reply;
    rolling->asked = NULL;
}

static void withdraw_question(struct rolling *rolling)
{
    struct prompter prompter = rolling->options.prompter;
    if (rolling->asked)
        prompter.withdraw(prompter.context, &rolling->prompt);
    rolling->asked = NULL;
}

static void ask_about_last(struct rolling_replica *replica)
{
    struct rolling *rolling = replica->rolling;
    struct prompter prompter = rolling->options.prompter;
    if (rolling->asked == replica)
        return;
    withdraw_question(rolling);
    char *fact = mem_printf("%s is now the last %s that serves", replica->name,
                            rolling->role_titles[replica->role]);
    if (!prompter.ask) {
        rolling_halt(replica, ROLLING_FAILED, fact);
        return;
    }
    free(rolling->asked_text);
    rolling->asked_text = mem_printf("%s. Restart it anyway?", fact);
    free(fact);
    rolling->asked = replica;
    rolling->prompt = (struct prompt){PROMPT_CONFIRM, rolling->asked_text, on_answer};
    prompter.ask(prompter.context, &rolling->prompt);
}

struct batch {
    struct rolling_replica **replicas;
    size_t count;
    struct rolling_replica *last_of_role; /* The first that was left out for that reason. */
};

static bool awaits_turn(const struct rolling_replica *replica)
{
    return replica->stage == REPLICA_PENDING || replica->stage == REPLICA_DRAINING;
}

/* None that serves goes while one that is down has yet to. */
static struct batch choose_batch(struct rolling *rolling)
{
    struct rolling_replica *end = rolling->replicas + rolling->replica_count;
    size_t *serving = mem_alloc(rolling->role_count, sizeof *serving);
    bool any_is_down = false;
    for (struct rolling_replica *replica = rolling->replicas; replica < end; replica++) {
        bool serves = rolling_replica_serves(replica);
        serving[replica->role] += serves;
        any_is_down |= !serves && awaits_turn(replica);
    }
    struct batch batch = {0};
    for (struct rolling_replica *replica = rolling->replicas;
         replica < end && batch.count < rolling->options.batch; replica++) {
        bool serves = rolling_replica_serves(replica);
        if (!awaits_turn(replica) || (serves && any_is_down))
            continue;
        if (serves && serving[replica->role] == 1 && !replica->may_be_last) {
            batch.last_of_role = batch.last_of_role ? batch.last_of_role : replica;
            continue;
        }
        serving[replica->role] -= serves;
        *ARRAY_PUSH(batch.replicas, batch.count) = replica;
    }
    free(serving);
    return batch;
}

static void end_draining(struct rolling *rolling)
{
    for (size_t i = 0; i < rolling->replica_count; i++)
        if (rolling->replicas[i].stage == REPLICA_DRAINING)
            rolling->replicas[i].stage = REPLICA_PENDING;
    rolling->draining_ms = UNKNOWN;
}

/* Gives whether the batch has no request in flight, or has had its time. */
static bool drain(struct rolling *rolling, struct batch batch)
{
    int64_t in_flight = 0;
    bool is_same_batch = rolling_count(rolling, REPLICA_DRAINING) == batch.count;
    for (size_t i = 0; i < batch.count; i++) {
        in_flight += rolling_replica_in_flight(batch.replicas[i]);
        is_same_batch &= batch.replicas[i]->stage == REPLICA_DRAINING;
    }
    int64_t now_ms = watch_now(rolling->watch);
    if (is_same_batch && in_flight && now_ms - rolling->draining_ms < rolling->options.drain_ms)
        return false;
    end_draining(rolling);
    if (is_same_batch || !in_flight)
        return true;
    rolling->draining_ms = now_ms;
    for (size_t i = 0; i < batch.count; i++)
        batch.replicas[i]->stage = REPLICA_DRAINING;
    tell(rolling, rolling_progress(rolling).doing);
    return false;
}

/* The batch is chosen anew each time, so that it is right at the moment when it goes. */
static void take_next_batch(struct rolling *rolling)
{
    struct batch batch = choose_batch(rolling);
    if (batch.count) {
        withdraw_question(rolling);
        if (drain(rolling, batch))
            for (size_t i = 0; i < batch.count && !rolling->halt; i++)
                restart(batch.replicas[i]);
    } else {
        end_draining(rolling);
        if (batch.last_of_role)
            ask_about_last(batch.last_of_role);
    }
    free(batch.replicas);
}

enum rolling_end rolling_advance(struct rolling *rolling)
{
    bool may_go_on = true;
    for (size_t i = 0; i < rolling->replica_count; i++)
        may_go_on &= follow(&rolling->replicas[i]);
    if (rolling->halt || rolling->is_stopping || !may_go_on) {
        withdraw_question(rolling);
        end_draining(rolling);
    }
    /* Whatever has happened, a replica that has been stopped is started first. */
    if (rolling_count(rolling, REPLICA_RESTARTING))
        return ROLLING_UNDER_WAY;
    if (rolling->halt)
        return watch_now(rolling->watch) - rolling->halted_ms >= CAUSE_WITHIN_MS
                   ? rolling->halt
                   : ROLLING_UNDER_WAY;
    if (may_go_on && rolling_count(rolling, REPLICA_DONE) == rolling_chosen_count(rolling))
        return ROLLING_DONE;
    if (rolling->is_leaving || (rolling->is_stopping && !rolling_count(rolling, REPLICA_STARTING)))
        return ROLLING_STOPPED;
    if (may_go_on && !rolling->is_stopping)
        take_next_batch(rolling);
    return ROLLING_UNDER_WAY;
}

void rolling_stop(struct rolling *rolling)
{
    rolling->is_stopping = true;
    withdraw_question(rolling);
    end_draining(rolling);
}

bool rolling_leave(struct rolling *rolling)
{
    bool is_midway = false;
    rolling_stop(rolling);
    rolling->is_leaving = true;
    for (size_t i = 0; i < rolling->replica_count; i++) {
        if (rolling->replicas[i].action) {
            action_finish_unasked(rolling->replicas[i].action);
            is_midway |= action_is_midway(rolling->replicas[i].action);
        }
    }
    return is_midway;
}

void rolling_free(struct rolling *rolling)
{
    if (!rolling)
        return;
    withdraw_question(rolling);
    for (size_t i = 0; i < rolling->replica_count; i++) {
        struct rolling_replica *replica = &rolling->replicas[i];
        if (replica->action)
            action_abandon(replica->action);
        free(replica->name);
        free(replica->members);
        free(replica->new_runs);
        free(replica->action_report);
    }
    free(rolling->replicas);
    mem_free_strings(rolling->role_titles, rolling->role_count);
    free(rolling->question);
    strbuf_free(&rolling->details);
    free(rolling->asked_text);
    free(rolling->cause);
    free(rolling);
}
