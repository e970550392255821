#include "tui/views/messages.h"

#include <string.h>

#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/views/header.h"

enum { SHOWN_MS = 4000, READ_MS = 700 };

static const unsigned tone_styles[] = {STYLE_ACCENT, STYLE_GOOD, STYLE_BAD};
static const char *const tone_glyphs[] = {"› ", "✔ ", "✖ "};

void messages_add(struct messages *messages, enum tone tone, const char *text, int64_t wall_ms)
{
    bool holds_bad_news = messages->showing && messages->items[messages->shown].tone == TONE_BAD;
    if (messages->count == MESSAGES_KEPT) {
        free(messages->items[0].text);
        memmove(messages->items, messages->items + 1, --messages->count * sizeof *messages->items);
        messages->shown -= messages->shown > 0;
    }
    messages->items[messages->count++] = (struct message){mem_strdup(text), tone, wall_ms};
    if (holds_bad_news && tone == TONE_GOOD)
        return;
    messages->showing = true;
    messages->shown = messages->count - 1;
    messages->shown_since_ms = UNKNOWN;
}

void messages_clear(struct messages *messages)
{
    for (size_t i = 0; i < messages->count; i++)
        free(messages->items[i].text);
    *messages = (struct messages){0};
}

/* A key that was already on its way does not take bad news off the screen. */
void messages_note_key(struct messages *messages, int32_t key, int64_t now_ms)
{
    if (messages->showing &&
        (messages->items[messages->shown].tone != TONE_BAD || key == INPUT_ESCAPE ||
         span_between(messages->shown_since_ms, now_ms) >= READ_MS))
        messages->showing = false;
}

bool messages_draw(struct messages *messages, const struct frame *frame, struct rect area)
{
    const struct message *message = &messages->items[messages->shown];
    if (!is_known(messages->shown_since_ms))
        messages->shown_since_ms = frame->now_ms;
    if (message->tone != TONE_BAD && frame->now_ms - messages->shown_since_ms > SHOWN_MS)
        messages->showing = false;
    if (!messages->showing)
        return false;
    int rows = columns_wrapped_rows(message->text, area.width - 4);
    bool ruled = rows > 1 && area.height > 4;
    bool whole = rows + ruled < area.height;
    struct rect strip = rect_cut_bottom(&area, int_min(rows + ruled, int_max(1, area.height - 1)));
    canvas_clear(frame->canvas, strip);
    if (ruled) {
        struct pen rule = pen_next(frame->canvas, &strip);
        pen_right(&rule, STYLE_MUTED, "%s", whole ? "" : " m shows all of it ");
        pen_repeat(&rule, tone_styles[message->tone], "─", pen_room(&rule));
    }
    strip = rect_inset(strip, 1, 0);
    struct pen pen = pen_at(frame->canvas, rect_cut_left(&strip, 2), 0);
    pen_text(&pen, tone_styles[message->tone], tone_glyphs[message->tone]);
    pen_paragraph(frame->canvas, &strip, strip.height, tone_styles[message->tone], message->text);
    return true;
}

struct messages_view {
    struct document document;
    const struct messages *messages;
};

static void write_messages(struct document *document, const struct frame *frame, struct page *page)
{
    (void)frame;
    const struct messages *messages = ((struct messages_view *)document)->messages;
    if (messages->count == 0)
        page_text(page, "", STYLE_MUTED, "There has been none.");
    for (size_t i = messages->count; i-- > 0;) {
        const struct message *message = &messages->items[i];
        page_pair(page, header_clock(message->wall_ms).text, 0,
                  message->tone == TONE_PLAIN ? STYLE_TEXT : tone_styles[message->tone],
                  message->text);
    }
}

struct view *messages_view_open(const struct messages *messages)
{
    struct messages_view *view = mem_alloc(1, sizeof *view);
    view->messages = messages;
    return document_begin(&view->document, "Messages", false, write_messages);
}
