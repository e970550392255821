/* One of a job's output files, read on the login host and dealt out to the job's nodes. */
#ifndef CW_KINDS_SLURM_JOB_LOG_H
#define CW_KINDS_SLURM_JOB_LOG_H
#include "core/kinds/logfile/file_stat.h"
#include "core/kinds/slurm/job.h"

struct job_log {
    struct job *job;
    struct job_node *owner; /* NULL if all nodes write to it. */
    char *pattern;
    bool is_optional; /* A step's, which may not have begun. */

    enum file_verdict verdict;
    char *path; /* These three are from the last look. */
    int64_t size;
    int64_t modified_ms; /* By the wall clock of its file system. */
    int64_t seen_tick;   /* When that look began; 0 before the first. */
    int64_t aimed_tick;  /* The look whose size the reader was last given. */
    bool is_settled;

    struct watched_service service; /* For the reader, and for fetches. */
    struct file_reader reader;
    struct shell_job search;
    int64_t begin;          /* Of the run; UNKNOWN until it is found. */
    int64_t truncated_tick; /* When it shrank, until Slurm has said whether a requeue did it. */

    struct line_router router;
    size_t row_node;
    struct cut_line {
        struct strbuf text;
        int64_t offset;
    } * cut_lines; /* By task. */
    size_t task_count;
};

struct job_log *job_log_new(struct job *job, struct job_node *owner, const char *pattern);
void job_log_free(struct job_log *log);
void job_log_advance(struct job_log *log);
bool job_log_is_read(const struct job_log *log);

#endif
