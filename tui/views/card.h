/* One host, with its services and every GPU. */
#ifndef CW_VIEWS_CARD_H
#define CW_VIEWS_CARD_H
#include "tui/views/grid.h"

/* A row for each GPU, two GPUs to a row, or all in one. */
enum card_size { CARD_FULL, CARD_NORMAL, CARD_COMPACT };

/* What it needs. This does not change with a state, so the grid holds still. Rows beyond it are
 * filled with the log's last lines. */
int card_height(const struct roster_block *block, enum card_size size);

void card_draw(struct grid *grid, const struct frame *frame, const struct roster_block *block,
               enum card_size size, struct rect area);

/* What there is to say of a service, the most pressing first, in as much of area as it needs. */
void card_draw_notes(const struct frame *frame, const struct roster_entry *entry,
                     struct rect *area);
void card_draw_log_tail(struct canvas *canvas, const struct run *run, struct rect area);
#endif
