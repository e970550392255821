#include "tui/views/log/log_view.h"

#include "core/base/encoding.h"
#include "core/base/text.h"
#include "tui/views/header.h"
#include "tui/widgets/box.h"
#include "tui/widgets/status.h"

enum { HOST_MAX_COLUMNS = 24, TIME_COLUMNS = 9, REPEATS_COLUMNS = 4, ROOMY_ROWS = 8 };
enum { PREFIX_FROM_COLUMNS = 100 };

static int wrap_columns(const struct log_view *log)
{
    return int_max(2, log->text_area.width);
}

/* The offset of the byte that stands so many columns after another. */
static size_t advance(const struct held_line *line, size_t from, int columns)
{
    size_t left = line->entry.length - from;
    if (line->plain)
        return from + ((size_t)columns < left ? (size_t)columns : left);
    return from + columns_fit(line->text + from, left, columns);
}

static bool next_match(const struct pattern *search, const struct held_line *line, size_t from,
                       struct span *match)
{
    return search && from < line->entry.length &&
           pattern_find(search, line->text, line->entry.length, from) &&
           pattern_group(search, 0, match);
}

/* On a narrow screen a line begins after its time and rank, unless the search finds something
 * there. */
static size_t text_start(const struct log_view *log, const struct held_line *line)
{
    struct span match;
    bool is_found = next_match(log->search, line, 0, &match) && match.start < line->marks.body;
    return log->hides_prefixes && !is_found && line->marks.body < line->entry.length
               ? line->marks.body
               : 0;
}

/* A line whose match lies beyond the edge is shown from just before that match. */
static size_t unwrapped_start(const struct log_view *log, const struct held_line *line)
{
    size_t start = advance(line, text_start(log, line), log->sideways);
    size_t lead = (size_t)wrap_columns(log) / 3;
    struct span match;
    if (log->sideways || !next_match(log->search, line, 0, &match) ||
        match.start + match.length < advance(line, start, wrap_columns(log)) ||
        match.start < start + lead)
        return start;
    return encoding_character_start(line->text, match.start - lead);
}

/* Where the part that begins at an offset ends: after a space, if one is near the edge. */
static size_t part_end(const struct log_view *log, const struct held_line *line, size_t from)
{
    size_t end = advance(line, from, wrap_columns(log));
    size_t earliest = end - (end - from) / 3;
    for (size_t at = end; log->wrap && end < line->entry.length && at > earliest; at--)
        if (line->text[at - 1] == ' ')
            return at;
    return end;
}

static int part_holding(const struct log_view *log, const struct held_line *line, size_t offset)
{
    int part = 0;
    for (size_t at = log->wrap ? text_start(log, line) : 0;
         log->wrap && (at = part_end(log, line, at)) <= offset && at < line->entry.length;)
        part++;
    return part;
}

static int part_count(const struct log_view *log, size_t row)
{
    return part_holding(log, log->reader.digest.rows[row].line, SIZE_MAX) + 1;
}

static size_t part_start(const struct log_view *log, const struct held_line *line, int part)
{
    if (!log->wrap)
        return unwrapped_start(log, line);
    size_t at = text_start(log, line);
    for (int i = 0; i < part; i++)
        at = part_end(log, line, at);
    return at;
}

int log_view_step(const struct log_view *log, struct log_spot *spot, int lines)
{
    size_t count = log->reader.digest.count;
    int moved = 0;
    while (count && moved < lines) {
        int within = int_clamp(part_count(log, spot->row) - 1 - spot->part, 0, lines - moved);
        spot->part += within;
        moved += within;
        if (moved == lines || spot->row + 1 == count)
            break;
        *spot = (struct log_spot){spot->row + 1, 0};
        moved++;
    }
    for (; count && moved < -lines && (spot->row > 0 || spot->part > 0); moved++) {
        if (spot->part-- == 0)
            spot->part = part_count(log, --spot->row) - 1;
    }
    return moved;
}

