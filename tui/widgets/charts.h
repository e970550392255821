/* Figures as bars. A share runs from 0 to 1; NAN is unknown, and never looks like 0. */
#ifndef CW_WIDGETS_CHARTS_H
#define CW_WIDGETS_CHARTS_H
#include "tui/draw/pen.h"

double chart_share(int64_t part, int64_t whole);
void chart_gauge(struct pen *pen, int columns, double share, unsigned style); /* ██▍░░ */

/* Half as high, so that several above each other stay apart: ▄▄▖▁▁ */
void chart_slim_gauge(struct pen *pen, int columns, double share, unsigned style);

/* One cell of an upright bar that is `rows` high; row 0 is its top. */
void chart_column(struct pen *pen, double share, int row, int rows, unsigned style);
#endif
