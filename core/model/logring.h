/* Keeps the newest lines of one run's log within a byte budget. */
#ifndef CW_MODEL_LOGRING_H
#define CW_MODEL_LOGRING_H
#include "core/base/strbuf.h"
#include "core/event/service_events.h"

struct logring;

enum log_entry_kind {
    ENTRY_SERVICE,
    ENTRY_MANAGER,
    ENTRY_NOT_FETCHED, /* Lines that can be fetched are missing here; the text says so. */
    ENTRY_LOST,        /* Lines that are gone for good are missing here; the text says why. */
};

struct log_entry {
    const char *text; /* NUL-terminated. */
    size_t length;
    enum log_entry_kind kind;
    bool redraw; /* These four as in log_line. */
    int64_t written_ms;
    int64_t wall_ms;
    int64_t position;
};

struct log_entry log_entry_of_line(const struct log_line *line); /* Borrows its text. */
void log_gap_describe(const struct log_gap *gap, struct strbuf *out);

struct logring *logring_new(void);
void logring_free(struct logring *ring); /* Accepts NULL. */

/* Copies the entry, and evicts the oldest until max_bytes holds. The newest always stays. */
void logring_push(struct logring *ring, const struct log_entry *entry, size_t max_bytes);
void logring_trim(struct logring *ring, size_t max_bytes);
void logring_drop_before(struct logring *ring, uint64_t number);
size_t logring_bytes(const struct logring *ring); /* As they count against max_bytes. */

/* Entries are numbered from 0 as they are pushed; those from first up to end are held. */
uint64_t logring_first(const struct logring *ring);
uint64_t logring_end(const struct logring *ring);

/* Borrowed until it is evicted; NULL if it is not held. */
const struct log_entry *logring_get(const struct logring *ring, uint64_t number);
#endif
