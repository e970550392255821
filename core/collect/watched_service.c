#include "core/collect/watched_service.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"

enum { LOG_BURST_BYTES = 8 << 20, LOG_BYTES_PER_MS = 1000, SAME_MOMENT_MS = 1000 };
enum { SLOW_LINK_BURST_BYTES = 32 << 10, JUST_ENDED_MS = 5000 };

struct unit_state unit_state_blank(enum unit_activity activity)
{
    return (struct unit_state){.activity = activity,
                               .started_ms = UNKNOWN,
                               .ended_ms = UNKNOWN,
                               .main_pid = UNKNOWN,
                               .exit_status = UNKNOWN,
                               .exit_signal = UNKNOWN,
                               .restarts = UNKNOWN};
}

struct watched_service service_blank(struct watched_host *host, size_t index,
                                     const struct service_spec *spec)
{
    return (struct watched_service){.host = host,
                                    .index = index,
                                    .spec = service_spec_copy(spec),
                                    .is_busy = true,
                                    .state = unit_state_blank(UNIT_UNREADABLE),
                                    .checked_ms = UNKNOWN,
                                    .log_allowance_ms = UNKNOWN};
}

static void send(const struct watched_service *service, struct event event)
{
    event.id.service = service->index;
    if (service->diverted.take)
        event_send(service->diverted, &event);
    else
        host_send(service->host, event);
}

static void send_state(struct watched_service *service)
{
    service->is_state_sent = true;
    pace_note_change(&service->host->pace, host_now(service->host));
    send(service, (struct event){.kind = EVENT_UNIT, .unit = service->state});
}

/* Takes over text. Says whether that changed anything. */
static bool replace(const char **slot, char *text)
{
    bool differs = !text_equal(*slot, text);
    free((char *)*slot);
    *slot = text;
    return differs;
}

static char *safe_or_null(const struct watched_service *service, const char *text)
{
    return text && *text ? secrets_safe_text(service->host->profiles, text) : NULL;
}

static char *safe_lines(const struct watched_service *service, const char *lines)
{
    struct strbuf safe = {0};
    char *copy = mem_strdup(lines);
    char *rest = copy;
    for (char *line; (line = tokens_line(&rest));) {
        char *safe_line = secrets_safe_text(service->host->profiles, line);
        strbuf_printf(&safe, "%s\n", safe_line);
        free(safe_line);
    }
    free(copy);
    return strbuf_take(&safe);
}

static bool set_description(struct watched_service *service, const char *command_line,
                            const char *environment)
{
    bool changed = false;
    if (command_line)
        changed |= replace(&service->state.command_line, safe_or_null(service, command_line));
    if (environment)
        changed |= replace(&service->state.environment, safe_lines(service, environment));
    return changed;
}

static void clear_place(struct run_place *place)
{
    free(place->id);
    free(place->name);
}

static void begin_run(struct watched_service *service, const char *id)
{
    char *copy = mem_strdup(id);
    clear_place(&service->previous_run);
    service->previous_run = service->run;
    service->run = (struct run_place){.id = copy, .end = UNKNOWN};
    service->run_serial++;
    service->state.run_id = copy;
    service->state.started_ms = service->state.ended_ms = UNKNOWN;
    replace(&service->state.command_line, NULL);
    replace(&service->state.environment, NULL);
    replace(&service->state.network_mounts, NULL);
}

/* Times are mapped anew at each look, and wobble by a few milliseconds. */
static bool set_moment(int64_t *slot, int64_t ms)
{
    if (*slot == ms || (is_known(*slot) && is_known(ms) && llabs(*slot - ms) < SAME_MOMENT_MS))
        return false;
    *slot = ms;
    return true;
}

static bool set_scheduling(struct unit_state *kept, const struct unit_state *state)
{
    bool changed = kept->stage != state->stage || kept->cause != state->cause ||
                   kept->queue_ms != state->queue_ms || kept->pull_ms != state->pull_ms ||
                   kept->limit_ms != state->limit_ms;
    kept->stage = state->stage;
    kept->cause = state->cause;
    kept->queue_ms = state->queue_ms;
    kept->pull_ms = state->pull_ms;
    kept->limit_ms = state->limit_ms;
    kept->skips_last_run = state->skips_last_run;
    return changed;
}

void service_report(struct watched_service *service, const struct unit_state *state)
{
    struct unit_state *kept = &service->state;
    bool is_new_run = state->run_id && !text_equal(state->run_id, service->run.id);
    if (is_new_run)
        begin_run(service, state->run_id);
    bool changed = is_new_run || !service->is_state_sent || kept->activity != state->activity ||
                   kept->main_pid != state->main_pid || kept->exit_status != state->exit_status ||
                   kept->exit_signal != state->exit_signal || kept->restarts != state->restarts ||
                   kept->needs_reload != state->needs_reload || kept->edited != state->edited ||
                   kept->is_transient != state->is_transient;
    kept->activity = state->activity;
    kept->main_pid = state->main_pid;
    kept->exit_status = state->exit_status;
    kept->exit_signal = state->exit_signal;
    kept->restarts = state->restarts;
    kept->needs_reload = state->needs_reload;
    kept->edited = state->edited;
    kept->is_transient = state->is_transient;
    changed |= set_scheduling(kept, state);
    if (is_known(state->started_ms))
        changed |= set_moment(&kept->started_ms, host_past(service->host, state->started_ms));
    changed |= set_moment(&kept->ended_ms, host_past(service->host, state->ended_ms));
    changed |= replace(&kept->problem, safe_or_null(service, state->problem));
    changed |= replace(&kept->result, safe_or_null(service, state->result));
    changed |= set_description(service, kept->command_line ? NULL : state->command_line,
                               kept->environment ? NULL : state->environment);
    if (changed)
        send_state(service);
}

