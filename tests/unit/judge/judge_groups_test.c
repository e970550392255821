/* The verdict on a group: who is to blame, and who only waits. */
#include "core/base/text.h"
#include "tests/support/stage_checks.h"

static const char XID_79[] = "NVRM: Xid (PCI:0000:a1:00): 79, GPU has fallen off the bus.";

static struct actor **three_at(struct stage *stage, enum cue last)
{
    struct actor **nodes =
        stage_add_group(stage, 3, (struct service_spec){.group = (char[]){"k2"}});
    for (int i = 0; i < 3; i++)
        actor_play(nodes[i], CUE_DIST_BEGIN, last);
    stage_pass(stage, 1);
    return nodes;
}

static struct actor **last_behind_in_weights(struct stage *stage)
{
    struct actor **nodes = three_at(stage, CUE_WEIGHTS_BEGIN);
    for (int i = 0; i < 2; i++) {
        actor_play(nodes[i], CUE_WEIGHTS_END, CUE_WEIGHTS_END);
        actor_load_gpus(nodes[i], 100, 120);
    }
    return nodes;
}

static void one_behind_and_still_is_the_culprit_however_long_it_takes(void **state)
{
    struct actor **nodes = last_behind_in_weights(*state);
    nodes[2]->process_state = 'D';
    stage_pass(*state, 60);
    assert_states(*state, "waiting waiting starting");
    assert_culprits(*state, "");
    stage_pass(*state, 70);
    assert_string_equal(stage_verdict(*state)->text,
                        "k2: gpu03 is stuck in weights for 2m10s: no reads, 1 process in D state. "
                        "gpu01 and gpu02 wait for it.");
    assert_contains(stage_verdict(*state)->evidence[0], "gpu03: stuck");
    nodes[2]->process_state = 'S';
    stage_pass(*state, 3 * 3600);
    assert_states(*state, "waiting waiting stuck");
    assert_culprits(*state, "gpu03");
}

static void one_behind_but_working_is_only_slow(void **state)
{
    struct actor **nodes = last_behind_in_weights(*state);
    nodes[2]->labour.read_bytes = 9000000;
    stage_pass(*state, 3600);
    assert_states(*state, "waiting waiting starting");
    assert_culprits(*state, "");
    assert_verdict(*state, "gpu03 is slow but working");
    assert_false(stage_verdict(*state)->trouble);

    /* It overtakes them by a moment, and their hour of waiting is not held against them. */
    actor_play(nodes[2], CUE_WEIGHTS_END, CUE_POOL);
    stage_pass(*state, 2);
    assert_culprits(*state, "");
    assert_int_equal(stage_judge(*state)->state_counts[STATE_STUCK], 0);
}

static void one_rank_behind_puts_its_host_behind(void **state)
{
    struct actor **nodes = last_behind_in_weights(*state);
    for (int rank = 8; rank < 11; rank++)
        actor_log(nodes[2], "[2026-03-06 14:02:11 TP%d] Load weight end. mem usage=30.70 GB.",
                  rank);
    stage_pass(*state, 130);
    assert_states(*state, "waiting waiting stuck");
    assert_verdict(*state, "rank 11 is behind");
}

static void all_at_the_same_point_are_stuck_with_no_culprit(void **state)
{
    three_at(*state, CUE_CAPTURE_BEGIN);
    stage_pass(*state, 185);
    assert_states(*state, "stuck stuck stuck");
    assert_culprits(*state, "");
    assert_verdict(*state, "all 3 members are stuck at the same point, in graph_capture");
    assert_verdict(*state, "No host stands out");
}

