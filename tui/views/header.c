#include "tui/views/header.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/mem.h"
#include "tui/widgets/charts.h"
#include "tui/widgets/status.h"

static const enum state worst_first[STATE_COUNT] = {
    STATE_FAILED,   STATE_STUCK,    STATE_UNHEALTHY, STATE_UNKNOWN, STATE_QUEUED, STATE_WAITING,
    STATE_STARTING, STATE_STOPPING, STATE_READY,     STATE_RUNNING, STATE_STOPPED};

struct figure header_clock(int64_t wall_ms)
{
    struct figure out = {"        "};
    struct tm local;
    time_t seconds = (time_t)(wall_ms / 1000);
    if (is_known(wall_ms) && localtime_r(&seconds, &local))
        strftime(out.text, sizeof out.text, "%H:%M:%S", &local);
    return out;
}

static void draw_playback(struct pen *pen, struct playback playback)
{
    enum { GAUGE_FROM = 90, GAUGE_COLUMNS = 12 };
    bool ended = playback.position_ms >= playback.length_ms;
    pen_right(pen, STYLE_TEXT, " %s/%s ", format_stopwatch(playback.position_ms).text,
              format_stopwatch(playback.length_ms).text);
    if (pen_room(pen) >= GAUGE_FROM) {
        struct pen gauge = {pen->canvas, pen->right - GAUGE_COLUMNS, pen->y, pen->right};
        pen->right -= GAUGE_COLUMNS + 1;
        chart_gauge(&gauge, GAUGE_COLUMNS, chart_share(playback.position_ms, playback.length_ms),
                    STYLE_WARNING);
    }
    if (playback.paused)
        pen_right(pen, STYLE_WARNING | STYLE_INVERSE, " replay %s ", ended ? "ended" : "paused");
    else
        pen_right(pen, STYLE_WARNING | STYLE_INVERSE, " replay %gx ", playback.speed);
}

static int counts_columns(const struct judgement *judgement)
{
    int columns = 0;
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (judgement->state_counts[state])
            columns += columns_of(format_count((int64_t)judgement->state_counts[state]).text) +
                       columns_of(state_names[state]) + 3;
    return columns;
}

static void draw_counts(struct pen *pen, const struct judgement *judgement)
{
    bool in_words = counts_columns(judgement) <= pen_room(pen) + 2;
    for (size_t i = 0; i < STATE_COUNT; i++) {
        enum state state = worst_first[i];
        struct figure count = format_count((int64_t)judgement->state_counts[state]);
        if (judgement->state_counts[state] && in_words)
            pen_item(pen, state_style(state), "%s %s", count.text, state_names[state]);
        else if (judgement->state_counts[state])
            pen_item(pen, state_style(state), "%s %s", state_glyph(state), count.text);
    }
}

void header_draw(struct watch *watch, const struct frame *frame, struct pen pen)
{
    enum { NAME_FROM = 40, CLOCK_FROM = 60, HOSTS_COLUMNS = 10, GPUS_COLUMNS = 10 };
    enum { DOWN_COLUMNS = 16 };
    const struct judgement *judgement = frame->judgement;
    const struct source *source = watch_source(watch);
    struct fleet_tally tally = judgement->tally;
    int width = pen_room(&pen);
    if (width >= CLOCK_FROM)
        pen_right(&pen, STYLE_MUTED, " %s ",
                  header_clock(judgement->now_ms + judgement->fleet->wall_offset_ms).text);
    if (source->ops->playback)
        draw_playback(&pen, source->ops->playback(source));
    else if (watch_is_readonly(watch))
        pen_right(&pen, STYLE_MUTED | STYLE_INVERSE, " read-only ");
    if (judgement->fleet->simulated)
        pen_right(&pen, STYLE_WARNING, " simulated ");
    if (width >= NAME_FROM)
        pen_text(&pen, STYLE_ACCENT | STYLE_BOLD | STYLE_INVERSE, " coldwatch ");
    pen_skip(&pen, 1);
    int spare = pen_room(&pen) - counts_columns(judgement) - (tally.down ? DOWN_COLUMNS : 0);
    int64_t hosts = (int64_t)judgement->host_count;
    if (spare >= HOSTS_COLUMNS)
        pen_item(&pen, STYLE_TEXT, "%s host%s", format_count(hosts).text, format_plural(hosts));
    if (spare >= HOSTS_COLUMNS + GPUS_COLUMNS && tally.gpus)
        pen_item(&pen, STYLE_TEXT, "%s GPU%s ", format_count((int64_t)tally.gpus).text,
                 format_plural((int64_t)tally.gpus));
    draw_counts(&pen, judgement);
    if (tally.down)
        pen_item(&pen, STYLE_UNKNOWN, "%zu unreachable", tally.down);
}

static void add_counts(const struct judgement *judgement, struct strbuf *out)
{
    const char *separator = "";
    for (size_t i = 0; i < STATE_COUNT; i++) {
        size_t count = judgement->state_counts[worst_first[i]];
        if (count) {
            strbuf_printf(out, "%s%zu %s", separator, count, state_names[worst_first[i]]);
            separator = ", ";
        }
    }
}

void header_title(const struct judgement *judgement, struct strbuf *out)
{
    struct fleet_tally tally = judgement->tally;
    add_counts(judgement, out);
    if (tally.down)
        strbuf_printf(out, "%s%zu unreachable", out->length ? ", " : "", tally.down);
    strbuf_printf(out, "%scoldwatch%s", out->length ? " - " : "",
                  judgement->fleet->simulated ? " (simulated)" : "");
}

