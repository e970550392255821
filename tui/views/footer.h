/* The row of keys at the bottom, which can be clicked. */
#ifndef CW_VIEWS_FOOTER_H
#define CW_VIEWS_FOOTER_H
#include "tui/views/view.h"

enum { FOOTER_HINTS_MAX = 32 };

struct footer {
    struct {
        struct rect area;
        enum key_action action;
    } hints[FOOTER_HINTS_MAX];
    size_t count;
};

/* As many of the view's hints as fit, and always those for help and to quit. */
void footer_draw(struct footer *footer, struct pen pen, const struct view *view, unsigned scopes);
enum key_action footer_click(const struct footer *footer, int x, int y);
#endif
