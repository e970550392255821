/* Where in a log file the current run begins, so that an old ready line never counts. The evidence,
 * from best to last resort:
 *   - its process opened the file without O_APPEND, so the file is all its own;
 *   - the size that the file had just before the process started;
 *   - the file has not been written since the process started;
 *   - the run cannot be longer than what its processes have written;
 *   - the last line that opens a run, by the engine's profile, unless its stamp is too old.
 * Where none tells, the backlog is left out, and the doubt is said.
 * A service with no process to go by gets a run for each new file, truncation and opening line. */
#ifndef CW_KINDS_LOGFILE_FILE_RUNS_H
#define CW_KINDS_LOGFILE_FILE_RUNS_H
#include "core/kinds/logfile/log_file.h"

void file_runs_enter(struct log_file *file);     /* The service has begun another run. */
void file_runs_replace(struct log_file *file);   /* The file is another, or was truncated. */
void file_runs_note_news(struct log_file *file); /* Bytes are about to be read. */
void file_runs_deliver(void *context, struct log_line *line); /* A log_line_fn, for the file. */
#endif
