/* Looks at all of a host's log files in one job a second: which file each pattern means now, and
 * how big it is. When that job is late each file is looked at apart, so that a hung mount holds up
 * only its own files. */
#ifndef CW_KINDS_LOGFILE_FILE_STAT_H
#define CW_KINDS_LOGFILE_FILE_STAT_H
#include "core/collect/watched_host.h"

enum file_verdict { FILE_MISSING, FILE_DENIED, FILE_IRREGULAR, FILE_READABLE };

struct file_stat {
    enum file_verdict verdict;
    const char *path;
    char identity[48]; /* DEVICE:INODE */
    int64_t size;
    int64_t modified_ms;
    int64_t born_ms;  /* May be UNKNOWN. */
    int64_t asked_ms; /* It was so at some moment between these two. */
    int64_t seen_ms;
};

void file_poller_add(struct watched_host *host);
void file_poller_hurry(const struct watched_host *host);

struct log_file;
bool file_is_late(const struct log_file *file); /* Its disk, or another's, is slow to answer. */
bool file_hangs(const struct log_file *file);   /* Its own disk has not answered for long. */
#endif
