/* A host's GPUs, at three sizes. None shows a figure that is not current. */
#ifndef CW_WIDGETS_GPUS_H
#define CW_WIDGETS_GPUS_H
#include "core/judge/judge.h"
#include "tui/draw/pen.h"

bool gpus_are_shared_out(const struct host_status *host); /* Between several services. */
char gpus_owner_letter(size_t service);

/* "3 ▄▄▄▄▖▁▁ 61.2G", and with more room its utilisation, power and temperature. */
void gpus_draw_one(struct pen pen, const struct host_status *host, size_t gpu);

/* Those in the mask, or all for 0, in one row with their mean memory: as gauges if there is room,
 * else a cell each. */
void gpus_draw_strip(struct pen pen, const struct host_status *host, uint64_t mask);

const char *gpus_absence(const struct host_status *host); /* Why none is shown, or NULL. */
/* One row for the GPUs that are alike, and one for each that is not; or else the strip. It cuts
 * at most max_rows from the top of area. */
void gpus_draw_folded(struct canvas *canvas, struct rect *area, int max_rows,
                      const struct host_status *host);
#endif
