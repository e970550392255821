/* What a view is, and what it may ask of the dashboard around it. */
#ifndef CW_VIEWS_VIEW_H
#define CW_VIEWS_VIEW_H
#include "core/watch/changes.h"
#include "tui/draw/pen.h"
#include "tui/views/ui.h"

/* Good for one frame, or one input. */
struct frame {
    const struct judgement *judgement;
    struct canvas *canvas; /* NULL for an input. */
    int64_t now_ms;        /* The dashboard's own clock, not the model's. */
};

enum edit_stage { EDIT_TYPING, EDIT_ACCEPTED, EDIT_CANCELLED };

struct view;

struct view_ops {
    unsigned scopes;              /* KEYS_IN of those that apply, besides KEYS_EVERYWHERE. */
    const enum key_action *hints; /* For the footer, the most useful first; ends with 0. */
    int wheel_steps;
    void (*draw)(struct view *view, const struct frame *frame, struct rect area);
    bool (*act)(struct view *view, const struct frame *frame, enum key_action action);
    /* The text that it asked for with ui_edit. When cancelled, that is the text it began with. */
    void (*edited)(struct view *view, const struct frame *frame, enum key_action purpose,
                   const char *text, enum edit_stage stage);
    enum key_action (*click)(struct view *view, int x, int y); /* What follows. May be NULL. */
    void (*close)(struct view *view);
};

/* The first member of each view's own struct. */
struct view {
    const struct view_ops *ops;
    struct ui *ui;
    struct service_id subject;
    uint64_t subject_run; /* The serial of the run that it points at, or 0 for the current one. */
    int64_t subject_start_ms; /* When the earlier start that it points at began, or 0. */
    enum key_action opened_by;
};

/* The services that a key applies to. The caller frees ids. */
struct targets {
    struct service_id *ids;
    size_t count;
};

struct watch *ui_watch(const struct ui *ui);
void ui_changed(struct ui *ui);
void ui_copy(struct ui *ui, const char *text);
void ui_edit(struct ui *ui, enum key_action purpose, const char *label, const char *text);

/* Each gives NULL, having said why, if there is nothing to show. */
struct view *log_view_open(struct ui *ui, const struct frame *frame, struct service_id subject,
                           const struct targets *targets);
struct view *stacks_view_open(struct ui *ui, const struct targets *targets);
struct view *detail_view_open(void);
struct view *evidence_view_open(void);
struct view *waterfall_view_open(void);
struct view *history_view_open(void);
struct view *events_view_open(const struct changes *changes);
struct view *help_view_open(unsigned scopes);
#endif
