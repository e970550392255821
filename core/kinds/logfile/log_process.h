/* The state of a log-file service, from the process that matches its pattern. While that lives, a
 * tick watches it; while none does, one scan of the host serves all such services. */
#ifndef CW_KINDS_LOGFILE_LOG_PROCESS_H
#define CW_KINDS_LOGFILE_LOG_PROCESS_H
#include "core/kinds/watched_service.h"

struct log_process *log_process_new(struct watched_service *service);
void log_process_free(struct log_process *process);
void log_process_connect(struct log_process *process);
void log_process_advance(struct log_process *process);

/* Whether new lines cannot be the last run's: it ended a while ago, and left no writer behind. */
bool log_process_is_long_over(const struct log_process *process);

/* A run that only the file tells of. */
void log_process_begin_file_run(struct log_process *process, const char *run_id, int64_t started_ms,
                                int64_t written_ms);

struct process_finder *process_finder_new(struct watched_host *host);
void process_finder_free(struct process_finder *finder);
void process_finder_advance(struct process_finder *finder);
#endif
