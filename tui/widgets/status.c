#include "tui/widgets/status.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/widgets/charts.h"

enum {
    FAILED_ACTION_SHOWN_MS = 120000,
    ROOMY_COLUMNS = 44,
    SHORTEST_SPARKLINE = 3,
    PHASE_COLUMNS = 26
};

_Static_assert(STYLE_STOPPING - STYLE_UNKNOWN == STATE_STOPPING, "a style for each state");

/* The facts that every card shows. */
static const struct {
    const char *key, *before, *after;
} headline_facts[] = {
    {"kv_cache_dtype", "kv ", ""},
    {"context_length", "ctx ", ""},
    {"kv_tokens", "", " tok"},
};

unsigned state_style(enum state state)
{
    return state == STATE_QUEUED ? STYLE_WAITING : STYLE_UNKNOWN + (unsigned)state;
}

const char *state_glyph(enum state state)
{
    static const char *const glyphs[STATE_COUNT] = {
        [STATE_UNKNOWN] = "?",  [STATE_STOPPED] = "□",   [STATE_RUNNING] = "▸",
        [STATE_STARTING] = "◐", [STATE_WAITING] = "◌",   [STATE_STUCK] = "⊘",
        [STATE_READY] = "✔",    [STATE_UNHEALTHY] = "▲", [STATE_FAILED] = "✖",
        [STATE_STOPPING] = "▼", [STATE_QUEUED] = "○",
    };
    return glyphs[state];
}

struct figure state_badge(enum state state)
{
    struct figure badge;
    snprintf(badge.text, sizeof badge.text, "%s %s", state_glyph(state), state_names[state]);
    for (char *letter = badge.text; *letter; letter++)
        if (*letter >= 'a' && *letter <= 'z')
            *letter = (char)toupper(*letter);
    return badge;
}

unsigned check_style(enum check_status status)
{
    static const unsigned styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_MUTED, STYLE_WARNING};
    return styles[status];
}

const char *check_glyph(enum check_status status)
{
    static const char *const glyphs[] = {"✔", "✖", "…", "?"};
    return glyphs[status];
}

bool status_is_serving(const struct service_status *status)
{
    return status->state == STATE_READY || status->state == STATE_UNHEALTHY;
}

bool status_has_track(const struct service_status *status)
{
    bool lacks_workers = status->state == STATE_WAITING && status->phase == PHASE_SERVING;
    return status->state == STATE_STARTING || (status->state == STATE_WAITING && !lacks_workers) ||
           status->state == STATE_STUCK || (status->state == STATE_FAILED && status->phase);
}

bool status_is_problem(const struct host_status *host, const struct service_status *status)
{
    if (!status)
        return host->settled && !host->current;
    if (!status->counts || (status->state == STATE_UNKNOWN && !status->settled))
        return false;
    return state_is_problem(status->state) || status_failed_check(status);
}

int status_urgency(const struct host_status *host, const struct service_status *status)
{
    enum { PROBLEM = 1000 };
    bool problem = status_is_problem(host, status);
    if (!problem && (!status || !status->counts))
        return 0;
    return state_urgency(status ? status->state : STATE_UNKNOWN) + (problem ? PROBLEM : 0);
}

const char *status_of_bare_host(const struct host_status *host)
{
    if (!host->current)
        return host->error ? host->error : "connecting...";
    return host->host->services_listed
               ? "no inference server was found here; name a unit as HOST/UNIT"
               : "looking for services...";
}

const struct action_record *status_action(const struct service_status *status, int64_t now_ms)
{
    const struct action_record *action = &status->service->action;
    if (!is_known(action->at_ms) || action->stage == ACTION_DONE)
        return NULL;
    bool stale = now_ms - action->at_ms > FAILED_ACTION_SHOWN_MS ||
                 action->run_serial != status->service->run->serial;
    return action->stage == ACTION_FAILED && stale ? NULL : action;
}

void status_draw_action(struct pen *pen, const struct action_record *action)
{
    bool failed = action->stage == ACTION_FAILED;
    pen_printf(pen, failed ? STYLE_BAD : STYLE_ACCENT, "%s %s", failed ? "✖" : "→",
               action->text ? action->text : "");
}

const struct deployment *status_deployment(const struct service_status *status)
{
    const struct deployment *deployment =
        status && status->replica ? status->replica->deployment : NULL;
    return deployment && deployment->replica_count > 1 ? deployment : NULL;
}

