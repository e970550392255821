#include "tui/views/fleet/fleet_view.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/views/fleet/grid.h"
#include "tui/views/header.h"
#include "tui/widgets/status.h"

enum { HOLD_ORDER_MS = 3000, CARD_MIN_ROWS = 3, SCROLLING_CARDS_ROWS = 12 };
enum density { DENSITY_CARDS, DENSITY_ROWS, DENSITY_MAP, DENSITY_COUNT };

static const char *const order_names[ORDER_COUNT] = {"as given", "problems first", "by name"};

struct fleet_view {
    struct view view;
    struct grid grid;
    enum density density;
    bool density_chosen;
    bool favours_cards;
    int64_t hold_until_ms;
    bool clicked; /* The selection was made by the last click, so that another opens it. */
};

static void update(struct fleet_view *fleet, const struct frame *frame, bool refilter)
{
    struct service_list_update how = {.by_host = fleet->density != DENSITY_ROWS,
                                      .hold = frame->now_ms < fleet->hold_until_ms,
                                      .refilter = refilter};
    service_list_update(&fleet->grid.list, frame->judgement, how);
    fleet->view.subject = fleet->grid.list.selected;
}

/* Says how the list differs from the whole fleet as it was given, if it does. */
static void draw_selection_bar(const struct service_list *list, struct canvas *canvas,
                               struct rect *area)
{
    if ((!list->filter.text[0] && !list->marked_count) || area->height < 2)
        return;
    struct pen pen = pen_at(canvas, rect_inset(rect_cut_bottom(area, 1), 1, 0), 0);
    if (list->filter.text[0]) {
        pen_item(&pen, STYLE_ACCENT | STYLE_BOLD, "/%s", list->filter.text);
        pen_item(&pen, STYLE_TEXT, "%zu of %zu", list->count, list->unfiltered_count);
    }
    if (list->marked_count)
        pen_item(&pen, STYLE_WARNING, "◆ %zu marked", list->marked_count);
    pen_item(&pen, STYLE_MUTED, "Esc clears");
}

static void choose_density(struct fleet_view *fleet, const struct frame *frame, struct rect area)
{
    struct service_list *list = &fleet->grid.list;
    enum density before = fleet->density;
    bool scrolls = fleet->favours_cards && area.height >= SCROLLING_CARDS_ROWS;
    if (!fleet->density_chosen)
        fleet->density = scrolls || cards_fit(list, area) ? DENSITY_CARDS
                         : rows_fit(list, area)           ? DENSITY_ROWS
                                                          : DENSITY_MAP;
    if (fleet->density != before)
        update(fleet, frame, false);
}

static void draw(struct view *view, const struct frame *frame, struct rect area)
{
    struct fleet_view *fleet = (struct fleet_view *)view;
    struct grid *grid = &fleet->grid;
    update(fleet, frame, false);
    /* The bar takes its row from the verdicts, so that a mark moves no card. */
    struct rect top = rect_cut_top(&area, header_verdict_rows(frame->canvas->height));
    draw_selection_bar(&grid->list, frame->canvas, top.height > 1 ? &top : &area);
    header_draw_verdicts(frame, top);
    choose_density(fleet, frame, area);
    grid->spot_count = 0;
    if (grid->list.count == 0) {
        area = rect_inset(area, 1, 0);
        pen_paragraph(frame->canvas, &area, area.height, STYLE_MUTED,
                      grid->list.filter.text[0]
                          ? "Nothing matches. Filter by host, service, @tag, @group or state."
                          : "No host yet.");
    } else if (fleet->density == DENSITY_CARDS && area.height >= CARD_MIN_ROWS) {
        cards_draw(grid, frame, area);
    } else if (fleet->density != DENSITY_MAP) {
        rows_draw(grid, frame, area);
    } else {
        map_draw(grid, frame, area);
    }
    /* A cell of the map shows a state and no figure. */
    for (size_t i = 0; fleet->density != DENSITY_MAP && i < grid->spot_count; i++)
        watch_note_shown(ui_watch(view->ui), grid->spots[i].id.host);
}