static void at_the_same_point_a_frozen_process_or_less_vram_tells(void **state)
{
    struct actor **nodes = three_at(*state, CUE_WEIGHTS_BEGIN);
    nodes[1]->process_state = 'T';
    stage_pass(*state, 130);
    assert_states(*state, "waiting stuck waiting");
    assert_verdict(*state, "1 process suspended");

    nodes[1]->process_state = 'S';
    for (int i = 0; i < 3 * STAGE_GPUS; i++)
        nodes[i / STAGE_GPUS]->gpus[i % STAGE_GPUS].memory_used_mib =
            i < STAGE_GPUS ? 30720 : 71680;
    stage_pass(*state, 130);
    assert_states(*state, "stuck waiting waiting");
    assert_verdict(*state, "its GPUs hold 30.0G each, the others' 70.0G");
}

static void the_first_real_cause_wins_even_when_its_news_comes_last(void **state)
{
    struct actor **nodes = three_at(*state, CUE_WEIGHTS_BEGIN);
    actor_crash(nodes[0], PEER_LOST);
    actor_crash(nodes[1], NCCL_ERROR);
    stage_pass(*state, 1);
    assert_int_equal(stage_judge(*state)->state_counts[STATE_FAILED], 0);
    actor_crash(nodes[2], GPU_OOM);
    assert_states(*state, "failed failed failed");
    assert_culprits(*state, "gpu03");
    assert_verdict(*state, "out of GPU memory. gpu01 and gpu02 failed as a result.");
}

static void a_silent_death_beats_its_loud_victims(void **state)
{
    struct actor **nodes = three_at(*state, CUE_READY);
    actor_exit(nodes[1], UNIT_FAILED, UNKNOWN, 9);
    actor_crash(nodes[0], PEER_LOST);
    stage_pass(*state, 2);
    assert_states(*state, "failed failed waiting");
    assert_culprits(*state, "gpu02");
}

static void the_one_that_says_nothing_is_the_suspect(void **state)
{
    struct actor **nodes = three_at(*state, CUE_CAPTURE_BEGIN);
    stage_pass(*state, 20);
    actor_crash(nodes[0], NCCL_ERROR);
    actor_crash(nodes[2], NCCL_ERROR);
    stage_pass(*state, 5);
    assert_culprits(*state, "gpu02");
    actor_crash(nodes[1], NCCL_ERROR);
    stage_pass(*state, 5);
    assert_culprits(*state, "");
}

static void all_failing_alike_singles_out_nobody(void **state)
{
    struct actor **nodes = three_at(*state, CUE_WEIGHTS_BEGIN);
    for (int i = 0; i < 3; i++)
        actor_crash(nodes[i], GPU_OOM);
    assert_verdict(*state, "all 3 members failed in weights: out of GPU memory");
    assert_culprits(*state, "");
}

static void a_stopped_or_unreachable_member_is_waited_for(void **state)
{
    struct actor **nodes = three_at(*state, CUE_DIST_BEGIN);
    actor_exit(nodes[1], UNIT_INACTIVE, UNKNOWN, 15);
    assert_culprits(*state, "");
    stage_pass(*state, 3600);
    assert_states(*state, "waiting stopped waiting");
    assert_verdict(*state, "k2: gpu02 is stopped. gpu01 and gpu03 wait for it.");
    assert_culprits(*state, "gpu02");
    actor_link(nodes[1], LINK_DOWN);
    assert_states(*state, "waiting unknown waiting");
    assert_verdict(*state, "gpu02 is unreachable: no route to host");
    assert_culprits(*state, "gpu02");
}

static void a_member_absent_from_nnodes_is_named_by_its_rank(void **state)
{
    for (int rank = 0; rank < 4; rank += rank ? 2 : 1) {
        struct actor *actor = stage_add(*state, (struct service_spec){0});
        actor->rank = rank;
        actor->nodes = 4;
        actor_start_sglang(actor, "");
        actor_play(actor, CUE_DIST_BEGIN, CUE_DIST_BEGIN);
    }
    stage_pass(*state, 3600);
    assert_states(*state, "waiting waiting waiting");
    assert_verdict(*state, "node rank 2");
    assert_true(stage_verdict(*state)->trouble);
    assert_culprits(*state, "");
}