static void draw_sentence(struct canvas *canvas, struct rect *area, int rows, enum state state,
                          unsigned style, const char *text)
{
    struct rect words = *area;
    struct pen pen = pen_at(canvas, rect_cut_left(&words, 2), 0);
    pen_text(&pen, state_style(state), state_glyph(state));
    pen_paragraph(canvas, &words, rows, style, text);
    rect_cut_top(area, area->height - words.height);
}

/* The caller frees it. */
static char *with_totals(const struct verdict *verdict)
{
    struct strbuf text = {0};
    strbuf_puts(&text, verdict->text);
    for (enum role role = 0; verdict->deployment && role < ROLE_ROUTER; role++) {
        const struct role_status *totals = &verdict->deployment->roles[role];
        if (isnan(totals->tokens_per_s) && !is_known(totals->queued))
            continue;
        strbuf_printf(&text, " · %s%s", role ? role_names[role] : "", role ? " " : "");
        role_describe_totals(totals, &text);
    }
    return strbuf_take(&text);
}

/* No verdict speaks of a host of which no service is known. */
static void draw_unreached(const struct frame *frame, struct rect *rows, int most_rows)
{
    enum { NAMED = 3 };
    const struct judgement *judgement = frame->judgement;
    struct strbuf text = {0};
    const char *why = NULL;
    size_t count = 0;
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        if (host->service_count || !status_is_problem(host, NULL) || ++count > NAMED)
            continue;
        strbuf_printf(&text, "%s%s", count == 1 ? "Cannot reach " : ", ", host->host->name);
        why = host->error;
    }
    if (count > NAMED)
        strbuf_printf(&text, " and %zu more", count - NAMED);
    else if (count == 1 && why)
        strbuf_printf(&text, ": %s", why);
    if (count) {
        strbuf_putc(&text, '.');
        draw_sentence(frame->canvas, rows, most_rows, STATE_UNKNOWN, STYLE_TITLE, text.data);
    }
    strbuf_free(&text);
}

static void draw_cut_discovery(const struct frame *frame, struct rect *rows)
{
    for (size_t h = 0; h < frame->judgement->host_count; h++) {
        const struct host *host = frame->judgement->hosts[h].host;
        if (!host->services_cut)
            continue;
        struct strbuf text = {0};
        strbuf_printf(&text, "On %s, " SERVICES_CUT_NOTE ".", host->name);
        draw_sentence(frame->canvas, rows, 1, STATE_UNKNOWN, STYLE_TITLE, text.data);
        strbuf_free(&text);
        return;
    }
}

/* What to say when no verdict speaks of trouble. Gives the state that the sentence is about. */
static enum state describe_calm(const struct judgement *judgement, struct strbuf *out)
{
    struct fleet_tally tally = judgement->tally;
    size_t starting = judgement->state_counts[STATE_STARTING];
    if (tally.connecting) {
        strbuf_printf(out, "Connecting to %zu host%s...", tally.connecting,
                      format_plural((int64_t)tally.connecting));
        return STATE_UNKNOWN;
    }
    if (tally.failed_checks) {
        strbuf_printf(out, "%zu service%s did not come up as expected: n finds, d explains.",
                      tally.failed_checks, format_plural((int64_t)tally.failed_checks));
        return STATE_UNHEALTHY;
    }
    if (tally.services && !tally.down && judgement->state_counts[STATE_READY] == tally.services) {
        strbuf_printf(out,
                      tally.services > 1 ? "All %zu services are ready." : "%zu service is ready.",
                      tally.services);
        return STATE_READY;
    }
    if (starting)
        strbuf_printf(out, "%zu service%s on the way.", starting, starting > 1 ? "s are" : " is");
    return STATE_STARTING;
}

int header_verdict_rows(int screen_rows)
{
    return screen_rows < 8 ? 1 : screen_rows < 20 ? 2 : screen_rows < 50 ? 3 : screen_rows / 15 + 1;
}

void header_draw_verdicts(const struct frame *frame, struct rect area)
{
    const struct judgement *judgement = frame->judgement;
    struct rect rows = rect_inset(area, 1, 0);
    struct rect last_row = {rows.x, rows.y + rows.height - 1, rows.width, rows.height > 1};
    size_t troubles = 0;
    for (size_t i = 0; i < judgement->verdict_count; i++)
        troubles += judgement->verdicts[i].trouble;
    if (rows.height > 1 || troubles == 0)
        draw_cut_discovery(frame, &rows);
    if (troubles == 0) {
        struct strbuf calm = {0};
        draw_unreached(frame, &rows, int_max(1, rows.height - 1));
        enum state state = describe_calm(judgement, &calm);
        if (calm.length && rows.height > 0)
            draw_sentence(frame->canvas, &rows, 1, state, STYLE_TEXT, calm.data);
        strbuf_free(&calm);
    }
    for (size_t i = 0; i < judgement->verdict_count && rows.height > 0; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        troubles -= verdict->trouble;
        int allowance = i == 0 ? rows.height : int_max(1, rows.height - (int)troubles);
        char *text = with_totals(verdict);
        draw_sentence(frame->canvas, &rows, allowance, verdict->state,
                      verdict->trouble ? STYLE_TITLE : STYLE_MUTED, text);
        free(text);
        if (verdict->trouble && troubles == 0 && rows.height > 0)
            draw_unreached(frame, &rows, 1);
    }
    struct pen more = pen_at(frame->canvas, last_row, 0);
    if (troubles && pen_room(&more) > 40 &&
        pen_right(&more, STYLE_ACCENT, " +%zu more: e", troubles)) {
        const struct cell *under = canvas_cell(frame->canvas, more.right - 1, more.y);
        if (under && under[-1].code + under->code != 2 * ' ')
            pen_right(&more, STYLE_TITLE, "…");
    }
}
