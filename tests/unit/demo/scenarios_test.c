/* Each scenario of the demo, through the real parsers, model and judge. */
#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/show.h"
#include "tests/support/test.h"

static const struct expected {
    const char *scenario;
    const char *opening;  /* How show_describe begins at time 0. */
    const char *words[2]; /* In the first verdict. */
    bool restart_cures;
} expectations[] = {
    {"tour",
     "waiting waiting stuck waiting starting ready starting starting ready ready ready starting\n"
     "stuck [gpu03]",
     {"gpu03 is stuck"},
     true},
    {"healthy",
     "starting starting starting starting starting ready starting starting starting",
     {"1 of 2 replicas serves"},
     true},
    {"stuck-node", "waiting waiting stuck waiting\nstuck [gpu03]", {"41/64", "D state"}, true},
    {"slow-node", "waiting starting waiting waiting", {"gpu02 is slow", "reads"}, true},
    {"rank-behind", "stuck waiting\nstuck [h200-a]", {"rank 5"}, true},
    {"gpu-behind", "stuck\nstuck [chat01]", {"GPU 5"}, true},
    {"peer-crash", "failed failed failed failed\nfailed [gpu03]", {"corrupt"}, false},
    {"head-crash", "failed failed\nfailed [pair-a]", {"GPU memory", "pair-b"}, true},
    {"member-stopped", "waiting waiting waiting stopped\nwaiting [gpu04]", {"stopped"}, true},
    {"member-unreachable",
     "waiting unknown waiting waiting\nwaiting [gpu02]",
     {"unreachable"},
     false},
    {"member-absent", "waiting waiting waiting\nwaiting []", {"rank 3", "missing"}, false},
    {"member-restarted", "waiting waiting waiting waiting\nwaiting [gpu03]", {"restarted"}, true},
    {"firewall", "waiting waiting waiting stuck\nstuck [gpu04]", {"10.0.0.11:29500"}, false},
    {"xid", "failed failed failed failed\nfailed [gpu02]", {"Xid 48", "GPU 6"}, true},
    {"old-xid", "starting starting starting starting", {"starting"}, true},
    {"gpu-lost", "waiting stuck waiting waiting\nstuck [gpu02]", {"Xid 79", "GPU 4"}, false},
    {"oom-kill", "failed failed failed failed\nfailed [gpu04]", {"OOM killer"}, true},
    {"vram-held", "failed\nfailed [chat01]", {"pid 2718", "ipykernel_launcher"}, false},
    {"drift-args", "starting starting starting starting\nstarting [", {"gpu02", "131072"}, true},
    {"drift-network",
     "stuck stuck stuck stuck\nstuck [gpu04]",
     {"MTU", "NCCL_SOCKET_IFNAME"},
     false},
    {"all-stuck", "stuck stuck stuck stuck\nstuck []", {"same point"}, true},
    {"quiet-compile", "starting", {NULL}, true},
    {"gpu-oom", "failed\nfailed [edge]", {"GPU memory"}, true},
    {"crash-loop", "failed\nfailed [chat01]", {"crash loop", "import"}, false},
    {"port-taken", "failed\nfailed [llm-two]", {"port 30000", "pid 2718"}, false},
    {"unhealthy", "unhealthy\nunhealthy [chat01]", {"queue"}, true},
    {"failed-check", "ready", {NULL}, true},
    {"replicas",
     "ready ready ready starting",
     {"3 of 4 replicas serve; chat04 is loading weights, about 1:"},
     true},
    {"came-back", "ready", {NULL}, true},
    {"requests-failing", "ready unhealthy\nunhealthy [chat02]", {"were server errors"}, false},
    {"disaggregated", "ready ready ready ready", {"1 of 1 prefill and 2 of 2 decode"}, true},
    {"no-prefill",
     "failed ready ready unhealthy\nfailed",
     {"no prefill serves; prefill1 ran out of GPU memory"},
     true},
    {"role-mismatch", "starting ready ready waiting\n", {"page_size is 64 on prefill1"}, true},
    {"transfers-failing", "unhealthy unhealthy\n", {"each call the other dead"}, false},
    {"router-list",
     "ready ready ready ready",
     {"pair-b (pair-b:30000), which is not the head", "chat01 serves, but no router"},
     true},
    {"kubernetes",
     "failed starting starting\nfailed [node1]",
     {"qwen-0", "failed startup probe"},
     false},
    {"slurm", "failed failed failed failed queued\nfailed [gpu03]", {"corrupt"}, false},
};

