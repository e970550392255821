/* Where a start's time went, from its log and from what only a live host shows. */
#include "core/base/mem.h"
#include "tests/support/stage.h"
#include "tests/support/stage_checks.h"
#include "tests/support/test.h"

static const struct slowdown *slowdown_of(struct actor *actor, enum slowdown_id id)
{
    const struct service_status *status = actor_status(actor);
    for (size_t i = 0; i < status->slowdown_count; i++)
        if (status->slowdowns[i].id == id)
            return &status->slowdowns[i];
    return NULL;
}

static struct actor *start_vllm(struct stage *stage, const char *download_s, const char *load_s,
                                const char *compile_line)
{
    struct actor *actor = stage_add(stage, (struct service_spec){0});
    const char *const prefix = "(EngineCore pid=7) INFO 03-06 14:02:11 [core.py:1] ";
    actor_launch(actor, "vllm serve /models/m");
    actor_log(actor, "%sStarting to load model /models/m...", prefix);
    if (download_s)
        actor_log(actor, "%sTime spent downloading weights for m: %s seconds", prefix, download_s);
    actor_log(actor,
              "%sFilesystem type for checkpoints: EXT4. Checkpoint size: 60.00 GiB. Available "
              "RAM: 40.00 GiB.",
              prefix);
    actor_log(actor, "%sLoading weights took %s seconds", prefix, load_s);
    actor_log(actor, "%s%s", prefix, compile_line);
    stage_pass(stage, 2);
    return actor;
}

static void a_warm_start_has_nothing_to_mend(void **state)
{
    struct actor *actor = start_vllm(
        *state, NULL, "21.5", "Directly load the compiled graph(s) from the cache, took 2.1 s");
    assert_int_equal(actor_status(actor)->slowdown_count, 0);
}

static void the_costliest_comes_first_with_its_remedy(void **state)
{
    struct actor *actor =
        start_vllm(*state, "300.2", "400", "Compiling a graph for dynamic shape takes 95.0 s");
    const struct service_status *status = actor_status(actor);
    assert_int_equal(status->slowdown_count, 3);
    assert_int_equal(status->slowdowns[0].id, SLOWDOWN_SLOW_WEIGHTS);
    assert_contains(status->slowdowns[0].text, "0.15 GiB/s, and 60 GiB do not fit in 40 GiB");
    assert_int_equal(status->slowdowns[1].lost_ms, 300000);
    assert_contains(status->slowdowns[1].advice, "HF_HOME");
    assert_contains(status->slowdowns[2].advice, "VLLM_CACHE_ROOT");
}

static void a_cache_that_is_slow_to_read_is_no_miss(void **state)
{
    struct actor *actor = start_vllm(
        *state, NULL, "20", "Directly load the compiled graph(s) from the cache, took 200 s");
    assert_non_null(slowdown_of(actor, SLOWDOWN_SLOW_COMPILE_CACHE));
    assert_int_equal(actor_status(actor)->slowdown_count, 1);
}

static void only_the_slowest_host_is_the_straggler(void **state)
{
    struct actor **nodes = stage_add_group(*state, 3, (struct service_spec){0});
    for (int i = 0; i < 3; i++)
        actor_play(nodes[i], CUE_DIST_BEGIN, CUE_WEIGHTS_BEGIN);
    stage_pass(*state, 20);
    actor_play(nodes[0], CUE_WEIGHTS_END, CUE_WEIGHTS_END);
    actor_play(nodes[2], CUE_WEIGHTS_END, CUE_WEIGHTS_END);
    nodes[1]->labour.read_bytes = 50 << 20;
    stage_pass(*state, 90);
    actor_play(nodes[1], CUE_WEIGHTS_END, CUE_WEIGHTS_END);
    for (int i = 0; i < 3; i++)
        actor_play(nodes[i], CUE_POOL, CUE_READY);
    stage_pass(*state, 2);
    assert_contains(slowdown_of(nodes[1], SLOWDOWN_STRAGGLER)->text, "1:30 longer");
    assert_int_equal(actor_status(nodes[0])->slowdown_count, 0);
    assert_int_equal(actor_status(nodes[2])->slowdown_count, 0);
}

static void compilers_and_a_network_mount_are_seen_on_the_host(void **state)
{
    struct actor *actor = *stage_add_group(*state, 1, (struct service_spec){0});
    actor->unit.network_mounts = "nfs4 /srv";
    actor_send_unit(actor, UNIT_ACTIVE);
    actor_play(actor, CUE_DIST_BEGIN, CUE_WEIGHTS_BEGIN);
    actor->labour.read_bytes = 50 << 20;
    stage_pass(*state, 400);
    actor_play(actor, CUE_WEIGHTS_END, CUE_CAPTURE_BEGIN);
    actor->labour = (struct labour){.compilers = 8, .cpu_percent = 800};
    stage_pass(*state, 80);
    actor_play(actor, CUE_CAPTURE_END, CUE_READY);
    assert_contains(slowdown_of(actor, SLOWDOWN_SLOW_WEIGHTS)->text, "network file system (nfs4)");
    assert_contains(slowdown_of(actor, SLOWDOWN_KERNEL_JIT)->text, "compilers ran for 1:");
}

static void another_servers_ready_line_does_not_end_the_load(void **state)
{
    struct actor *actor = start_vllm(*state, NULL, "20", "Dynamo bytecode transform time: 8.4 s");
    actor_log(actor, "INFO:     Started server process [22]");
    actor_log(actor, "INFO:     Application startup complete.");
    assert_states(*state, "starting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(a_warm_start_has_nothing_to_mend),
        stage_test(the_costliest_comes_first_with_its_remedy),
        stage_test(a_cache_that_is_slow_to_read_is_no_miss),
        stage_test(only_the_slowest_host_is_the_straggler),
        stage_test(compilers_and_a_network_mount_are_seen_on_the_host),
        stage_test(another_servers_ready_line_does_not_end_the_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
