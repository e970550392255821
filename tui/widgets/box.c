#include "tui/widgets/box.h"

static void draw_edge(struct pen pen, unsigned style, const char *left, const char *middle,
                      const char *right)
{
    pen_text(&pen, style, left);
    pen_right(&pen, style, "%s", right);
    if (middle)
        pen_repeat(&pen, style, middle, pen_room(&pen));
}

struct pen box_draw(struct canvas *canvas, struct rect area, unsigned style, bool heavy)
{
    const char *across = heavy ? "━" : "─";
    const char *upright = heavy ? "┃" : "│";
    for (int row = 1; row < area.height - 1; row++)
        draw_edge(pen_at(canvas, area, row), style, upright, NULL, upright);
    draw_edge(pen_at(canvas, area, area.height - 1), style, heavy ? "┗" : "╰", across,
              heavy ? "┛" : "╯");
    draw_edge(pen_at(canvas, area, 0), style, heavy ? "┏" : "╭", across, heavy ? "┓" : "╮");
    return pen_at(canvas, rect_inset(area, 1, 0), 0);
}

void box_scrollbar(struct canvas *canvas, struct rect area, size_t first, size_t shown,
                   size_t total)
{
    if (shown >= total || area.height < 3)
        return;
    int length = int_clamp((int)((size_t)area.height * shown / total), 1, area.height - 1);
    int travel = area.height - length;
    int top = int_min(travel, (int)((size_t)travel * first / (total - shown)));
    for (int row = top; row < top + length; row++) {
        struct pen pen = pen_at(canvas, area, row);
        pen_right(&pen, STYLE_MUTED, "┃");
    }
}
