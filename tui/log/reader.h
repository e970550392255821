/* A place in the log of one service, or in the merged logs of several, and the ways to move it.
 * What is not in memory it fetches from the host. It draws nothing. */
#ifndef CW_LOG_READER_H
#define CW_LOG_READER_H
#include "core/watch/watch.h"
#include "tui/log/digest.h"

struct reader_listener {
    void (*changed)(void *context);
    void (*say)(void *context, const char *text);
    void *context;
};

enum fetch_purpose {
    FETCH_TO_READ,
    FETCH_TO_JUMP,
    FETCH_TO_SEARCH,
    FETCH_TO_FILTER,
    FETCH_TO_PLACE
};

struct fetch {
    struct watch_request *pending; /* NULL while there is none. */
    enum fetch_purpose purpose;
    struct line_ref gap;
    struct log_request request;
    bool leads_on; /* It is done, and the next gap in sight is worth fetching with no key. */
};

/* A search for the next match, or with no pattern for the next error. */
struct line_search {
    const struct pattern *pattern;
    const char *literal; /* Text that every match contains, for the host to look for; or NULL. */
    bool forward;
    bool wraps;
};

struct log_reader {
    struct watch *watch;
    struct reader_listener listener;
    struct log_buffer *buffers;
    size_t buffer_count;
    struct digest_options options; /* Set `stale` after a change. */
    struct digest digest;
    bool stale;
    bool following;
    bool previous;          /* It shows the runs before the current ones. */
    bool outdated;          /* A newer run has begun, and it has stayed with the old. */
    size_t cursor;          /* A row, if there is any. */
    struct line_ref anchor; /* The cursor's line. */
    unsigned jumps; /* Rises when the cursor leaps, which may be long after it was asked to. */
    int64_t synced_ms;
    struct fetch fetch;
    int64_t placed_up_to; /* The last position that was fetched to place a filter's match. */
    char quote[128];      /* The beginning of the last one given to reader_go_to. */
    struct line_search search;
    unsigned search_epoch;
};

/* watch and listener are set already, and the rest is 0. */
void reader_open(struct log_reader *reader, const struct service_id *ids, size_t count);
void reader_close(struct log_reader *reader);
void reader_sync(struct log_reader *reader); /* Before any use after the loop has run. */

bool reader_choose_run(struct log_reader *reader, bool previous); /* False if there is none. */
void reader_set_cursor(struct log_reader *reader, size_t row);    /* And stops following. */
void reader_jump(struct log_reader *reader,
                 struct line_ref line); /* And shows it, even if hidden. */

/* To a position in one buffer's log; UNKNOWN is its beginning. Of lines that share the position,
 * it takes the one that quote, which may be NULL, is from. */
void reader_go_to(struct log_reader *reader, size_t source, int64_t position, const char *quote);

/* Fetches the side of a gap that faces the cursor. If the cursor is on it, `upward` says which.
 * Under a filter it fetches only what passes. */
void reader_open_gap(struct log_reader *reader, size_t row, bool upward);

void reader_search(struct log_reader *reader,
                   struct line_search search); /* Borrows until it is cancelled. */
void reader_cancel(struct log_reader *reader); /* Whatever it waits for. */

bool reader_can_fetch(const struct log_reader *reader);   /* A replay cannot. */
bool reader_is_scanning(const struct log_reader *reader); /* The host, for a search or a filter. */

/* Goes to the nearest match in memory: at that row or after it, else before. */
bool reader_peek(struct log_reader *reader, const struct pattern *pattern, size_t row);
#endif
