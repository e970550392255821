/* The log file of a service: which file it is now, and which of its bytes are which run's.
 *
 * While the run's process lives, new bytes are that run's. Otherwise they are left unread until the
 * service's state has been checked, so that a new run is known before its first line. */
#ifndef CW_KINDS_LOGFILE_LOG_FILE_H
#define CW_KINDS_LOGFILE_LOG_FILE_H
#include "core/kinds/logfile/file_head.h"
#include "core/kinds/logfile/file_outline.h"
#include "core/kinds/logfile/file_reader.h"
#include "core/kinds/logfile/file_stat.h"

enum { FILE_SIZES_KEPT = 8 };

#define LOG_DISK_HANGS "the log file's disk does not answer"

struct log_file {
    struct watched_service *service;
    char *pattern;
    struct file_stat seen; /* The last; its path is owned, and NULL before the first. */
    bool is_stat_new;
    bool is_settled; /* Since the link came up. */
    char *problem;
    struct shell_job look_job; /* For a look apart from the other files. */
    bool is_looked_at_apart;

    char identity[48]; /* Of the file that the reader is in. */
    char left_identity[48];
    char boot_id[33]; /* For which `identity` holds. */
    struct file_reader reader;
    struct file_head head;
    struct size_seen {
        int64_t size;
        int64_t seen_ms;
    } sizes[FILE_SIZES_KEPT]; /* Of that file, newest first. */
    int64_t unchecked_ms;     /* UNKNOWN, or a check made after this is awaited, */
    int64_t unchecked_size;   /* and then this much may be read. */
    int64_t followed_tick;
    bool was_read_out;     /* It was followed until another file took its name. */
    int64_t read_out_ms;   /* When that is over. */
    int64_t looked_offset; /* Where the reader was when the next sight was asked for, */
    int64_t asked_offset;  /* and the last. */

    uint64_t run_serial; /* Of the run that the bytes go to. */
    char *run_id;
    int64_t base;              /* Added to offsets, so that positions never fall. */
    struct log_parser *parser; /* Finds where runs begin, where no process tells. */
    bool is_in_doubt;          /* The backlog may be an earlier run's, and no line has told more. */
    bool is_verified;
    int64_t size_before_details; /* The size last seen before the run's details were read. */
    struct file_outline outline;
    uint64_t outline_serial;
};

extern const struct log_ops file_log;

void log_file_add(struct watched_service *service, const char *pattern);
struct log_file *log_file_of(const struct watched_service *service); /* Or NULL. */
void log_file_set_pattern(struct log_file *file, const char *pattern);

/* The pattern's newest match, and the file that is being read if the pattern is not its path. */
void log_file_take_stat(struct log_file *file, const struct file_stat *newest,
                        const struct file_stat *current);

bool log_file_is_drained(const struct log_file *file, int64_t since_ms); /* As seen after that. */
#endif
