/* A document that is written whole at each frame, of which only the visible lines leave a trace. */
#ifndef CW_WIDGETS_PAGE_H
#define CW_WIDGETS_PAGE_H
#include "tui/draw/pen.h"

struct page {
    struct canvas *canvas;
    struct rect area;
    int scroll;
    const char *filter;  /* Only what contains this is written; "" for all. */
    int lines;           /* So far. */
    const char *heading; /* Waits for its first line, so that an empty section leaves none. */
};

void page_section(struct page *page, const char *heading); /* Borrowed until the next. */
struct pen page_line(struct page *page);
void page_gap(struct page *page); /* A blank line, unless it would open the page or a section. */

/* Whether either text, which may be NULL, passes the filter. '-' and '_' are the same to it. */
bool page_wants(const struct page *page, const char *text, const char *other);

/* Wraps text from where the pen stands, with later lines indented as far. Does not filter. */
void page_wrap(struct page *page, struct pen pen, unsigned style, const char *text);

/* These do nothing if the text is NULL or does not pass the filter. */
void page_text(struct page *page, const char *bullet, unsigned style, const char *text);
void page_pair(struct page *page, const char *label, int label_columns, unsigned style,
               const char *text);
#endif