const char *status_label(const struct service_status *status)
{
    if (status_deployment(status))
        return status_deployment(status)->name;
    return status && status->group ? status->group->title : NULL;
}

void role_describe_totals(const struct role_status *role, struct strbuf *out)
{
    if (!isnan(role->tokens_per_s))
        strbuf_printf(out, "%s tok/s", format_count(llround(role->tokens_per_s)).text);
    if (is_known(role->queued))
        strbuf_printf(out, "%s%s queued", isnan(role->tokens_per_s) ? "" : ", ",
                      format_count(role->queued).text);
}

const char *setting_shown(const struct setting *setting, struct figure *room)
{
    enum { SEPARATED_FROM = 10000 };
    int64_t number = setting->type == VALUE_NUMBER ? text_to_int(setting->value) : UNKNOWN;
    if (number < SEPARATED_FROM || text_ends_with(setting->key, "port") ||
        text_ends_with(setting->key, "seed"))
        return setting->value;
    *room = format_count(number);
    return room->text;
}

char *status_model_and_port(const struct service_status *status)
{
    const struct service *service = status->service;
    bool listens = status->engine && !service->run->summary->headless && status->node_rank <= 0;
    int port = listens ? service_port(service) : 0;
    const char *model = status->model ? status->model : "";
    return port ? mem_printf("%s%s:%d", model, *model ? " " : "", port) : mem_strdup(model);
}

void status_draw_name(struct pen *pen, const struct service_status *status)
{
    pen_text(pen, STYLE_TITLE, status->service->host->name);
    pen_text(pen, STYLE_MUTED, "/");
    pen_text(pen, STYLE_TITLE, status->service->spec.name);
}

void status_draw_state(struct pen *pen, const struct service_status *status)
{
    enum { NAME_COLUMNS = 6, TIME_COLUMNS = 7 };
    struct figure badge = state_badge(status->state);
    bool timed = is_known(status->elapsed_ms) && status->state != STATE_STOPPED &&
                 status->state != STATE_UNKNOWN;
    if (timed && pen_room(pen) > NAME_COLUMNS + columns_of(badge.text) + TIME_COLUMNS)
        pen_right(pen, STYLE_MUTED, " %5s", format_stopwatch(status->elapsed_ms).text);
    if (status->state == STATE_FAILED || status->state == STATE_STUCK) {
        if (pen_right(pen, state_style(status->state) | STYLE_INVERSE, " %s ", badge.text))
            pen_right(pen, STYLE_TEXT, " ");
        else
            pen_right(pen, state_style(status->state), " %s", state_glyph(status->state));
    } else if (!pen_right(pen, state_style(status->state), " %s", badge.text)) {
        pen_right(pen, state_style(status->state), " %s", state_glyph(status->state));
    }
}

/* A phase that is not on the usual track stands at the stop that it comes after. */
static size_t track_position(const struct engine *engine, enum phase phase)
{
    size_t position = 0;
    for (size_t i = 0; i < engine->track_length; i++) {
        if (engine->track[i] == phase)
            return i;
        if (engine->track[i] < phase)
            position = i;
    }
    return position;
}

void status_draw_track(struct pen *pen, const struct service_status *status, bool joined)
{
    const struct engine *engine = status->engine;
    if (!engine || !engine->track_length)
        return;
    size_t position = track_position(engine, status->phase);
    unsigned style = state_style(status->state);
    int named_columns = PHASE_COLUMNS;
    for (size_t i = 0; i < engine->track_length; i++)
        named_columns += columns_of(phase_names[engine->track[i]]) + columns_of("● ━ ");
    bool is_named = pen_room(pen) >= named_columns;
    for (size_t i = 0; i < engine->track_length; i++) {
        bool reached = i <= position;
        const char *here = status->state == STATE_FAILED ? "✖" : status->phase_done ? "●" : "◉";
        if (i > 0 && joined)
            pen_text(pen, reached ? style : STYLE_BORDER, reached ? "━" : "─");
        pen_text(pen, reached ? style : STYLE_BORDER, i == position ? here : reached ? "●" : "○");
        if (is_named)
            pen_printf(pen, i == position ? STYLE_TITLE : STYLE_MUTED, " %s ",
                       phase_names[engine->track[i]]);
    }
    pen_skip(pen, 1);
}

