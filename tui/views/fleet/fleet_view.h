/* The first view: the verdicts, and the fleet as cards, rows or a map. */
#ifndef CW_VIEWS_FLEET_FLEET_VIEW_H
#define CW_VIEWS_FLEET_FLEET_VIEW_H
#include "tui/views/view.h"

struct view *fleet_view_open(struct ui *ui);
void fleet_view_favour_cards(struct view *view);
struct targets fleet_view_marked(const struct view *view, const struct judgement *judgement);
#endif
