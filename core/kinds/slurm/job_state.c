/* A job's row and Slurm's lines in its log -> the state of each of its nodes. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/run/log_parser.h"
#include "core/kinds/slurm/job.h"

enum { SIGNAL_KILL = 9, SIGNAL_TERM = 15 };

static const struct job_node *first_dead(const struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i]->died_first)
            return job->nodes[i];
    return NULL;
}

static bool has_lost_node(const struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i]->death.news == SLURM_NODE_FAILED)
            return true;
    return false;
}

/* Why the whole job ended: by its state, or sooner and also for a requeue, by its log. */
static enum cause cause_of_job(const struct job *job)
{
    const char *state = job->row.state;
    if (text_equal(state, "TIMEOUT") || text_equal(state, "DEADLINE"))
        return CAUSE_TIME_LIMIT;
    if (text_equal(state, "NODE_FAIL") || text_equal(state, "BOOT_FAIL"))
        return CAUSE_NODE_LOST;
    return text_equal(state, "PREEMPTED") ? CAUSE_PREEMPTED : job->ending.cause;
}

bool job_doubts_a_node(const struct job *job)
{
    return job->node_count > 1 && cause_of_job(job) == CAUSE_NODE_LOST && !has_lost_node(job);
}

void job_take_slurm_line(struct job *job, const struct slurm_line *said, int64_t written_ms)
{
    if (said->news == SLURM_REMARK)
        return;
    job->queue->wants_poll |= job->nodes[0]->member->service.is_access_sent;
    job->is_step_ended |= said->news == SLURM_STEP_ENDED;
    if (said->news == SLURM_JOB_ENDED || (said->news == SLURM_STEP_ENDED && said->cause))
        job->ending = *said;
    bool is_killed = said->exit_signal == SIGNAL_TERM || said->exit_signal == SIGNAL_KILL;
    bool is_expected = job->ending.news || job->is_requeued ||
                       (job->is_step_ended && is_killed && !first_dead(job));
    for (size_t i = 0; i < job->node_count; i++) {
        struct job_node *node = job->nodes[i];
        if (!text_equal(node->name, said->node) ||
            (said->news == SLURM_TASK_ENDED && (node->death.news || is_expected)))
            continue;
        node->died_first |= !first_dead(job);
        node->death = *said;
        node->died_ms = written_ms;
    }
}

static void report_node(struct job_node *node);

/* A script may run srun again. A dump of arguments after a task's death is such a new attempt. */
void job_node_take_line(struct job_node *node, struct log_line *line)
{
    struct watched_service *service = &node->member->service;
    if (node->death.news == SLURM_TASK_ENDED && line->origin == LOG_FROM_SERVICE) {
        node->parser = node->parser ? node->parser : service_new_parser(service);
        log_parser_feed(node->parser, line);
        if (log_parser_summary(node->parser)->arg_count) {
            report_node(node);
            log_parser_free(node->parser);
            node->parser = NULL;
            node->attempt++;
            node->death.news = SLURM_NONE;
            node->died_first = node->job->is_step_ended = false;
            report_node(node);
        }
    }
    service_send_line(service, line);
}

static int64_t local_ms(const struct job *job, int64_t wall_ms)
{
    return is_known(wall_ms) ? host_clock_from_wall(&job->queue->host->clock, wall_ms) : UNKNOWN;
}

static void read_queued(const struct job *job, struct unit_state *unit, struct strbuf *words)
{
    const struct job_row *row = &job->row;
    int64_t wait_ms = span_between(host_now(job->queue->host), local_ms(job, row->started_ms));
    unit->activity = UNIT_QUEUED;
    unit->started_ms = local_ms(job, row->submitted_ms);
    unit->restarts = row->restarts;
    strbuf_printf(words, "job %" PRId64 " is pending%s%s", row->id, *row->reason ? ": " : "",
                  row->reason);
    if (row->stage == JOB_PENDING && wait_ms > 0)
        strbuf_printf(words, "; estimated start %s", format_local(row->started_ms).text);
}

static void read_death(const struct job_node *node, struct unit_state *unit, struct strbuf *words)
{
    const struct slurm_line *death = &node->death;
    unit->activity = UNIT_FAILED;
    unit->ended_ms = is_known(node->died_ms) ? node->died_ms : unit->ended_ms;
    unit->exit_status = death->exit_status;
    unit->exit_signal = death->exit_signal;
    unit->cause = death->news == SLURM_NODE_FAILED ? CAUSE_NODE_LOST : death->cause;
    if (unit->cause == CAUSE_HOST_OOM) {
        strbuf_puts(words, "Slurm killed its task for exceeding the job's memory");
    } else if (!unit->cause && !node->died_first &&
               (death->exit_signal == SIGNAL_TERM || death->exit_signal == SIGNAL_KILL)) {
        unit->cause = CAUSE_PEER_LOST;
        strbuf_puts(words, "Slurm ended it after another task had died");
    } else if (death->exit_signal == SIGNAL_TERM) {
        unit->cause = CAUSE_WORKER_DIED;
        strbuf_puts(words, "its task was terminated while the job ran");
    }
}

