/* Lays cards out: the largest that all fit, stretched to fill the screen. */
#include "tui/views/fleet/card.h"

#include "tui/widgets/box.h"

enum { COMFORTABLE = 76, CROWDED_ROWS = 7 };

struct layout {
    enum card_size size;
    int columns;
    int tallest; /* That a row may be, or 0 for any. */
};

static int row_count(const struct service_list *list, struct layout layout)
{
    return int_ceil_div((int)list->block_count, layout.columns);
}

static int row_height(const struct service_list *list, struct layout layout, int row)
{
    int height = 0;
    int end = int_min((row + 1) * layout.columns, (int)list->block_count);
    for (int i = row * layout.columns; i < end; i++)
        height = int_max(height, card_height(&list->blocks[i], layout.size));
    return layout.tallest ? int_min(height, layout.tallest) : height;
}

/* Stops adding once it is past the limit. */
static int height_of_rows(const struct service_list *list, struct layout layout, int first, int end,
                          int limit)
{
    int height = 0;
    for (int row = first; row < end && height <= limit; row++)
        height += row_height(list, layout, row);
    return height;
}

static int most_columns(const struct service_list *list, struct rect area)
{
    return int_clamp(area.width / CARD_NARROWEST, 1, (int)list->block_count);
}

static bool find_layout(const struct service_list *list, struct rect area, struct layout *found)
{
    int most = most_columns(list, area);
    for (enum card_size size = CARD_FULL; size <= CARD_COMPACT; size++) {
        for (int columns = int_clamp(area.width / COMFORTABLE, 1, most); columns <= most;
             columns++) {
            *found = (struct layout){size, columns, 0};
            int rows = row_count(list, *found);
            found->columns = int_max(1, int_ceil_div((int)list->block_count, rows));
            if (height_of_rows(list, *found, 0, rows, area.height) <= area.height)
                return true;
        }
    }
    return false;
}

bool cards_fit(const struct service_list *list, struct rect area)
{
    struct layout layout;
    return find_layout(list, area, &layout);
}

static int tallest_card(const struct service_list *list, enum card_size size)
{
    int tallest = 1;
    for (size_t i = 0; i < list->block_count; i++)
        tallest = int_max(tallest, card_height(&list->blocks[i], size));
    return tallest;
}

/* For when the user wants cards that do not all fit: rows of one height, which scroll. */
static int plan_scrolling(const struct service_list *list, struct rect area, struct layout *layout)
{
    bool roomy = 2 * tallest_card(list, CARD_NORMAL) <= area.height;
    *layout = (struct layout){roomy ? CARD_NORMAL : CARD_COMPACT, most_columns(list, area), 0};
    int tallest = tallest_card(list, layout->size);
    /* A host with many services scrolls within its card, and leaves room for other hosts. */
    if (2 * tallest > area.height && area.height >= 2 * CROWDED_ROWS &&
        row_count(list, *layout) > 1)
        tallest = layout->tallest = area.height / 2;
    return int_max(1, area.height / tallest);
}

void cards_draw(struct grid *grid, const struct frame *frame, struct rect area)
{
    const struct service_list *list = &grid->list;
    struct layout layout;
    bool fits = find_layout(list, area, &layout);
    int visible = fits ? row_count(list, layout) : plan_scrolling(list, area, &layout);
    int rows = row_count(list, layout);
    grid->columns = layout.columns;
    grid_scroll(grid, (int)list->cursor_block / layout.columns, rows, visible);
    box_scrollbar(frame->canvas, area, (size_t)grid->top_row, (size_t)visible, (size_t)rows);
    area.width -= visible < rows;
    int end = int_min(rows, grid->top_row + visible);
    int spare = area.height - height_of_rows(list, layout, grid->top_row, end, INT32_MAX);
    for (int row = grid->top_row; row < end; row++) {
        int extra = int_max(0, spare) / (end - row);
        spare -= extra;
        struct rect strip = rect_cut_top(&area, row_height(list, layout, row) + extra);
        for (int column = 0; column < layout.columns; column++) {
            int index = row * layout.columns + column;
            struct rect card = rect_cut_left(&strip, strip.width / (layout.columns - column));
            if (index < (int)list->block_count)
                card_draw(grid, frame, &list->blocks[index], layout.size, card);
        }
    }
}
