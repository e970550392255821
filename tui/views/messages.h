/* What the dashboard tells the user: the newest over the footer, and the last ones in a view. */
#ifndef CW_VIEWS_MESSAGES_H
#define CW_VIEWS_MESSAGES_H
#include "tui/views/view.h"

enum { MESSAGES_KEPT = 100 };

struct message {
    char *text;
    enum tone tone;
    int64_t wall_ms;
};

/* Start it as {0}. */
struct messages {
    struct message items[MESSAGES_KEPT]; /* Oldest first. */
    size_t count;
    bool showing;
    size_t shown;           /* Which one, if so. */
    int64_t shown_since_ms; /* UNKNOWN until it is drawn. */
};

void messages_add(struct messages *messages, enum tone tone, const char *text, int64_t wall_ms);
void messages_clear(struct messages *messages);
void messages_note_key(struct messages *messages, int32_t key, int64_t now_ms);

/* Over the bottom of area. False if there is none to show. */
bool messages_draw(struct messages *messages, const struct frame *frame, struct rect area);

struct view *messages_view_open(const struct messages *messages);
#endif