static void a_member_restarted_alone_cannot_join_the_old_start(void **state)
{
    struct actor **nodes = three_at(*state, CUE_READY);
    stage_pass(*state, 60);
    actor_start_sglang(nodes[2], "");
    actor_play(nodes[2], CUE_DIST_BEGIN, CUE_DIST_BEGIN);
    assert_culprits(*state, "");
    stage_pass(*state, 40);
    assert_states(*state, "waiting waiting waiting");
    assert_verdict(*state, "gpu03 was restarted 40s ago, but gpu01 and gpu02 still belong");
    stage_pass(*state, 150);
    assert_states(*state, "waiting waiting stuck");
    assert_culprits(*state, "gpu03");
    actor_crash(nodes[0], PEER_LOST);
    assert_culprits(*state, "gpu03");
}

static void dial(struct actor *actor, const char *address, int port)
{
    actor->sockets[0] = (struct socket_sample){SOCKET_CONNECTING, .port = port};
    text_copy(actor->sockets[0].address, ADDRESS_SIZE, address);
    actor->socket_count = 1;
}

static void a_node_that_cannot_reach_the_rendezvous_is_the_culprit(void **state)
{
    struct actor **nodes = three_at(*state, CUE_DIST_BEGIN);
    dial(nodes[1], "192.0.2.7", 443);
    dial(nodes[2], "10.0.0.1", 5000);
    stage_pass(*state, 200);
    assert_states(*state, "waiting waiting stuck");
    assert_verdict(*state, "cannot reach 10.0.0.1:5000");
    dial(nodes[1], "10.0.0.1", 5000);
    stage_pass(*state, 1);
    assert_culprits(*state, "gpu01");
}

static void an_xid_is_the_verdict_only_within_its_run(void **state)
{
    struct actor **nodes = three_at(*state, CUE_CAPTURE_BEGIN);
    actor_kernel(nodes[1], XID_79);
    stage_pass(*state, 15);
    assert_states(*state, "waiting stuck waiting");
    assert_verdict(*state, "GPU 1 fell off the bus (Xid 79)");
    actor_crash(nodes[0], "RuntimeError: CUDA error: unspecified launch failure");
    assert_culprits(*state, "gpu02");

    for (int i = 0; i < 3; i++)
        actor_start_sglang(nodes[i], "");
    stage_pass(*state, 15);
    assert_culprits(*state, "");
    assert_null(actor_finding(nodes[1], FINDING_GPU_FAULT));
}

static void drift_is_what_differs_from_most_and_not_by_nature(void **state)
{
    struct actor **nodes = stage_add_group(*state, 4, (struct service_spec){0});
    for (int i = 0; i < 4; i++) {
        nodes[i]->unit.environment = i == 1 ? "NCCL_HOSTID=b\nNCCL_IB_GID_INDEX=4\n"
                                     : i    ? "NCCL_IB_GID_INDEX=3\nNCCL_HOSTID=c"
                                            : "NCCL_HOSTID=a\nNCCL_IB_GID_INDEX=3\n";
        actor_start_sglang(nodes[i], i == 2 ? ", page_size=1" : ", page_size=64");
    }
    nodes[3]->info.mtu = 1500;
    text_copy(nodes[3]->info.gpu_driver, sizeof nodes[3]->info.gpu_driver, "570.1");
    actor_link(nodes[3], LINK_UP);
    assert_null(actor_finding(nodes[0], FINDING_CONFIG_DRIFT));
    assert_string_equal(actor_finding(nodes[1], FINDING_CONFIG_DRIFT),
                        "NCCL_IB_GID_INDEX is 4, not 3");
    assert_string_equal(actor_finding(nodes[2], FINDING_CONFIG_DRIFT), "page_size is 1, not 64");
    assert_string_equal(actor_finding(nodes[3], FINDING_CONFIG_DRIFT),
                        "the GPU driver is 570.1, not 580.95.05; the MTU is 1500, not 9000");
    assert_culprits(*state, "");
}

