#include "tui/views/fleet/card.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tui/widgets/box.h"
#include "tui/widgets/gpus.h"
#include "tui/widgets/status.h"

enum { NOTE_ROWS = 3, GPU_ROWS_MAX = 8, JOINED_TRACK_SPARE = 21, GPU_GAP = 2 };
enum { TIGHT_GPUS_PER_ROW = 4, ROWS_ON_EDGES = 2, ODD_GPU_FROM_ROWS = 5 };

static int gpu_rows(const struct host_status *host, enum card_size size)
{
    int count = int_max(1, (int)host->host->gpu_count);
    if (size >= CARD_TIGHT)
        return size == CARD_TIGHT ? int_ceil_div(count, TIGHT_GPUS_PER_ROW) : 1;
    return size == CARD_FULL && count <= GPU_ROWS_MAX ? count : int_ceil_div(count, 2);
}

/* Whether its names fit the top edge beside a state. The smallest card will cut the service's. */
static bool folds(const struct service_list_block *block, enum card_size size)
{
    enum { HOST_COLUMNS = 11, NAMES_COLUMNS = 18 };
    const struct service_list_entry *entry = block->entries;
    if (size < CARD_FOLDED || block->count > 1 || !entry->status)
        return false;
    int host = columns_of(entry->host->host->name);
    return host <= HOST_COLUMNS &&
           (size == CARD_COMPACT ||
            host + columns_of(entry->status->service->spec.name) <= NAMES_COLUMNS);
}

/* Its name and state, and its progress; among several, also a note. */
static int service_rows(const struct service_list_block *block,
                        const struct service_list_entry *entry, enum card_size size)
{
    if (block->count == 1)
        return 2;
    return !entry->status->counts ? 1 : size == CARD_COMPACT ? 2 : 3;
}

int card_height(const struct service_list_block *block, enum card_size size)
{
    int height = 2 + gpu_rows(block->entries->host, size);
    for (size_t i = 0; i < block->count; i++)
        height += service_rows(block, &block->entries[i], size);
    if (block->count > 1)
        return height;
    if (size < CARD_FOLDED)
        return height + NOTE_ROWS;
    bool needs_headline = size < CARD_COMPACT && block->entries->status && !folds(block, size);
    return height + NOTE_ROWS - ROWS_ON_EDGES + needs_headline;
}

/* Gives a pen for what is left of the top edge. */
static struct pen draw_frame(struct canvas *canvas, const struct service_list_block *block,
                             bool selected, struct rect area)
{
    const struct service_list_entry *worst = service_list_block_worst(block);
    enum state state = worst->status ? worst->status->state : STATE_UNKNOWN;
    bool alarming = status_is_problem(worst->host, worst->status) && state_is_problem(state);
    unsigned style = selected ? STYLE_ACCENT : alarming ? state_style(state) : STYLE_BORDER;
    struct pen pen = box_draw(canvas, area, style, selected);
    pen_printf(&pen, selected ? STYLE_ACCENT | STYLE_BOLD | STYLE_INVERSE : STYLE_TITLE, " %s ",
               worst->host->host->name);
    return pen;
}

static void draw_host_figure(const struct frame *frame, const struct host_status *status,
                             struct pen pen)
{
    const struct host *host = status->host;
    if (status->current && is_known(host->sample.ram_total_mib) &&
        is_known(host->sample.ram_used_mib))
        pen_right(&pen, STYLE_MUTED, " RAM %.*f/%.0fG ", host->sample.ram_used_mib < 10240,
                  (double)host->sample.ram_used_mib / 1024,
                  (double)host->sample.ram_total_mib / 1024);
    else if (host->link == LINK_DOWN && host->retry_at_ms > frame->judgement->now_ms)
        pen_right(&pen, STYLE_MUTED, " retry in %s ",
                  format_span(host->retry_at_ms - frame->judgement->now_ms + 999).text);
    else if (host->link == LINK_DOWN && !is_known(host->retry_at_ms))
        pen_right(&pen, STYLE_MUTED, " c connects again ");
}

