#include "tui/views/dialogs.h"

#include <string.h>

#include "core/base/mem.h"
#include "tui/widgets/box.h"
#include "tui/widgets/page.h"

enum { QUIET_EXPECTED_MS = 120, QUIET_UNEXPECTED_MS = 600, WARY_MS = 3000, BOX_MIN_COLUMNS = 36 };

static void begin_first(struct dialogs *dialogs, bool expected)
{
    dialogs->expected = expected;
    dialogs->drawn = dialogs->armed = false;
    dialogs->scroll = 0;
    field_wipe(&dialogs->secret);
}

void dialogs_ask(struct dialogs *dialogs, struct prompt *prompt, bool expected)
{
    *ARRAY_PUSH(dialogs->queue, dialogs->count) = prompt;
    if (expected) {
        memmove(dialogs->queue + 1, dialogs->queue, (dialogs->count - 1) * sizeof *dialogs->queue);
        dialogs->queue[0] = prompt;
    }
    if (dialogs->queue[0] == prompt)
        begin_first(dialogs, expected);
}

static void remove_at(struct dialogs *dialogs, size_t index)
{
    dialogs->count--;
    memmove(dialogs->queue + index, dialogs->queue + index + 1,
            (dialogs->count - index) * sizeof *dialogs->queue);
    if (index == 0)
        begin_first(dialogs, dialogs->drawn);
}

void dialogs_withdraw(struct dialogs *dialogs, const struct prompt *prompt)
{
    for (size_t i = 0; i < dialogs->count; i++) {
        if (dialogs->queue[i] != prompt)
            continue;
        if (i == 0 && dialogs->drawn)
            dialogs->wary_until_ms = dialogs->last_key_ms + WARY_MS;
        remove_at(dialogs, i);
        return;
    }
}

void dialogs_clear(struct dialogs *dialogs)
{
    field_wipe(&dialogs->secret);
    free(dialogs->queue);
    *dialogs = (struct dialogs){0};
}

static void answer(struct dialogs *dialogs, const char *reply)
{
    struct prompt *prompt = dialogs->queue[0];
    if (prompt->kind == PROMPT_SECRET || (reply && !dialogs->expected))
        dialogs->wary_until_ms = dialogs->last_key_ms + WARY_MS;
    remove_at(dialogs, 0);
    prompt->answer(prompt, reply);
}

static void take_secret(struct dialogs *dialogs, const struct input *input)
{
    if (input->key != INPUT_ENTER) {
        field_input(&dialogs->secret, input);
        return;
    }
    struct field secret = dialogs->secret;
    answer(dialogs, secret.text);
    field_wipe(&secret);
}

static void scroll(struct dialogs *dialogs, int32_t key)
{
    enum { PAGE = 10 };
    int step = key == INPUT_DOWN || key == INPUT_WHEEL_DOWN || key == 'j' ? 1
               : key == INPUT_UP || key == INPUT_WHEEL_UP || key == 'k'   ? -1
               : key == INPUT_PAGE_DOWN                                   ? PAGE
               : key == INPUT_PAGE_UP                                     ? -PAGE
                                                                          : 0;
    dialogs->scroll = int_max(0, dialogs->scroll + step);
}

bool dialogs_input(struct dialogs *dialogs, const struct input *input, bool repeated,
                   int64_t now_ms)
{
    dialogs->last_key_ms = now_ms;
    if (dialogs->count == 0 || !(dialogs->drawn || dialogs->expected))
        return false;
    int32_t key = input->key;
    bool is_secret = dialogs->queue[0]->kind == PROMPT_SECRET;
    if (key == INPUT_ESCAPE || (!is_secret && (key == 'n' || key == 'N' || key == 'q')))
        answer(dialogs, NULL);
    else if (is_secret && dialogs->drawn)
        take_secret(dialogs, input);
    else if ((key == 'y' || key == 'Y') && dialogs->armed && !repeated && !input->in_burst)
        answer(dialogs, "yes");
    else if (dialogs->drawn)
        scroll(dialogs, key);
    return true;
}

/* The first line is the question. */
static int write_text(struct page page, const char *text)
{
    for (unsigned style = STYLE_TITLE; *text; style = STYLE_TEXT) {
        size_t length = strcspn(text, "\n");
        size_t indent = strspn(text, " ");
        char *line = mem_strndup(text + indent, length - indent);
        struct pen pen = page_line(&page);
        pen_skip(&pen, (int)indent);
        page_wrap(&page, pen, style, line);
        free(line);
        text += length + (text[length] == '\n');
    }
    return page.lines;
}

static int widest_line(const char *text)
{
    int widest = 0;
    while (*text) {
        size_t length = strcspn(text, "\n");
        widest = int_max(widest, columns_of_bytes(text, length));
        text += length + (text[length] == '\n');
    }
    return widest;
}

static void draw_choices(const struct dialogs *dialogs, struct pen pen, bool has_more)
{
    if (dialogs->queue[0]->kind == PROMPT_SECRET) {
        if (pen_room(&pen) > BOX_MIN_COLUMNS - 4)
            pen_right(&pen, STYLE_MUTED, " Esc cancels");
        pen_text(&pen, STYLE_ACCENT, "› ");
        field_draw(&dialogs->secret, &pen, true);
        return;
    }
    pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, "y");
    pen_text(&pen, STYLE_TEXT, " yes   ");
    pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, "n");
    pen_text(&pen, STYLE_TEXT, " no");
    if (has_more)
        pen_right(&pen, STYLE_MUTED, " ↓ more");
}

static void draw_box(struct dialogs *dialogs, struct canvas *canvas)
{
    enum { MAX_COLUMNS = 110 };
    const char *text = dialogs->queue[0]->text;
    int margin = canvas->width >= BOX_MIN_COLUMNS + 8 ? 3 : 1;
    int padding = canvas->height >= 12 ? 1 : 0;
    int width = int_min(int_clamp(widest_line(text), BOX_MIN_COLUMNS, MAX_COLUMNS) + 2 * margin,
                        canvas->width);
    struct page page = {.area = {0, 0, width - 2 * margin, 0}, .filter = ""};
    int lines = write_text(page, text);
    int height = int_min(lines + 3 + 3 * padding, canvas->height);
    struct rect box = {(canvas->width - width) / 2, (canvas->height - height) / 2, width, height};
    canvas_restyle(canvas, (struct rect){0, 1, canvas->width, canvas->height}, 0, STYLE_BORDER);
    canvas_clear(canvas, box);
    box_draw(canvas, box, STYLE_WARNING, true);
    page.canvas = canvas;
    page.area = rect_inset(box, margin, 1 + padding);
    struct rect choices = rect_cut_bottom(&page.area, 1 + padding);
    int furthest = int_max(0, lines - page.area.height);
    page.scroll = dialogs->scroll = int_min(dialogs->scroll, furthest);
    write_text(page, text);
    draw_choices(dialogs, pen_at(canvas, choices, choices.height - 1), page.scroll < furthest);
}

int64_t dialogs_draw(struct dialogs *dialogs, const struct frame *frame)
{
    if (dialogs->count == 0)
        return UNKNOWN;
    int64_t wait_ms = dialogs->last_key_ms - frame->now_ms +
                      (dialogs->expected ? QUIET_EXPECTED_MS : QUIET_UNEXPECTED_MS);
    if (!dialogs->drawn && wait_ms > 0)
        return wait_ms;
    dialogs->drawn = true;
    draw_box(dialogs, frame->canvas);
    return UNKNOWN;
}

void dialogs_shown(struct dialogs *dialogs)
{
    dialogs->armed = dialogs->drawn;
}
