#include <stdio.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/sources/demo/sim_story.h"
#include "core/sources/demo/sim_watch.h"

/* A start that is younger than this was watched from its beginning. */
enum { WATCHED_START_S = 600, WATCHED_SERVING_S = 30 };

static const struct scenario *find_scenario(const char *name, struct error *error)
{
    const char **names = mem_alloc(scenario_count, sizeof *names);
    for (size_t i = 0; i < scenario_count; i++)
        names[i] = scenarios[i].name;
    int index = name ? text_index(name, names, scenario_count) : 0;
    if (index < 0)
        error_write(error,
                    "there is no scenario \"%s\"; did you mean \"%s\"? `coldwatch demo --help` "
                    "lists them",
                    name, text_nearest(name, names, scenario_count));
    free(names);
    return index < 0 ? NULL : &scenarios[index];
}

static int64_t attach_time_ms(const struct sim_deployment *deployment)
{
    const struct deployment_plan *plan = &deployment->plan;
    if (deployment->filler)
        return 0;
    if (plan->age_s <= WATCHED_START_S)
        return plan->age_s * INT64_C(-1000);
    int fault_s = plan->fault && plan->fault->at_s < 0 ? plan->fault->at_s : 0;
    return (fault_s - WATCHED_SERVING_S) * INT64_C(1000);
}

/* Unless its hosts would be more than the limit. */
static void add_deployment(struct simulation *simulation, const struct deployment_plan *plan,
                           bool filler, size_t host_limit)
{
    struct sim_deployment *deployment = story_new(plan, simulation->node_count);
    if (simulation->node_count + deployment->node_count > host_limit) {
        story_free(deployment);
        return;
    }
    deployment->filler = filler;
    deployment->attach_ms = attach_time_ms(deployment);
    if (deployment->attach_ms - SIM_TICK_MS < simulation->now_ms)
        simulation->now_ms = deployment->attach_ms - SIM_TICK_MS;
    *ARRAY_PUSH(simulation->deployments, simulation->deployment_count) = deployment;
    for (size_t i = 0; i < deployment->node_count; i++) {
        struct sim_node *node = &deployment->nodes[i];
        if (filler)
            snprintf(node->name, sizeof node->name, "node%0*zu", host_limit < 1000 ? 3 : 4,
                     node->host + 1);
        else
            text_copy(node->name, sizeof node->name, plan->hosts[i]);
        *ARRAY_PUSH(simulation->nodes, simulation->node_count) = node;
    }
}

struct simulation *simulation_new(const struct demo_options *options,
                                  const struct profiles *profiles, int64_t wall_ms,
                                  struct event_sink sink, struct error *error)
{
    const struct scenario *scenario = find_scenario(options->scenario, error);
    if (!scenario)
        return NULL;
    if (options->hosts > DEMO_HOSTS_MAX) {
        error_write(error, "the demo simulates at most %s hosts",
                    format_count(DEMO_HOSTS_MAX).text);
        return NULL;
    }
    struct simulation *simulation = mem_alloc(1, sizeof *simulation);
    *simulation = (struct simulation){.profiles = profiles, .sink = sink, .wall_ms = wall_ms};
    for (const struct deployment_plan *plan = scenario->plans; plan->service; plan++)
        add_deployment(simulation, plan, false, options->hosts ? options->hosts : SIZE_MAX);
    simulation->scripted_count = simulation->deployment_count;
    if (!simulation->node_count) {
        error_write(error, "the scenario \"%s\" needs more hosts than %zu; leave out --hosts",
                    scenario->name, options->hosts);
        simulation_free(simulation);
        return NULL;
    }
    for (size_t number = 0; simulation->node_count < options->hosts; number++) {
        struct deployment_plan plan =
            scenario_filler(number, options->hosts - simulation->node_count);
        add_deployment(simulation, &plan, true, options->hosts);
    }
    return simulation;
}

void simulation_free(struct simulation *simulation)
{
    if (!simulation)
        return;
    for (size_t i = 0; i < simulation->deployment_count; i++)
        story_free(simulation->deployments[i]);
    free(simulation->deployments);
    free(simulation->nodes);
    strbuf_free(&simulation->csv);
    free(simulation);
}

static void tick_deployment(struct simulation *simulation, struct sim_deployment *deployment)
{
    if (simulation->now_ms == deployment->attach_ms) {
        story_catch_up(deployment, simulation->now_ms);
        /* The history of a thousand serving hosts can wait until one of them is restarted. */
        deployment->history_wanted = !deployment->filler || !sim_is_serving(&deployment->nodes[0]);
    }
    if (deployment->history_wanted)
        sim_watch_send_history(simulation, deployment);
    story_tick(deployment, simulation->now_ms);
    for (size_t i = 0; i < deployment->node_count; i++)
        sim_watch_tick(simulation, &deployment->nodes[i]);
}

static void begin_tick(struct simulation *simulation)
{
    simulation->now_ms += SIM_TICK_MS;
    simulation->played_count = 0;
    simulation->due_count =
        simulation->now_ms < 0 ? simulation->scripted_count : simulation->deployment_count;
    if (!simulation->declared_count)
        event_send(simulation->sink,
                   &(struct event){.kind = EVENT_CLOCK,
                                   .at_ms = simulation->now_ms,
                                   .clock = {.wall_ms = simulation->wall_ms + simulation->now_ms}});
}

/* A fleet is declared before any of it connects, so that its view keeps its shape. */
static bool declare_next(struct simulation *simulation)
{
    const struct sim_deployment *last = simulation->deployments[simulation->due_count - 1];
    if (simulation->declared_count > last->nodes[last->node_count - 1].host)
        return false;
    sim_watch_declare(simulation, simulation->nodes[simulation->declared_count++]);
    return true;
}

bool simulation_step(struct simulation *simulation, int64_t to_ms)
{
    if (simulation->played_count == simulation->due_count) {
        if (simulation->now_ms + SIM_TICK_MS > to_ms)
            return false;
        begin_tick(simulation);
    }
    if (declare_next(simulation))
        return true;
    struct sim_deployment *deployment = simulation->deployments[simulation->played_count++];
    if (simulation->now_ms >= deployment->attach_ms)
        tick_deployment(simulation, deployment);
    return true;
}

void simulation_advance(struct simulation *simulation, int64_t to_ms)
{
    while (simulation_step(simulation, to_ms))
        continue;
}

bool simulation_control(struct simulation *simulation, struct service_id id, enum action_verb verb,
                        struct error *error)
{
    struct sim_node *node = simulation->nodes[id.host];
    if (!node->link_is_up)
        return error_set(error, "%s cannot be reached", node->name);
    node->deployment->history_wanted = true;
    story_control(node, verb, simulation->now_ms);
    return true;
}