static void draw_headline(const struct service_list *list, const struct service_list_entry *entry,
                          bool among_several, struct pen pen)
{
    const struct service_status *status = entry->status;
    bool selected = among_several && service_id_equal(entry->id, list->selected);
    status_draw_state(&pen, status);
    if (among_several)
        pen_text(&pen, STYLE_ACCENT, selected ? "▶ " : "  ");
    if (service_list_is_marked(list, entry->id))
        pen_text(&pen, STYLE_WARNING, "◆ ");
    if (gpus_are_shared_out(entry->host) && status->gpus)
        pen_printf(&pen, style_series((size_t)(status - entry->host->services)), "%c ",
                   gpus_owner_letter((size_t)(status - entry->host->services)));
    pen_text(&pen,
             selected         ? STYLE_TITLE | STYLE_SELECTED
             : status->counts ? STYLE_TITLE
                              : STYLE_MUTED,
             status->service->spec.name);
    pen_skip(&pen, 2);
    if (is_known(status->node_rank) && status->node_count > 1 &&
        !pen_item(&pen, STYLE_MUTED, "rank %" PRId64 "/%" PRId64, status->node_rank,
                  status->node_count))
        pen_item(&pen, STYLE_MUTED, "%" PRId64 "/%" PRId64, status->node_rank, status->node_count);
    if (status->role)
        pen_item(&pen, STYLE_ACCENT, "%s", role_names[status->role]);
    char *model = status_model_and_port(status);
    if (among_several && *model && !pen_item(&pen, STYLE_MUTED, "%s", model) && strchr(model, ':'))
        pen_item(&pen, STYLE_MUTED, "%s", strrchr(model, ':'));
    free(model);
    if (status_label(status))
        pen_item(&pen, STYLE_MUTED, "@%s", status_label(status));
}

static void draw_folded_headline(const struct service_list *list,
                                 const struct service_list_entry *entry, struct pen edge)
{
    const struct service_status *status = entry->status;
    pen_right(&edge, STYLE_TEXT, " ");
    status_draw_state(&edge, status);
    if (service_list_is_marked(list, entry->id))
        pen_text(&edge, STYLE_WARNING, "◆ ");
    pen_text(&edge, status->counts ? STYLE_TEXT : STYLE_MUTED, status->service->spec.name);
    pen_text(&edge, STYLE_TEXT, " ");
    if (is_known(status->node_rank) && status->node_count > 1 &&
        !pen_right(&edge, STYLE_MUTED, " %" PRId64 "/%" PRId64, status->node_rank,
                   status->node_count))
        pen_right(&edge, STYLE_MUTED, "%" PRId64 "/%" PRId64, status->node_rank,
                  status->node_count);
}

static void draw_progress(const struct service_status *status, struct pen pen)
{
    if (status_is_serving(status)) {
        status_draw_serving(&pen, status);
    } else if (status_has_track(status)) {
        int stops = status->engine ? (int)status->engine->track_length : 0;
        status_draw_track(&pen, status, pen_room(&pen) >= 2 * stops + JOINED_TRACK_SPARE);
        status_draw_phase(&pen, status);
    } else if (status->state == STATE_FAILED) {
        status_draw_phase(&pen, status);
    }
}

static bool has_progress(const struct service_status *status)
{
    return status_is_serving(status) || status_has_track(status) ||
           (status->state == STATE_FAILED && status->cause && status->cause != CAUSE_OTHER);
}

