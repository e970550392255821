/* One job: whether it is a server, and on which hosts it stands. */
#include "core/kinds/slurm/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/engine_sniffer.h"
#include "core/collect/shell/remote.h"
#include "core/engines/match/secrets.h"

/* How a requeued run ended is shown before the job goes back to the queue. */
enum { END_SHOWN_TICKS = 3 };

struct job *job_new(struct job_queue *queue, const struct service_spec *wanted)
{
    struct job *job = mem_alloc(1, sizeof *job);
    *job = (struct job){.queue = queue, .wanted = wanted};
    return job;
}

/* Gives the member of the node that tells most about the run, and removes the others. */
static struct member *leave_nodes(struct job *job)
{
    size_t kept = 0;
    for (size_t i = 0; i < job->node_count; i++)
        kept = job->nodes[i]->died_first ? i : kept;
    struct member *member = job->node_count ? job->nodes[kept]->member : NULL;
    for (size_t i = 0; i < job->node_count; i++)
        if (i != kept)
            member_remove(job->nodes[i]->member);
    return member;
}

/* The nodes' members must have been removed, which cancels their requests. */
static void free_run(struct job *job)
{
    job_logs_close(job);
    for (size_t i = 0; i < job->node_count; i++) {
        log_parser_free(job->nodes[i]->parser);
        free(job->nodes[i]->name);
        free(job->nodes[i]);
    }
    free(job->run.text);
    job->run.text = NULL;
    job->node_count = 0;
    job->ending = (struct slurm_line){0};
    job->is_step_ended = job->is_requeued = false;
    job->left_tick = 0;
}

void job_free(struct job *job)
{
    mux_stop(&job->queue->host->mux, &job->inquiry);
    member_remove(leave_nodes(job));
    job_requests_cancel(job);
    free_run(job);
    names_clear(&job->script.step_outputs);
    free(job->nodes);
    free(job->logs);
    free(job->row.text);
    free(job->line);
    free(job->name);
    free(job);
}

static void take_script(void *context, char *text, int status)
{
    (void)status;
    struct job *job = context;
    job->script = batch_script_read(job->queue->host->profiles, text);
    job->has_script = true;
}

static void take_log_head(void *context, char *text, int status)
{
    (void)status;
    struct job *job = context;
    struct line_pipeline pipeline;
    struct line_router router = {.node_count = JOB_NODES_MAX, .tasks_per_node = 1};
    engine_sniffer_begin(&pipeline, job->queue->host->profiles);
    for (char *line; (line = strsep(&text, "\n"));) {
        line += line_router_label(&router, line, &(size_t){0});
        line_pipeline_put(&pipeline, line, strlen(line));
    }
    job->script.is_server = engine_sniffer_end(&pipeline);
}

/* A job that is named in full is meant, whatever it runs. */
bool job_is_server(const struct job *job)
{
    return job->script.is_server || !text_is_glob(job->wanted->source) || job->wanted->engine;
}

/* A script that only calls another names no engine, so the job's log is read for one. */
static void sniff(struct job *job)
{
    static const struct job_handlers handlers = {.done = take_log_head};
    struct watched_host *host = job->queue->host;
    const struct names *outputs = &job->script.step_outputs;
    struct names nodes = {0};
    node_list_expand(job->row.node_list, &nodes);
    char *path = output_path(outputs->count ? outputs->items[0] : job->row.output, &job->row,
                             nodes.count ? nodes.items[0] : NULL, 0, 0);
    job->sniffed_tick = job->queue->answered_tick;
    remote_word(mux_job(&host->mux, &job->inquiry, &handlers, job, "slurm_log_head"), path);
    free(path);
    names_clear(&nodes);
}

bool job_is_examined(struct job *job)
{
    static const struct job_handlers handlers = {.done = take_script};
    struct watched_host *host = job->queue->host;
    if (job_runs(&job->inquiry))
        return job_hangs(&job->inquiry, HANG_TICKS);
    int64_t age_ms =
        span_between(host_clock_from_wall(&host->clock, job->row.started_ms), host_now(host));
    if (!job->has_script)
        remote_number(mux_job(&host->mux, &job->inquiry, &handlers, job, "slurm_script"),
                      job->row.id);
    else if (!job_is_server(job) && job->row.stage != JOB_PENDING &&
             job->sniffed_tick != job->queue->answered_tick &&
             (!job->sniffed_tick || (job->row.stage == JOB_RUNNING && age_ms < SNIFFED_AGE_MS)))
        sniff(job);
    return !job_runs(&job->inquiry);
}

size_t job_tasks_per_node(const struct job *job)
{
    size_t tasks = job->run.task_count > 0 ? (size_t)job->run.task_count : 1;
    return job->script.tasks_per_node ? (size_t)job->script.tasks_per_node
                                      : (tasks + job->node_count - 1) / job->node_count;
}