static unsigned line_style(const struct held_line *line)
{
    if (!held_line_is_text(line))
        return line->entry.kind == ENTRY_LOST ? STYLE_WARNING | STYLE_BOLD : STYLE_ACCENT;
    if (line->marks.level >= LEVEL_WARNING && !line->marks.noise)
        return line->marks.level == LEVEL_ERROR ? STYLE_BAD : STYLE_WARNING;
    if (line->entry.kind == ENTRY_MANAGER)
        return STYLE_ACCENT;
    return line->marks.noise || line->marks.level == LEVEL_DEBUG ? STYLE_MUTED : STYLE_TEXT;
}

static size_t within(size_t offset, size_t start, size_t end)
{
    return offset < start ? start : offset > end ? end : offset;
}

static void draw_text(const struct log_view *log, const struct held_line *line, int part,
                      unsigned emphasis, struct pen pen)
{
    enum { LOOKBEHIND_BYTES = 256 };
    const struct pen origin = pen;
    size_t start = part_start(log, line, part);
    size_t end = part_end(log, line, start);
    size_t body = within(line->marks.body, start, end);
    pen_bytes(&pen, STYLE_MUTED | emphasis, line->text + start, body - start);
    pen_bytes(&pen, line_style(line) | emphasis, line->text + body, end - body);
    pen_repeat(&pen, emphasis, " ", emphasis ? pen_room(&pen) : 0);
    struct span match;
    for (size_t from = start > LOOKBEHIND_BYTES ? start - LOOKBEHIND_BYTES : 0;
         from < end && next_match(log->search, line, from, &match);
         from = match.start + match.length + (match.length == 0)) {
        size_t first = within(match.start, start, end);
        size_t last = within(match.start + match.length, start, end);
        struct rect cells = {origin.x + columns_of_bytes(line->text + start, first - start), pen.y,
                             columns_of_bytes(line->text + first, last - first), 1};
        canvas_restyle(pen.canvas, cells, 0, STYLE_MATCH);
    }
    pen = origin;
    if (!log->wrap && !log->sideways && start > text_start(log, line))
        pen_text(&pen, STYLE_ACCENT | emphasis, "‹");
    if (!log->wrap && end < line->entry.length)
        pen_right(&pen, STYLE_ACCENT | emphasis, "›");
}

static const struct service *service_of(const struct log_view *log, const struct frame *frame,
                                        size_t source)
{
    return fleet_service(frame->judgement->fleet, log->reader.buffers[source].id);
}

/* Its host, or its own name where all are on one host. */
static const char *source_name(const struct log_view *log, const struct frame *frame, size_t source)
{
    const struct log_reader *reader = &log->reader;
    const struct service *service = service_of(log, frame, source);
    bool one_host = reader->buffers[0].id.host == reader->buffers[reader->buffer_count - 1].id.host;
    return !service ? "" : one_host ? service->spec.name : service->host->name;
}

static int name_columns(const struct log_view *log, const struct frame *frame)
{
    int columns = 0;
    for (size_t source = 0; log->reader.buffer_count > 1 && source < log->reader.buffer_count;
         source++)
        columns = int_max(columns, columns_of(source_name(log, frame, source)) + 1);
    return int_min(columns, HOST_MAX_COLUMNS);
}

/* Merged lines are timed by our clock, as they are ordered; a lone log by its host's. */
static void draw_gutter(const struct log_view *log, const struct frame *frame,
                        const struct log_row *row, int names, struct pen pen)
{
    const struct log_entry *entry = &row->line->entry;
    bool ours = is_known(entry->written_ms) && (names || !is_known(entry->wall_ms));
    struct pen name = pen_split(&pen, names);
    name.right--;
    pen_text(&name, style_series(row->source), source_name(log, frame, row->source));
    if (log->times)
        pen_text(&pen, STYLE_MUTED,
                 header_clock(ours ? entry->written_ms + frame->judgement->fleet->wall_offset_ms
                                   : entry->wall_ms)
                     .text);
    if (log->hides_prefixes && row->line->marks.rank >= 0 && row->repeats <= 1)
        pen_right(&pen, STYLE_MUTED, "#%d ", row->line->marks.rank);
    if (row->repeats > 99)
        pen_right(&pen, STYLE_ACCENT, "99+ ");
    else if (row->repeats > 1)
        pen_right(&pen, STYLE_ACCENT, "%s%zu ", row->figures_differ ? "≈" : "×", row->repeats);
}

