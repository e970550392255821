#include "core/sources/demo/sim_watch.h"

#include "core/base/mem.h"
#include "core/engines/match/secrets.h"
#include "core/logtext/line_splitter.h"
#include "core/sources/demo/sim_log.h"
#include "core/sources/demo/sim_samples.h"
#include "core/sources/demo/sim_story.h"
#include "core/sources/demo/sim_text.h"
#include "core/store/history.h"

enum { HOUR_S = 3600, BUSY_INSPECT_MS = 2000, CALM_INSPECT_MS = 15000 };

/* What is older than this at the opening is sampled less often, so that the first frame is soon. */
enum { DISTANT_MS = -6000, DISTANT_SAMPLE_MS = 2000, DISTANT_INSPECT_MS = 8000 };

static struct service_spec make_spec(const struct sim_node *node)
{
    const struct sim_deployment *deployment = node->deployment;
    const struct deployment_plan *plan = &deployment->plan;
    struct service_spec spec = {.name = mem_strdup(plan->service), .kind = plan->kind};
    if (plan->kind == SERVICE_LOG) {
        spec.source = mem_printf("/srv/%s.log", plan->service);
        spec.start = mem_printf("/srv/run_%s.sh", plan->service);
        spec.process = mem_strdup(plan->model->path);
    } else {
        spec.source =
            mem_printf("%s%s", plan->service, plan->kind == SERVICE_UNIT ? ".service" : "");
    }
    if (plan->kind == SERVICE_POD) {
        free(spec.name);
        spec.name = mem_printf("%s-%d", plan->service, node->rank);
        spec.placed = (struct placed_spec){.home = mem_strdup("k8s:llm"),
                                           .target = mem_printf("k8s:llm/%s", spec.name)};
    } else if (plan->kind == SERVICE_JOB) {
        spec.placed = (struct placed_spec){
            .home = mem_strdup("login"),
            .target = mem_printf("login/job:%zu", 48213 + deployment->nodes[0].host)};
    }
    if (plan->group && deployment->filler)
        spec.group = mem_printf("%s-%zu", plan->group, deployment->nodes[0].host + 1);
    else
        spec.group = mem_strdup(plan->group);
    for (size_t i = 0; i < SIM_EXPECT_MAX && plan->expect[i][0]; i++)
        expectations_set(&spec.expect, &spec.expect_count, plan->expect[i][0], plan->expect[i][1]);
    return spec;
}

void sim_watch_declare(const struct simulation *simulation, const struct sim_node *node)
{
    char *tag = mem_strdup(node->deployment->plan.tag);
    struct host_event host = {.name = node->name, .tags = &tag, .tag_count = 1, .simulated = true};
    sim_send(simulation, node, (struct event){.kind = EVENT_HOST, .host = host});
    free(tag);
    struct service_spec spec = make_spec(node);
    sim_send(simulation, node, (struct event){.kind = EVENT_SERVICE, .service = &spec});
    service_spec_clear(&spec);
}

/* The caller frees it. */
static char *command_line(const struct simulation *simulation, const struct sim_node *node)
{
    struct strbuf text = {0};
    struct utterance command = {.text = node->deployment->plan.playbook->command_line, .gpus = 1};
    sim_text_expand(simulation, node, &node->run, &command, &text);
    secrets_mask(simulation->profiles, NULL, &text);
    return strbuf_take(&text);
}

static void describe_exit(const struct sim_node *node, struct unit_state *unit)
{
    int signal = node->deployment->plan.playbook->crash_signal;
    if (!node->progress.crashed) {
        unit->exit_status = 0;
    } else if (signal) {
        unit->exit_signal = signal;
        unit->result = node->progress.oom_killed ? "oom-kill" : "signal";
    } else {
        unit->exit_status = 1;
        unit->result = "exit-code";
    }
}

