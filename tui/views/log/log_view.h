/* The inside of the log view, which the log_*.c files share. */
#ifndef CW_VIEWS_LOG_LOG_VIEW_H
#define CW_VIEWS_LOG_LOG_VIEW_H
#include "tui/log/reader.h"
#include "tui/views/view.h"
#include "tui/widgets/field.h"

/* A line of the screen: one part of a row, which has several when it is wrapped. */
struct log_spot {
    size_t row;
    int part;
};

struct log_view {
    struct view view;
    struct log_reader reader;
    bool wrap;
    bool times;
    bool hides_prefixes; /* At the last frame. */
    int sideways;
    int cursor_part;
    int cursor_y; /* Where on the screen the cursor would like to be. */
    unsigned jumps_seen;

    struct field search_text;
    struct pattern *search;
    char *search_literal;
    struct line_ref search_origin; /* Where the cursor was when typing began; none if following. */
    struct field filter_text;
    char *filter_literal;

    bool wants_more; /* The user has moved, so a gap in sight may be fetched. */
    bool moved_up;
    bool awaits_new_run; /* The user has asked for one, and will want to see it. */
    uint64_t run_at_request;

    struct rect text_area; /* These three: at the last frame. */
    struct log_spot top;
    size_t bottom_row;
};

void log_view_draw(struct log_view *log, const struct frame *frame, struct rect area);

/* Moves by up to so many lines of the screen, and gives how many it did. */
int log_view_step(const struct log_view *log, struct log_spot *spot, int lines);

bool log_view_go_to_cause(struct log_view *log, const struct frame *frame); /* False if none. */
void log_view_go_to_phase(struct log_view *log, const struct frame *frame, bool forward);

void log_view_copy(struct log_view *log, size_t first,
                   size_t last); /* Those rows, both included. */
void log_view_offer_file_name(struct log_view *log, const struct frame *frame);
void log_view_save(struct log_view *log, const char *name);
#endif