static void drift_is_the_suspect_when_all_are_stuck(void **state)
{
    struct actor **nodes = three_at(*state, CUE_DIST_BEGIN);
    nodes[1]->info.mtu = 1500;
    actor_link(nodes[1], LINK_UP);
    stage_pass(*state, 200);
    assert_states(*state, "stuck stuck stuck");
    assert_verdict(*state, "Only gpu02 differs, which may be the cause: the MTU is 1500");
}

static void a_worker_is_ready_when_its_head_is(void **state)
{
    struct expectation tokens = {(char[]){"kv_tokens"}, (char[]){">=300000"}};
    struct actor **nodes =
        stage_add_group(*state, 2, (struct service_spec){.expect = &tokens, .expect_count = 1});
    actor_play(nodes[0], CUE_DIST_BEGIN, CUE_WARMUP);
    actor_play(nodes[1], CUE_DIST_BEGIN, CUE_READY);
    assert_states(*state, "starting waiting");
    actor_play(nodes[0], CUE_READY, CUE_READY);
    assert_verdict(*state, "k2-on-gpu01: both members are ready.");
    assert_int_equal(actor_status(nodes[1])->checks[0].status, CHECK_PASS);

    actor_launch(nodes[0], "vllm serve m --nnodes 2 --node-rank 0 --master-addr 10.0.0.1");
    actor_launch(nodes[1],
                 "vllm serve m --nnodes 2 --node-rank 1 --master-addr 10.0.0.1 --headless");
    stage_pass(*state, 5);
    assert_states(*state, "starting starting");
    actor_log(nodes[0], "(APIServer pid=1) INFO:     Application startup complete.");
    assert_states(*state, "ready ready");
}

static void stopping_a_whole_group_fails_nobody(void **state)
{
    struct actor **nodes = three_at(*state, CUE_READY);
    actor_send_unit(nodes[0], UNIT_STOPPING);
    actor_send_unit(nodes[1], UNIT_STOPPING);
    actor_crash(nodes[1], PEER_LOST);
    actor_send(nodes[2], (struct event){.kind = EVENT_ACTION,
                                        .action = {ACTION_RESTART, ACTION_RUNNING, "stopping"}});
    actor_crash(nodes[2], PEER_LOST);
    assert_states(*state, "stopping stopping stopping");
    for (int i = 0; i < 3; i++)
        actor_exit(nodes[i], UNIT_FAILED, UNKNOWN, 9);
    stage_pass(*state, 30);
    assert_states(*state, "stopped stopped stopped");
    assert_false(stage_verdict(*state)->trouble);
}

static void the_worst_verdict_comes_first(void **state)
{
    three_at(*state, CUE_READY);
    actor_crash(*stage_add_group(*state, 1, (struct service_spec){0}), GPU_OOM);
    assert_int_equal(stage_judge(*state)->verdict_count, 3); /* One is their deployment's. */
    assert_verdict(*state, "gpu04/llm failed");
}

static void a_worker_that_shows_no_engine_follows_its_head(void **state)
{
    struct service_spec spec = {.group = (char[]){"ray"}};
    struct actor *head = stage_add(*state, spec);
    actor_launch(stage_add(*state, spec), "ray start --block");
    actor_launch(head, "vllm serve m --distributed-executor-backend ray");
    stage_pass(*state, 200);
    assert_states(*state, "stuck running");
    assert_culprits(*state, "");
    actor_log(head, "(APIServer pid=1) INFO:     Application startup complete.");
    assert_states(*state, "ready ready");
}