static void describe_scheduling(const struct sim_node *node, struct unit_state *unit)
{
    const struct deployment_plan *plan = &node->deployment->plan;
    const struct fault *fault = node->run.number > 1 ? plan->relapse : plan->fault;
    unit->limit_ms = plan->limit_s * INT64_C(1000);
    if (!fault || !fault->scheduler_says || sim_is_running(node) ||
        (node->run.number && !node->progress.crashed))
        return;
    unit->problem = fault->scheduler_says;
    unit->cause = fault->scheduler_cause;
    if (!node->run.number)
        unit->activity = UNIT_QUEUED;
}

static void send_unit(const struct simulation *simulation, struct sim_node *node)
{
    const struct sim_run *run = &node->run;
    char *command = command_line(simulation, node);
    struct unit_state unit = {.activity = node->activity,
                              .run_id = run->number ? run->id : NULL,
                              .started_ms = run->number ? run->started_ms : UNKNOWN,
                              .ended_ms = run->number ? run->ended_ms : UNKNOWN,
                              .main_pid = sim_is_running(node) ? run->pid : UNKNOWN,
                              .exit_status = UNKNOWN,
                              .exit_signal = UNKNOWN,
                              .result = "success",
                              .restarts = node->restarts,
                              .command_line = command,
                              .environment = node->oddity.environment
                                                 ? node->oddity.environment
                                                 : "NCCL_SOCKET_IFNAME=bond0\n"};
    if (run->number && !sim_is_running(node))
        describe_exit(node, &unit);
    describe_scheduling(node, &unit);
    sim_send(simulation, node, (struct event){.kind = EVENT_UNIT, .unit = unit});
    free(command);
    node->told_run = run->number;
    node->told_activity = node->activity;
}

struct kernel_sender {
    const struct simulation *simulation;
    const struct sim_node *node;
    int64_t written_ms;
};

static void send_kernel_line(void *context, const struct split_line *line)
{
    const struct kernel_sender *sender = context;
    struct kernel_event kernel = {strbuf_text(line->text), sender->written_ms};
    sim_send(sender->simulation, sender->node,
             (struct event){.kind = EVENT_KERNEL_LINE, .kernel = kernel});
}

static void send_kernel(const struct simulation *simulation, const struct sim_node *node,
                        const struct utterance *utterance)
{
    if (!utterance->text)
        return;
    struct strbuf text = {0};
    struct kernel_sender sender = {simulation, node, utterance->at_ms};
    struct line_splitter splitter = {.take = send_kernel_line, .context = &sender};
    sim_text_expand(simulation, node, &node->run, utterance, &text);
    line_splitter_feed(&splitter, strbuf_text(&text), text.length);
    line_splitter_finish(&splitter);
    line_splitter_clear(&splitter);
    strbuf_free(&text);
}

static void attach(struct simulation *simulation, struct sim_node *node)
{
    node->link_is_up = true;
    node->sampled_ms = simulation->now_ms;
    sim_send(simulation, node,
             (struct event){.kind = EVENT_LINK, .link = {LINK_UP, .retry_in_ms = UNKNOWN}});
    sim_samples_send_info(simulation, node);
    sim_send(simulation, node, (struct event){.kind = EVENT_SERVICES_LISTED});
    send_kernel(simulation, node,
                &(struct utterance){.text = node->oddity.old_kernel_line,
                                    .gpus = 1,
                                    .at_ms = simulation->now_ms - 3 * HOUR_S * 1000});
    send_unit(simulation, node);
    sim_log_publish(simulation, node);
    sim_send(simulation, node, (struct event){.kind = EVENT_LOG_ACCESS});
    sim_samples_send(simulation, node, true);
}

static void lose_link(const struct simulation *simulation, struct sim_node *node)
{
    struct link_status link = {LINK_DOWN, LINK_FAILURE_LOST,
                               "the host stopped answering; check its power and network", UNKNOWN};
    node->link_is_up = false;
    sim_send(simulation, node, (struct event){.kind = EVENT_LINK, .link = link});
}

