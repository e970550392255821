/* The inside of struct ui, which ui.c and dispatch.c share. Views use view.h. */
#ifndef CW_VIEWS_UI_STATE_H
#define CW_VIEWS_UI_STATE_H
#include "core/report/live_report.h"
#include "tui/views/control.h"
#include "tui/views/footer.h"
#include "tui/views/messages.h"

enum { VIEWS_MAX = 16 }; /* More than there are keys that open one; each is open at most once. */

struct edit {
    enum key_action purpose; /* DO_NOTHING while nothing is being typed. */
    const char *label;
    struct field field;
    struct field before;
};

struct ui {
    struct ui_listener listener;
    struct watch *watch;
    struct view *views[VIEWS_MAX]; /* The fleet first; the last is on the screen. */
    size_t view_count;
    struct edit edit;
    struct footer footer;
    struct messages messages;
    struct dialogs dialogs;
    struct control control;
    struct changes *changes;
    struct live_report *report; /* While it is being written. */
    struct names lent_command;  /* While a shell or an editor has the terminal. */
    struct service_id edited;   /* Its service is NO_SERVICE for a shell. */
    bool lost_subject; /* It was removed since the last key, so the next may be meant for it. */
    struct prompt quit_prompt;
    int64_t wall_ms; /* Of the last frame. */
    int32_t last_key;
    int64_t last_key_ms;
};

struct view *ui_top(const struct ui *ui);
unsigned ui_scopes(const struct ui *ui);
void ui_close_views(struct ui *ui, size_t keep);

/* doubtful: the key may not have been meant as one, so nothing changes on a host unasked. */
void ui_dispatch(struct ui *ui, const struct frame *frame, enum key_action action, bool doubtful);

/* lending.c and post_mortem.c */
void ui_lend_terminal(struct ui *ui, const struct frame *frame, bool edits);
void ui_write_report(struct ui *ui);
#endif