/* Says in words what the track's marks count. */
static void draw_step(struct pen *pen, const struct service_status *status)
{
    if (!status->engine || status->engine->track_length < 3 || status->phase < PHASE_LAUNCH)
        return;
    size_t step = track_position(status->engine, status->phase) + 1,
           steps = status->engine->track_length;
    if (!pen_item(pen, STYLE_MUTED, ", phase %zu of %zu", step, steps))
        pen_item(pen, STYLE_MUTED, " (%zu of %zu)", step, steps);
}

void status_draw_phase(struct pen *pen, const struct service_status *status)
{
    const struct progress_bar *bar = &status->service->run->summary->bar;
    if (status->state == STATE_FAILED && status->cause && status->cause != CAUSE_OTHER) {
        pen_text(pen, STYLE_BAD | STYLE_BOLD, cause_names[status->cause]);
        if (status->phase && !text_equal(phase_names[status->phase], cause_names[status->cause]))
            pen_item(pen, STYLE_MUTED, " in %s", phase_names[status->phase]);
        return;
    }
    char progress[48] = "";
    if (status->phase_done)
        text_copy(progress, sizeof progress, " done");
    else if (is_known(bar->done) && bar->total > 0 && bar->total < 10000)
        snprintf(progress, sizeof progress, " %" PRId64 "/%" PRId64, bar->done, bar->total);
    else if (!isnan(status->progress))
        snprintf(progress, sizeof progress, " %.0f%%", status->progress * 100);
    const char *phase = phase_names[status->phase];
    pen_text(pen, STYLE_TEXT, phase);
    if (status->eta_ms < 1000) { /* Unknown, or overdue. */
        pen_text(pen, STYLE_TEXT, progress);
        draw_step(pen, status);
        return;
    }
    struct figure left = format_stopwatch(status->eta_ms);
    int spare = pen_room(pen) - columns_of(progress) - columns_of(left.text);
    if (spare >= columns_of(" ~"))
        pen_text(pen, STYLE_TEXT, progress);
    if (spare >= columns_of(", about  left"))
        pen_printf(pen, STYLE_MUTED, ", about %s left", left.text);
    else if (!pen_item(pen, STYLE_MUTED, " ~%s left", left.text))
        pen_item(pen, STYLE_MUTED, " ~%s", left.text);
    if (spare >= columns_of(", about  left"))
        draw_step(pen, status);
}

enum { IDLE_STEP_MAX_MS = 10000 }; /* vLLM logs its statistics this often. */

/* An idle engine logs no statistics. Gives how many points it would have logged since its last. */
static size_t count_idle_points(const struct service_status *status)
{
    const struct run *run = status->service->run;
    size_t count = run->throughput_count;
    if (!count || status->serving.tokens_per_s != 0)
        return 0;
    int64_t last_ms = run->throughput[count - 1].at_ms;
    int64_t began_ms = is_known(run->started_ms) ? run->started_ms : run->summary->first_line_ms;
    int64_t idle_ms = span_between(last_ms, began_ms + status->elapsed_ms);
    int64_t step_ms = count > 1 ? (last_ms - run->throughput[0].at_ms) / (int64_t)(count - 1) : 0;
    step_ms = step_ms > 0 && step_ms < IDLE_STEP_MAX_MS ? step_ms : IDLE_STEP_MAX_MS;
    return idle_ms > 0 ? (size_t)(idle_ms / step_ms) : 0;
}

static void draw_sparkline(struct pen *pen, const struct service_status *status, int columns)
{
    const struct run *run = status->service->run;
    size_t logged = run->throughput_count, count = logged + count_idle_points(status);
    size_t first = count > (size_t)columns ? count - (size_t)columns : 0;
    double peak = 1;
    for (size_t i = first; i < logged; i++)
        peak = fmax(peak, run->throughput[i].tokens_per_s);
    unsigned style = status->serving.tokens_per_s > 0 ? STYLE_GOOD : STYLE_MUTED;
    for (size_t i = first; i < count; i++)
        chart_column(pen, i < logged ? run->throughput[i].tokens_per_s / peak : 0, 0, 1, style);
    pen_skip(pen, count > first);
}