/* After a leap: a third of the way down, with the match in sight if there is one. */
static void settle_after_jump(struct log_view *log)
{
    const struct held_line *line = log->reader.digest.rows[log->reader.cursor].line;
    struct span match = {0};
    next_match(log->search, line, 0, &match);
    log->cursor_y = log->text_area.height / 3;
    log->cursor_part = part_holding(log, line, match.start);
    log->sideways = 0;
    log->wants_more = true;
}

static struct log_spot find_top(struct log_view *log)
{
    const struct log_reader *reader = &log->reader;
    int last_y = log->text_area.height - 1;
    if (log->jumps_seen != reader->jumps)
        settle_after_jump(log);
    log->jumps_seen = reader->jumps;
    int last_part = part_count(log, reader->cursor) - 1;
    log->cursor_part = reader->following ? last_part : int_min(log->cursor_part, last_part);
    struct log_spot top = {reader->cursor, log->cursor_part};
    struct log_spot bottom = top;
    int below = log_view_step(log, &bottom, last_y);
    log->cursor_y = log_view_step(log, &top, -int_clamp(log->cursor_y, last_y - below, last_y));
    return top;
}

static void draw_lines(struct log_view *log, const struct frame *frame, struct rect area)
{
    const struct log_reader *reader = &log->reader;
    int names = int_min(name_columns(log, frame), area.width / 3);
    log->hides_prefixes = area.width < PREFIX_FROM_COLUMNS && !reader->options.raw;
    int gutter = names + (log->times ? TIME_COLUMNS : 0) +
                 (area.width < 40 || reader->options.raw ? 0 : REPEATS_COLUMNS);
    box_scrollbar(frame->canvas, area, reader->cursor, (size_t)area.height,
                  reader->digest.count > (size_t)area.height
                      ? reader->digest.count + (size_t)area.height - 1
                      : 0);
    struct rect gutters = rect_cut_left(&area, int_clamp(gutter, 1, area.width / 2));
    area.width = int_max(0, area.width - 1);
    log->text_area = area;
    struct log_spot spot = log->top = find_top(log);
    for (int y = 0; y < area.height; y++) {
        const struct log_row *row = &reader->digest.rows[spot.row];
        bool selected = !reader->following && spot.row == reader->cursor;
        if (spot.part == 0 || y == 0)
            draw_gutter(log, frame, row, names, pen_at(frame->canvas, gutters, y));
        draw_text(log, row->line, spot.part, selected ? STYLE_SELECTED : 0,
                  pen_at(frame->canvas, area, y));
        log->bottom_row = spot.row;
        if (!log_view_step(log, &spot, 1))
            break;
    }
}

static void draw_title(const struct log_view *log, const struct service_status *status,
                       struct pen pen)
{
    const struct log_reader *reader = &log->reader;
    if (status && reader->buffer_count == 1)
        status_draw_state(&pen, status);
    if (pen_room(&pen) >= 24)
        pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, "Log ");
    if (reader->buffer_count > 1)
        pen_printf(&pen, STYLE_TITLE, "of %zu services, merged", reader->buffer_count);
    else if (status)
        status_draw_name(&pen, status);
    pen_skip(&pen, 2);
    if (reader->previous)
        pen_item(&pen, STYLE_WARNING | STYLE_INVERSE, " previous run ");
    else if (reader->outdated)
        pen_item(&pen, STYLE_WARNING, "a newer run has begun: f follows it");
}