static void a_flag_that_one_worker_has_or_lacks_is_drift(void **state)
{
    static const char *const commands[] = {
        "vllm serve m --nnodes 5 --node-rank 0 --master-addr h --async-scheduling --x-y",
        "vllm serve m --nnodes 5 --node-rank 1 --master-addr h --headless --async-scheduling",
        "vllm serve m --nnodes 5 --node-rank 2 --master-addr h --headless --async-scheduling",
        "vllm serve m --nnodes 5 --node-rank 3 --master-addr h --headless",
        "vllm serve m --nnodes 5 --node-rank 4 --master-addr h --headless --async-scheduling"};
    struct stage *stage = *state;
    for (int i = 0; i < 5; i++)
        actor_launch(stage_add(stage, (struct service_spec){0}), commands[i]);
    for (int i = 0; i < 5; i++)
        assert_int_equal(actor_finding(stage->actors[i], FINDING_CONFIG_DRIFT) != NULL, i == 3);
}

static void an_old_unit_with_the_same_rendezvous_is_no_member(void **state)
{
    struct actor **nodes = stage_add_group(*state, 2, (struct service_spec){0});
    struct actor old = *nodes[1];
    struct service_spec spec = {.name = (char[]){"old"}, .source = (char[]){"old.service"}};
    old.id.service = 1;
    actor_send(&old, (struct event){.kind = EVENT_SERVICE, .service = &spec});
    actor_send(&old, (struct event){.kind = EVENT_LOG_ACCESS});
    actor_start_sglang(&old, "");
    actor_crash(&old, GPU_OOM);
    actor_exit(&old, UNIT_FAILED, 1, UNKNOWN);
    assert_null(actor_status(&old)->group);
    assert_int_equal(actor_status(nodes[0])->group->member_count, 2);
}

static void a_late_member_that_has_logged_nothing_yet_is_waited_for(void **state)
{
    struct actor **nodes = three_at(*state, CUE_DIST_BEGIN);
    actor_exit(nodes[1], UNIT_INACTIVE, UNKNOWN, 15);
    stage_pass(*state, 600);
    actor_launch(nodes[1], "/srv/serve.sh");
    nodes[1]->labour.page_faults = 23000;
    for (int i = 0; i < 300; i++) {
        assert_states(*state, "waiting starting waiting");
        assert_culprits(*state, "");
        stage_pass(*state, 1);
    }
    nodes[1]->labour.page_faults = 0;
    stage_pass(*state, 130);
    assert_states(*state, "waiting stuck waiting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(one_behind_and_still_is_the_culprit_however_long_it_takes),
        stage_test(one_behind_but_working_is_only_slow),
        stage_test(one_rank_behind_puts_its_host_behind),
        stage_test(all_at_the_same_point_are_stuck_with_no_culprit),
        stage_test(at_the_same_point_a_frozen_process_or_less_vram_tells),
        stage_test(the_first_real_cause_wins_even_when_its_news_comes_last),
        stage_test(a_silent_death_beats_its_loud_victims),
        stage_test(the_one_that_says_nothing_is_the_suspect),
        stage_test(all_failing_alike_singles_out_nobody),
        stage_test(a_stopped_or_unreachable_member_is_waited_for),
        stage_test(a_member_absent_from_nnodes_is_named_by_its_rank),
        stage_test(a_member_restarted_alone_cannot_join_the_old_start),
        stage_test(a_node_that_cannot_reach_the_rendezvous_is_the_culprit),
        stage_test(an_xid_is_the_verdict_only_within_its_run),
        stage_test(drift_is_what_differs_from_most_and_not_by_nature),
        stage_test(drift_is_the_suspect_when_all_are_stuck),
        stage_test(a_worker_is_ready_when_its_head_is),
        stage_test(stopping_a_whole_group_fails_nobody),
        stage_test(the_worst_verdict_comes_first),
        stage_test(a_worker_that_shows_no_engine_follows_its_head),
        stage_test(a_flag_that_one_worker_has_or_lacks_is_drift),
        stage_test(an_old_unit_with_the_same_rendezvous_is_no_member),
        stage_test(a_late_member_that_has_logged_nothing_yet_is_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