static void every_scenario_has_its_expectation(void **state)
{
    (void)state;
    assert_int_equal(demo_scenario_count(), COUNT_OF(expectations));
    for (size_t i = 0; i < COUNT_OF(expectations); i++)
        assert_string_equal(demo_scenario_name(i), expectations[i].scenario);
}

static bool all_are_ready(const struct judgement *judgement)
{
    return judgement->state_counts[STATE_READY] == judgement->host_count;
}

static void check_scenario(void **state)
{
    const struct expected *expected = *state;
    struct show *show = show_open(expected->scenario, 0, NULL);
    const struct judgement *judgement = show_play(show, 0);
    char *seen = show_describe(judgement);
    if (!text_starts_with(seen, expected->opening))
        fail_msg("expected\n%s\nbut saw\n%s", expected->opening, seen);
    free(seen);
    for (size_t i = 0; i < COUNT_OF(expected->words) && expected->words[i]; i++) {
        assert_true(judgement->verdict_count > 0);
        assert_contains(judgement->verdicts[0].text, expected->words[i]);
    }
    if (!judgement->state_counts[STATE_UNKNOWN]) {
        show_control_all(show, ACTION_RESTART);
        assert_int_equal(all_are_ready(show_play(show, 480)), expected->restart_cures);
    }
    show_close(show);
}

static void nobody_is_blamed_on_the_way_to_ready(void **state)
{
    (void)state;
    static const char *const harmless[] = {"healthy", "slow-node", "old-xid", "quiet-compile"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        struct show *show = show_open(harmless[i], 0, NULL);
        for (int second = 0; !all_are_ready(show_play(show, second)); second++) {
            char *seen = show_describe(show->judgement);
            assert_lacks(seen, "stuck");
            assert_lacks(seen, "\n");
            assert_true(second < 300);
            free(seen);
        }
        show_close(show);
    }
}

static void a_short_probe_is_known_from_history(void **state)
{
    (void)state;
    struct show *show = show_open("kubernetes", 0, NULL);
    show_play(show, 0);
    const struct service_status *pod = show_service(show, "node1");
    assert_int_equal(pod->findings[pod->finding_count - 1].id, FINDING_PROBE_TOO_SHORT);
    assert_contains(pod->findings[pod->finding_count - 1].text,
                    "allows 0:30, but this start usually takes");
    show_close(show);
}

static void those_who_wait_are_never_stuck(void **state)
{
    (void)state;
    struct show *show = show_open("stuck-node", 0, NULL);
    char *seen = show_describe(show_play(show, 3600));
    assert_contains(seen, "waiting waiting stuck waiting\nstuck [gpu03]");
    free(seen);
    show_close(show);
}

static void the_tour_shows_it_all_in_half_a_minute(void **state)
{
    (void)state;
    struct show *show = show_open(NULL, 0, NULL);
    show_play(show, 0);
    const struct service_status *compiling = show_service(show, "llm-two");
    assert_true(compiling->quiet && compiling->eta_ms > 0);
    assert_contains(compiling->reason, "12 compilers");
    assert_int_equal(compiling->change_count, 1);
    assert_contains(compiling->changes[0], "context_length 32768 -> 65536");
    const struct service_status *serving = show_service(show, "bench");
    assert_int_equal(serving->checks[0].status, CHECK_FAIL);
    assert_true(serving->serving.tokens_per_s > 0);
    double progress = show_service(show, "chat01")->progress;

    show_play(show, 25);
    assert_true(show_service(show, "chat01")->progress > progress);
    assert_int_equal(show_service(show, "edge")->cause, CAUSE_GPU_OOM);
    assert_int_equal(show_service(show, "chat03")->state, STATE_READY);
    assert_string_equal(show_service(show, "gpu01")->engine->name, "sglang");
    assert_string_equal(show_service(show, "edge")->engine->name, "vllm");
    show_close(show);
}

