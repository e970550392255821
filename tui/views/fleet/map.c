/* One cell for each host, in the state of its worst service. */
#include "tui/views/fleet/grid.h"

#include "core/base/mem.h"
#include "tui/widgets/box.h"
#include "tui/widgets/status.h"

enum { NAME_MAX_COLUMNS = 20, COLUMNS_STEP = 10, PREVIEW_ROWS = 11 };

struct layout {
    int cell;  /* Its width. With more than 2 it holds the host's name, */
    int label; /* and without, each row may begin with its first host's. */
    int columns;
};

static int rows_of(const struct service_list *list, struct layout layout)
{
    return int_ceil_div((int)list->block_count, layout.columns);
}

/* The roomiest that fits, or else the densest. */
static struct layout plan(const struct service_list *list, struct rect area)
{
    int name = int_min(list->name_columns, NAME_MAX_COLUMNS);
    struct layout layouts[] = {{name + 4, 0, 0}, {2, name + 2, 0}, {1, name + 2, 0}, {1, 0, 0}};
    struct layout layout = {0};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        layout = layouts[i];
        layout.columns = int_max(1, (area.width - layout.label) / layout.cell);
        if (layout.label && layout.columns > COLUMNS_STEP) /* Tens are easier to count along. */
            layout.columns -= layout.columns % COLUMNS_STEP;
        if (rows_of(list, layout) <= area.height)
            break;
    }
    return layout;
}

static void draw_cell(struct grid *grid, const struct service_list_block *block, struct pen pen)
{
    const struct service_list *list = &grid->list;
    const struct service_list_entry *worst = service_list_block_worst(block);
    grid_add_spot(grid, (struct rect){pen.x, pen.y, pen_room(&pen), 1}, worst->id);
    const struct service_status *status = worst->status;
    bool selected = block == &list->blocks[list->cursor_block];
    bool problem = status_is_problem(worst->host, status);
    enum state state = status ? status->state : STATE_UNKNOWN;
    unsigned style = state_style(state) | (problem ? STYLE_INVERSE : 0);
    const char *glyph = state_glyph(state);
    if (!status && worst->host->current) {
        style = STYLE_MUTED;
        glyph = "·";
    } else if (problem && !state_is_problem(state)) {
        style = STYLE_WARNING | STYLE_INVERSE;
    }
    for (size_t i = 0; list->marked_count && i < block->count; i++)
        if (service_list_is_marked(list, block->entries[i].id))
            glyph = "◆";
    pen_text(&pen, selected ? STYLE_ACCENT | STYLE_BOLD | STYLE_INVERSE : style, glyph);
    pen.right--;
    if (pen_room(&pen) > 1)
        pen_printf(&pen,
                   selected  ? STYLE_ACCENT | STYLE_BOLD | STYLE_INVERSE
                   : problem ? style
                             : STYLE_MUTED,
                   " %s ", worst->host->host->name);
}

void map_draw(struct grid *grid, const struct frame *frame, struct rect area)
{
    const struct service_list *list = &grid->list;
    struct rect room = rect_inset(area, 1, 0);
    room.height -= area.height >= 3 * PREVIEW_ROWS ? PREVIEW_ROWS : area.height > 1;
    struct layout layout = plan(list, room);
    int rows = rows_of(list, layout);
    struct rect map = rect_cut_top(&area, int_min(rows, room.height));
    grid->columns = layout.columns;
    grid_scroll(grid, (int)list->cursor_block / layout.columns, rows, map.height);
    box_scrollbar(frame->canvas, map, (size_t)grid->top_row, (size_t)map.height, (size_t)rows);
    for (int row = 0; row < map.height; row++) {
        struct pen pen = pen_at(frame->canvas, room, row);
        size_t first = (size_t)(grid->top_row + row) * (size_t)layout.columns;
        if (layout.label)
            pen_cell(&pen, layout.label - 2, STYLE_MUTED,
                     list->blocks[first].entries->host->host->name);
        for (size_t i = first; i < first + (size_t)layout.columns && i < list->block_count; i++)
            draw_cell(grid, &list->blocks[i], pen_split(&pen, layout.cell));
    }
    if (area.height > 0)
        rows_draw_preview(grid, frame, area);
}
