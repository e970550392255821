#include "tui/widgets/page.h"

#include <ctype.h>

static struct pen next_line(struct page *page)
{
    return pen_at(page->canvas, page->area, page->lines++ - page->scroll);
}

void page_section(struct page *page, const char *heading)
{
    page->heading = heading;
}

struct pen page_line(struct page *page)
{
    if (page->heading) {
        page->lines += page->lines > 0;
        struct pen pen = next_line(page);
        pen_text(&pen, STYLE_ACCENT | STYLE_BOLD, page->heading);
        pen_skip(&pen, 1);
        pen_repeat(&pen, STYLE_BORDER, "─", pen_room(&pen));
        page->heading = NULL;
    }
    return next_line(page);
}

void page_gap(struct page *page)
{
    page->lines += page->lines > 0 && !page->heading && !*page->filter;
}

static int folded(char byte)
{
    return byte == '-' ? '_' : tolower((unsigned char)byte);
}

static bool contains(const char *text, const char *part)
{
    for (; text && *text; text++) {
        size_t i = 0;
        while (part[i] && folded(text[i]) == folded(part[i]))
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

bool page_wants(const struct page *page, const char *text, const char *other)
{
    const char *filter = page->filter;
    while (filter[0] == '-' && filter[1]) /* An argument is looked up as its flag is typed. */
        filter++;
    return !*filter || contains(text, filter) || contains(other, filter);
}

void page_wrap(struct page *page, struct pen pen, unsigned style, const char *text)
{
    enum { NARROWEST = 12 };
    if (pen_room(&pen) < int_min(NARROWEST, columns_of(text)) && pen.x > page->area.x + 2)
        pen = next_line(page);
    int indent = pen.x - page->area.x;
    while (text && *text) {
        const char *line = text;
        pen_bytes(&pen, style, line, columns_wrap(line, pen_room(&pen), &text));
        if (*text) {
            pen = next_line(page);
            pen_skip(&pen, indent);
        }
    }
}

void page_text(struct page *page, const char *bullet, unsigned style, const char *text)
{
    if (!text || !page_wants(page, text, NULL))
        return;
    struct pen pen = page_line(page);
    pen_text(&pen, style, bullet);
    page_wrap(page, pen, style, text);
}

void page_pair(struct page *page, const char *label, int label_columns, unsigned style,
               const char *text)
{
    if (!text || !page_wants(page, label, text))
        return;
    struct pen pen = page_line(page);
    pen_cell(&pen, int_max(label_columns, columns_of(label)), STYLE_MUTED, label);
    page_wrap(page, pen, style, text);
}