static void the_time_left_holds(void **state)
{
    (void)state;
    struct show *show = show_open("quiet-compile", 0, NULL);
    int64_t promised_s = show_play(show, 0)->hosts[0].services[0].eta_ms / 1000;
    int64_t second = 0;
    while (!all_are_ready(show_play(show, second)))
        assert_true(++second < 300);
    assert_in_range(promised_s, second * 85 / 100, second * 115 / 100);
    show_close(show);
}

static void restarting_one_member_is_no_cure(void **state)
{
    (void)state;
    struct error error;
    struct show *show = show_open("stuck-node", 0, NULL);
    show_play(show, 0);
    assert_true(
        simulation_control(show->simulation, (struct service_id){2, 0}, ACTION_RESTART, &error));
    assert_contains(show_play(show, 120)->verdicts[0].text, "gpu03 was restarted");
    show_close(show);
}

static void a_stop_frees_the_gpus_and_a_start_fills_them(void **state)
{
    (void)state;
    struct show *show = show_open("failed-check", 0, NULL);
    show_play(show, 0);
    const struct host *host = show->fleet->hosts[0];
    assert_true(host->gpus[7].sample.memory_used_mib > 80000);
    show_control_all(show, ACTION_STOP);
    assert_int_equal(show_play(show, 1)->state_counts[STATE_STOPPING], 1);
    assert_int_equal(show_play(show, 5)->state_counts[STATE_STOPPED], 1);
    assert_true(host->gpus[7].sample.memory_used_mib < 10);
    assert_int_equal(host->gpu_process_count, 0);
    show_control_all(show, ACTION_START);
    assert_true(all_are_ready(show_play(show, 200)));
    assert_true(host->gpus[7].sample.memory_used_mib > 80000);
    show_close(show);
}

static void a_fleet_has_the_size_that_was_asked_for(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 2, 3, 5, 12, 13, 21, 1000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct show *show = show_open(NULL, sizes[i], NULL);
        const struct judgement *judgement = show_play(show, 3);
        assert_int_equal(judgement->host_count, sizes[i]);
        for (size_t host = 12; host < sizes[i]; host++) {
            assert_int_equal(show->fleet->hosts[host]->gpu_count, 8);
            assert_false(state_is_problem(judgement->hosts[host].services[0].state));
        }
        show_close(show);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scenario_has_its_expectation),
        cmocka_unit_test(nobody_is_blamed_on_the_way_to_ready),
        cmocka_unit_test(a_short_probe_is_known_from_history),
        cmocka_unit_test(those_who_wait_are_never_stuck),
        cmocka_unit_test(the_tour_shows_it_all_in_half_a_minute),
        cmocka_unit_test(the_time_left_holds),
        cmocka_unit_test(restarting_one_member_is_no_cure),
        cmocka_unit_test(a_stop_frees_the_gpus_and_a_start_fills_them),
        cmocka_unit_test(a_fleet_has_the_size_that_was_asked_for),
    };
    struct CMUnitTest scenarios[COUNT_OF(expectations)];
    for (size_t i = 0; i < COUNT_OF(expectations); i++)
        scenarios[i] = (struct CMUnitTest){.name = expectations[i].scenario,
                                           .test_func = check_scenario,
                                           .initial_state = (void *)&expectations[i]};
    int failed = cmocka_run_group_tests(scenarios, NULL, NULL);
    return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
