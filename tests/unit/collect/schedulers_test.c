/* What the real test clusters cannot be made to say: other versions, operators and orders. */
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/unknown.h"
#include "core/kinds/kubernetes/pod_command.h"
#include "core/kinds/kubernetes/pod_state.h"
#include "core/kinds/kubernetes/stamped_lines.h"
#include "core/kinds/kubernetes/workloads.h"
#include "core/kinds/slurm/batch_script.h"
#include "core/kinds/slurm/job_lines.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

/* Reads JSON that is written with ` for its quotes. */
static cJSON *parse(const char *text)
{
    char *json = mem_strdup(text);
    for (char *quote = json; (quote = strchr(quote, '`'));)
        *quote = '"';
    cJSON *object = cJSON_Parse(json);
    assert_non_null(object);
    free(json);
    return object;
}

static void labels_and_owners_give_membership(void **state)
{
    (void)state;
    static const struct {
        const char *labels, *owner_kind, *workload, *group, *history;
        enum role role;
        bool can_restart;
    } cases[] = {
        {"`pod-template-hash`:`5d9`", "ReplicaSet", "llm", NULL, "llm", ROLE_NONE, true},
        {"`apps.kubernetes.io/pod-index`:`1`", "StatefulSet", "llm-5d9", "llm-5d9", "llm-5d9-1",
         ROLE_NONE, true},
        {"`leaderworkerset.sigs.k8s.io/name`:`k2`,`leaderworkerset.sigs.k8s.io/group-index`:`3`,"
         "`leaderworkerset.sigs.k8s.io/worker-index`:`1`,`llm-d.ai/role`:`decode`",
         "StatefulSet", "k2", "k2-3", "k2-1", ROLE_DECODE, true},
        {"`ray.io/cluster`:`rc`,`ray.io/group`:`gpu`", "RayCluster", "rc", "rc", "rc-gpu",
         ROLE_NONE, false},
        {"`jobset.sigs.k8s.io/jobset-name`:`js`,`jobset.sigs.k8s.io/replicatedjob-name`:`prefill`",
         "Job", "js", "js", "js-prefill", ROLE_PREFILL, false},
        {"`nvidia.com/dynamo-graph-deployment-name`:`g`,`nvidia.com/"
         "dynamo-component-type`:`frontend`,`pod-template-hash`:`5d9`",
         "ReplicaSet", "llm", NULL, "llm", ROLE_ROUTER, true},
        {"", "SomeOperator", "llm-5d9", NULL, "llm-5d9", ROLE_NONE, false},
    };
    struct jsonfile *workloads = workloads_load();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = mem_printf("{`metadata`:{`name`:`p`,`labels`:{%s},`ownerReferences`:[{`kind`:`"
                                "%s`,`name`:`llm-5d9`,`controller`:true}]}}",
                                cases[i].labels, cases[i].owner_kind);
        cJSON *pod = parse(text);
        struct membership found = membership_of(workloads, pod);
        assert_string_equal(found.workload, cases[i].workload);
        assert_string_equal(found.group ? found.group : "", cases[i].group ? cases[i].group : "");
        assert_string_equal(found.history_name, cases[i].history);
        assert_int_equal(found.role, cases[i].role);
        assert_int_equal(!found.restart_refusal, cases[i].can_restart);
        membership_clear(&found);
        cJSON_Delete(pod);
        free(text);
    }
    jsonfile_free(workloads);
}

