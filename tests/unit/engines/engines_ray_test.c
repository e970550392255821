/* What Ray adds to a server's log, and the command lines of its nodes. */
#include "core/kinds/candidates.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

#define RANK(pid) "(EngineCore_DP0 pid=7) (RayWorkerWrapper pid=" pid ", ip=10.0.0.3) "
#define GUESSES                                                                                    \
    "Some common causes include: (1) the process was killed by the OOM killer due to high memory " \
    "usage, (2) ray stop --force was called."

static struct log_parser *start(void **state)
{
    struct log_parser *parser = log_parser_new(*state, NULL, NULL);
    log_parsing_say(parser, "vLLM API server version 0.10.2\n"
                            "non-default args: {'distributed_executor_backend': 'ray'}\n"
                            "Connecting to existing Ray cluster at address: 10.0.0.2:6379...\n"
                            "No current placement group found. Creating a new placement group.");
    return parser;
}

static void late_lines_do_not_move_the_phase_back(void **state)
{
    struct log_parser *parser = start(state);
    const struct summary *summary = log_parsing_say(parser, RANK("1") "Starting to load model m");
    assert_int_equal(summary->phase, PHASE_WEIGHTS);
    log_parsing_say(parser, RANK("1") "Loading weights took 1.0 seconds");
    log_parsing_say(parser, RANK("1") "Dynamo bytecode transform time: 5 s");
    log_parsing_say(parser, RANK("2") "Starting to load model m");
    assert_int_equal(summary->phase, PHASE_COMPILE);
    log_parsing_say(parser, "(EngineCore_DP0 pid=7) GPU KV cache size: 524,288 tokens");
    log_parsing_say(parser, RANK("2") "torch.compile takes 9.0 s in total");
    log_parsing_say(parser, RANK("2") "Loading safetensors checkpoint shards: 100% Completed | 4/4 "
                                      "[00:00<00:00, 276.14it/s]");
    assert_int_equal(summary->phase, PHASE_KV_CACHE);
    assert_false(is_known(summary->bar.total));
    log_parsing_say(parser, RANK("1") "Capturing CUDA graphs");
    assert_int_equal(summary->phase, PHASE_GRAPH_CAPTURE);
    log_parser_free(parser);
}

static void a_wait_for_nodes_lasts_until_the_start_goes_on(void **state)
{
    struct log_parser *parser = start(state);
    assert_string_equal(log_parsing_fact(parser, "ray_cluster"), "10.0.0.2:6379");
    assert_true(log_parsing_say(parser, "Waiting for creating a placement group of specs for 10 s\n"
                                        "(autoscaler +9s) Tip: use `ray status`")
                    ->awaits_nodes);
    assert_false(log_parsing_say(parser, "use_ray_spmd_worker: True")->awaits_nodes);
    log_parser_free(parser);
}

static void stock_guesses_are_no_evidence_of_an_oom_kill(void **state)
{
    struct log_parser *parser = start(state);
    const struct summary *summary = log_parsing_say(
        parser, "(raylet) A worker died or was killed while executing a task by an unexpected "
                "system error. Worker IP address: 10.0.0.3 Worker port: 10002 " GUESSES "\n"
                "ray.exceptions.ActorDiedError: The actor died unexpectedly\n\tip: 10.0.0.4\n"
                "The actor is dead because its worker process has died. " GUESSES);
    assert_int_equal(summary->outcome, OUTCOME_FAILED);
    assert_int_equal(summary->cause, CAUSE_PEER_LOST);
    assert_string_equal(log_parsing_fact(parser, "lost_rank_address"), "10.0.0.3");
    log_parsing_say(parser, "Task was killed due to the node running low on memory.");
    assert_int_equal(summary->cause, CAUSE_HOST_OOM);
    log_parser_free(parser);
}

static void a_node_is_known_by_its_command_line(void **state)
{
    (void)state;
    static const struct {
        const char *command_line, *cluster;
        bool stays;
    } nodes[] = {
        {"/opt/bin/python3 /opt/bin/ray start --address head:6379 --block", "head:6379", true},
        {"sh -c 'ray start --block --address=\"10.0.0.2:6380\"'", "10.0.0.2:6380", true},
        {"ray start --head --node-ip-address=10.0.0.2 --port 7000", "10.0.0.2:7000", false},
        {"ray start --head --block", ":6379", true},
        {"/ray/raylet/raylet --node_ip_address=10.0.0.3 --gcs-address=10.0.0.2:6379 --x",
         "10.0.0.2:6379", true},
    };
    struct ray_node node;
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++) {
        assert_true(ray_node_parse(nodes[i].command_line, &node));
        assert_string_equal(node.cluster, nodes[i].cluster);
        assert_int_equal(ray_node_stays(nodes[i].command_line), nodes[i].stays);
    }
    assert_false(ray_node_parse("xray start --address a:1 --block", &node));
    assert_false(ray_node_parse("ray start --address", &node));
    assert_false(ray_node_parse("ray status --address a:1", &node));
}

static void nodes_that_stay_are_discovered(void **state)
{
    char text[] = "unit system node.service /bin/ray start --address head:6379 --block\n"
                  "unit system tools.service /bin/ray status\n"
                  "process 9 1 9 5\traylet\t/user.slice/session-1.scope\t1:2\t/tmp/ray/raylet.out\t"
                  "/ray/raylet/raylet --gcs-address=10.0.0.2:6379\n";
    struct host_spec found = {0};
    candidates_find(text, *state, 0, &found);
    assert_int_equal(found.service_count, 2);
    assert_string_equal(found.services[0].name, "node");
    assert_string_equal(found.services[1].name, "raylet.out");
    host_spec_clear(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_lines_do_not_move_the_phase_back),
        cmocka_unit_test(a_wait_for_nodes_lasts_until_the_start_goes_on),
        cmocka_unit_test(stock_guesses_are_no_evidence_of_an_oom_kill),
        cmocka_unit_test(a_node_is_known_by_its_command_line),
        cmocka_unit_test(nodes_that_stay_are_discovered),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
