/* A view that is a page to read: it scrolls, and `/` filters it. */
#ifndef CW_VIEWS_DOCUMENT_H
#define CW_VIEWS_DOCUMENT_H
#include "tui/views/view.h"
#include "tui/widgets/field.h"
#include "tui/widgets/page.h"

struct document;
typedef void document_write_fn(struct document *document, const struct frame *frame,
                               struct page *page);

/* On the heap, alone or as the first member of a larger struct. Closing the view frees it. */
struct document {
    struct view view;
    struct view_ops ops; /* Its scopes and hints may be changed after document_begin. */
    const char *title;
    document_write_fn *write;
    void (*release)(struct document *document); /* May be NULL. */
    /* For a list: it is offered each key first. May be NULL. */
    bool (*act)(struct document *document, const struct frame *frame, enum key_action action);
    int cursor; /* In a list, the keys that scroll move this instead. */
    int item_count;
    int cursor_line;
    bool follows_cursor;
    struct field filter;
    int scroll;
    struct rect area; /* Where it was last drawn. */
};

/* about_service: the subject is named in the title, and the keys for a service work. */
struct view *document_begin(struct document *document, const char *title, bool about_service,
                            document_write_fn *write);

/* Begins the line of a list's next item, and says whether that is the selected one. */
bool document_item(struct document *document, struct page *page, struct pen *pen);

/* Writes two parts side by side if each gets so many columns, else one after the other. */
bool document_fits_pair(const struct page *page, int columns);
void document_write_pair(struct document *document, const struct frame *frame, struct page *page,
                         int columns, document_write_fn *left, document_write_fn *right);
#endif
