#include "tui/views/footer.h"

static const enum key_action replay_hints[] = {DO_PAUSE,  DO_STEP_BACK, DO_STEP_FORWARD,
                                               DO_FASTER, DO_SLOWER,    DO_NOTHING};

static void draw_hint(struct footer *footer, struct pen *pen, const struct view *view,
                      enum key_action action, unsigned scopes)
{
    const struct binding *binding = keys_binding(action);
    const char *hint =
        action == DO_SEARCH && (scopes & KEYS_IN(KEYS_LOG)) ? "search" : binding->hint;
    struct figure key = keys_name(binding->keys[0]);
    int columns = columns_of(key.text) + 1 + columns_of(hint);
    bool off = binding->mutates && watch_is_readonly(ui_watch(view->ui));
    if (columns > pen_room(pen) || footer->count == FOOTER_HINTS_MAX || action == view->opened_by ||
        keys_lookup(binding->keys[0], scopes) != binding ||
        (off && (scopes & KEYS_IN(KEYS_REPLAY))))
        return;
    footer->hints[footer->count].area = (struct rect){pen->x, pen->y, columns, 1};
    footer->hints[footer->count++].action = action;
    pen_text(pen, off ? STYLE_BORDER : STYLE_ACCENT | STYLE_BOLD, key.text);
    pen_item(pen, off ? STYLE_BORDER : STYLE_TEXT, " %s", hint);
}

void footer_draw(struct footer *footer, struct pen pen, const struct view *view, unsigned scopes)
{
    enum { LAST_TWO_COLUMNS = 16, LEADING_HINTS = 2 };
    footer->count = 0;
    pen_skip(&pen, 1);
    struct pen own = pen;
    own.right -= LAST_TWO_COLUMNS + 1;
    for (size_t i = 0; view->ops->hints[i]; i++) {
        for (size_t j = 0; i == LEADING_HINTS && replay_hints[j]; j++)
            draw_hint(footer, &own, view, replay_hints[j], scopes);
        draw_hint(footer, &own, view, view->ops->hints[i], scopes);
    }
    pen.x = int_max(pen.x, pen.right - LAST_TWO_COLUMNS + 1);
    struct pen help = pen_split(&pen, LAST_TWO_COLUMNS / 2);
    draw_hint(footer, &help, view, DO_HELP, scopes);
    draw_hint(footer, &pen, view, DO_QUIT, scopes);
}

enum key_action footer_click(const struct footer *footer, int x, int y)
{
    for (size_t i = 0; i < footer->count; i++)
        if (rect_contains(footer->hints[i].area, x, y))
            return footer->hints[i].action;
    return DO_NOTHING;
}
