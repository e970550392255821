/* Buffers -> the rows to show: merged in time order, filtered, with bars and repeats folded. */
#ifndef CW_LOG_DIGEST_H
#define CW_LOG_DIGEST_H
#include "core/base/pattern.h"
#include "tui/log/buffer.h"

struct line_ref {
    size_t source;   /* Which buffer. */
    uint64_t serial; /* 0 for none. */
};

struct digest_options {
    bool raw;
    enum line_level level; /* The lowest that is shown. */
    int rank;              /* Or -1 for all. */
    struct pattern *filter;
    bool filter_hides;
    const char *filter_literal;   /* Text that all that passes contains, or NULL. */
    unsigned filter_epoch;        /* Must rise with each new filter, level or rank. */
    bool joins_gaps;              /* One row for gaps that only hidden lines part. */
    const struct pattern *search; /* What it matches is not folded into what it does not. */
    struct line_ref pinned;       /* Shown whatever else holds. */
};

struct log_row {
    struct held_line *line;
    size_t source;
    size_t repeats;
    bool figures_differ; /* Among the repeats. */
    uint64_t ranks;      /* Those that have said it, modulo 64. */
};

/* Start it as {0}. Good until a buffer changes. */
struct digest {
    struct log_row *rows;
    size_t count;
    size_t noise, folded, filtered; /* Lines that have no row of their own, by reason. */
};

/* Gives the row that shows the anchor or comes next after it, or LOG_NO_INDEX if it is gone. */
size_t digest_build(struct digest *digest, const struct log_buffer *buffers, size_t count,
                    const struct digest_options *options, struct line_ref anchor);
bool digest_is_filtered(const struct digest_options *options);
bool digest_filters_out(const struct digest_options *options, struct held_line *line);
#endif