static void draw_status(const struct log_view *log, struct pen pen)
{
    const struct log_reader *reader = &log->reader;
    const struct digest *digest = &reader->digest;
    if (reader->following)
        pen_item(&pen, STYLE_GOOD | STYLE_INVERSE, " following ");
    else
        pen_item(&pen, STYLE_WARNING | STYLE_INVERSE, " paused %zu/%zu ",
                 reader->cursor + (digest->count > 0), digest->count);
    if (reader->fetch.pending)
        pen_item(&pen, STYLE_ACCENT, "%s",
                 reader_is_scanning(reader) ? "searching on the host... Esc stops"
                                            : "fetching from the host...");
    if (log->search)
        pen_item(&pen, STYLE_ACCENT, "/%.30s", log->search_text.text);
    if (reader->options.filter)
        pen_item(&pen, STYLE_ACCENT, "&%.30s", log->filter_text.text);
    if (reader->options.rank >= 0)
        pen_item(&pen, STYLE_ACCENT, "rank %d", reader->options.rank);
    if (reader->options.level > LEVEL_INFO)
        pen_item(&pen, STYLE_ACCENT, "%s",
                 reader->options.level == LEVEL_ERROR ? "errors" : "warnings and errors");
    if (digest->filtered)
        pen_item(&pen, STYLE_MUTED, "%s filtered out",
                 format_count((int64_t)digest->filtered).text);
    if (digest->noise)
        pen_item(&pen, STYLE_MUTED, "%s hidden as noise",
                 format_count((int64_t)digest->noise).text);
    if (digest->folded)
        pen_item(&pen, STYLE_MUTED, "%s folded", format_count((int64_t)digest->folded).text);
    if (reader->options.raw)
        pen_item(&pen, STYLE_ACCENT, "raw");
    if (log->sideways && !log->wrap)
        pen_item(&pen, STYLE_MUTED, "from column %d", log->sideways + 1);
}

/* Why the service is in trouble, or why its log may not be current. */
static void draw_banner(const struct service_status *status, struct canvas *canvas,
                        struct rect *area)
{
    struct rect words = rect_inset(*area, 1, 0);
    struct strbuf text = {0};
    if (status->state == STATE_FAILED && status->advice)
        strbuf_printf(&text, "%s: %s", status->cause ? cause_names[status->cause] : "failed",
                      status->advice);
    pen_paragraph(canvas, &words, int_min(3, area->height / 5), state_style(status->state),
                  text.length ? text.data : status->reason);
    rect_cut_top(area, area->height - words.height);
    strbuf_free(&text);
}

/* In a crash loop, the trouble is the previous run's. */
static bool speaks_of_shown_run(const struct log_view *log, const struct service_status *status)
{
    return !log->reader.previous ||
           (status->cause_run && status->cause_run != status->service->run);
}

void log_view_draw(struct log_view *log, const struct frame *frame, struct rect area)
{
    const struct service_status *status =
        judgement_service(frame->judgement, log->reader.buffers[0].id);
    if (area.height > 3)
        draw_title(log, status, pen_at(frame->canvas, rect_inset(rect_cut_top(&area, 1), 1, 0), 0));
    bool has_banner = area.height >= ROOMY_ROWS && log->reader.buffer_count == 1 && status &&
                      state_is_problem(status->state) && speaks_of_shown_run(log, status);
    if (area.height >= ROOMY_ROWS) {
        if (has_banner)
            draw_banner(status, frame->canvas, &area);
        struct pen rule = pen_next(frame->canvas, &area);
        pen_repeat(&rule, STYLE_BORDER, "─", area.width);
        draw_status(log, pen_at(frame->canvas, rect_inset(rect_cut_bottom(&area, 1), 1, 0), 0));
    }
    if (log->reader.digest.count && area.height > 0) {
        draw_lines(log, frame, area);
        return;
    }
    const char *problem = status ? status->service->log_problem : NULL;
    if (problem && has_banner && text_equal(problem, status->reason))
        return;
    bool hidden = log->reader.digest.filtered || log->reader.digest.noise;
    area = rect_inset(area, 1, 0);
    pen_paragraph(frame->canvas, &area, area.height, STYLE_MUTED,
                  problem                ? problem
                  : hidden               ? "Every line is hidden: a shows all."
                  : log->reader.previous ? "The host no longer has a line of that run."
                                         : "No line of this run has arrived.");
}
