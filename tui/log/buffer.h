/* A reader's own copy of one run's log: what the model holds, and what was fetched from the host.
 * Wherever lines are missing, a line of kind ENTRY_NOT_FETCHED stands for them: a gap. */
#ifndef CW_LOG_BUFFER_H
#define CW_LOG_BUFFER_H
#include "core/model/fleet.h"
#include "tui/log/lines.h"

#define LOG_NO_INDEX SIZE_MAX

struct log_buffer {
    struct service_id id;
    uint64_t run_serial;
    char *run_id;
    bool from_history; /* The model does not have this run: all of it must be fetched. */
    struct held_line **lines;
    size_t count;
    size_t capacity;
    size_t bytes;
    uint64_t next_entry; /* Of the run's ring. */
    uint64_t last_serial;
};

/* The lines on either side of a gap; NULL at an end. */
struct gap_edges {
    const struct held_line *before, *after;
};

void log_buffer_open(struct log_buffer *buffer, struct service_id id, const struct run *run);
void log_buffer_open_past(struct log_buffer *buffer, struct service_id id, const char *run_id);
void log_buffer_clear(struct log_buffer *buffer);

/* NULL once the model has let it go. */
const struct run *log_buffer_run(const struct log_buffer *buffer, const struct service *service);

bool log_buffer_sync(struct log_buffer *buffer, const struct run *run); /* True if it changed. */

/* Turns a part that is far from the reader into a gap, until max_bytes holds. */
bool log_buffer_trim(struct log_buffer *buffer, size_t max_bytes, bool reader_is_early);

size_t log_buffer_find(const struct log_buffer *buffer, uint64_t serial);

/* The first line at that position or after it, or the gap that may hold it. */
size_t log_buffer_seek(const struct log_buffer *buffer, int64_t position);

/* journald stamps all that it reads at once alike, so a position may have lines on both sides of a
 * gap. This gives the first or the last gap that may have some, or LOG_NO_INDEX. */
size_t log_buffer_gap_at(const struct log_buffer *buffer, int64_t position, bool last);

/* What it holds of one position, for the line there that contains quote. */
enum log_holding { HOLDS_NOTHING, HOLDS_NEIGHBOURS, HOLDS_LINE };
enum log_holding log_buffer_holding(const struct log_buffer *buffer, int64_t position,
                                    const char *quote);

struct gap_edges log_buffer_edges(const struct log_buffer *buffer, size_t gap);

/* Puts what the page has of a gap in its place; what is still missing stays a gap. Other gaps
 * that lie within the page are closed too. True if nothing is left of this one. */
bool log_buffer_fill(struct log_buffer *buffer, size_t gap, const struct log_request *request,
                     const struct log_page *page, const struct log_parser *parser);

struct log_sieve {
    bool (*keeps)(const void *context, struct held_line *line);
    const void *context;
    unsigned epoch; /* The filter_epoch of each gap that has nothing left to keep. */
};

/* Takes only the lines that the sieve keeps, into that gap and each later one that the page
 * reaches. The request must have begun at the gap's edge. */
void log_buffer_sift(struct log_buffer *buffer, size_t gap, const struct log_request *request,
                     const struct log_page *page, const struct log_parser *parser,
                     const struct log_sieve *sieve);
#endif