void service_report_problem(struct watched_service *service, const char *format, ...)
{
    struct strbuf problem = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&problem, format, arguments);
    va_end(arguments);
    struct unit_state state = unit_state_blank(UNIT_UNREADABLE);
    state.problem = problem.data;
    service_report(service, &state);
    strbuf_free(&problem);
}

void service_describe(struct watched_service *service, const char *command_line,
                      const char *environment)
{
    if (set_description(service, command_line, environment) && service->is_state_sent)
        send_state(service);
}

void service_set_mounts(struct watched_service *service, const char *lines)
{
    if (replace(&service->state.network_mounts, safe_lines(service, lines)) &&
        service->is_state_sent)
        send_state(service);
}

bool service_has_processes(const struct watched_service *service)
{
    return service->state.activity == UNIT_ACTIVE || service->state.activity == UNIT_STOPPING;
}

void service_send_line(void *service, struct log_line *line)
{
    ((struct watched_service *)service)->recent_log_bytes += line->length;
    send(service, (struct event){.kind = EVENT_LOG, .log = *line});
}

void service_send_gap(const struct watched_service *service, const char *run_id,
                      enum log_gap_kind kind, int64_t lines)
{
    send(service, (struct event){.kind = EVENT_LOG_GAP, .log_gap = {run_id, kind, lines}});
}

bool service_log_is_behind(struct watched_service *service)
{
    const struct watched_host *host = service->host;
    if (host->tick != service->counted_tick && !host->mux.is_behind)
        service->recent_log_bytes /= 2;
    service->counted_tick = host->tick;
    if (service->is_log_behind && service->is_catching_up)
        return true;
    bool has_just_ended =
        !service_has_processes(service) &&
        (service->is_log_behind || (is_known(service->state.ended_ms) &&
                                    host_now(host) - service->state.ended_ms < JUST_ENDED_MS));
    return host->mux.is_behind &&
           (service->recent_log_bytes > SLOW_LINK_BURST_BYTES || has_just_ended);
}

void service_send_access(struct watched_service *service, const char *problem, bool is_behind)
{
    if (service->is_access_sent && text_equal(problem, service->access_problem) &&
        is_behind == service->is_log_behind)
        return;
    service->is_log_behind = is_behind;
    service->is_access_sent = true;
    char *safe = safe_or_null(service, problem);
    if (problem != service->access_problem)
        mem_set_string(&service->access_problem, problem);
    send(service, (struct event){.kind = EVENT_LOG_ACCESS, .log_access = {safe, is_behind}});
    free(safe);
}

void service_set_scope(struct watched_service *service, int slot, const char *kind, char *value)
{
    free(service->scopes[slot].value);
    service->scopes[slot].kind = kind;
    service->scopes[slot].value = value;
}

bool service_add_scopes(const struct watched_service *service, struct strbuf *out)
{
    size_t before = out->length;
    for (size_t i = 0; i < SCOPE_COUNT; i++) {
        if (!service->scopes[i].kind)
            continue;
        strbuf_printf(out, " %zu %s", service->index, service->scopes[i].kind);
        remote_word(out, service->scopes[i].value);
    }
    return out->length > before;
}

/* A pid that has gone and is still reported is one that this login cannot see. */
void service_watch_pid(struct watched_service *service, int64_t pid)
{
    service->watched_pid = pid > 0 && pid != service->gone_pid ? pid : 0;
}

int64_t service_log_allowance(struct watched_service *service, size_t spent)
{
    int64_t now = host_now(service->host);
    int64_t earned = is_known(service->log_allowance_ms)
                         ? (now - service->log_allowance_ms) * LOG_BYTES_PER_MS
                         : LOG_BURST_BYTES;
    service->log_allowance_ms = now;
    bool is_slow = host_thins_logs(service->host);
    int64_t most = is_slow ? SLOW_LINK_BURST_BYTES : LOG_BURST_BYTES;
    service->log_allowance += is_slow ? 0 : earned;
    if (service->log_allowance > most)
        service->log_allowance = most;
    service->log_allowance -= (int64_t)spent;
    return service->log_allowance;
}

/* The plain stretches of the `ready` pattern: a line that matches it most likely holds one. */
void service_add_landmarks(const struct watched_service *service, struct strbuf *out)
{
    struct strbuf words = {0};
    for (const char *rest = service->spec.ready; rest && *rest;) {
        size_t length = strcspn(rest, "\\^$.|?*+()[]{}");
        size_t certain = length - (length && rest[length] && strchr("?*{", rest[length]));
        if (certain >= 4)
            strbuf_printf(&words, "\n%.*s", (int)certain, rest);
        rest += length;
        rest += *rest == '\\' && rest[1] ? 2 : *rest != '\0';
    }
    remote_word(out, strbuf_text(&words));
    strbuf_free(&words);
}

struct log_parser *service_new_parser(const struct watched_service *service)
{
    return log_parser_new(service->host->profiles, service->spec.engine, service->spec.ready);
}

const struct run_place *service_run_place(const struct watched_service *service, const char *id)
{
    if (!id || text_equal(id, service->run.id))
        return service->run.id ? &service->run : NULL;
    return text_equal(id, service->previous_run.id) ? &service->previous_run : NULL;
}

void service_clear(struct watched_service *service)
{
    service_spec_clear(&service->spec);
    replace(&service->state.problem, NULL);
    replace(&service->state.result, NULL);
    replace(&service->state.command_line, NULL);
    replace(&service->state.environment, NULL);
    free(service->access_problem);
    replace(&service->state.network_mounts, NULL);
    clear_place(&service->run);
    clear_place(&service->previous_run);
    for (int i = 0; i < SCOPE_COUNT; i++)
        service_set_scope(service, i, NULL, NULL);
}
