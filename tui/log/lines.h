/* One line of a log, as a reader holds it. */
#ifndef CW_LOG_LINES_H
#define CW_LOG_LINES_H
#include "core/engines/run/log_parser.h"
#include "core/model/logring.h"

struct held_line {
    struct log_entry entry;
    struct line_marks marks;
    uint64_t serial;    /* Names it within its buffer, from 1, whatever is put in around it. */
    uint32_t body_hash; /* The same for lines that are alike. */
    bool plain;         /* A byte to a column. */
    bool passes_filter;
    unsigned filter_epoch; /* That passes_filter is about; of a gap, that nothing in it passes. */
    unsigned search_epoch; /* Of a gap: the last search that found nothing in it. */
    char text[];
};

/* parser may be NULL for an entry that is no text of the log. Free it with free. */
struct held_line *held_line_new(const struct log_entry *entry, const struct log_parser *parser);
bool held_line_is_text(const struct held_line *line); /* Not a note that lines are missing. */
const char *held_line_body(const struct held_line *line);

/* Whether two texts differ at most in measurements that are close, as the copies of one line from
 * several ranks do. A rank whose figure is far off is not alike. */
bool log_alike(const char *body, const char *other);
bool log_same_bar(const char *body, const char *other); /* Whether two steps are of one bar. */
#endif
