/* Questions to the user, one at a time, in a box over the view.
 *
 * Only `y` agrees, and never one that was typed ahead, pasted or held: a question appears once the
 * keyboard has been quiet for a moment, and takes its answer once the terminal has it. */
#ifndef CW_VIEWS_DIALOGS_H
#define CW_VIEWS_DIALOGS_H
#include "tui/views/view.h"
#include "tui/widgets/field.h"

/* Start it as {0}. */
struct dialogs {
    struct prompt **queue;
    size_t count;
    bool expected; /* The first follows from the user's last key, so keys are meant for it. */
    bool drawn;
    bool armed;
    int scroll;
    struct field secret;
    int64_t last_key_ms;
    int64_t wary_until_ms; /* Until then, keys may be the rest of an answer that came too late. */
};

void dialogs_ask(struct dialogs *dialogs, struct prompt *prompt, bool expected);
void dialogs_withdraw(struct dialogs *dialogs, const struct prompt *prompt);
void dialogs_clear(struct dialogs *dialogs); /* Answers none. */

/* Sees every input. True if it was for a question. repeated: the key may be held down. */
bool dialogs_input(struct dialogs *dialogs, const struct input *input, bool repeated,
                   int64_t now_ms);

/* Gives the milliseconds until a question that waits will appear, or UNKNOWN. */
int64_t dialogs_draw(struct dialogs *dialogs, const struct frame *frame);
void dialogs_shown(struct dialogs *dialogs);
#endif
