/* What ties the processes of a host to its log files, as writers.awk reports it. */
#ifndef CW_KINDS_LOGFILE_LOG_WRITERS_H
#define CW_KINDS_LOGFILE_LOG_WRITERS_H
#include "core/collect/host/process_list.h"

enum log_tie {
    TIE_NONE,
    TIE_POSSIBLE, /* Its descriptors are hidden from this login, or its ancestor shares the log. */
    TIE_DESCENDS, /* From a writer, or from a start that coldwatch made. */
    TIE_SHARES,   /* It holds the log among other files, as a supervisor does. */
    TIE_WRITES,   /* It holds the log open for writing, or is piped into a process that does. */
};

struct tied_process {
    size_t service;
    int64_t pid;
    enum log_tie tie;
};

struct scanned_log {
    bool is_scanned;
    bool shows_writers; /* It is on a local disk, and this login may look at its owner's processes.
                         */
};

struct log_writers {
    struct process_list processes;
    struct tied_process *ties; /* Ordered by service and pid. */
    size_t tie_count;
    struct scanned_log *logs; /* One for each service. */
    int64_t last_pid;         /* The newest on the host; 0 if it was not told. */
};

/* The result points into text. */
struct log_writers log_writers_parse(char *text, size_t service_count);
void log_writers_clear(struct log_writers *writers);
enum log_tie log_writers_tie(const struct log_writers *writers, size_t service, int64_t pid);
#endif
