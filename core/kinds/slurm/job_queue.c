/* Asks squeue for all of a login's jobs at once, and decides which of them are shown. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/slurm/job.h"

enum {
    POLL_TICKS = 30,
    HURRIED_POLL_TICKS = 5,
    LEAST_POLL_TICKS = 2,
    HURRIED_TICKS = 60,
    SILENT_TICKS = 20,
    FAILURES_IGNORED = 1, /* A busy controller fails a call now and then. */
    REPLACED_SHOWN_TICKS = 4,
    ENDED_SHOWN_TICKS = 300,
    JOBS_MAX = 100,
    NOT_FOUND_STATUS = 127,
};

static bool is_id(const char *source)
{
    return !source[strspn(source, "0123456789")];
}

static bool is_asked_for(const char *source, const struct job_row *row)
{
    return text_to_int(source) == row->id || text_equal(source, row->name) ||
           fnmatch(source, row->name, 0) == 0;
}

static struct job *find_job(const struct job_queue *queue, int64_t id)
{
    for (size_t i = 0; i < queue->job_count; i++)
        if (queue->jobs[i]->row.id == id)
            return queue->jobs[i];
    return NULL;
}

static const struct service_spec *find_wanted(const struct job_queue *queue,
                                              const struct job_row *row)
{
    const struct service_spec *found = NULL;
    for (size_t i = 0; i < queue->query_count; i++)
        if (is_asked_for(queue->queries[i].spec->source, row) &&
            (!found || text_is_glob(found->source)))
            found = queue->queries[i].spec;
    return found;
}

/* A replica that ran beside one that crashed is no successor, and must not hide the crash. */
static bool outlived_crash(const struct job_row *other, const struct job_row *row)
{
    return job_row_crashed(row) && other->stage != JOB_PENDING && is_known(other->started_ms) &&
           other->started_ms < row->ended_ms &&
           (other->stage != JOB_OVER || other->ended_ms >= row->ended_ms);
}

/* A newer job of its name has its place, unless it was asked for by its id. */
static bool is_superseded(const struct job *job)
{
    const struct job_queue *queue = job->queue;
    for (size_t i = 0; job->row.stage == JOB_OVER &&
                       text_to_int(job->wanted->source) != job->row.id && i < queue->job_count;
         i++) {
        const struct job *other = queue->jobs[i];
        if (other != job && text_equal(other->row.name, job->row.name) &&
            !outlived_crash(&other->row, &job->row) &&
            (other->row.stage != JOB_OVER || other->row.id > job->row.id))
            return true;
    }
    return false;
}

static void take_row(struct job_queue *queue, const char *line)
{
    struct job_row row;
    if (!job_row_parse(line, &row))
        return;
    struct job *job = find_job(queue, row.id);
    const struct service_spec *wanted = job ? NULL : find_wanted(queue, &row);
    if (wanted && text_is_glob(wanted->source) && job_row_ended_well(&row))
        wanted = NULL;
    if (wanted && (queue->job_count < JOBS_MAX || !text_is_glob(wanted->source)))
        job = *ARRAY_PUSH(queue->jobs, queue->job_count) = job_new(queue, wanted);
    else if (wanted)
        queue->is_cut = true;
    if (!job) {
        free(row.text);
        return;
    }
    free(job->row.text);
    job->row = row;
    mem_set_string(&job->line, line);
    job->is_listed = true;
}

static void take_down_node(struct job_queue *queue, char *line)
{
    struct slurm_line said = {
        .news = SLURM_NODE_FAILED, .exit_status = UNKNOWN, .exit_signal = UNKNOWN};
    text_copy(said.node, sizeof said.node, tokens_word(&line));
    for (size_t i = 0; i < queue->job_count; i++)
        if (job_doubts_a_node(queue->jobs[i]))
            job_take_slurm_line(queue->jobs[i], &said, UNKNOWN);
}

static void take_failure(struct job_queue *queue, char *output, int status)
{
    if (queue->has_answer && ++queue->failures <= FAILURES_IGNORED) {
        queue->wants_poll = true;
        return;
    }
    free(queue->problem);
    queue->problem =
        status == NOT_FOUND_STATUS
            ? mem_strdup("squeue was not found: name a login node, and put Slurm's commands on the "
                         "PATH of a shell that is not interactive")
            : mem_printf("Slurm does not answer (%.200s): check that `squeue` works there",
                         tokens_until(&output, '\n'));
    queue->has_answer = queue->is_examining = true;
}

