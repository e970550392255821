/* From a key to an action: the plan, the question if one is due, and the outcome. */
#ifndef CW_VIEWS_CONTROL_H
#define CW_VIEWS_CONTROL_H
#include "tui/views/dialogs.h"
#include "tui/views/rolling_control.h"

/* Start it as {ui, questions}. */
struct control {
    struct ui *ui;
    struct dialogs *dialogs;
    struct pending_action *pendings;
    struct rolling_control rolling;
    struct strbuf *reports; /* Once the screen is gone, outcomes are appended here. */
    bool has_failed;        /* Since then. */
};

/* always_ask: even where the plan needs no consent. */
void control_request(struct control *control, const struct frame *frame, enum action_verb verb,
                     const struct targets *targets, bool always_ask);

/* Whether an action on several services is under way, which leaving would cut in half. */
bool control_is_midway(const struct control *control);

/* From now on nothing is asked. Gives whether a restart has yet to start what it has stopped. */
bool control_finish_restarts(struct control *control, struct strbuf *reports);
void control_abandon(struct control *control);
#endif
