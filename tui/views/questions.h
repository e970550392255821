/* Questions to the user, one at a time, in a box over the view.
 *
 * Only `y` agrees, and never one that was typed ahead, pasted or held: a question appears once the
 * keyboard has been quiet for a moment, and takes its answer once the terminal has it. */
#ifndef CW_VIEWS_QUESTIONS_H
#define CW_VIEWS_QUESTIONS_H
#include "tui/views/view.h"
#include "tui/widgets/field.h"

/* Start it as {0}. */
struct questions {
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

void questions_ask(struct questions *questions, struct prompt *prompt, bool expected);
void questions_withdraw(struct questions *questions, const struct prompt *prompt);
void questions_clear(struct questions *questions); /* Answers none. */

/* Sees every input. True if it was for a question. repeated: the key may be held down. */
bool questions_input(struct questions *questions, const struct input *input, bool repeated,
                     int64_t now_ms);

/* Gives the milliseconds until a question that waits will appear, or UNKNOWN. */
int64_t questions_draw(struct questions *questions, const struct frame *frame);
void questions_shown(struct questions *questions);
#endif
