/* One row for each service. */
#include <stdlib.h>
#include <string.h>

#include "tui/views/fleet/card.h"

#include "core/base/mem.h"
#include "tui/widgets/box.h"
#include "tui/widgets/gpus.h"
#include "tui/widgets/status.h"

enum { TIME_COLUMNS = 5, PROGRESS_COLUMNS = 46, MAX_SCREENS = 2 };

/* A column of no width is left out. */
struct widths {
    int host, service, model, group, state, time, gpus, progress;
};

static struct widths measure(const struct service_list *list, int width)
{
    struct widths widths = {.host = 4, .service = 7};
    int gpus = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct service_list_entry *entry = &list->entries[i];
        widths.host = int_max(widths.host, columns_of(entry->host->host->name));
        gpus = int_max(gpus, (int)entry->host->host->gpu_count);
        if (entry->status)
            widths.service = int_max(widths.service, columns_of(entry->status->service->spec.name));
        if (entry->status && entry->status->model)
            widths.model =
                int_max(widths.model, columns_of(entry->status->model) + columns_of(" :30000"));
        if (entry->status && entry->status->group)
            widths.group =
                int_max(widths.group, int_max(5, 1 + columns_of(entry->status->group->title)));
    }
    widths.host = int_min(widths.host, width < 40 ? width - 8 : width / 4);
    widths.service = width < 40 ? 0 : int_min(widths.service, width / 6);
    widths.model = width < 100 ? 0 : int_min(widths.model, width / 6);
    widths.group = width < 130 ? 0 : int_min(widths.group, width / 10);
    widths.state = width >= widths.host + widths.service + 14
                       ? int_min(STATUS_BADGE_COLUMNS, width - widths.host - 4)
                       : 1;
    widths.time = width < 60 ? 0 : TIME_COLUMNS;
    gpus = int_min(gpus, 16);
    widths.gpus = !gpus || width < 72 ? 0
                  : width < 100       ? int_max(gpus, 4)
                                      : (width < 200 ? gpus : 4 * gpus) + 6;
    widths.progress = width < 150 ? 0 : PROGRESS_COLUMNS;
    return widths;
}

static void cell(struct pen *pen, int columns, unsigned style, const char *text)
{
    if (columns > 0)
        pen_cell(pen, columns, style, text);
}

static void draw_headings(struct pen pen, const struct widths *widths)
{
    unsigned style = STYLE_MUTED | STYLE_BOLD;
    pen_skip(&pen, 2);
    cell(&pen, widths->host, style, "HOST");
    cell(&pen, widths->service, style, "SERVICE");
    cell(&pen, widths->model, style, "MODEL");
    cell(&pen, widths->group, style, "GROUP");
    cell(&pen, widths->state, style, "STATE");
    cell(&pen, widths->time, style, " TIME");
    cell(&pen, widths->gpus, style, "VRAM");
    cell(&pen, widths->progress, style, "PROGRESS");
    pen_item(&pen, style, "NOTE");
}

static void draw_progress(struct pen *pen, const struct service_status *status, bool with_track)
{
    if (status_is_serving(status)) {
        status_draw_serving(pen, status);
    } else if (status_has_track(status) || status->state == STATE_FAILED) {
        if (with_track)
            status_draw_track(pen, status, true);
        status_draw_phase(pen, status);
    }
}

/* With one column for both, a note that is pressing takes the place of the progress. */
static void draw_outlook(const struct frame *frame, const struct service_list_entry *entry,
                         const struct widths *widths, struct pen pen)
{
    enum { SERVING_COLUMNS = 44 };
    const struct service_status *status = entry->status;
    bool pressing = status_action(status, frame->judgement->now_ms) ||
                    status->state == STATE_UNHEALTHY || status_failed_check(status);
    if (widths->progress || !pressing) {
        int most = widths->progress ? widths->progress : SERVING_COLUMNS;
        struct pen progress = pen;
        progress.right = int_min(pen.right, pen.x + most);
        draw_progress(&progress, status, widths->progress > 0);
        int used = widths->progress ? widths->progress : progress.x - pen.x;
        pen_skip(&pen, used ? used + 2 : 0);
    }
    struct rect rest = {pen.x, pen.y, pen_room(&pen), 1};
    if (!pen.canvas || rest.width < 10)
        return;
    card_draw_notes(frame, entry, &rest);
    if (status->state == STATE_RUNNING)
        card_draw_log_tail(frame->canvas, status->service->run, rest);
}

/* The model's name is cut before its port is. */
static void draw_model(struct pen *pen, int columns, const struct service_status *status)
{
    struct pen own = pen_split(pen, columns ? columns + 2 : 0);
    if (!columns || !status)
        return;
    char *text = status_model_and_port(status);
    own.right -= 2;
    pen_right(&own, STYLE_MUTED, "%s", text + (status->model ? strlen(status->model) : 0));
    pen_text(&own, STYLE_TEXT, status->model);
    free(text);
}

