#include "tui/widgets/charts.h"

#include "core/base/unknown.h"

enum { EIGHTHS = 8 };

double chart_share(int64_t part, int64_t whole)
{
    return is_known(part) && whole > 0 ? (double)part / (double)whole : NAN;
}

static int eighths_of(double share, int cells)
{
    return (int)lround(fmin(fmax(share, 0), 1) * cells * EIGHTHS);
}

void chart_gauge(struct pen *pen, int columns, double share, unsigned style)
{
    static const char *const tips[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    if (isnan(share)) {
        pen_repeat(pen, STYLE_BORDER, "╌", columns);
        return;
    }
    int eighths = eighths_of(share, int_max(columns, 0));
    pen_repeat(pen, style, "█", eighths / EIGHTHS);
    pen_text(pen, style, tips[eighths % EIGHTHS]);
    pen_repeat(pen, STYLE_BORDER, "░", columns - int_ceil_div(eighths, EIGHTHS));
}

void chart_slim_gauge(struct pen *pen, int columns, double share, unsigned style)
{
    if (isnan(share)) {
        chart_gauge(pen, columns, share, style);
        return;
    }
    int halves = (eighths_of(share, int_max(columns, 0)) + 2) / (EIGHTHS / 2);
    pen_repeat(pen, style, "▄", halves / 2);
    pen_repeat(pen, style, "▖", halves % 2);
    pen_repeat(pen, STYLE_BORDER, "▁", columns - int_ceil_div(halves, 2));
}

void chart_column(struct pen *pen, double share, int row, int rows, unsigned style)
{
    static const char *const heights[EIGHTHS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (isnan(share)) {
        pen_skip(pen, 1);
        return;
    }
    int eighths = eighths_of(share, rows);
    int here = int_clamp(int_max(eighths, 1) - (rows - 1 - row) * EIGHTHS, 0, EIGHTHS);
    pen_text(pen, eighths ? style : STYLE_BORDER, heights[here]);
}
