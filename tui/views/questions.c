#include "tui/views/questions.h"

#include <string.h>

#include "core/base/mem.h"
#include "tui/widgets/box.h"
#include "tui/widgets/page.h"

enum { QUIET_EXPECTED_MS = 120, QUIET_UNEXPECTED_MS = 600, WARY_MS = 3000, BOX_MIN_COLUMNS = 36 };

static void begin_first(struct questions *questions, bool expected)
{
    questions->expected = expected;
    questions->drawn = questions->armed = false;
    questions->scroll = 0;
    field_wipe(&questions->secret);
}

void questions_ask(struct questions *questions, struct prompt *prompt, bool expected)
{
    *ARRAY_PUSH(questions->queue, questions->count) = prompt;
    if (expected) {
        memmove(questions->queue + 1, questions->queue,
                (questions->count - 1) * sizeof *questions->queue);
        questions->queue[0] = prompt;
    }
    if (questions->queue[0] == prompt)
        begin_first(questions, expected);
}

static void remove_at(struct questions *questions, size_t index)
{
    questions->count--;
    memmove(questions->queue + index, questions->queue + index + 1,
            (questions->count - index) * sizeof *questions->queue);
    if (index == 0)
        begin_first(questions, questions->drawn);
}

void questions_withdraw(struct questions *questions, const struct prompt *prompt)
{
    for (size_t i = 0; i < questions->count; i++) {
        if (questions->queue[i] != prompt)
            continue;
        if (i == 0 && questions->drawn)
            questions->wary_until_ms = questions->last_key_ms + WARY_MS;
        remove_at(questions, i);
        return;
    }
}

void questions_clear(struct questions *questions)
{
    field_wipe(&questions->secret);
    free(questions->queue);
    *questions = (struct questions){0};
}

static void answer(struct questions *questions, const char *reply)
{
    struct prompt *prompt = questions->queue[0];
    if (prompt->kind == PROMPT_SECRET || (reply && !questions->expected))
        questions->wary_until_ms = questions->last_key_ms + WARY_MS;
    remove_at(questions, 0);
    prompt->answer(prompt, reply);
}

static void take_secret(struct questions *questions, const struct input *input)
{
    if (input->key != INPUT_ENTER) {
        field_input(&questions->secret, input);
        return;
    }
    struct field secret = questions->secret;
    answer(questions, secret.text);
    field_wipe(&secret);
}

static void scroll(struct questions *questions, int32_t key)
{
    enum { PAGE = 10 };
    int step = key == INPUT_DOWN || key == INPUT_WHEEL_DOWN || key == 'j' ? 1
               : key == INPUT_UP || key == INPUT_WHEEL_UP || key == 'k'   ? -1
               : key == INPUT_PAGE_DOWN                                   ? PAGE
               : key == INPUT_PAGE_UP                                     ? -PAGE
                                                                          : 0;
    questions->scroll = int_max(0, questions->scroll + step);
}

bool questions_input(struct questions *questions, const struct input *input, bool repeated,
                     int64_t now_ms)
{
    questions->last_key_ms = now_ms;
    if (questions->count == 0 || !(questions->drawn || questions->expected))
        return false;
    int32_t key = input->key;
    bool is_secret = questions->queue[0]->kind == PROMPT_SECRET;
    if (key == INPUT_ESCAPE || (!is_secret && (key == 'n' || key == 'N' || key == 'q')))
        answer(questions, NULL);
    else if (is_secret && questions->drawn)
        take_secret(questions, input);
    else if ((key == 'y' || key == 'Y') && questions->armed && !repeated && !input->in_burst)
        answer(questions, "yes");
    else if (questions->drawn)
        scroll(questions, key);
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

static void draw_choices(const struct questions *questions, struct pen pen, bool has_more)
{
    if (questions->queue[0]->kind == PROMPT_SECRET) {
        if (pen_room(&pen) > BOX_MIN_COLUMNS - 4)
            pen_right(&pen, STYLE_MUTED, " Esc cancels");
        pen_text(&pen, STYLE_ACCENT, "› ");
        field_draw(&questions->secret, &pen, true);
        return;
    }
    pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, "y");
    pen_text(&pen, STYLE_TEXT, " yes   ");
    pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, "n");
    pen_text(&pen, STYLE_TEXT, " no");
    if (has_more)
        pen_right(&pen, STYLE_MUTED, " ↓ more");
}

static void draw_box(struct questions *questions, struct canvas *canvas)
{
    enum { MAX_COLUMNS = 110 };
    const char *text = questions->queue[0]->text;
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
    page.scroll = questions->scroll = int_min(questions->scroll, furthest);
    write_text(page, text);
    draw_choices(questions, pen_at(canvas, choices, choices.height - 1), page.scroll < furthest);
}

int64_t questions_draw(struct questions *questions, const struct frame *frame)
{
    if (questions->count == 0)
        return UNKNOWN;
    int64_t wait_ms = questions->last_key_ms - frame->now_ms +
                      (questions->expected ? QUIET_EXPECTED_MS : QUIET_UNEXPECTED_MS);
    if (!questions->drawn && wait_ms > 0)
        return wait_ms;
    questions->drawn = true;
    draw_box(questions, frame->canvas);
    return UNKNOWN;
}

void questions_shown(struct questions *questions)
{
    questions->armed = questions->drawn;
}