static void take_poll(void *context, char *output, int status)
{
    struct job_queue *queue = context;
    if (status != 0) {
        take_failure(queue, output, status);
        return;
    }
    mem_set_string(&queue->problem, NULL);
    queue->failures = 0;
    queue->has_answer = !queue->has_new_query;
    queue->is_examining = true;
    queue->answered_tick = queue->polled_tick;
    for (size_t i = 0; i < queue->job_count; i++)
        queue->jobs[i]->is_listed = false;
    for (char *line; (line = tokens_line(&output));) {
        if (tokens_skip(&line, "down "))
            take_down_node(queue, line);
        else if (tokens_skip(&line, "version "))
            queue->can_overlap = strtol(line + strcspn(line, "0123456789"), NULL, 10) >= 22;
        else
            take_row(queue, line);
    }
    for (size_t i = 0; i < queue->job_count; i++) {
        struct job *job = queue->jobs[i];
        if (!job->is_listed && job->row.stage != JOB_OVER) { /* Accounting is off. */
            job->row.stage = JOB_OVER;
            job->row.state = "COMPLETED";
            job->row.ended_ms = UNKNOWN;
        }
    }
}

static void poll_queue(struct job_queue *queue)
{
    static const struct job_handlers handlers = {.done = take_poll};
    struct strbuf ids = {0}, nodes = {0};
    for (size_t i = 0; i < queue->query_count; i++) {
        struct job_query *query = &queue->queries[i];
        if (is_id(query->spec->source) && (!queue->has_answer || queue->problem) &&
            !find_job(queue, text_to_int(query->spec->source)))
            strbuf_printf(&ids, " %s", query->spec->source);
    }
    for (size_t i = 0; i < queue->job_count; i++) {
        const struct job *job = queue->jobs[i];
        if (job->name && job->row.stage != JOB_OVER)
            strbuf_printf(&ids, " %" PRId64, job->row.id);
        if (job_doubts_a_node(job))
            strbuf_printf(&nodes, "%s%s", nodes.length ? "," : "", job->run.node_list);
    }
    queue->polled_tick = queue->host->tick;
    queue->asked_for_nodes = nodes.length > 0;
    queue->wants_poll = queue->has_new_query = false;
    struct strbuf *request =
        mux_job(&queue->host->mux, &queue->poll, &handlers, queue, "ask_queue");
    remote_word(request, strbuf_text(&ids));
    remote_word(request, strbuf_text(&nodes));
    strbuf_free(&ids);
    strbuf_free(&nodes);
}

static bool is_poll_due(const struct job_queue *queue)
{
    int64_t tick = queue->host->tick, gap = tick - queue->polled_tick;
    bool is_hurried = tick < queue->hurried_until_tick;
    for (size_t i = 0; i < queue->job_count; i++) {
        const struct job *job = queue->jobs[i];
        bool is_ending = job->ending.news || job->row.stage == JOB_COMPLETING;
        /* A job that has just ended is often submitted again. */
        is_hurried |=
            job->name && (job->left_tick ? tick < job->left_tick + HURRIED_TICKS : is_ending);
    }
    return !queue->has_answer || gap >= (queue->wants_poll ? LEAST_POLL_TICKS
                                         : is_hurried      ? HURRIED_POLL_TICKS
                                                           : POLL_TICKS);
}

static struct job *find_predecessor(const struct job *job)
{
    for (size_t i = 0; i < job->queue->job_count; i++) {
        struct job *former = job->queue->jobs[i];
        if (former->node_count && text_equal(former->row.name, job->row.name) &&
            is_superseded(former))
            return former;
    }
    return NULL;
}

static bool is_forgotten(const struct job *job)
{
    int64_t over_ticks = job->left_tick ? job->queue->host->tick - job->left_tick : 0;
    if (!job->node_count)
        return !job->is_listed || job->name || is_superseded(job);
    if (is_superseded(job))
        return over_ticks > REPLACED_SHOWN_TICKS;
    return !job->is_listed && text_is_glob(job->wanted->source) && over_ticks > ENDED_SHOWN_TICKS;
}

static void answer_query(struct job_queue *queue, struct job_query *query)
{
    const char *source = query->spec->source;
    bool is_found = query->spec->discovered || (text_is_glob(source) && !queue->problem);
    for (size_t i = 0; i < queue->job_count; i++)
        is_found |= is_asked_for(source, &queue->jobs[i]->row);
    if (is_found) {
        member_remove(query->stand_in);
        query->stand_in = NULL;
        return;
    }
    if (!query->stand_in) {
        struct service_spec spec = *query->spec;
        spec.placed.home = queue->host->spec->name;
        query->stand_in = member_new(site_hold_login(&queue->site, queue->host), &spec,
                                     &job_requests, NULL, NULL);
    }
    struct watched_service *service = &query->stand_in->service;
    if (queue->problem)
        service_report_problem(service, "%s", queue->problem);
    else
        service_report_problem(service, "there is no job %s%s: `squeue --me` lists your jobs",
                               is_id(source) ? "" : "of yours named ", source);
    service_send_access(service, NULL, false);
}