void status_draw_serving(struct pen *pen, const struct service_status *status)
{
    const struct serving_figures *serving = &status->serving;
    struct strbuf load = {0};
    if (is_known(serving->running))
        strbuf_printf(&load, "run %" PRId64 " ", serving->running);
    if (is_known(serving->queued))
        strbuf_printf(&load, "%s %" PRId64 " ", pen_room(pen) >= ROOMY_COLUMNS ? "queue" : "q",
                      serving->queued);
    if (!isnan(serving->kv_usage))
        strbuf_printf(&load, "kv %.0f%% ", serving->kv_usage * 100);
    strbuf_truncate(&load, load.length ? load.length - 1 : 0);
    if (!isnan(serving->tokens_per_s)) {
        pen_text(pen, STYLE_TITLE, format_count(llround(serving->tokens_per_s)).text);
        pen_text(pen, STYLE_MUTED, " tok/s ");
        int columns = pen_room(pen) - (int)load.length - 1;
        if (columns >= SHORTEST_SPARKLINE)
            draw_sparkline(pen, status, columns);
    } else if (!load.length) {
        pen_text(pen, STYLE_MUTED, "serving");
    }
    pen_text(pen, STYLE_TEXT, strbuf_text(&load));
    strbuf_free(&load);
}

static const char *short_key(const char *key)
{
    static const char *const keys[] = {"kv_cache_dtype", "context_length", "tp_size"};
    static const char *const short_keys[] = {"kv", "ctx", "tp"};
    int index = text_index(key, keys, COUNT_OF(keys));
    return index < 0 ? key : short_keys[index];
}

void status_draw_failed_check(struct pen *pen, const struct check *check)
{
    pen_printf(pen, STYLE_BAD, "✖ %s %s, expected %s", short_key(check->expected->key),
               check->actual ? check->actual->value : "?", check->expected->value);
}

static bool is_headline(const struct setting *setting)
{
    for (size_t i = 0; setting && i < COUNT_OF(headline_facts); i++)
        if (text_equal(setting->key, headline_facts[i].key))
            return true;
    return false;
}

static unsigned fact_style(const struct service_status *status, const char *key)
{
    for (size_t i = 0; i < status->check_count; i++)
        if (status->checks[i].actual && text_equal(status->checks[i].actual->key, key))
            return check_style(status->checks[i].status);
    return STYLE_TEXT;
}

bool status_has_facts(const struct service_status *status)
{
    for (size_t i = 0; i < COUNT_OF(headline_facts); i++)
        if (summary_fact(status->service->run->summary, headline_facts[i].key))
            return true;
    for (size_t i = 0; i < status->check_count; i++)
        if (status->checks[i].status != CHECK_FAIL)
            return true;
    return false;
}

/* 203k, 2.2M; empty for what is no number, or a short one. */
static struct figure rounded(const char *text)
{
    double value = text_to_double(text);
    struct figure out = {""};
    if (value >= 999500)
        snprintf(out.text, sizeof out.text, "%.1fM", value / 1e6);
    else if (value >= 10000)
        snprintf(out.text, sizeof out.text, "%.0fk", value / 1e3);
    return out;
}

/* False if one was left out for want of room. */
static bool draw_headline_facts(struct pen *pen, const struct service_status *status, bool terse)
{
    bool whole = true;
    int left = pen->x;
    for (size_t i = 0; i < COUNT_OF(headline_facts); i++) {
        const char *key = headline_facts[i].key;
        const struct setting *fact = summary_fact(status->service->run->summary, key);
        if (!fact)
            continue;
        unsigned style = fact_style(status, key);
        struct figure brief = terse ? rounded(fact->value) : (struct figure){""};
        pen->x -= terse && style == STYLE_GOOD && pen->x > left && pen_room(pen) > 0;
        whole &= pen_item(pen, style, "%s%s%s%s", style == STYLE_GOOD ? "✔ " : "",
                          headline_facts[i].before,
                          *brief.text ? brief.text : setting_shown(fact, &(struct figure){""}),
                          headline_facts[i].after);
    }
    return whole;
}

void status_draw_facts(struct pen pen, const struct service_status *status)
{
    struct pen trial = {NULL, pen.x, pen.y, pen.right};
    draw_headline_facts(&pen, status, !draw_headline_facts(&trial, status, false));
    for (size_t i = 0; i < status->check_count; i++) {
        const struct check *check = &status->checks[i];
        if (check->status != CHECK_FAIL && !is_headline(check->actual))
            pen_item(&pen, check_style(check->status), "%s %s %s", check_glyph(check->status),
                     short_key(check->expected->key),
                     check->actual ? check->actual->value : check->expected->value);
    }
}
