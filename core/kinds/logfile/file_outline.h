/* Reads the lines that matter in a stretch of a log file, to find the last run in it. */
#ifndef CW_KINDS_LOGFILE_FILE_OUTLINE_H
#define CW_KINDS_LOGFILE_FILE_OUTLINE_H
#include "core/collect/line_pipeline.h"
#include "core/collect/watched_service.h"
#include "core/engines/run/log_parser.h"

/* Start it as {0}. */
struct file_outline {
    int64_t from;
    int64_t until;
    bool is_clipped;     /* The stretch was too long, so `from` is later than was asked. */
    int64_t begin;       /* Of the last run; `from` if no other came before it. */
    bool is_opened;      /* That run has an opening line, */
    int64_t opened_ms;   /* with this stamp or UNKNOWN. */
    bool is_told_by_end; /* The stretch's last line alone shows that run's outcome. */
    struct log_parser
        *parser; /* Of that run, dated by its own stamps. Only until `done` returns. */

    struct watched_service *service;
    struct shell_job job;
    bool is_at_end;
    struct line_pipeline pipeline;
    void (*done)(void *context);
    void *context;
};

void file_outline_start(struct file_outline *outline, struct watched_service *service,
                        const char *path, int64_t from, int64_t until, void (*done)(void *context),
                        void *context);
void file_outline_clear(struct file_outline *outline);

/* What this line alone shows of a run. None if it could have come before the opening line. */
enum log_outcome file_line_outcome(const struct watched_service *service,
                                   const struct log_line *line);

/* Whether the last run's opening is older than a process. Unknown if its lines have no dates.
 * modified_wall_ms is when the file was last written. */
enum tristate file_outline_predates(const struct file_outline *outline, int64_t started_wall_ms,
                                    int64_t modified_wall_ms);
#endif
