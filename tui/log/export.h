/* A reader's lines as text, for the clipboard or a file. Merged lines begin with their host. */
#ifndef CW_LOG_EXPORT_H
#define CW_LOG_EXPORT_H
#include "tui/log/reader.h"

void export_rows(const struct log_reader *reader, const struct log_row *rows, size_t count,
                 struct strbuf *out);

/* Writes every line in memory that passes the filters, unfolded. Never overwrites a file. */
bool export_save(const struct log_reader *reader, const char *path, size_t *lines,
                 struct error *error);
#endif
