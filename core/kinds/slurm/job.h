/* The Slurm jobs that one login host is asked about, their nodes, and their logs. */
#ifndef CW_KINDS_SLURM_JOB_H
#define CW_KINDS_SLURM_JOB_H
#include <sys/queue.h>

#include "core/kinds/logfile/file_reader.h"
#include "core/kinds/nodes/member.h"
#include "core/kinds/slurm/batch_script.h"
#include "core/kinds/slurm/job_lines.h"

/* A part of the login host. */
struct job_queue {
    struct watched_host *host;
    struct site site;
    struct job_query {
        struct service_spec *spec;
        struct member *stand_in; /* Says that there is no such job. */
    } * queries;
    size_t query_count;
    struct job **jobs; /* Oldest first. */
    size_t job_count;

    struct shell_job poll;
    int64_t polled_tick;   /* When the last poll began. */
    int64_t answered_tick; /* When the last one that was answered began. */
    int64_t hurried_until_tick;
    bool wants_poll;
    bool has_answer; /* Since the link came up, or since a query was added. */
    bool has_new_query;
    bool asked_for_nodes; /* The last poll also asked which nodes are down. */
    bool is_examining;    /* It is not known of every job yet whether it is a server. */
    bool is_cut;          /* More jobs matched than are looked at. */
    bool has_warned;
    int failures;
    char *problem;
    bool can_overlap; /* A step of ours does not block the job's own: Slurm is 22.05 or later. */
};

/* The job on one of its nodes. While it has no nodes, one of these with no name stands for it. */
struct job_node {
    struct job *job;
    char *name;
    size_t index;
    struct member *member;
    struct slurm_line death; /* Its news is SLURM_NONE while its tasks live. */
    int64_t died_ms;
    bool died_first;
    int64_t attempt;           /* Rises when the script starts a dead server again. */
    struct log_parser *parser; /* After a death, looks for such a new start. */
    struct job_log *main_log;  /* The one that gives its lines their positions. */
    int64_t position;
};

struct job {
    struct job_queue *queue;
    const struct service_spec *wanted;
    char *line; /* Its row, as it came. */
    struct job_row row;
    bool is_listed; /* In the last answer. */

    struct shell_job inquiry;
    bool has_script;
    struct batch_script script;
    int64_t sniffed_tick;

    /* The run that is shown. The row may be about the next one already. */
    char *name;
    struct job_node **nodes;
    size_t node_count;
    struct job_row run;
    struct slurm_line ending; /* Slurm's line about the end of the whole job. */
    bool is_step_ended;
    int64_t left_tick; /* When it was seen to be over or requeued; 0 before. */
    struct job_log **logs;
    size_t log_count;
    struct shell_job look;
    int64_t looked_tick;

    struct fetch *fetches;
    struct command *requeue;
    LIST_HEAD(, requeue_request) requeue_requests;
    bool is_requeued; /* By us. */
};

/* job_queue.c */
void job_queue_ask_for(struct watched_host *host, const struct service_spec *spec);
void job_queue_hurry(struct job_queue *queue); /* It is asked soon, and often for a minute. */

/* job.c */
struct job *job_new(struct job_queue *queue, const struct service_spec *wanted);
void job_free(struct job *job);
bool job_is_examined(struct job *job); /* Reads its script first, and maybe its log. */
bool job_is_server(const struct job *job);
void job_advance(struct job *job, struct job *predecessor); /* predecessor may be NULL. */
size_t job_tasks_per_node(const struct job *job);

/* job_state.c */
void job_report(struct job *job);
void job_take_slurm_line(struct job *job, const struct slurm_line *said, int64_t written_ms);
void job_node_take_line(struct job_node *node, struct log_line *line);
bool job_doubts_a_node(const struct job *job); /* One was lost, and nothing has said which. */

/* job_logs.c */
void job_logs_open(struct job *job);
void job_logs_close(struct job *job);
void job_logs_connect(struct job *job);
void job_logs_advance(struct job *job);
/* Whether each file was looked at after that tick, and has been read to its end. */
bool job_logs_are_read(const struct job *job, int64_t since_tick);
/* Whether their backlog has come, or a problem, which the caller frees, says why it cannot. */
bool job_logs_access(const struct job_node *node, char **problem);

/* job_requests.c */
extern const struct member_ops job_requests;
void job_requests_cancel(struct job *job);

#endif
