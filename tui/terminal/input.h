/* The bytes that a terminal sends -> keys, clicks and pasted text. No I/O, no clock.
 *
 * ncurses's getch cannot do this. It sleeps on the loop while it waits for the rest of a sequence,
 * knows only the keys that terminfo lists, and cannot tell typed text from a paste or a burst,
 * which must never answer a question. */
#ifndef CW_TERMINAL_INPUT_H
#define CW_TERMINAL_INPUT_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

/* A key is a Unicode character, or one of these. */
#define INPUT_CONTROL(letter) (0x1f & (letter))
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\r',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 0x110000,
    INPUT_DOWN,
    INPUT_RIGHT,
    INPUT_LEFT,
    INPUT_HOME,
    INPUT_END,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_F3,
    INPUT_F4,
    INPUT_F6,
    INPUT_F10,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_CLICK,
    INPUT_PASTE,
};

enum { INPUT_PASTE_MAX_BYTES = 4096 }; /* The rest of a longer paste is dropped. */

struct input {
    int32_t key;
    int x, y;         /* Of a click, from 0. */
    const char *text; /* Of a paste, as one clean line. */
    bool in_burst;    /* It came with more text than anyone types: perhaps an unmarked paste. */
};

typedef void input_fn(void *context, const struct input *input);

/* Start it as {take, context}. */
struct input_decoder {
    input_fn *take;
    void *context;
    struct strbuf pending;
    struct strbuf paste;
    bool pasting;
};

void input_feed(struct input_decoder *decoder, const char *bytes, size_t length);

/* How long to wait for the rest of what has begun before calling input_expire; 0 if nothing has. */
unsigned input_patience_ms(const struct input_decoder *decoder);
void input_expire(struct input_decoder *decoder);
void input_clear(struct input_decoder *decoder);
#endif
