/* What the three densities of the fleet view share. */
#ifndef CW_VIEWS_FLEET_GRID_H
#define CW_VIEWS_FLEET_GRID_H
#include "tui/views/service_list.h"

struct grid_spot {
    struct rect area;
    struct service_id id;
};

/* Start it as {0}. A density fills it in as it draws, for keys and clicks to go by. */
struct grid {
    struct service_list list;
    int columns;
    int visible_rows;
    int top_row;
    struct service_id followed; /* What was selected at the last frame, and in which row. */
    int followed_row;
    struct grid_spot *spots; /* Later ones lie on top. */
    size_t spot_count;
};

void grid_add_spot(struct grid *grid, struct rect area, struct service_id id);

/* Sets top_row so that the selection's row shows, and keeps its place if the order has changed. */
void grid_scroll(struct grid *grid, int selected_row, int total_rows, int visible_rows);

bool cards_fit(const struct service_list *list, struct rect area);
void cards_draw(struct grid *grid, const struct frame *frame, struct rect area);

bool rows_fit(const struct service_list *list, struct rect area);
void rows_draw(struct grid *grid, const struct frame *frame, struct rect area);

/* The selected service in the room that rows or the map have left: a card, or else its row. */
void rows_draw_preview(struct grid *grid, const struct frame *frame, struct rect area);

void map_draw(struct grid *grid, const struct frame *frame, struct rect area);
#endif