static int step_of(const struct grid *grid, enum key_action action, int at, int count)
{
    int columns = int_max(1, grid->columns);
    int page = columns * grid->visible_rows;
    bool on_last_row = at / columns == (count - 1) / columns;
    const int steps[DO_LAST + 1] = {[DO_UP] = at < columns ? -1 : -columns,
                                    [DO_DOWN] = on_last_row ? 1 : columns,
                                    [DO_LEFT] = -1,
                                    [DO_RIGHT] = 1,
                                    [DO_PAGE_UP] = -page,
                                    [DO_PAGE_DOWN] = page,
                                    [DO_FIRST] = -count,
                                    [DO_LAST] = count};
    return int_clamp(at + steps[action], 0, count - 1);
}

/* Rows move by service. Cards and the map move by host, and up and down go through a card first. */
static void move(struct fleet_view *fleet, enum key_action action)
{
    struct service_list *list = &fleet->grid.list;
    const struct service_list_block *block = &list->blocks[list->cursor_block];
    const struct service_list_entry *entry = &list->entries[list->cursor];
    bool cards = fleet->density == DENSITY_CARDS;
    if (fleet->density == DENSITY_ROWS) {
        entry = &list->entries[step_of(&fleet->grid, action, (int)list->cursor, (int)list->count)];
    } else if (cards && action == DO_DOWN && entry + 1 < block->entries + block->count) {
        entry++;
    } else if (cards && action == DO_UP && entry > block->entries) {
        entry--;
    } else {
        const struct service_list_block *next = &list->blocks[step_of(
            &fleet->grid, action, (int)list->cursor_block, (int)list->block_count)];
        bool from_below = action == DO_UP || action == DO_LAST;
        if (next != block || action == DO_FIRST || action == DO_LAST)
            entry = cards ? &next->entries[from_below ? next->count - 1 : 0]
                          : service_list_block_worst(next);
    }
    service_list_select(list, (size_t)(entry - list->entries));
}

static bool cycle(struct service_list *list, bool forward, bool to_problem)
{
    for (size_t step = 1; step <= list->count; step++) {
        size_t at = (list->cursor + (forward ? step : list->count - step)) % list->count;
        if (!to_problem || status_is_problem(list->entries[at].host, list->entries[at].status)) {
            service_list_select(list, at);
            return true;
        }
    }
    return false;
}

static void mark_all(struct service_list *list)
{
    size_t before = list->marked_count;
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].status && list->entries[i].status->counts)
            service_list_mark(list, list->entries[i].id, true);
    if (list->marked_count == before)
        service_list_unmark_all(list);
}

static bool act_on_selection(struct fleet_view *fleet, enum key_action action)
{
    struct service_list *list = &fleet->grid.list;
    if (action <= DO_LAST) {
        move(fleet, action);
    } else if (action == DO_NEXT || action == DO_PREVIOUS) {
        cycle(list, action == DO_NEXT, false);
    } else if (action == DO_NEXT_PROBLEM || action == DO_PREVIOUS_PROBLEM) {
        if (!cycle(list, action == DO_NEXT_PROBLEM, true))
            ui_say(fleet->view.ui, TONE_PLAIN, "No service here has a problem.");
    } else if (action == DO_MARK) {
        service_list_mark(list, list->selected, !service_list_is_marked(list, list->selected));
        if (list->cursor + 1 < list->count)
            service_list_select(list, list->cursor + 1);
    } else if (action == DO_MARK_ALL) {
        mark_all(list);
    } else {
        return false;
    }
    return true;
}