/* For a node that has no death of its own. */
static void read_end(const struct job *job, struct unit_state *unit, struct strbuf *words)
{
    const struct job_row *row = &job->row;
    const struct job_node *dead = first_dead(job);
    bool has_failed = row->stage == JOB_OVER && !job_row_ended_well(row);
    unit->cause = cause_of_job(job);
    unit->activity = has_failed || unit->cause ? UNIT_FAILED : UNIT_INACTIVE;
    if (dead && (unit->cause == CAUSE_NODE_LOST || (has_failed && !unit->cause))) {
        unit->cause = CAUSE_PEER_LOST;
        strbuf_printf(words, "Slurm ended the job after the failure on %s", dead->name);
    } else if (unit->cause == CAUSE_TIME_LIMIT && job->run.limit_ms) {
        strbuf_printf(words, "it was %s", format_span(job->run.limit_ms).text);
    } else if (text_equal(row->state, "OUT_OF_MEMORY")) {
        unit->cause = CAUSE_HOST_OOM;
    } else if (has_failed && !unit->cause) {
        unit->exit_status = row->exit_status;
        unit->exit_signal = row->exit_signal;
    }
}

static void read_run(const struct job_node *node, struct unit_state *unit, struct strbuf *words)
{
    const struct job *job = node->job;
    const struct job_row *run = &job->run, *row = &job->row;
    bool is_over = job->left_tick || job->ending.cause;
    unit->started_ms = node->attempt ? UNKNOWN : local_ms(job, run->started_ms);
    unit->queue_ms = span_between(run->submitted_ms, run->started_ms);
    unit->queue_ms = is_known(unit->queue_ms) ? unit->queue_ms : 0;
    unit->restarts = (run->restarts > 0 ? run->restarts : 0) + node->attempt;
    if (row->stage == JOB_OVER)
        unit->ended_ms = local_ms(job, row->ended_ms);
    else if (is_over || node->death.news)
        unit->ended_ms = is_known(node->member->service.state.ended_ms)
                             ? node->member->service.state.ended_ms
                             : host_now(job->queue->host);
    if (node->death.news) {
        read_death(node, unit, words);
    } else if (is_over) {
        read_end(job, unit, words);
    } else if (job->is_requeued || (job->ending.news && !job->ending.cause)) {
        unit->activity = UNIT_STOPPING;
    } else if (row->stage == JOB_SUSPENDED) {
        unit->activity = UNIT_QUEUED;
        strbuf_printf(words, "Slurm has suspended job %" PRId64, row->id);
    } else if (row->stage == JOB_CONFIGURING) {
        unit->stage = PHASE_INIT;
        strbuf_puts(words, "its nodes are being set up");
    }
}

static void report_node(struct job_node *node)
{
    const struct job *job = node->job;
    struct unit_state unit = unit_state_blank(UNIT_ACTIVE);
    struct strbuf words = {0}, run_id = {0};
    if (node->name)
        strbuf_printf(&run_id, "%" PRId64 "@%" PRId64 ".%" PRId64, job->run.id,
                      job->run.started_ms / 1000, node->attempt);
    else
        strbuf_printf(&run_id, "%" PRId64 "+%" PRId64, job->run.id,
                      job->run.restarts > 0 ? job->run.restarts : 0);
    if (node->name)
        read_run(node, &unit, &words);
    else if (job->row.stage == JOB_OVER)
        read_end(job, &unit, &words);
    else
        read_queued(job, &unit, &words);
    unit.limit_ms = job->row.limit_ms;
    unit.run_id = run_id.data;
    unit.problem = words.data;
    member_report(node->member, &unit);
    strbuf_free(&words);
    strbuf_free(&run_id);
}

void job_report(struct job *job)
{
    /* Which node was lost is asked for at once, and the answer is worth the wait. */
    const struct job_queue *queue = job->queue;
    bool awaits_node =
        job_doubts_a_node(job) && (!queue->asked_for_nodes || job_runs(&queue->poll));
    job->queue->wants_poll |= awaits_node && !queue->asked_for_nodes;
    for (size_t i = 0; i < job->node_count; i++) {
        struct watched_service *service = &job->nodes[i]->member->service;
        char *problem = NULL;
        if (job->queue->problem && !job->left_tick)
            service_report_problem(service, "%s", job->queue->problem);
        else if (!awaits_node || !service->is_state_sent)
            report_node(job->nodes[i]);
        if (job_logs_access(job->nodes[i], &problem) && !awaits_node)
            service_send_access(service, problem, false);
        free(problem);
    }
}