static void draw_gpus(struct canvas *canvas, const struct host_status *host, enum card_size size,
                      struct rect *area)
{
    const char *absence = gpus_absence(host);
    int rows = gpu_rows(host, size);
    if (absence) {
        pen_paragraph(canvas, area, int_max(rows, int_min(3, area->height - NOTE_ROWS)),
                      host->gpu_error && host->host->gpu_count ? STYLE_WARNING : STYLE_MUTED,
                      absence);
        return;
    }
    if (size == CARD_COMPACT || rows > area->height) {
        gpus_draw_strip(pen_next(canvas, area), host, 0);
        return;
    }
    if (size == CARD_TIGHT) {
        for (int row = 0; row < rows; row++)
            gpus_draw_strip(pen_next(canvas, area), host,
                            (((uint64_t)1 << TIGHT_GPUS_PER_ROW) - 1) << row * TIGHT_GPUS_PER_ROW);
        return;
    }
    struct rect bars = rect_cut_top(area, rows);
    int count = (int)host->host->gpu_count;
    int width = (bars.width + GPU_GAP) / (count > rows ? 2 : 1) - GPU_GAP;
    for (int i = 0; i < count; i++) {
        struct rect column = {bars.x + i / rows * (width + GPU_GAP), bars.y, width, bars.height};
        gpus_draw_one(pen_at(canvas, column, i % rows), host, (size_t)i);
    }
}

/* Where no row is left for the log, its last line takes the bottom edge. */
static void draw_log(struct canvas *canvas, const struct run *run, struct rect area)
{
    const char *line = run->summary->last_line;
    if (area.height > 0) {
        card_draw_log_tail(canvas, run, area);
    } else if (line && *line) {
        struct pen edge = {canvas, area.x, area.y, area.x + area.width};
        pen_printf(&edge, card_last_line_style(run), " %s ", line);
    }
}

static void draw_model(const struct service_status *status, struct pen edge)
{
    char *text = status_model_and_port(status);
    if (*text)
        pen_printf(&edge, STYLE_MUTED, " %s ", text);
    free(text);
}

static void draw_lone_service(const struct frame *frame, const struct service_list_entry *entry,
                              enum card_size size, struct rect area)
{
    const struct service_status *status = entry->status;
    if (status->state == STATE_UNKNOWN) { /* Why comes first, and may be long. */
        pen_paragraph(frame->canvas, &area, area.height - entry->host->current, STYLE_UNKNOWN,
                      status->reason ? status->reason : status_of_bare_host(entry->host));
        draw_gpus(frame->canvas, entry->host, size, &area);
        return;
    }
    if (has_progress(status))
        draw_progress(status, pen_next(frame->canvas, &area));
    int spare = area.height - card_trouble_rows(status, area.width);
    if (spare >= gpu_rows(entry->host, size) || gpus_absence(entry->host))
        draw_gpus(frame->canvas, entry->host, size, &area);
    else
        gpus_draw_folded(frame->canvas, &area,
                         int_max(spare, area.height >= ODD_GPU_FROM_ROWS ? 2 : 1), entry->host);
    card_draw_notes(frame, entry, &area);
    /* Alone on the edge, the last error would pass for the cause. */
    bool log_takes_edge =
        !area.height && size >= CARD_FOLDED && !status->cause_line && status_has_track(status);
    if (area.height > 0 || log_takes_edge)
        draw_log(frame->canvas, status->service->run, area);
    if (!log_takes_edge)
        draw_model(status,
                   (struct pen){frame->canvas, area.x, area.y + area.height, area.x + area.width});
}

static bool holds_cursor(const struct service_list *list, const struct service_list_block *block)
{
    const struct service_list_entry *cursor = &list->entries[list->cursor];
    return cursor >= block->entries && cursor < block->entries + block->count;
}

static const struct service_list_entry *featured_in(const struct service_list *list,
                                                    const struct service_list_block *block)
{
    return holds_cursor(list, block) ? &list->entries[list->cursor]
                                     : service_list_block_worst(block);
}

static void draw_outlook(const struct frame *frame, const struct service_list_entry *entry,
                         struct rect rows)
{
    rect_cut_left(&rows, 2);
    if (has_progress(entry->status))
        draw_progress(entry->status, pen_next(frame->canvas, &rows));
    card_draw_notes(frame, entry, &rows);
}

