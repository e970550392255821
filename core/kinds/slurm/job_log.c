#include "core/kinds/slurm/job_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/fetch.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"

enum {
    PIECE_BYTES = 1024, /* srun --label cuts a longer line into pieces of this size. */
    CLOCK_SLACK_MS = 2000,
};

static void give(struct job_log *log, struct job_node *node, struct log_line line)
{
    if (node->main_log == log && line.position > node->position)
        node->position = line.position;
    line.position = node->position;
    job_node_take_line(node, &line);
}

static struct log_line stamp_line(const struct job_log *log, const struct strbuf *text,
                                  int64_t offset, bool redraw)
{
    const struct watched_host *host = log->job->queue->host;
    struct log_line line = {.text = strbuf_text(text),
                            .length = text->length,
                            .redraw = redraw,
                            .written_ms = host_now(host),
                            .position = offset};
    if (log->reader.is_backlog)
        line.written_ms =
            file_reader_offset(&log->reader) + 2 < log->reader.target
                ? UNKNOWN
                : host_past(host, host_clock_from_wall(&host->clock, log->modified_ms));
    line.wall_ms = host_clock_to_wall(&host->clock, line.written_ms);
    return line;
}

/* The engines' profiles read only the line that ends the job. The others go into its state. */
static void take_slurm_line(struct job_log *log, struct log_line line,
                            const struct slurm_line *said)
{
    struct job *job = log->job;
    line.origin = said->news == SLURM_JOB_ENDED ? LOG_FROM_MANAGER : LOG_FROM_SETUP;
    for (size_t i = 0; i < job->node_count; i++)
        if (!*said->node || text_equal(said->node, job->nodes[i]->name))
            give(log, job->nodes[i], line);
    job_take_slurm_line(job, said, line.written_ms);
}

static void take_whole_line(struct job_log *log, struct strbuf *text, int64_t offset, bool redraw)
{
    secrets_mask(log->reader.pipeline.profiles, &log->reader.pipeline.secrets, text);
    struct log_line line = stamp_line(log, text, offset, redraw);
    struct slurm_line said = slurm_line_read(line.text);
    if (said.news)
        take_slurm_line(log, line, &said);
    else
        give(log, log->owner ? log->owner : log->job->nodes[log->row_node], line);
}

static void take_piece(struct job_log *log, size_t task, const struct split_line *split,
                       size_t label)
{
    while (log->task_count <= task)
        (void)ARRAY_PUSH(log->cut_lines, log->task_count);
    struct cut_line *cut = &log->cut_lines[task];
    if (!cut->text.length)
        cut->offset = split->offset;
    strbuf_add(&cut->text, split->text->data + label, split->text->length - label);
    log->row_node = line_router_node_of_task(&log->router, task);
    if (split->raw_length - label == PIECE_BYTES &&
        cut->text.length < LOG_LINE_MAX_BYTES - PIECE_BYTES)
        return;
    if (cut->text.length)
        take_whole_line(log, &cut->text, cut->offset, false);
    strbuf_free(&cut->text);
}

/* A label stands only before the first drawing of a row. */
static void take_split_line(void *context, const struct split_line *split)
{
    struct job_log *log = context;
    size_t task = 0, label = split->redraw
                                 ? 0
                                 : line_router_label(&log->router, strbuf_text(split->text), &task);
    if (label) {
        take_piece(log, task, split, label);
        return;
    }
    if (!split->redraw && !log->owner)
        log->row_node = line_router_guess(&log->router, strbuf_text(split->text));
    take_whole_line(log, split->text, split->offset, split->redraw);
}

static void take_gap(void *context, const struct event *event)
{
    struct job_log *log = context;
    for (size_t i = 0; i < log->task_count; i++)
        strbuf_free(&log->cut_lines[i].text);
    for (size_t i = 0; i < log->job->node_count; i++)
        if (!log->owner || log->owner == log->job->nodes[i])
            service_send_gap(&log->job->nodes[i]->member->service, NULL, event->log_gap.kind,
                             event->log_gap.lines);
}

struct job_log *job_log_new(struct job *job, struct job_node *owner, const char *pattern)
{
    struct job_log *log = mem_alloc(1, sizeof *log);
    *log = (struct job_log){
        .job = job,
        .owner = owner,
        .pattern = mem_strdup(pattern),
        .begin = UNKNOWN,
        .service = service_blank(job->queue->host, 0, job->wanted),
        .router = {.node_count = job->node_count, .tasks_per_node = job_tasks_per_node(job)}};
    log->service.diverted = (struct event_sink){take_gap, log};
    file_reader_init(&log->reader, &log->service, NULL, NULL);
    log->reader.pipeline.splitter = (struct line_splitter){.take = take_split_line, .context = log};
    return log;
}

void job_log_free(struct job_log *log)
{
    struct shell_mux *mux = &log->job->queue->host->mux;
    mux_stop(mux, &log->search);
    mux_stop(mux, &log->reader.read_job);
    file_reader_clear(&log->reader);
    for (size_t i = 0; i < log->task_count; i++)
        strbuf_free(&log->cut_lines[i].text);
    service_clear(&log->service);
    free(log->cut_lines);
    free(log->pattern);
    free(log->path);
    free(log);
}

