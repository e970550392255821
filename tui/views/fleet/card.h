/* One host, with its services and every GPU. */
#ifndef CW_VIEWS_FLEET_CARD_H
#define CW_VIEWS_FLEET_CARD_H
#include "tui/views/fleet/grid.h"

enum { CARD_NARROWEST = 38 }; /* Of those that stand side by side. */

enum card_size {
    CARD_FULL,    /* A row for each GPU. */
    CARD_NORMAL,  /* Two GPUs to a row. */
    CARD_FOLDED,  /* From here, the frame holds a lone service's state and its log's last line. */
    CARD_TIGHT,   /* Four GPUs to a row. */
    CARD_COMPACT, /* All in one. */
};

/* What it needs. This does not change with a state, so the grid holds still. Rows beyond it are
 * filled with the log's last lines. */
int card_height(const struct service_list_block *block, enum card_size size);

void card_draw(struct grid *grid, const struct frame *frame, const struct service_list_block *block,
               enum card_size size, struct rect area);

/* What there is to say of a service, the most pressing first, in as much of area as it needs. */
void card_draw_notes(const struct frame *frame, const struct service_list_entry *entry,
                     struct rect *area);
void card_draw_log_tail(struct canvas *canvas, const struct run *run, struct rect area);
int card_trouble_rows(const struct service_status *status,
                      int width); /* That its notes want; 0 if calm. */
unsigned card_last_line_style(const struct run *run);
#endif