static char *plain_name(const struct job *job)
{
    char *name = secrets_safe_text(job->queue->host->profiles, job->row.name);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '-';
    if (names_check(name, "a name", &(struct error){""}))
        return name;
    free(name);
    return mem_printf("job-%" PRId64, job->row.id);
}

/* Jobs of one name that run side by side are told apart by their ids. */
static void choose_name(struct job *job, const struct job *predecessor)
{
    const struct job_queue *queue = job->queue;
    bool is_listed =
        !job->wanted->discovered && !text_equal(job->wanted->name, job->wanted->source);
    char *name = is_listed ? mem_strdup(job->wanted->name) : plain_name(job);
    bool is_taken = false;
    for (size_t i = 0; i < queue->job_count; i++)
        is_taken |= queue->jobs[i] != predecessor && text_equal(queue->jobs[i]->name, name);
    job->name = is_taken ? mem_printf("%s-%" PRId64, name, job->row.id) : mem_strdup(name);
    free(name);
}

static struct service_spec spec_of(const struct job *job, size_t index, size_t node_count)
{
    const char *login = job->queue->host->spec->name;
    struct service_spec spec = service_spec_copy(job->wanted);
    free(spec.source);
    spec.source = plain_name(job);
    mem_set_string(&spec.name, job->name);
    if (!spec.group && node_count > 1)
        spec.group = mem_strdup(job->name);
    if (!spec.engine && job->script.engine && (!index || !job->script.starts_ray))
        spec.engine = mem_strdup(job->script.engine->name);
    spec.placed = (struct placed_spec){
        .home = mem_strdup(login),
        .target = mem_printf("%s/job:%" PRId64, login, job->row.id),
        .history_name = index ? mem_printf("%s-%zu", spec.source, index) : mem_strdup(spec.source),
        .restart_id = job_row_own_id(&job->row),
        .restart_refusal =
            job->row.is_batch ? NULL : mem_strdup("only a batch job can be requeued"),
    };
    return spec;
}

/* After a requeue, a job is COMPLETING on its old nodes while its row counts the next run. */
static bool has_nodes(const struct job *job)
{
    const struct job_row *row = &job->row;
    bool is_clearing = row->stage == JOB_COMPLETING && job->run.text &&
                       (row->restarts != job->run.restarts || !job->nodes[0]->name);
    return row->stage != JOB_PENDING && !is_clearing && *row->node_list &&
           is_known(row->started_ms);
}

/* A member that is replaced is removed, with its requests, before what it stood for is freed. */
static void place(struct job *job, struct job *former)
{
    struct job_queue *queue = job->queue;
    struct names names = {0};
    struct job_node **nodes = NULL;
    size_t count = 0;
    if (has_nodes(job))
        node_list_expand(job->row.node_list, &names);
    struct member *replaced = former ? leave_nodes(former) : NULL;
    do {
        struct job_node *node = mem_alloc(1, sizeof *node);
        *node = (struct job_node){.job = job,
                                  .index = count,
                                  .name = names.count ? mem_strdup(names.items[count]) : NULL};
        struct service_spec spec = spec_of(job, count, names.count);
        struct node *host = node->name ? site_hold_node(&queue->site, node->name)
                                       : site_hold_login(&queue->site, queue->host);
        node->member = member_new(host, &spec, &job_requests, node, count ? NULL : replaced);
        *ARRAY_PUSH(nodes, count) = node;
        service_spec_clear(&spec);
    } while (count < names.count);
    if (former)
        free_run(former);
    free(job->nodes);
    job->nodes = nodes;
    job->node_count = count;
    job_row_parse(job->line, &job->run);
    job_logs_open(job);
    names_clear(&names);
}

static bool is_requeued(const struct job *job)
{
    return job->row.stage == JOB_PENDING ||
           (is_known(job->row.restarts) && job->row.restarts != job->run.restarts);
}

void job_advance(struct job *job, struct job *predecessor)
{
    int64_t tick = job->queue->host->tick;
    if (!job->name) {
        choose_name(job, predecessor);
        place(job, predecessor);
    } else if (!job->nodes[0]->name) {
        if (has_nodes(job))
            place(job, job);
    } else if (is_requeued(job) && job->left_tick && tick >= job->left_tick + END_SHOWN_TICKS &&
               job_logs_are_read(job, job->left_tick)) {
        place(job, job);
    }
    if (job->row.stage == JOB_CONFIGURING ||
        (job->run.stage == JOB_CONFIGURING && !is_requeued(job))) {
        free(job->run.text);
        job_row_parse(job->line, &job->run); /* Its start time moves until its nodes are up. */
    }
    bool has_left = job->row.stage == JOB_OVER || (job->nodes[0]->name && is_requeued(job));
    job->left_tick = !has_left ? 0 : job->left_tick ? job->left_tick : tick;
    if (!job->nodes[0]->member->service.is_state_sent)
        job_report(job); /* A run is known before its first line. */
    job_logs_advance(job);
    job_report(job);
}