/* Too many for the card: one row each, which scroll above the featured one's notes and the GPUs. */
static void draw_service_list(struct grid *grid, const struct frame *frame,
                              const struct service_list_block *block, struct rect area)
{
    enum { FEWEST_LISTED = 3 };
    const struct service_list_entry *featured = featured_in(&grid->list, block);
    int count = (int)block->count;
    if (area.height > FEWEST_LISTED)
        gpus_draw_strip(pen_at(frame->canvas, rect_cut_bottom(&area, 1), 0), featured->host, 0);
    int outlook_rows = area.height >= FEWEST_LISTED + NOTE_ROWS ? NOTE_ROWS : 0;
    struct rect list = rect_cut_top(&area, int_min(count, area.height - outlook_rows));
    int first =
        int_clamp((int)(featured - block->entries) - list.height / 2, 0, count - list.height);
    box_scrollbar(frame->canvas, (struct rect){list.x, list.y, list.width + 1, list.height},
                  (size_t)first, (size_t)list.height, block->count);
    for (const struct service_list_entry *entry = &block->entries[first]; list.height > 0;
         entry++) {
        struct rect row = rect_cut_top(&list, 1);
        grid_add_spot(grid, row, entry->id);
        draw_headline(&grid->list, entry, true, pen_at(frame->canvas, row, 0));
    }
    if (area.height < 2)
        return;
    struct pen rule = pen_next(frame->canvas, &area);
    pen_printf(&rule, STYLE_MUTED, "╌ %s ", featured->status->service->spec.name);
    pen_repeat(&rule, STYLE_BORDER, "╌", pen_room(&rule));
    draw_outlook(frame, featured, area);
}

static void draw_services(struct grid *grid, const struct frame *frame,
                          const struct service_list_block *block, enum card_size size,
                          struct rect area)
{
    const struct service_list_entry *featured = featured_in(&grid->list, block);
    int spare = area.height + 2 - card_height(block, size);
    if (spare < 0) {
        draw_service_list(grid, frame, block, area);
        return;
    }
    for (size_t i = 0; i < block->count; i++) {
        const struct service_list_entry *entry = &block->entries[i];
        int extra = entry->status->counts && spare >= (int)block->count;
        struct rect rows = rect_cut_top(&area, service_rows(block, entry, size) + extra);
        grid_add_spot(grid, rows, entry->id);
        draw_headline(&grid->list, entry, true, pen_next(frame->canvas, &rows));
        draw_outlook(frame, entry, rows);
    }
    draw_gpus(frame->canvas, featured->host, size, &area);
    if (featured->status->state != STATE_UNKNOWN)
        card_draw_log_tail(frame->canvas, featured->status->service->run, area);
}

static void draw_bare_host(struct canvas *canvas, const struct host_status *host,
                           enum card_size size, struct rect area)
{
    const char *text = status_of_bare_host(host);
    bool down = status_is_problem(host, NULL);
    if (down && columns_wrapped_rows(text, area.width) < area.height) {
        struct pen pen = pen_next(canvas, &area);
        pen_right(&pen, STYLE_UNKNOWN, "%s UNREACHABLE", state_glyph(STATE_UNKNOWN));
    }
    pen_paragraph(canvas, &area, area.height - host->current, down ? STYLE_UNKNOWN : STYLE_MUTED,
                  text);
    draw_gpus(canvas, host, size, &area);
}

void card_draw(struct grid *grid, const struct frame *frame, const struct service_list_block *block,
               enum card_size size, struct rect area)
{
    const struct service_list_entry *entry = block->entries;
    bool selected = holds_cursor(&grid->list, block);
    bool folded =
        folds(block, size) && area.width >= CARD_NARROWEST && entry->status->state != STATE_UNKNOWN;
    struct pen edge = draw_frame(frame->canvas, block, selected, area);
    if (folded)
        draw_folded_headline(&grid->list, entry, edge);
    else
        draw_host_figure(frame, entry->host, edge);
    grid_add_spot(grid, area, selected ? grid->list.selected : entry->id);
    area = rect_inset(area, area.width < 30 ? 1 : 2, 1);
    if (block->count > 1) {
        draw_services(grid, frame, block, size, area);
    } else if (entry->status) {
        if (!folded)
            draw_headline(&grid->list, entry, false, pen_next(frame->canvas, &area));
        draw_lone_service(frame, entry, size, area);
    } else {
        draw_bare_host(frame->canvas, entry->host, size, area);
    }
}
