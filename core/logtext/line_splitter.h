/* A stream of raw log bytes, in pieces of any size -> clean lines. */
#ifndef CW_LOGTEXT_LINE_SPLITTER_H
#define CW_LOGTEXT_LINE_SPLITTER_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

struct split_line {
    struct strbuf *text; /* Clean, not yet masked. The taker may change it. */
    bool redraw;         /* It overwrites the line before. */
    int64_t offset;      /* Of its first byte in the stream. */
    size_t raw_length;
};

/* Start it as {.take = ..., .context = ...}; `offset` may be set between lines. */
struct line_splitter {
    void (*take)(void *context, const struct split_line *line);
    void *context;
    int64_t offset; /* Of the next byte. */

    struct strbuf pending; /* The line that has not ended yet, as far as it fits. */
    size_t overflow;       /* And how much of it did not. */
    struct strbuf clean;
    bool row_is_drawn; /* A line was given since the last \n. */
};

/* A line ends at \n, \r or NUL. Only a \n of its own makes an empty line. One of more than
 * LOG_LINE_MAX_BYTES is cut, and ends in a mark that says so. */
void line_splitter_feed(struct line_splitter *splitter, const char *bytes, size_t length);

/* The stream, or one record of it, ends here: gives the unfinished line, if there is one. */
void line_splitter_finish(struct line_splitter *splitter);

/* Drops the unfinished line and frees the buffers. It can be fed again. */
void line_splitter_clear(struct line_splitter *splitter);
#endif
