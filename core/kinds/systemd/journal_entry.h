/* One line of `journalctl -o json` -> an entry. */
#ifndef CW_KINDS_SYSTEMD_JOURNAL_ENTRY_H
#define CW_KINDS_SYSTEMD_JOURNAL_ENTRY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/strbuf.h"

enum journal_field {
    FIELD_MESSAGE,
    FIELD_CURSOR,
    FIELD_REALTIME,
    FIELD_MONOTONIC,
    FIELD_BOOT,
    FIELD_LINE_BREAK,
    FIELD_IDENTIFIER,
    FIELD_OWN_UNIT,
    FIELD_OWN_USER_UNIT,
    FIELD_OWN_RUN,
    FIELD_UNIT, /* This and the next three: what a manager speaks of. */
    FIELD_USER_UNIT,
    FIELD_RUN,
    FIELD_USER_RUN,
    FIELD_OBJECT_UNIT, /* This and the next two: whose lines journald suppressed. */
    FIELD_OBJECT_RUN,
    FIELD_DROPPED,
    FIELD_EXIT_CODE,
    FIELD_EXIT_STATUS,
    FIELD_RESULT,
    FIELD_COUNT,
};

/* Where an entry stands in the journal. All zero is before everything. */
struct journal_stamp {
    char boot_id[33];
    int64_t monotonic_us;
    int64_t realtime_us;
    uint64_t sequence;
};

struct journal_entry {
    const char *fields[FIELD_COUNT]; /* Raw, and NULL if absent. They point into the line. */
    size_t message_length;           /* The message may hold NULs, and is never NULL. */
    struct journal_stamp stamp;
};

/* Decodes in place. A line that does not begin with `{` is left as it is. */
bool journal_entry_parse(char *line, size_t length, struct journal_entry *entry);

/* Reads the output of a job that short_entries.awk encodes. A short entry is "i=..;m=..;t=..", a
 * space and the message as JSON; its other fields are those of the last whole entry.
 * Start it as {0}. */
struct journal_decoder {
    struct strbuf fields; /* Of that entry, each with its NUL. Empty if there is none. */
    uint32_t offsets[FIELD_COUNT];
    struct strbuf cursor;
};

bool journal_is_entry(const char *line); /* Whole or short. */

/* As journal_entry_parse. The entry is good until the next call, and a short one has its times only
 * in its stamp. */
bool journal_decode(struct journal_decoder *decoder, char *line, size_t length,
                    struct journal_entry *entry);
void journal_decoder_clear(struct journal_decoder *decoder);

/* Entries of the current boot come after all others, whatever the wall clock said. */
bool journal_stamp_is_after(const struct journal_stamp *stamp, const struct journal_stamp *other,
                            const char *current_boot_id);
#endif