static bool act_on_view(struct fleet_view *fleet, enum key_action action)
{
    struct service_list *list = &fleet->grid.list;
    if (action == DO_SEARCH) {
        ui_edit(fleet->view.ui, action, "/", list->filter.text);
    } else if (action == DO_DENSITY) {
        fleet->density = (fleet->density + 1) % DENSITY_COUNT;
        fleet->density_chosen = true;
    } else if (action == DO_ORDER) {
        list->order = (list->order + 1) % ORDER_COUNT;
        fleet->hold_until_ms = 0;
        ui_say(fleet->view.ui, TONE_PLAIN, "Order: %s.", order_names[list->order]);
    } else if (action == DO_BACK && list->filter.text[0]) {
        list->filter.text[0] = '\0';
    } else if (action == DO_BACK) {
        service_list_unmark_all(list);
    } else {
        return false;
    }
    return true;
}

static bool act(struct view *view, const struct frame *frame, enum key_action action)
{
    struct fleet_view *fleet = (struct fleet_view *)view;
    struct service_list *list = &fleet->grid.list;
    list->chosen |= list->count > 0;
    update(fleet, frame, false);
    fleet->hold_until_ms = frame->now_ms + HOLD_ORDER_MS;
    fleet->clicked = false;
    bool taken = act_on_view(fleet, action) || (list->count && act_on_selection(fleet, action));
    view->subject = list->selected;
    return taken;
}

static void edited(struct view *view, const struct frame *frame, enum key_action purpose,
                   const char *text, enum edit_stage stage)
{
    (void)purpose;
    struct fleet_view *fleet = (struct fleet_view *)view;
    struct field *filter = &fleet->grid.list.filter;
    text_copy(filter->text, sizeof filter->text, text);
    update(fleet, frame, stage != EDIT_ACCEPTED);
}

static enum key_action click(struct view *view, int x, int y)
{
    struct fleet_view *fleet = (struct fleet_view *)view;
    struct grid *grid = &fleet->grid;
    for (size_t i = grid->spot_count; i-- > 0;) {
        if (!rect_contains(grid->spots[i].area, x, y))
            continue;
        bool again = fleet->clicked && service_id_equal(grid->spots[i].id, view->subject);
        view->subject = grid->list.selected = grid->spots[i].id;
        fleet->clicked = grid->list.chosen = true;
        return again ? DO_LOG : DO_NOTHING;
    }
    return DO_NOTHING;
}

static void close_view(struct view *view)
{
    struct fleet_view *fleet = (struct fleet_view *)view;
    service_list_clear(&fleet->grid.list);
    free(fleet->grid.spots);
    free(fleet);
}

struct view *fleet_view_open(struct ui *ui)
{
    static const enum key_action hints[] = {
        DO_LOG,     DO_DETAIL,          DO_RESTART,  DO_NEXT_PROBLEM, DO_SEARCH,
        DO_DENSITY, DO_GROUP_RESTART,   DO_EVIDENCE, DO_EVENTS,       DO_WATERFALL,
        DO_HISTORY, DO_ROLLING_RESTART, DO_SHELL,    DO_GROUP_LOG,    DO_STACKS,
        DO_MARK,    DO_ORDER,           DO_STOP,     DO_START,        DO_NOTHING};
    static const struct view_ops ops = {KEYS_IN(KEYS_SERVICE) | KEYS_IN(KEYS_FLEET),
                                        hints,
                                        1,
                                        draw,
                                        act,
                                        edited,
                                        click,
                                        close_view};
    struct fleet_view *fleet = mem_alloc(1, sizeof *fleet);
    fleet->view = (struct view){.ops = &ops, .ui = ui};
    return &fleet->view;
}

void fleet_view_favour_cards(struct view *view)
{
    ((struct fleet_view *)view)->favours_cards = true;
}

struct targets fleet_view_marked(const struct view *view, const struct judgement *judgement)
{
    const struct service_list *list = &((const struct fleet_view *)view)->grid.list;
    struct targets targets = {0};
    for (size_t h = 0; list->marked_count && h < judgement->host_count; h++)
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++)
            if (service_list_is_marked(list, judgement->hosts[h].services[s].service->id))
                *ARRAY_PUSH(targets.ids, targets.count) =
                    judgement->hosts[h].services[s].service->id;
    return targets;
}
