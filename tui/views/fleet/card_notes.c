/* The lower part of a card: what is wrong, how it is configured, and its log's last lines. */
#include "tui/views/fleet/card.h"

#include <string.h>

#include "core/base/mem.h"
#include "tui/log/lines.h"
#include "tui/widgets/status.h"

enum { TAIL_MAX = 100, SCANNED_PER_LINE = 16, COMPARED_LINES = 8 };

/* A note wraps only into rows that the next note, or the log, can spare. */
static void note(struct canvas *canvas, struct rect *area, int most_rows, const char *glyph,
                 unsigned style, const char *text)
{
    if (!text || area->height == 0)
        return;
    struct rect words = *area;
    struct pen pen = pen_at(canvas, rect_cut_left(&words, columns_of(glyph)), 0);
    pen_text(&pen, style, glyph);
    pen_paragraph(canvas, &words, int_clamp(area->height - 1, 1, most_rows), style, text);
    rect_cut_top(area, area->height - words.height);
}

enum { ERROR_ROWS_MAX = 4, ADVICE_ROWS_MAX = 6, REASON_ROWS_MAX = 4 };

static int rows_for(const char *text, int width, int most)
{
    return text ? int_min(columns_wrapped_rows(text, width), most) : 0;
}

static const char *error_of(const struct service_status *status)
{
    return status->cause_line ? status->cause_line : status->reason;
}

int card_trouble_rows(const struct service_status *status, int width)
{
    if (!state_is_problem(status->state))
        return 0;
    if (status->state != STATE_FAILED)
        return rows_for(status->reason, width, REASON_ROWS_MAX) + 1 + (status->pace != NULL);
    return rows_for(error_of(status), width, ERROR_ROWS_MAX) +
           rows_for(status->advice, width, ADVICE_ROWS_MAX);
}

/* Where rows are short, the error and the advice share them. */
static void draw_failure(struct canvas *canvas, const struct service_status *status,
                         struct rect *area)
{
    int advice_rows = rows_for(status->advice, area->width, ADVICE_ROWS_MAX);
    int rows = int_max(area->height - advice_rows, int_ceil_div(area->height, 2));
    pen_paragraph(canvas, area, int_clamp(rows, 1, ERROR_ROWS_MAX), STYLE_BAD, error_of(status));
    if (status->cause_line && status->reason && !strstr(status->reason, status->cause_line) &&
        area->height > advice_rows)
        note(canvas, area, 1, "", STYLE_TEXT, status->reason);
    pen_paragraph(canvas, area, ADVICE_ROWS_MAX, STYLE_TEXT, status->advice);
}

static void draw_gpu_troubles(struct canvas *canvas, const struct host_status *host,
                              struct rect *area)
{
    for (size_t i = 0; host->gpus_current && i < host->host->gpu_count; i++) {
        const struct gpu_sample *gpu = &host->host->gpus[i].sample;
        if (!gpu->warning[0])
            continue;
        struct pen pen = pen_next(canvas, area);
        pen_printf(&pen, STYLE_WARNING, "▲ GPU %d: %s", gpu->index, gpu->warning);
        return;
    }
}

static bool reason_says(const struct service_status *status, const char *text)
{
    return status->reason && text && strstr(status->reason, text);
}

static void draw_concerns(const struct frame *frame, const struct service_list_entry *entry,
                          struct rect *area)
{
    struct canvas *canvas = frame->canvas;
    const struct service_status *status = entry->status;
    const struct action_record *action = status_action(status, frame->judgement->now_ms);
    bool calm = status->state == STATE_READY;
    if (action) {
        struct pen pen = pen_next(canvas, area);
        status_draw_action(&pen, action);
    }
    if (status->state == STATE_FAILED)
        draw_failure(canvas, status, area);
    else if (!calm)
        note(canvas, area, REASON_ROWS_MAX, "",
             state_is_problem(status->state) ? state_style(status->state) : STYLE_TEXT,
             status->reason);
    if (status->state == STATE_UNKNOWN)
        return;
    for (size_t i = 0; i < status->check_count; i++) {
        if (status->checks[i].status != CHECK_FAIL)
            continue;
        struct pen pen = pen_next(canvas, area);
        status_draw_failed_check(&pen, &status->checks[i]);
    }
    note(canvas, area, 2, "▲ ", STYLE_WARNING, status->comeback);
    for (size_t i = 0; i < status->finding_count; i++)
        if (calm || !reason_says(status, status->findings[i].text))
            note(canvas, area, 2, "▲ ", STYLE_WARNING, status->findings[i].text);
    draw_gpu_troubles(canvas, entry->host, area);
    if (!reason_says(status, status->pace))
        note(canvas, area, 1, "▲ ", STYLE_WARNING, status->pace);
}

