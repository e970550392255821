/* Situations in which the obvious sentence would be false. */
#include <string.h>

#include "core/base/text.h"
#include "tests/support/canvas_text.h"
#include "tests/support/stage_checks.h"
#include "tui/widgets/status.h"

static struct actor **three_at(struct stage *stage, enum cue last)
{
    struct actor **nodes = stage_add_group(stage, 3, (struct service_spec){0});
    for (int i = 0; i < 3; i++)
        actor_play(nodes[i], CUE_DIST_BEGIN, last);
    stage_pass(stage, 1);
    return nodes;
}

static void members_that_were_restarted_wait_for_the_one_that_was_not(void **state)
{
    for (int pause_s = 2; pause_s < 300; pause_s *= 10) {
        stage_reset(*state);
        struct actor **nodes = three_at(*state, CUE_READY);
        for (int i = 0; i < 3; i++) {
            actor_crash(nodes[i], i ? PEER_LOST : GPU_OOM);
            actor_exit(nodes[i], UNIT_FAILED, 1, UNKNOWN);
        }
        stage_pass(*state, pause_s);
        for (int i = 0; i < 3; i += 2) {
            actor_start_sglang(nodes[i], "");
            actor_play(nodes[i], CUE_DIST_BEGIN, CUE_DIST_BEGIN);
        }
        stage_pass(*state, 15);
        assert_states(*state, "waiting failed waiting");
        assert_verdict(*state, "gpu01 and gpu03 wait for gpu02, which is still down");
        assert_culprits(*state, "gpu02");
    }
}

static struct actor **last_behind_for(struct stage *stage, int64_t seconds)
{
    struct actor **nodes = three_at(stage, CUE_WEIGHTS_BEGIN);
    for (int i = 0; i < 2; i++)
        actor_play(nodes[i], CUE_WEIGHTS_END, CUE_WEIGHTS_END);
    stage_pass(stage, seconds);
    return nodes;
}

static void one_that_was_stuck_stays_a_culprit_when_another_fails(void **state)
{
    struct actor **nodes = last_behind_for(*state, 130);
    assert_states(*state, "waiting waiting stuck");
    actor_crash(nodes[1], GPU_OOM);
    for (int i = 0; i < 2; i++) {
        assert_states(*state, "waiting failed stuck");
        assert_culprits(*state, "gpu02 gpu03");
        assert_verdict(*state, "out of GPU memory");
        assert_verdict(*state, "gpu03 is stuck in weights");
        assert_verdict(*state, "gpu01 waits for them.");
        stage_pass(*state, 600);
    }
}

static void stillness_after_a_failure_is_no_trouble_of_its_own(void **state)
{
    actor_crash(last_behind_for(*state, 20)[1], GPU_OOM);
    stage_pass(*state, 600);
    assert_states(*state, "waiting failed waiting");
    assert_culprits(*state, "gpu02");
}

static void each_failure_with_a_cause_of_its_own_is_a_culprit(void **state)
{
    struct actor **nodes = three_at(*state, CUE_WEIGHTS_BEGIN);
    actor_crash(nodes[2], GPU_OOM);
    stage_pass(*state, 1);
    actor_crash(nodes[0], "OSError: [Errno 28] No space left on device");
    actor_crash(nodes[1], PEER_LOST);
    assert_culprits(*state, "gpu01 gpu03");
    assert_verdict(*state, "a disk is full. gpu02 failed as a result.");
}

static void a_neighbour_on_other_gpus_is_not_in_the_way(void **state)
{
    static const struct {
        const char *environment;
        bool held;
    } cases[] = {{"CUDA_VISIBLE_DEVICES=0,1\nNCCL_DEBUG=INFO\n", false},
                 {"NCCL_DEBUG=INFO\nCUDA_VISIBLE_DEVICES=GPU-aa", false},
                 {"CUDA_VISIBLE_DEVICES=1,2", true},
                 {"CUDA_VISIBLE_DEVICES=MIG-0", true},
                 {"NCCL_DEBUG=INFO", true}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        stage_reset(*state);
        struct actor *actor = stage_add(*state, (struct service_spec){0});
        text_copy(actor->gpus[0].uuid, sizeof actor->gpus[0].uuid, "GPU-aabb");
        actor->gpu_processes[actor->gpu_process_count++] =
            (struct gpu_process){2, 77, 40000, OWNER_OTHER, "python3"};
        actor->unit.environment = cases[i].environment;
        actor_start_sglang(actor, "");
        stage_pass(*state, 2);
        assert_int_equal(actor_finding(actor, FINDING_VRAM_HELD) != NULL, cases[i].held);
        actor_crash(actor, GPU_OOM);
        assert_int_equal(actor_finding(actor, FINDING_VRAM_HELD) != NULL, cases[i].held);
    }
}

