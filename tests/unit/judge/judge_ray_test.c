/* A server on Ray, and the nodes that hold its ranks. judge_recordings_test.c has real runs. */
#include "tests/support/stage_checks.h"

enum { NODES = 3 };

struct cluster {
    struct stage *stage;
    struct actor *hosts[NODES]; /* The server's comes first. */
    int ranks[NODES];
};

static void pass(struct cluster *cluster, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        stage_pass(cluster->stage, 1);
        for (int i = 0; i < NODES; i++) {
            const struct process_sample tree[] = {{1, "raylet", .state = 'S'},
                                                  {2, "ray::RayWorkerW", .state = 'S'},
                                                  {3, "ray::RayWorkerW", .state = 'S'}};
            actor_send(cluster->hosts[i],
                       (struct event){.kind = EVENT_PROCESSES,
                                      .processes = {tree, 1 + (size_t)cluster->ranks[i], NULL}});
        }
    }
}

/* The server has these ranks on gpu01 and gpu02. gpu03 is a spare node. */
static struct cluster serve(struct stage *stage, int ranks)
{
    static const char *const commands[NODES] = {
        "vllm serve m --distributed-executor-backend ray",
        "ray start --address 10.0.0.1:6379 --node-ip-address 10.0.0.2 --block",
        "ray start --address 10.0.0.1:6379 --node-ip-address 10.0.0.3 --block"};
    struct cluster cluster = {.stage = stage, .ranks = {ranks, ranks, 0}};
    for (int i = 0; i < NODES; i++) {
        cluster.hosts[i] = stage_add(stage, (struct service_spec){.discovered = true});
        cluster.hosts[i]->hidden = true;
        actor_launch(cluster.hosts[i], commands[i]);
    }
    struct actor *server = cluster.hosts[0];
    actor_log(server, "non-default args: {'tensor_parallel_size': %d}", 2 * ranks);
    actor_log(server, "Connecting to existing Ray cluster at address: 10.0.0.1:6379...");
    actor_log(server, "(RayWorkerWrapper pid=2, ip=10.0.0.2) Starting to load model m");
    stage_pass(stage, 1);
    assert_states(stage, "starting starting starting");
    actor_log(server, "Starting vLLM API server 0 on http://0.0.0.0:8000");
    actor_log(server, "INFO:     Application startup complete.");
    return cluster;
}

static void a_spare_node_is_no_member(void **state)
{
    struct cluster cluster = serve(*state, 1);
    pass(&cluster, 10);
    assert_states(*state, "ready ready running");
    assert_verdict(*state, "m-on-gpu01: both members are ready");
    assert_false(actor_status(cluster.hosts[2])->counts);
    actor_exit(cluster.hosts[2], UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 10);
    assert_false(stage_verdict(*state)->trouble);
}

static void a_rank_that_died_before_the_watch_is_missed(void **state)
{
    for (int ranks = 1; ranks <= 2; ranks++) {
        stage_reset(*state);
        struct cluster cluster = serve(*state, ranks);
        cluster.ranks[1]--;
        pass(&cluster, 1);
        assert_states(*state, "waiting failed running");
        assert_culprits(*state, "gpu02");
    }
}

static void an_error_raised_on_a_worker_is_that_hosts(void **state)
{
    struct cluster cluster = serve(*state, 1);
    pass(&cluster, 10);
    actor_log(cluster.hosts[0], "EngineCore encountered a fatal error.");
    actor_log(cluster.hosts[0], "ray.exceptions.RayTaskError(OutOfMemoryError): "
                                "ray::RayWorkerWrapper.execute_method() (pid=2, ip=10.0.0.2)");
    actor_log(cluster.hosts[0], GPU_OOM);
    actor_log(cluster.hosts[0], "EngineDeadError: EngineCore encountered an issue.");
    pass(&cluster, 5);
    assert_culprits(*state, "gpu02");
    assert_int_equal(actor_status(cluster.hosts[1])->cause, CAUSE_GPU_OOM);
}

static void a_rank_lost_on_an_unwatched_host_blames_nobody(void **state)
{
    struct cluster cluster = serve(*state, 1);
    pass(&cluster, 10);
    actor_log(cluster.hosts[0], "ray.exceptions.ActorDiedError: The actor died unexpectedly");
    actor_log(cluster.hosts[0], "\tip: 10.0.0.9");
    pass(&cluster, 5);
    assert_culprits(*state, "");
    assert_verdict(*state, "its rank at 10.0.0.9, not watched here");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(a_spare_node_is_no_member),
        stage_test(a_rank_that_died_before_the_watch_is_missed),
        stage_test(an_error_raised_on_a_worker_is_that_hosts),
        stage_test(a_rank_lost_on_an_unwatched_host_blames_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
