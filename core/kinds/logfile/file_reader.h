/* Brings the bytes of one file, in order and each once, to a pipeline. They come by offset from a
 * `tail -f`, which is prompt but passes only whole lines, and from reads of what that has left.
 * Of a stretch too long to send, only the landmarks and the end are read. */
#ifndef CW_KINDS_LOGFILE_FILE_READER_H
#define CW_KINDS_LOGFILE_FILE_READER_H
#include "core/collect/line_pipeline.h"
#include "core/collect/watched_service.h"

enum { FILE_RECENT_BYTES = 48 };

struct file_reader {
    struct watched_service *service;
    struct line_pipeline pipeline; /* Its splitter's offset is the next byte to take. */
    char *path;
    int64_t begin;
    int64_t target;  /* Reads go on until here. */
    bool is_backlog; /* The stretch up to target is not news, so less of it is read. */
    bool is_flooded;
    bool is_disowned; /* The file no longer holds what was read from it. */
    bool needs_look;  /* The follower has ended. */

    struct shell_job read_job;
    int64_t read_at;
    int64_t read_from;
    bool owes_newline;
    int64_t skim_from;
    int64_t skim_end; /* Where the tail begins, of a stretch that is being skimmed. */
    bool drops_line;
    struct shell_job follow_job;
    int64_t follow_at;
    /* The last bytes taken: each read shows that they still stand. */
    char recent[FILE_RECENT_BYTES];
    size_t recent_length;
    bool is_in_bar;
};

void file_reader_init(struct file_reader *reader, struct watched_service *service,
                      log_line_fn *deliver, void *context);
void file_reader_clear(struct file_reader *reader);

void file_reader_seek(struct file_reader *reader, const char *path, int64_t offset);
void file_reader_skip_to_line(struct file_reader *reader); /* Unless it is at the start of one. */
int64_t file_reader_offset(const struct file_reader *reader);

/* Starts the next read towards `target`. False once that is reached. */
bool file_reader_work(struct file_reader *reader);
bool file_reader_hangs(const struct file_reader *reader);

/* Starts a read that only checks whether the last bytes still stand; see is_disowned. */
void file_reader_verify(struct file_reader *reader);

/* Follows from here on, for as long as guard_pid lives or if that is 0; unless it floods. */
void file_reader_follow(struct file_reader *reader, int64_t guard_pid);
void file_reader_unfollow(struct file_reader *reader);

/* Feeds one "OFFSET:LINE" of file_search (files.sh), whose offsets count from `from`. */
void file_found_line_feed(char *text, size_t length, int64_t from, struct line_pipeline *pipeline);
#endif