static void a_command_in_doubt_is_not_read_for_its_flags(void **state)
{
    const struct profiles *profiles = *state;
    static const char *const cases[][2] = {
        {"`image`:`vllm/"
         "vllm-openai:v0.11`,`args`:[`--model`,`$(M)`],`env`:[{`name`:`M`,`value`:`q`}]",
         "vllm/vllm-openai:v0.11 --model q"},
        {"`command`:[`bash`,`-c`,`vllm serve $M \\\\\\n--port "
         "1\\necho`],`env`:[{`name`:`M`,`value`:`q`}]",
         "bash -c vllm serve q --port 1 ; echo"},
        {"`command`:[`sh`,`-c`,`vllm serve q --node-rank ${HOSTNAME##*-}`]", NULL},
        {"`command`:[`sh`,`-c`,`if a; then vllm serve q; else vllm serve q --headless; fi`]", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = mem_printf(
            "{`spec`:{`containers`:[{`name`:`proxy`,`image`:`envoy`},{`name`:`main`,%s}]}}",
            cases[i][0]);
        cJSON *pod = parse(text);
        struct pod_command command = pod_command_read(profiles, pod, &(struct service_spec){0});
        assert_string_equal(command.container, "main");
        assert_string_equal(command.engine->name, "vllm");
        assert_string_equal(command.command_line ? command.command_line : "",
                            cases[i][1] ? cases[i][1] : "");
        pod_command_clear(&command);
        cJSON_Delete(pod);
        free(text);
    }
}

static struct pod_state read_pod(const char *metadata, const char *status,
                                 const struct pod_events *events, struct pod_memory *memory)
{
    char *text = mem_printf(
        "{`metadata`:{%s},`spec`:{`nodeName`:`n`,`containers`:[{`name`:`s`}]},`status`:{%s}}",
        metadata, status);
    cJSON *pod = parse(text);
    struct pod_state state = pod_state_read(pod, "s", events, memory);
    cJSON_Delete(pod);
    free(text);
    return state;
}

static void add_event(struct pod_events *events, const char *text)
{
    cJSON *event = parse(text);
    pod_events_add(events, event, "s");
    cJSON_Delete(event);
}

static void a_pull_shows_only_in_events(void **state)
{
    (void)state;
    static const char creating[] =
        "`containerStatuses`:[{`name`:`s`,`state`:{`waiting`:{`reason`:`ContainerCreating`}}}]";
    struct pod_events events = {0};
    struct pod_memory memory = {UNKNOWN, UNKNOWN};
    add_event(
        &events,
        "{`reason`:`Pulling`,`message`:`Pulling image`,`lastTimestamp`:`2026-03-06T14:00:00Z`}");
    assert_int_equal(read_pod("", creating, &events, &memory).run.unit.stage, PHASE_IMAGE_PULL);
    add_event(&events, "{`reason`:`Pulled`,`message`:`Successfully "
                       "pulled`,`lastTimestamp`:`2026-03-06T14:04:00Z`}");
    struct pod_state pulled = read_pod("", creating, &events, &memory);
    assert_int_equal(pulled.run.unit.stage, PHASE_INIT);
    assert_int_equal(pulled.run.unit.pull_ms, 240000);
    struct pod_state evicted = read_pod(
        "", "`phase`:`Failed`,`reason`:`Evicted`,`message`:`low on disk`", &events, &memory);
    assert_int_equal(evicted.run.unit.cause, CAUSE_EVICTED);
    assert_string_equal(evicted.run.problem, "low on disk");
}

static void a_kill_after_a_deletion_is_a_stop(void **state)
{
    (void)state;
    static const char killed[] = "`containerStatuses`:[{`name`:`s`,`state`:{`terminated`:{`"
                                 "exitCode`:137,`finishedAt`:`2026-03-06T14:00:30Z`}}}]";
    static const char first[] =
        "`deletionTimestamp`:`2026-03-06T14:00:30Z`,`deletionGracePeriodSeconds`:30";
    static const char last[] =
        "`deletionTimestamp`:`2026-03-06T14:00:32Z`,`deletionGracePeriodSeconds`:0";
    struct pod_events events = {0};
    struct pod_memory asked = {UNKNOWN, UNKNOWN}, died = asked;
    assert_int_equal(read_pod(first, killed, &events, &asked).run.unit.activity, UNIT_INACTIVE);
    assert_int_equal(read_pod(last, killed, &events, &asked).run.unit.activity, UNIT_INACTIVE);
    assert_int_equal(read_pod("", killed, &events, &died).run.unit.activity, UNIT_AWAITING_RESTART);
    assert_int_equal(read_pod(first, killed, &events, &died).run.unit.activity, UNIT_FAILED);
}

static void keep_line(void *seen, int64_t wall_ns, const char *bytes, size_t length)
{
    (void)wall_ns;
    strbuf_add(seen, bytes, length);
}

static void feed(struct stamped_lines *lines, const char *text)
{
    stamped_lines_resume(lines);
    stamped_lines_feed(lines, text, strlen(text));
}

#define AT(fraction, text) "2026-03-06T14:02:11." fraction "Z " text "\n"

static void a_resumed_log_loses_and_doubles_nothing(void **state)
{
    (void)state;
    struct strbuf seen = {0};
    struct stamped_lines lines = {.take = keep_line, .context = &seen};
    feed(&lines, AT("3", "a") AT("2", "b") AT("2", "c") "2026-03-06T14:02:11.2Z cut o");
    feed(&lines, AT("3", "a") AT("2", "b") AT("2", "c") AT("2", "d") AT("1", "e"));
    assert_string_equal(seen.data, "abcde");
    feed(&lines, AT("9", "rotated"));
    assert_int_equal(lines.stage, STAMPED_LOST);
    assert_string_equal(seen.data, "abcde");
    stamped_lines_clear(&lines);
    strbuf_free(&seen);
}

static void assert_path(const char *pattern, const struct job_row *row, const char *wanted)
{
    char *path = output_path(pattern, row, "gpu2.site", 1, 8);
    assert_string_equal(path, wanted);
    free(path);
}

static void rows_and_patterns_of_each_slurm_are_read(void **state)
{
    (void)state;
    struct job_row old, new;
    struct names nodes = {0};
    assert_true(job_row_parse(
        "7|FAILED|None|0|gpu[08-09],cpu7|1|2|3|256|2|1-00:10:00|1|7|N/A|ops|||/w|a|b", &old));
    assert_true(job_row_parse(
        "9|PENDING|ReqNodeNotAvail, x|2||1|N/A|N/A|0:9|2|UNLIMITED|1|5|3|ops|%x.o||/w|k2", &new));
    assert_false(job_row_parse("squeue: error: no", &(struct job_row){0}));
    assert_true(old.exit_status == 1 && old.limit_ms == 87000000 && old.stage == JOB_OVER);
    assert_true(new.exit_signal == 9 && new.limit_ms == 0 && !is_known(new.started_ms));
    assert_string_equal(old.name, "a|b");
    node_list_expand(old.node_list, &nodes);
    assert_int_equal(nodes.count, 3);
    assert_string_equal(nodes.items[1], "gpu09");
    assert_path("", &old, "/w/slurm-7.out");
    assert_path("", &new, "/w/slurm-5_3.out");
    assert_path("/w/slurm-9.out", &new, "/w/slurm-5_3.out");
    assert_path("/l/%u/%x-%4j-%N-%n-%t-%s%%", &new, "/l/ops/k2-0009-gpu2-1-8-*%");
    names_clear(&nodes);
    free(old.text);
    free(new.text);
}

static void a_script_names_its_steps_files(void **state)
{
    const struct profiles *profiles = *state;
    struct batch_script script = batch_script_read(
        profiles, "# srun -o no.out\nsrun -N 2 --output=\"$LOGS/${SLURM_JOB_ID}-%N.log\" \\\n vllm "
                  "serve m -o x\nsrun -o $ANY sleep 1\n");
    assert_string_equal(script.engine->name, "vllm");
    assert_int_equal(script.step_outputs.count, 1);
    assert_string_equal(script.step_outputs.items[0], "*/%j-%N.log");
    names_clear(&script.step_outputs);
}

static void lines_with_no_label_go_by_their_ranks(void **state)
{
    (void)state;
    static const struct {
        const char *line;
        size_t node;
    } lines[] = {
        {"[2026-03-06 14:02:11] server_args=ServerArgs(a=1, tp_size=16, node_rank=1)", 1},
        {"[2026-03-06 14:02:12 TP7] Load weight begin.", 0},
        {"[2026-03-06 14:02:12 DP0 TP8 EP8] Scheduler hit an exception: Traceback", 1},
        {"   0: a frame of a backtrace", 1},
        {"[2026-03-06 14:02:13] The server is fired up, with TP9", 0},
    };
    struct line_router router = {.node_count = 2, .tasks_per_node = 1};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_int_equal(line_router_label(&router, lines[i].line, &(size_t){0}), 0);
        assert_int_equal(line_router_guess(&router, lines[i].line), lines[i].node);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_and_owners_give_membership),
        cmocka_unit_test(a_command_in_doubt_is_not_read_for_its_flags),
        cmocka_unit_test(a_pull_shows_only_in_events),
        cmocka_unit_test(a_kill_after_a_deletion_is_a_stop),
        cmocka_unit_test(a_resumed_log_loses_and_doubles_nothing),
        cmocka_unit_test(rows_and_patterns_of_each_slurm_are_read),
        cmocka_unit_test(a_script_names_its_steps_files),
        cmocka_unit_test(lines_with_no_label_go_by_their_ranks),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