/* The facts keep a row however much else there is to say, unless it has failed. */
void card_draw_notes(const struct frame *frame, const struct service_list_entry *entry,
                     struct rect *area)
{
    const struct service_status *status = entry->status;
    bool has_facts = status->state > STATE_STOPPED && status_has_facts(status);
    int kept = has_facts && status->state != STATE_FAILED && area->height > 1;
    area->height -= kept;
    draw_concerns(frame, entry, area);
    area->height += kept;
    if (status->state == STATE_UNKNOWN)
        return;
    if (has_facts)
        status_draw_facts(pen_next(frame->canvas, area), status);
    for (size_t i = 0; i < status->change_count && i < 2 && area->height > 1; i++)
        note(frame->canvas, area, 2, "changed: ", STYLE_ACCENT, status->changes[i]);
}

struct tail_line {
    const char *text;
    struct line_marks marks;
};

static bool adds_nothing(const struct tail_line *line, const struct tail_line *later, size_t count)
{
    for (size_t i = count > COMPARED_LINES ? count - COMPARED_LINES : 0; i < count; i++)
        if (log_alike(line->text, later[i].text) ||
            (line->marks.bar && later[i].marks.bar && log_same_bar(line->text, later[i].text)))
            return true;
    return line->marks.noise || !line->text[strspn(line->text, " \t")];
}

/* Newest first. The search is bounded, since a log may be nothing but noise. */
static size_t gather_tail(const struct run *run, struct tail_line *lines, size_t wanted)
{
    size_t count = 0;
    size_t patience = wanted * SCANNED_PER_LINE;
    for (uint64_t at = logring_end(run->log);
         at > logring_first(run->log) && count < wanted && patience > 0; patience--) {
        const struct log_entry *entry = logring_get(run->log, --at);
        struct line_marks marks = log_parser_marks(run->parser, entry->text, entry->length);
        struct tail_line line = {entry->text + marks.body, marks};
        if (!adds_nothing(&line, lines, count))
            lines[count++] = line;
    }
    return count;
}

unsigned card_last_line_style(const struct run *run)
{
    struct tail_line last;
    bool is_error = gather_tail(run, &last, 1) && last.marks.level == LEVEL_ERROR;
    return is_error || run->summary->outcome == OUTCOME_FAILED ? STYLE_BAD : STYLE_MUTED;
}

void card_draw_log_tail(struct canvas *canvas, const struct run *run, struct rect area)
{
    struct tail_line lines[TAIL_MAX];
    if (area.height >= 4) {
        struct pen rule = pen_next(logring_end(run->log) ? canvas : NULL, &area);
        pen_repeat(&rule, STYLE_BORDER, "╌", pen_room(&rule));
    }
    size_t count =
        area.height > 1 ? gather_tail(run, lines, (size_t)int_min(area.height, TAIL_MAX)) : 0;
    if (count == 0) {
        struct pen pen = pen_next(canvas, &area);
        pen_text(&pen, card_last_line_style(run), run->summary->last_line);
    }
    while (count-- > 0) {
        struct pen pen = pen_next(canvas, &area);
        enum line_level level = lines[count].marks.level;
        pen_text(&pen,
                 level == LEVEL_ERROR     ? STYLE_BAD
                 : level == LEVEL_WARNING ? STYLE_WARNING
                                          : STYLE_MUTED,
                 lines[count].text);
    }
}
