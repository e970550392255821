/* Reads a log as people save it, in one pass and bounded memory, into a reading of its last run. */
#ifndef CW_SOURCES_SAVED_SAVED_LOG_H
#define CW_SOURCES_SAVED_SAVED_LOG_H
#include <stdio.h>

#include "core/engines/run/log_parser.h"

/* Positions in the readings are line numbers, from 1. */
struct saved_log {
    struct log_parser *parser;   /* The last run's. Never NULL once it is read. */
    struct log_parser *previous; /* NULL if there was one run. */
    int64_t line_count;
    int64_t run_count;
    int64_t failures_in_a_row; /* Of runs before the last. */
    char *source;              /* The container or pod that was read, if the file mixes several. */
};

/* engine may be NULL. The error says why the file cannot be read. Clear the log either way. */
bool saved_log_read(struct saved_log *log, FILE *file, const struct profiles *profiles,
                    const char *engine, struct error *error);
void saved_log_clear(struct saved_log *log);
#endif