static void a_kill_is_out_of_memory_only_if_the_host_bears_that_out(void **state)
{
    struct actor *actor = *stage_add_group(*state, 1, (struct service_spec){0});
    actor_log(actor, "[2026-03-06 14:02:11] Rank 0 scheduler is dead. Exit code: -9");
    actor_exit(actor, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 2);
    struct event sample = {.kind = EVENT_HOST_SAMPLE,
                           .host_sample = {.ram_used_mib = 23500, .ram_total_mib = 24000}};
    actor_send(actor, sample);
    assert_int_equal(actor_status(actor)->cause, CAUSE_HOST_OOM);
    sample.host_sample.ram_used_mib = 3500;
    actor_send(actor, sample);
    assert_int_equal(actor_status(actor)->cause, CAUSE_WORKER_DIED);
    assert_null(strstr(stage_verdict(*state)->text, "out of host memory"));
    actor_kernel(actor,
                 "Memory cgroup out of memory: Killed process 4001 (sglang::sched) total-vm:1kB");
    assert_int_equal(actor_status(actor)->cause, CAUSE_HOST_OOM);
}

static void a_start_of_another_engine_is_no_precedent(void **state)
{
    struct actor *actor = *stage_add_group(*state, 1, (struct service_spec){0});
    struct past_start start = {
        .run_id = (char[]){"old"}, .engine = (char[]){"vllm"}, .ready = true};
    actor_send(actor, (struct event){.kind = EVENT_PAST_START, .past_start = &start});
    assert_null(actor_status(actor)->previous_start);
    actor_launch(actor, "vllm serve m");
    assert_non_null(actor_status(actor)->previous_start);
}

static bool sparkline_has_a_full_column(struct actor *actor)
{
    struct canvas canvas = {0};
    canvas_reset(&canvas, 50, 1);
    struct pen pen = {&canvas, 0, 0, 50};
    struct strbuf text = {0};
    status_draw_serving(&pen, actor_status(actor));
    canvas_text(&canvas, &text);
    bool full = strstr(strbuf_text(&text), "█") != NULL;
    strbuf_free(&text);
    canvas_free(&canvas);
    return full;
}

static void the_sparkline_empties_when_the_engine_idles(void **state)
{
    struct actor *actor = *stage_add_group(*state, 1, (struct service_spec){0});
    actor_play(actor, CUE_DIST_BEGIN, CUE_READY);
    for (int i = 0; i < 40; i++) {
        stage_pass(*state, 1);
        actor_log(actor,
                  "[2026-03-06 14:02:11 TP0] Decode batch, #running-req: 1, #token: 900, token "
                  "usage: 0.01, cuda graph: True, gen throughput (token/s): 95.20, #queue-req: 0");
    }
    assert_true(sparkline_has_a_full_column(actor));
    stage_pass(*state, 60);
    assert_false(sparkline_has_a_full_column(actor));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(members_that_were_restarted_wait_for_the_one_that_was_not),
        stage_test(one_that_was_stuck_stays_a_culprit_when_another_fails),
        stage_test(stillness_after_a_failure_is_no_trouble_of_its_own),
        stage_test(each_failure_with_a_cause_of_its_own_is_a_culprit),
        stage_test(a_neighbour_on_other_gpus_is_not_in_the_way),
        stage_test(a_kill_is_out_of_memory_only_if_the_host_bears_that_out),
        stage_test(a_start_of_another_engine_is_no_precedent),
        stage_test(the_sparkline_empties_when_the_engine_idles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
