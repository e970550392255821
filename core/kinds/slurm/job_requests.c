/* What can be asked of a job: a requeue, older log, and a shell on a node. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/fetch.h"
#include "core/collect/shell/remote.h"
#include "core/engines/match/secrets.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/slurm/job_log.h"

enum {
    REQUEUE_WITHIN_MS = 60000,
    REACHED_NODES_MAX = 64, /* Of a job. Each costs the login host a session. */
};

/* Each node of a job is asked to restart, and they share one command. */
struct requeue_request {
    LIST_ENTRY(requeue_request) link;
    control_fn *done;
    void *context;
};

static void cancel_requeue(void *work)
{
    LIST_REMOVE((struct requeue_request *)work, link);
    free(work);
}

static void take_requeue(void *context, const struct command_result *result)
{
    struct job *job = context;
    char *said =
        secrets_safe_text(job->queue->host->profiles, result->errors ? result->errors : "");
    struct control_result answer = {.end = result->end == COMMAND_NOT_STARTED ? CONTROL_UNSENT
                                           : result->end != COMMAND_EXITED    ? CONTROL_UNCERTAIN
                                           : result->exit_status              ? CONTROL_FAILED
                                                                              : CONTROL_DONE};
    answer.text = answer.end == CONTROL_DONE ? NULL : *said ? said : "scontrol did not answer";
    job->requeue = NULL;
    job->is_requeued &= answer.end == CONTROL_DONE;
    job_queue_hurry(job->queue);
    while (!LIST_EMPTY(&job->requeue_requests)) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that LIST_REMOVE moves the head. */
        struct requeue_request request = *LIST_FIRST(&job->requeue_requests);
        cancel_requeue(LIST_FIRST(&job->requeue_requests));
        request.done(request.context, &answer);
    }
    free(said);
}

static struct cancellation restart(void *owner, control_fn *done, void *context)
{
    struct job *job = ((struct job_node *)owner)->job;
    struct requeue_request *request = mem_alloc(1, sizeof *request);
    *request = (struct requeue_request){.done = done, .context = context};
    LIST_INSERT_HEAD(&job->requeue_requests, request, link);
    if (!job->requeue) {
        struct strbuf script = {0};
        remote_include(&script, "jobs.sh");
        char *id = job_row_own_id(&job->row);
        strbuf_printf(&script, "slurm scontrol requeue %s\n", id);
        free(id);
        job->is_requeued = true;
        job->requeue = link_run(job->queue->host->link,
                                &(struct command_request){.script = script.data,
                                                          .timeout_ms = REQUEUE_WITHIN_MS,
                                                          .done = take_requeue,
                                                          .context = job});
        strbuf_free(&script);
    }
    return (struct cancellation){cancel_requeue, request};
}

struct page_request {
    const struct job_node *node;
    struct fetch *fetch;
    log_page_fn *done;
    void *context;
};

static void cancel_page(void *work)
{
    fetch_cancel(((struct page_request *)work)->fetch);
    free(work);
}

/* A page with none of the node's lines keeps its outermost ones, so that paging can go on. */
static void take_page(void *context, const struct log_page *page)
{
    struct page_request request = *(struct page_request *)context;
    const struct job_log *log = request.node->main_log;
    struct line_router router = log->router;
    struct log_line *lines = mem_alloc(page->count + 1, sizeof *lines);
    size_t count = 0, task = 0, index = 0;
    free(context);
    for (size_t i = 0; i < page->count; i++) {
        struct log_line line = page->lines[i];
        size_t label = line.redraw ? 0 : line_router_label(&router, line.text, &task);
        if (!line.redraw)
            index = label ? line_router_node_of_task(&router, task)
                          : line_router_guess(&router, line.text);
        line.text += label;
        line.length -= label;
        if (log->owner || log->job->nodes[index] == request.node || slurm_line_read(line.text).news)
            lines[count++] = line;
    }
    struct log_page own = {lines, count, page->exhausted, page->error};
    request.done(request.context, count || page->exhausted ? &own : page);
    free(lines);
}

static struct cancellation fetch_page(void *owner, const struct log_request *wanted,
                                      log_page_fn *done, void *context)
{
    struct job_node *node = owner;
    struct job_log *log = node->main_log;
    const char *run_id = node->member->service.run.id;
    if (!node->name || !log || !is_known(log->begin))
        return member_refuse_page(node->member, "the job has written no log yet", done, context);
    if (wanted->is_previous ? !log->begin : wanted->run_id && !text_equal(wanted->run_id, run_id))
        return member_refuse_page(node->member,
                                  "a requeue truncates a job's log, and a new job has a log of its "
                                  "own: name that job by its id",
                                  done, context);
    struct run_place *place = &log->service.run;
    mem_set_string(&place->id, run_id);
    mem_set_string(&place->name, log->path);
    place->log = &file_log;
    place->begin = log->begin;
    place->end = log->size;
    struct page_request *request = mem_alloc(1, sizeof *request);
    *request = (struct page_request){.node = node, .done = done, .context = context};
    request->fetch = fetch_log(&node->job->fetches, node->job->queue->host->link, &log->service,
                               wanted, take_page, request);
    return (struct cancellation){cancel_page, request};
}

static void add_via(struct host_spec *host, const char *const *words)
{
    char **via = NULL;
    size_t count = 0;
    for (size_t i = 0; i < host->via_count; i++)
        *ARRAY_PUSH(via, count) = host->via[i];
    while (*words)
        *ARRAY_PUSH(via, count) = mem_strdup(*words++);
    free(host->via);
    host->via = via;
    host->via_count = count;
}

/* ssh leaves no trace in the job. Before 22.05, a step of ours would block the job's next one. */
static bool route(void *owner, size_t attempt, struct agent_route *found)
{
    const struct job_node *node = owner;
    const struct job_queue *queue = node->job->queue;
    if (attempt > (queue->can_overlap ? 1U : 0U) || queue->site.link.state != LINK_UP ||
        node->index >= REACHED_NODES_MAX)
        return false;
    found->host = host_spec_copy(queue->host->spec);
    found->is_costly = attempt == 1;
    char *job_id = mem_printf("--jobid=%" PRId64, node->job->row.id);
    if (attempt == 0)
        add_via(&found->host, (const char *[]){"ssh", "-oBatchMode=yes", "-oConnectTimeout=5",
                                               "-oControlPath=none", "--", node->name, "env",
                                               "COLDWATCH_AGENT=1", NULL});
    else
        add_via(&found->host,
                (const char *[]){"srun", "--overlap", "--immediate=10", job_id, "-N1", "-n1", "-w",
                                 node->name, "-J", "coldwatch", "env", "COLDWATCH_AGENT=1", NULL});
    free(job_id);
    return true;
}

static void shell_host(void *owner, struct host_spec *host)
{
    const struct job_node *node = owner;
    *host = host_spec_copy(node->job->queue->host->spec);
    /* ssh joins its words again, so the command that follows is dropped for a login shell. */
    add_via(host, (const char *[]){"sh", "-c", "exec ssh -t -- \"$0\"", node->name, NULL});
}

void job_requests_cancel(struct job *job)
{
    if (job->requeue)
        command_cancel(job->requeue);
    job->requeue = NULL;
}

const struct member_ops job_requests = {restart, fetch_page, route, shell_host};
