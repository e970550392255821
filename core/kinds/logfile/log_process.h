/* The state of a log-file service, from its process. A process is the service's only if something
 * ties it to the log; the `process` pattern, or else the engine profiles, choose among those.
 * While it lives a tick watches it, and while there is none the host is scanned. */
#ifndef CW_KINDS_LOGFILE_LOG_PROCESS_H
#define CW_KINDS_LOGFILE_LOG_PROCESS_H
#include "core/collect/watched_service.h"
#include "core/kinds/logfile/log_writers.h"
#include "core/kinds/logfile/process_finder.h"

void log_process_add(struct watched_service *service);
struct log_process *log_process_of(const struct watched_service *service); /* Or NULL. */
void log_process_advance(void *part);

/* Whether new lines cannot be the last run's: it ended a while ago, and left no writer behind. */
bool log_process_is_long_over(const struct log_process *process);

/* A run that only the file tells of. */
void log_process_begin_file_run(struct log_process *process, const char *run_id, int64_t started_ms,
                                int64_t written_ms);

/* For the process finder. */
bool log_process_is_scanned(const struct log_process *process);
bool log_process_wants_scan(const struct log_process *process, int64_t ticks_since_scan);
int64_t log_process_pid(const struct log_process *process); /* 0 while there is none. */
void log_process_take_scan(struct log_process *process, const struct log_writers *writers,
                           bool is_full);
#endif
