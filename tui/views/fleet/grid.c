#include "tui/views/fleet/grid.h"

#include "core/base/mem.h"

void grid_add_spot(struct grid *grid, struct rect area, struct service_id id)
{
    *ARRAY_PUSH(grid->spots, grid->spot_count) = (struct grid_spot){area, id};
}

void grid_scroll(struct grid *grid, int selected_row, int total_rows, int visible_rows)
{
    grid->visible_rows = int_max(1, visible_rows);
    if (service_id_equal(grid->followed, grid->list.selected))
        grid->top_row += selected_row - grid->followed_row;
    grid->followed = grid->list.selected;
    grid->followed_row = selected_row;
    grid->top_row = int_clamp(grid->top_row, selected_row - grid->visible_rows + 1, selected_row);
    grid->top_row = int_clamp(grid->top_row, 0, total_rows - grid->visible_rows);
}
