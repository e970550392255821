/* Logs saved as records: journalctl's json and export formats, and Docker's json-file. */
#ifndef CW_SOURCES_SAVED_RECORDS_H
#define CW_SOURCES_SAVED_RECORDS_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

enum record_format { RECORDS_NONE, RECORDS_JSON, RECORDS_EXPORT };

struct record {
    struct strbuf message; /* Raw bytes. */
    int64_t at_ms;
    char host[128];
    bool from_manager;
    bool goes_on; /* The next record continues its line. */
};

/* Start it as {.format = ..., .take = ..., .context = ...}. */
struct records {
    enum record_format format;
    void (*take)(void *context, const struct record *record);
    void *context;
    struct strbuf pending;
    struct record record;
};

enum record_format records_detect(const char *head, size_t length);
void records_feed(struct records *records, const char *bytes, size_t length);
void records_finish(struct records *records); /* Gives the last record and frees the buffers. */
#endif
