/* The parsers of what Kubernetes and Slurm say. */
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/pod_command.h"
#include "core/kinds/kubernetes/pod_state.h"
#include "core/kinds/kubernetes/stamped_lines.h"
#include "core/kinds/kubernetes/workloads.h"
#include "core/kinds/slurm/batch_script.h"
#include "core/kinds/slurm/job_lines.h"
#include "tests/fuzz/fuzz.h"

/* The text is a pod, with its events under "events". */
void fuzz_pod(char *text, size_t length)
{
    static struct jsonfile *workloads;
    workloads = workloads ? workloads : workloads_load();
    cJSON *pod = cJSON_ParseWithLength(text, length);
    struct membership membership = membership_of(workloads, pod);
    struct pod_command command = pod_command_read(fuzz_profiles(), pod, &(struct service_spec){0});
    struct pod_events events = {0};
    const cJSON *listed = api_find(pod, "events");
    FOR_EACH_ITEM(event, listed)
    {
        pod_events_add(&events, event, "server");
    }
    struct pod_state state =
        pod_state_read(pod, "server", &events, &(struct pod_memory){UNKNOWN, UNKNOWN});
    REQUIRE(state.restart_count >= 0 && state.run.unit.limit_ms >= 0 &&
            state.run.unit.queue_ms >= 0);
    fuzz_require_clean(membership.workload);
    fuzz_require_clean(membership.group);
    fuzz_require_clean(membership.history_name);
    pod_command_clear(&command);
    membership_clear(&membership);
    cJSON_Delete(pod);
}

static void count_line(void *count, int64_t wall_ns, const char *bytes, size_t length)
{
    REQUIRE(wall_ns > 0 && !memchr(bytes, '\n', length));
    ++*(size_t *)count;
}

static void feed_stamped(void *lines, const char *bytes, size_t length)
{
    stamped_lines_feed(lines, bytes, length);
}

/* A resumed stream that brings the same lines again never gives more than the first did. */
void fuzz_pod_log(char *text, size_t length)
{
    size_t count = 0;
    struct stamped_lines lines = {.take = count_line, .context = &count};
    fuzz_in_pieces(text, length, 1 + length % 13, feed_stamped, &lines);
    size_t first = count;
    stamped_lines_resume(&lines);
    stamped_lines_feed(&lines, text, length);
    REQUIRE(lines.stage == STAMPED_NEW && count <= 2 * first);
    stamped_lines_clear(&lines);
}

static void read_row(const char *line, const struct batch_script *script)
{
    struct job_row row;
    struct names nodes = {0};
    if (!job_row_parse(line, &row))
        return;
    node_list_expand(row.node_list, &nodes);
    REQUIRE(nodes.count <= JOB_NODES_MAX && row.limit_ms >= 0);
    for (size_t i = 0; i < nodes.count; i++)
        REQUIRE(text_is_clean(nodes.items[i]) && nodes.items[i][0] != '-');
    free(output_path(row.output, &row, nodes.count ? nodes.items[0] : NULL, 1, 8));
    for (size_t i = 0; i < script->step_outputs.count; i++)
        free(output_path(script->step_outputs.items[i], &row, NULL, 0, 0));
    names_clear(&nodes);
    free(row.text);
}

/* The text is read as a batch script, and each line as a row of squeue and as a line of a log. */
void fuzz_slurm(char *text, size_t length)
{
    struct batch_script script = batch_script_read(fuzz_profiles(), text);
    struct line_router router = {.node_count = 1 + length % 4, .tasks_per_node = 1 + length % 3};
    for (char *line; (line = tokens_line(&text));) {
        size_t task = 0;
        read_row(line, &script);
        REQUIRE(line_router_label(&router, line, &task) <= strlen(line));
        REQUIRE(line_router_node_of_task(&router, task) < router.node_count);
        REQUIRE(line_router_guess(&router, line) < router.node_count);
        slurm_line_read(line);
    }
    names_clear(&script.step_outputs);
}
