/* Logs as people save them, as a source of events. Each is read once, in bounded memory. */
#ifndef CW_SOURCES_SAVED_SAVED_LOG_H
#define CW_SOURCES_SAVED_SAVED_LOG_H
#include "core/watch/source.h"

struct saved_options {
    char *const *paths; /* Files, folders, or "-". */
    size_t path_count;
    struct service_spec spec; /* Each node's service is a copy, named by its file's path. */
    struct strbuf *notes;     /* Gets a line for whatever was left out or merged. */
};

/* Takes a struct saved_options. All is sent before it returns, with line numbers from 1 as
 * positions. Each node is a host, named by its file, or in a shared file by its label. */
source_open_fn saved_open;
#endif
