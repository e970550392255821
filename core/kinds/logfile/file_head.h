/* `tail` misses a truncation if the file has grown back by the time that it looks. Only a small
 * file can do that, so its first bytes are compared now and then while it grows. */
#ifndef CW_KINDS_LOGFILE_FILE_HEAD_H
#define CW_KINDS_LOGFILE_FILE_HEAD_H
#include "core/collect/watched_host.h"

struct file_head {
    struct watched_host *host;
    int64_t changed_ms; /* When they were found to differ, or UNKNOWN. */

    struct shell_job job;
    char *bytes;
    int64_t asked_size;
    int64_t due_tick;
};

void file_head_init(struct file_head *head, struct watched_host *host);
void file_head_forget(struct file_head *head); /* For another file, and before it is freed. */
void file_head_compare(struct file_head *head, const char *path,
                       int64_t size); /* If that is due. */
#endif