/* Hosts take turns within the second, so that a large fleet's load is even. */
static bool sample_is_due(const struct sim_node *node, int64_t now_ms)
{
    int64_t turn = node->deployment->filler ? (int64_t)node->host : 0;
    return (now_ms + turn * SIM_TICK_MS) % (now_ms < DISTANT_MS ? DISTANT_SAMPLE_MS : 1000) == 0;
}

static bool inspection_is_due(const struct sim_node *node, int64_t now_ms)
{
    int64_t busy_ms = now_ms < DISTANT_MS ? DISTANT_INSPECT_MS : BUSY_INSPECT_MS;
    bool calm = sim_is_serving(node) && node->inspected_ms >= node->run.ready_ms;
    return now_ms - node->inspected_ms >= (calm ? CALM_INSPECT_MS : busy_ms);
}

void sim_watch_tick(struct simulation *simulation, struct sim_node *node)
{
    if (node->unreachable) {
        if (node->link_is_up)
            lose_link(simulation, node);
        return;
    }
    if (!node->link_is_up) {
        attach(simulation, node);
        return;
    }
    bool changed = node->told_run != node->run.number || node->told_activity != node->activity;
    if (node->told_run != node->run.number) {
        node->told_utterances = 0;
        send_unit(simulation, node);
    }
    send_kernel(simulation, node, &node->kernel);
    node->kernel.text = NULL;
    sim_log_publish(simulation, node);
    if (node->told_activity != node->activity)
        send_unit(simulation, node);
    if (changed || sample_is_due(node, simulation->now_ms))
        sim_samples_send(simulation, node, changed || inspection_is_due(node, simulation->now_ms));
}

static void feed_parser(void *parser, const struct log_line *line)
{
    log_parser_feed(parser, line);
}

/* A worker never says that it is ready, so the story's own time counts. */
static void send_past_start(const struct simulation *simulation, const struct sim_node *node)
{
    const struct sim_run *run = &node->run;
    struct log_parser *parser = log_parser_new(simulation->profiles, NULL, NULL);
    char *command = command_line(simulation, node);
    log_parser_set_command_line(parser, command);
    free(command);
    for (size_t i = 0; i < run->said_before_ready; i++)
        if (run->said[i].done <= 1 || run->said[i].done == run->said[i].total) /* A bar's ends. */
            sim_log_read(simulation, node, run, i, i + 1, feed_parser, parser);
    struct start_outcome outcome = {"earlier", run->started_ms,
                                    simulation->wall_ms + run->started_ms, run->ready_ms,
                                    .ready = true};
    struct past_start start;
    if (history_describe_start(&outcome, log_parser_summary(parser), &start)) {
        sim_send(simulation, node, (struct event){.kind = EVENT_PAST_START, .past_start = &start});
        past_start_clear(&start);
    }
    log_parser_free(parser);
}

void sim_watch_send_history(const struct simulation *simulation, struct sim_deployment *deployment)
{
    if (deployment->history_sent)
        return;
    deployment->history_sent = true;
    struct deployment_plan plan = deployment->plan;
    struct sim_model model = *plan.model;
    if (plan.previous_context)
        model.context = plan.previous_context;
    plan.model = &model;
    plan.age_s += 26 * HOUR_S;
    plan.fault = NULL;
    plan.oddity = (struct oddity){0};
    for (size_t i = deployment->node_count; i < (size_t)sim_node_count(deployment); i++)
        plan.hosts[i] = "";
    plan.absent_nodes = 0;
    struct sim_deployment *earlier = story_new(&plan, deployment->nodes[0].host);
    story_catch_up(earlier, simulation->now_ms);
    for (size_t i = 0; i < deployment->node_count; i++)
        send_past_start(simulation, &earlier->nodes[i]);
    story_free(earlier);
}