static void draw_row(const struct service_list *list, const struct frame *frame,
                     const struct service_list_entry *entry, const struct widths *widths,
                     struct pen pen)
{
    const struct service_status *status = entry->status;
    bool selected = service_id_equal(entry->id, list->selected);
    struct rect names = {pen.x, pen.y, 0, pen.canvas != NULL};
    pen_text(&pen, STYLE_ACCENT, selected ? "▶" : " ");
    pen_text(&pen, STYLE_WARNING, service_list_is_marked(list, entry->id) ? "◆" : " ");
    cell(&pen, widths->host, STYLE_TITLE, entry->host->host->name);
    cell(&pen, widths->service, status && status->counts ? STYLE_TEXT : STYLE_MUTED,
         status ? status->service->spec.name : "–");
    draw_model(&pen, widths->model, status);
    struct pen group = pen_split(&pen, widths->group ? widths->group + 2 : 0);
    group.right -= 2;
    if (widths->group && status && status->group)
        pen_printf(&group, STYLE_MUTED, "@%s", status->group->title);
    names.width = selected ? pen.x - names.x - 1 : 0;
    canvas_restyle(frame->canvas, names, ~0U, STYLE_SELECTED);
    enum state state = status ? status->state : STATE_UNKNOWN;
    struct figure badge = state_badge(state);
    cell(&pen, widths->state, state_style(state),
         !status && entry->host->current ? NULL
         : widths->state > 1             ? badge.text
                                         : state_glyph(state));
    bool timed = status && is_known(status->elapsed_ms) && state > STATE_STOPPED;
    if (widths->time)
        pen_cell_right(&pen, widths->time, STYLE_MUTED,
                       timed ? format_stopwatch(status->elapsed_ms).text : "");
    if (widths->gpus && entry->host->current) {
        struct pen strip = pen_split(&pen, widths->gpus);
        if (!gpus_absence(entry->host))
            gpus_draw_strip(strip, entry->host, status ? status->gpus : 0);
        else
            pen_text(&strip, STYLE_MUTED, entry->host->gpu_error ? "?" : "–");
        pen_skip(&pen, 2);
    }
    if (status)
        draw_outlook(frame, entry, widths, pen);
    else
        pen_text(&pen, STYLE_MUTED, status_of_bare_host(entry->host));
}

/* Rows that scroll a little still tell more than a map does. */
bool rows_fit(const struct service_list *list, struct rect area)
{
    return (int)list->count <= MAX_SCREENS * int_max(area.height - 1, 4);
}

/* The selected host's card, or else one of the selected service alone. False if neither fits. */
static bool draw_selected_card(struct grid *grid, const struct frame *frame, struct rect area)
{
    const struct service_list *list = &grid->list;
    const struct service_list_block blocks[] = {list->blocks[list->cursor_block],
                                                {&list->entries[list->cursor], 1}};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        for (enum card_size size = area.width < 100 ? CARD_NORMAL : CARD_FULL; size <= CARD_COMPACT;
             size++) {
            if (card_height(&blocks[i], size) <= area.height) {
                card_draw(grid, frame, &blocks[i], size, area);
                return true;
            }
        }
    }
    return false;
}

void rows_draw_preview(struct grid *grid, const struct frame *frame, struct rect area)
{
    const struct service_list *list = &grid->list;
    if (draw_selected_card(grid, frame, area))
        return;
    struct widths widths = measure(list, area.width);
    draw_row(list, frame, &list->entries[list->cursor], &widths,
             pen_at(frame->canvas, area, area.height - 1));
}

/* A role gets a row for its heading, and so do the services after it that belong to none. */
static bool opens_role(const struct service_list *list, size_t index)
{
    const struct service_status *status = list->entries[index].status;
    const struct service_status *above = index ? list->entries[index - 1].status : NULL;
    if (status_deployment(above) != status_deployment(status))
        return true;
    return above && status_deployment(status) && above->role != status->role;
}

static void draw_role_heading(struct pen pen, const struct service_status *first)
{
    pen_skip(&pen, 1);
    if (!status_deployment(first)) {
        pen_repeat(&pen, STYLE_BORDER, "╌", pen_room(&pen));
        return;
    }
    const struct replica *replica = first->replica;
    const struct role_status *role = &replica->deployment->roles[replica->role];
    struct strbuf totals = {0};
    role_describe_totals(role, &totals);
    pen_item(&pen, STYLE_ACCENT | STYLE_BOLD, "@%s%s%s", replica->deployment->name,
             replica->role ? " " : "", replica->role ? role_names[replica->role] : "");
    pen_item(&pen, role->serving_count ? STYLE_MUTED : STYLE_WARNING, "%zu of %zu serving",
             role->serving_count, role->replica_count);
    if (totals.length)
        pen_item(&pen, STYLE_MUTED, "%s", totals.data);
    pen_repeat(&pen, STYLE_BORDER, "╌", pen_room(&pen));
    strbuf_free(&totals);
}

void rows_draw(struct grid *grid, const struct frame *frame, struct rect area)
{
    const struct service_list *list = &grid->list;
    struct widths widths = measure(list, area.width);
    bool has_headings = area.height > 4;
    int rows = 0, cursor_row = 0;
    for (size_t i = 0; i < list->count; i++, rows++) {
        rows += has_headings && opens_role(list, i);
        cursor_row = i == list->cursor ? rows : cursor_row;
    }
    if (has_headings)
        draw_headings(pen_next(frame->canvas, &area), &widths);
    struct rect table = rect_cut_top(&area, rows);
    grid->columns = 1;
    grid_scroll(grid, cursor_row, rows, table.height);
    grid->top_row = list->cursor ? grid->top_row : 0;
    box_scrollbar(frame->canvas, table, (size_t)grid->top_row, (size_t)table.height, (size_t)rows);
    table.width--;
    int hidden = grid->top_row;
    for (size_t i = 0; i < list->count && table.height > 0; i++) {
        if (has_headings && opens_role(list, i) && hidden-- <= 0)
            draw_role_heading(pen_next(frame->canvas, &table), list->entries[i].status);
        if (hidden-- > 0 || !table.height)
            continue;
        struct rect row = rect_cut_top(&table, 1);
        grid_add_spot(grid, row, list->entries[i].id);
        draw_row(list, frame, &list->entries[i], &widths, pen_at(frame->canvas, row, 0));
    }
    draw_selected_card(grid, frame, area);
}
