/* The dashboard's rolling restart, of which there is one at a time: its question, its row of
 * progress and its outcome. */
#ifndef CW_VIEWS_ROLLING_CONTROL_H
#define CW_VIEWS_ROLLING_CONTROL_H
#include "core/actions/rolling.h"
#include "tui/views/dialogs.h"

struct control;

/* Start it as {0}. */
struct rolling_control {
    struct prompt prompt; /* First, so that an answer finds it. */
    struct control *control;
    struct rolling *rolling;
    char *question; /* While that is open. */
};

/* Asks about a new one, or stops the one that is under way. */
void rolling_control_request(struct control *control, const struct targets *targets);
bool rolling_control_is_under_way(const struct control *control);
void rolling_control_advance(struct control *control);
void rolling_control_abandon(struct control *control);

/* Cuts its row from the bottom of area, if one is under way. */
void rolling_control_draw(const struct control *control, struct canvas *canvas, struct rect *area);
#endif
