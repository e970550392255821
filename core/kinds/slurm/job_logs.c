/* Which files a job writes to, and the look at them. */
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/slurm/job_log.h"

enum {
    OPENED_WITHIN_MS = 60000, /* A prolog comes first, and a network file system may lag. */
    READ_AFTER_END_TICKS = 15,
};

static void add_log(struct job *job, const char *pattern, struct job_node *owner, size_t index,
                    bool is_optional)
{
    char *path = output_path(pattern, &job->run, job->nodes[index]->name, index,
                             index * job_tasks_per_node(job));
    bool is_new = !text_starts_with(path, "/dev/");
    for (size_t i = 0; i < job->log_count; i++)
        is_new &= !text_equal(job->logs[i]->pattern, path);
    if (!is_new) {
        free(path);
        return;
    }
    struct job_log *log = job_log_new(job, owner, path);
    free(path);
    *ARRAY_PUSH(job->logs, job->log_count) = log;
    log->is_optional = is_optional;
    for (size_t i = 0; i < job->node_count; i++)
        if ((!owner || owner == job->nodes[i]) && !job->nodes[i]->main_log)
            job->nodes[i]->main_log = log;
}

/* The batch script's own files come last, since they tell how the job ended. */
void job_logs_open(struct job *job)
{
    const struct names *outputs = &job->script.step_outputs;
    for (size_t i = 0; job->nodes[0]->name && i < outputs->count; i++) {
        bool is_per_node = output_is_per_node(outputs->items[i]);
        for (size_t index = 0; index < (is_per_node ? job->node_count : 1); index++)
            add_log(job, outputs->items[i], is_per_node ? job->nodes[index] : NULL, index, true);
    }
    if (!job->run.is_batch)
        return;
    add_log(job, job->run.output, NULL, 0, false);
    if (*job->run.errors)
        add_log(job, job->run.errors, NULL, 0, true);
}

void job_logs_close(struct job *job)
{
    mux_stop(&job->queue->host->mux, &job->look);
    while (job->log_count)
        job_log_free(job->logs[--job->log_count]);
}

void job_logs_connect(struct job *job)
{
    for (size_t i = 0; i < job->log_count; i++) {
        struct job_log *log = job->logs[i];
        log->seen_tick = 0;
        log->is_settled = false;
        log->reader.target = file_reader_offset(&log->reader);
    }
}

static void take_name(struct job *job, char *line)
{
    static const char *const verdicts[] = {"missing", "denied", "irregular", "readable"};
    int64_t index = tokens_next_number(&line);
    int verdict = text_index(tokens_word(&line), verdicts, COUNT_OF(verdicts));
    if (index < 0 || (size_t)index >= job->log_count || verdict < 0)
        return;
    job->logs[index]->verdict = (enum file_verdict)verdict;
    mem_set_string(&job->logs[index]->path, line);
}

/* While a job waits, a change to its file is the cheapest sign that it has started. */
static void take_stat(struct job *job, char *line)
{
    enum { TIME_WORDS = 3 };
    tokens_word(&line);
    int64_t size = tokens_next_number(&line);
    tokens_word(&line);
    int64_t modified_s = tokens_next_number(&line);
    for (int i = 0; i < TIME_WORDS; i++)
        tokens_word(&line);
    for (size_t i = 0;
         i < job->log_count && size >= 0 && modified_s >= 0 && modified_s <= UINT32_MAX; i++) {
        struct job_log *log = job->logs[i];
        if (!text_equal(log->path, line))
            continue;
        job->queue->wants_poll |=
            !job->nodes[0]->name && log->seen_tick && log->modified_ms != modified_s * 1000;
        log->size = size;
        log->modified_ms = modified_s * 1000;
    }
}

static void take_look(void *context, char *output, int status)
{
    (void)status;
    struct job *job = context;
    for (char *line; (line = tokens_line(&output));) {
        if (tokens_skip(&line, "name "))
            take_name(job, line);
        else if (tokens_skip(&line, "stat "))
            take_stat(job, line);
    }
    for (size_t i = 0; i < job->log_count; i++)
        job->logs[i]->seen_tick = job->looked_tick;
}

/* The files are looked at once a second, and not followed: on a network file system `tail` could
 * do no better. */
void job_logs_advance(struct job *job)
{
    static const struct job_handlers handlers = {.done = take_look};
    struct watched_host *host = job->queue->host;
    bool are_earlier_settled = true,
         is_due = !job->left_tick || host->tick < job->left_tick + READ_AFTER_END_TICKS;
    for (size_t i = 0; i < job->log_count; i++) {
        struct job_log *log = job->logs[i];
        if (job->nodes[0]->name && (log->owner || are_earlier_settled))
            job_log_advance(log);
        are_earlier_settled &= log->is_settled;
        is_due |= !log->seen_tick;
    }
    bool is_first = job->log_count && !job->logs[0]->seen_tick;
    if (!job->log_count || !is_due || job_runs(&job->look) ||
        (job->looked_tick == host->tick && !is_first))
        return;
    job->looked_tick = host->tick;
    struct strbuf *request = mux_job(&host->mux, &job->look, &handlers, job, "look");
    for (size_t i = 0; i < job->log_count; i++)
        remote_wordf(request, "%zu:%s", i, job->logs[i]->pattern);
}

bool job_logs_are_read(const struct job *job, int64_t since_tick)
{
    for (size_t i = 0; i < job->log_count && !job_hangs(&job->look, HANG_TICKS); i++)
        if (job->logs[i]->seen_tick <= since_tick || !job_log_is_read(job->logs[i]))
            return false;
    return true;
}

static char *describe_problem(const struct job_log *log)
{
    const struct job *job = log->job;
    const struct watched_host *host = job->queue->host;
    if (log->verdict == FILE_DENIED)
        return mem_printf("no permission to read %s: log in as the job's user", log->path);
    int64_t age_ms =
        span_between(host_clock_from_wall(&host->clock, job->run.started_ms), host_now(host));
    if (log->verdict != FILE_MISSING || log->is_optional || job->row.stage != JOB_RUNNING ||
        age_ms < OPENED_WITHIN_MS)
        return NULL;
    return mem_printf("its log %s is not on the login host: send its output to a shared folder",
                      log->path);
}

bool job_logs_access(const struct job_node *node, char **problem)
{
    const struct job *job = node->job;
    bool is_settled = true;
    *problem = NULL;
    if (!node->name)
        return true;
    if (!job->run.is_batch)
        *problem =
            mem_strdup("it is no batch job, so its output goes to a terminal and not to a file");
    else if (job_hangs(&job->look, HANG_TICKS))
        *problem = mem_strdup("the disk that holds its log does not answer");
    for (size_t i = 0; i < job->log_count && !*problem; i++) {
        const struct job_log *log = job->logs[i];
        if (log->owner && log->owner != node)
            continue;
        is_settled &= log->is_settled;
        *problem = log->seen_tick ? describe_problem(log) : NULL;
    }
    return is_settled || *problem;
}