static void begin_at(struct job_log *log, int64_t offset)
{
    log->begin = offset;
    file_reader_seek(&log->reader, log->path, offset);
}

/* Whether the line ends an earlier job, or an earlier run of this one. */
static bool ends_earlier_run(const struct job_row *run, const char *line)
{
    const char *job = strstr(line, "*** JOB "), *step = strstr(line, "*** STEP ");
    if (!job && !step)
        return false;
    int64_t id = strtoll(job ? job + strlen("*** JOB ") : step + strlen("*** STEP "), NULL, 10);
    if (id != run->id)
        return id > 0 && id < run->id;
    return run->restarts > 0 && run->stage == JOB_RUNNING &&
           (strstr(line, "REQUEUE") || strstr(line, "PREEMPTION") || strstr(line, "NODE FAILURE"));
}

static void take_endings(void *context, char *output, int status)
{
    enum { LAST_WORDS_BYTES = 4096 };
    (void)status;
    struct job_log *log = context;
    int64_t begin = 0;
    for (char *line; (line = tokens_line(&output));) {
        int64_t offset = tokens_number(tokens_until(&line, ':'));
        bool is_its_task =
            begin && offset - begin < LAST_WORDS_BYTES &&
            (text_ends_with(line, ": Terminated") || text_ends_with(line, ": Killed"));
        if (offset >= 0 && (is_its_task || ends_earlier_run(&log->job->run, line)))
            begin = offset + (int64_t)strlen(line) + 1;
    }
    begin_at(log, begin);
}

/* With --open-mode=append, a file still holds the earlier runs of a requeued job, and earlier jobs
 * unless it is named after this one. */
static void find_beginning(struct job_log *log)
{
    static const struct job_handlers handlers = {.done = take_endings};
    const struct job_row *run = &log->job->run;
    const char *slash = strrchr(log->path, '/'), *name = slash ? slash : log->path;
    char id[24];
    snprintf(id, sizeof id, "%" PRId64, run->id);
    if ((run->restarts <= 0 || run->stage != JOB_RUNNING) && strstr(name, id)) {
        begin_at(log, 0);
        return;
    }
    struct strbuf *request =
        mux_job(&log->job->queue->host->mux, &log->search, &handlers, log, "file_search");
    remote_word(request, log->path);
    remote_number(request, 0);
    remote_number(request, log->size);
    remote_word(request, "*** JOB \n*** STEP \nsrun: error: ");
}

/* A requeue truncates the file, and its new lines must not be taken for the old run's. */
static bool is_in_doubt(struct job_log *log)
{
    struct job_queue *queue = log->job->queue;
    if (!log->truncated_tick && !log->reader.is_disowned &&
        (log->size >= file_reader_offset(&log->reader) || log->aimed_tick == log->seen_tick) &&
        text_equal(log->path, log->reader.path))
        return false;
    if (!log->truncated_tick) {
        log->truncated_tick = queue->host->tick;
        queue->wants_poll = true;
    }
    if (queue->answered_tick <= log->truncated_tick || log->job->left_tick)
        return true;
    log->truncated_tick = 0;
    if (text_equal(log->path, log->reader.path))
        service_send_gap(&log->service, NULL, GAP_LOST, UNKNOWN);
    begin_at(log, 0);
    return false;
}

/* Until a job has opened its file, that may be the one that an earlier job left. */
static bool holds_the_run(const struct job_log *log)
{
    return log->verdict == FILE_READABLE &&
           log->modified_ms + CLOCK_SLACK_MS >= log->job->run.started_ms;
}

bool job_log_is_read(const struct job_log *log)
{
    return !holds_the_run(log) || log->truncated_tick ||
           (is_known(log->begin) && !job_runs(&log->reader.read_job) &&
            file_reader_offset(&log->reader) >= log->size);
}

void job_log_advance(struct job_log *log)
{
    struct file_reader *reader = &log->reader;
    if (!log->seen_tick || job_runs(&log->search) || job_runs(&reader->read_job))
        return;
    if (holds_the_run(log) && !is_known(log->begin))
        find_beginning(log);
    if (holds_the_run(log) && is_known(log->begin) && !is_in_doubt(log)) {
        bool is_news =
            log->aimed_tick != log->seen_tick && file_reader_offset(reader) >= reader->target;
        if (is_news) {
            log->aimed_tick = log->seen_tick;
            reader->is_backlog = !log->is_settled;
            reader->is_flooded &= log->size > reader->target;
            reader->target = log->size;
        }
        if (file_reader_work(reader))
            return;
    }
    log->is_settled |= !job_runs(&log->search);
    if (log->job->left_tick && log->seen_tick > log->job->left_tick && !log->truncated_tick)
        line_splitter_finish(&reader->pipeline.splitter);
}