static void advance_jobs(struct job_queue *queue)
{
    for (size_t i = queue->job_count; i-- > 0;) {
        struct job *job = queue->jobs[i];
        if (is_forgotten(job)) {
            ARRAY_REMOVE(queue->jobs, queue->job_count, job);
            job_free(job);
        }
    }
    queue->is_examining = false;
    for (size_t i = 0; i < queue->job_count; i++) {
        struct job *job = queue->jobs[i];
        if (job->node_count)
            job_advance(job, NULL);
        else if (job->name || queue->is_examining || !job_is_examined(job))
            queue->is_examining |= !job->name; /* One at a time, for the controller's sake. */
        else if (job_is_server(job))
            job_advance(job, find_predecessor(job));
    }
}

static void advance(void *part)
{
    struct job_queue *queue = part;
    if (queue->job_count) /* Their logs are looked at with each tick. */
        pace_hold(&queue->host->pace, host_now(queue->host));
    if (job_hangs(&queue->poll, SILENT_TICKS)) {
        mem_set_string(&queue->problem, "squeue does not answer: Slurm's controller may be down");
        queue->has_answer = true;
    }
    if (queue->has_answer) {
        site_set_link(&queue->site,
                      &(struct link_status){.state = LINK_UP, .retry_in_ms = UNKNOWN});
        advance_jobs(queue);
        for (size_t i = 0; i < queue->query_count && !queue->is_examining; i++)
            answer_query(queue, &queue->queries[i]);
        site_tick(&queue->site);
    }
    if (queue->is_cut && !queue->has_warned) {
        const struct placement_options *options = &queue->site.placement->options;
        options->warn(
            options->context,
            "only the first 100 of your Slurm jobs are looked at: name those that you want");
        queue->has_warned = true;
    }
    if (!job_runs(&queue->poll) && is_poll_due(queue))
        poll_queue(queue);
}

static void connect_queue(void *part)
{
    struct job_queue *queue = part;
    queue->has_answer = false;
    for (size_t i = 0; i < queue->job_count; i++)
        job_logs_connect(queue->jobs[i]);
}

static void disconnect_queue(void *part, const struct link_status *status)
{
    struct job_queue *queue = part;
    char *error = mem_printf("its login host %s is out of reach: %s", queue->host->spec->name,
                             status->error ? status->error : "");
    site_set_link(&queue->site, &(struct link_status){status->state, status->failure, error,
                                                      status->retry_in_ms});
    free(error);
}

static bool is_placing(const void *part)
{
    const struct job_queue *queue = part;
    return !queue->has_answer || queue->is_examining;
}

static void free_queue(void *part)
{
    struct job_queue *queue = part;
    for (size_t i = 0; i < queue->job_count; i++)
        job_free(queue->jobs[i]);
    for (size_t i = 0; i < queue->query_count; i++) {
        member_remove(queue->queries[i].stand_in);
        service_spec_clear(queue->queries[i].spec);
        free(queue->queries[i].spec);
    }
    site_clear(&queue->site);
    free(queue->jobs);
    free(queue->queries);
    free(queue->problem);
    free(queue);
}

static const struct part_ops queue_ops = {.free = free_queue,
                                          .connect = connect_queue,
                                          .disconnect = disconnect_queue,
                                          .advance = advance,
                                          .is_placing = is_placing};

static void retry(void *context)
{
    link_retry(((struct job_queue *)context)->host->link);
}

void job_queue_ask_for(struct watched_host *host, const struct service_spec *spec)
{
    struct job_queue *queue = parts_find(&host->parts, &queue_ops);
    if (!host->placement)
        return;
    if (!queue) {
        queue = mem_alloc(1, sizeof *queue);
        *queue = (struct job_queue){
            .host = host, .site = {.placement = host->placement, .retry = retry, .context = queue}};
        parts_add(&host->parts, &queue_ops, queue);
    }
    struct service_spec copy = service_spec_copy(spec);
    ARRAY_PUSH(queue->queries, queue->query_count)->spec = mem_copy(&copy, 1, sizeof copy);
    queue->has_answer = false;
    queue->has_new_query = true;
}

void job_queue_hurry(struct job_queue *queue)
{
    queue->wants_poll = true;
    queue->hurried_until_tick = queue->host->tick + HURRIED_TICKS;
}
