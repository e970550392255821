/* Signs of life in a lone start: starting, quiet or stuck. */
#include "core/base/text.h"
#include "tests/support/stage_checks.h"

static struct actor *loading(struct stage *stage, int64_t stall_after_s)
{
    struct actor *actor =
        *stage_add_group(stage, 1, (struct service_spec){.stall_after_ms = stall_after_s * 1000});
    actor_play(actor, CUE_DIST_BEGIN, CUE_WEIGHTS_BEGIN);
    return actor;
}

static void each_sign_keeps_a_silent_start_alive(void **state)
{
    static const struct {
        struct labour labour;
        const char *words;
    } signs[] = {
        {{.read_bytes = 1200000000}, "quiet 3m10s, working: reads 1.2 GB/s"},
        {{.written_bytes = 200000}, "writes 200 KB/s"},
        {{.compilers = 12}, "12 compilers run"},
        {{.vram_mib = 5}, "VRAM grows"},
        {{.resident_kib = 1000}, "memory grows 1.0 MB/s"},
        {{.page_faults = 23000}, "23,000 page faults/s"},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        stage_reset(*state);
        struct actor *actor = loading(*state, 10);
        actor->labour = signs[i].labour;
        stage_pass(*state, 190);
        assert_states(*state, "starting");
        assert_reason(actor, signs[i].words);
        assert_true(actor_status(actor)->quiet);
        assert_int_equal(stage_judge(*state)->verdict_count, 0);
    }
}

static void polling_spinning_and_chatter_are_no_progress(void **state)
{
    struct actor *actor = loading(*state, 0);
    actor->labour = (struct labour){.cpu_percent = 100, .read_bytes = 3500, .written_bytes = 1000};
    actor_load_gpus(actor, 100, 120);
    for (int i = 0; i < 12; i++) {
        assert_states(*state, "starting");
        actor_log(actor, "[2026-03-06 14:02:11] Still waiting, for %d s now", i * 10);
        stage_pass(*state, 10);
    }
    stage_pass(*state, 3);
    assert_states(*state, "stuck");
    assert_reason(actor, "nothing has moved for 2m02s; no reads, GPUs spin at 100% and 120 W");
    assert_verdict(*state, "gpu01/llm is stuck in weights for 2m02s");
    assert_culprits(*state, "gpu01");

    actor->labour.read_bytes = 50000000;
    stage_pass(*state, 1);
    assert_states(*state, "starting");
}

static void a_shell_that_sleeps_in_a_loop_is_no_progress(void **state)
{
    struct actor *actor = loading(*state, 10);
    actor->hidden = true;
    for (int i = 1; i <= 15; i++) {
        struct process_sample tree[] = {
            {1, "bash", 'S', .page_faults = 1500 * i},
            {100 + i, "sleep", 'S', .page_faults = 90, .resident_kib = 900}};
        stage_pass(*state, 1);
        actor_send(actor, (struct event){.kind = EVENT_PROCESSES, .processes = {tree, 2, NULL}});
    }
    assert_states(*state, "stuck");
}

static void reclaimed_pages_and_the_jitter_of_daemons_are_no_progress(void **state)
{
    struct actor *actor = loading(*state, 10);
    actor->hidden = true;
    for (int64_t i = 1; i <= 15; i++) {
        struct process_sample tree[] = {
            {1, "python3", 'S', .resident_kib = 4000000 - 5000 * i},
            {2, "raylet", 'S', .page_faults = 300 * i, .resident_kib = 30000 + i % 2 * 900}};
        stage_pass(*state, 1);
        actor_send(actor, (struct event){.kind = EVENT_PROCESSES, .processes = {tree, 2, NULL}});
    }
    assert_states(*state, "stuck");
}

static void effort_earns_a_longer_allowance(void **state)
{
    for (int kind = 0; kind < 3; kind++) {
        stage_reset(*state);
        struct actor *actor = loading(*state, 0);
        actor->labour.cpu_percent = kind == 0 ? 100 : 0;
        actor->labour.net_bytes = kind == 1 ? 90000000 : 0;
        actor_load_gpus(actor, kind == 2 ? 100 : 0, kind == 2 ? 550 : 60);
        stage_pass(*state, 44 * 60);
        assert_states(*state, "starting");
        assert_reason(actor, "probably working");
        stage_pass(*state, 2 * 60);
        assert_states(*state, "stuck");
    }
}

static void the_pause_after_long_effort_is_not_a_long_stillness(void **state)
{
    struct actor *actor = loading(*state, 0);
    actor->labour.cpu_percent = 100;
    stage_pass(*state, 30 * 60);
    actor->labour.cpu_percent = 0;
    stage_pass(*state, 110);
    assert_states(*state, "starting");
    stage_pass(*state, 20);
    assert_states(*state, "stuck");
}

static void only_stillness_that_was_observed_counts(void **state)
{
    struct stage *stage = *state;
    struct actor *actor = loading(stage, 30);
    stage_pass(stage, 10);
    actor_link(actor, LINK_DOWN);
    stage_pass(stage, 600);
    assert_states(stage, "unknown");
    actor_link(actor, LINK_UP);
    stage_pass(stage, 5);
    assert_states(stage, "starting");
    assert_int_equal(actor_status(actor)->still_ms, 14000);
    assert_int_equal(actor_status(actor)->silent_ms, 615000);

    stage->now_ms += 25000;
    actor_send(actor, (struct event){.kind = EVENT_CLOCK, .clock = {.blind_ms = 25000}});
    stage_pass(stage, 5);
    assert_states(stage, "starting");
    stage_pass(stage, 12);
    assert_states(stage, "stuck");
}

static void a_first_look_at_a_silent_start_waits_for_a_second_sample(void **state)
{
    struct stage *stage = *state;
    struct actor *actor = stage_add(stage, (struct service_spec){.stall_after_ms = 5000});
    actor_link(actor, LINK_CONNECTING);
    assert_false(actor_status(actor)->settled);
    actor_start_sglang(actor, "");
    stage_pass(stage, 3600);
    actor_link(actor, LINK_UP);
    assert_false(stage_judge(stage)->hosts[0].settled);
    stage_pass(stage, 1);
    assert_true(stage_judge(stage)->hosts[0].settled);
    assert_states(stage, "starting");
}

static void thin_evidence_is_said_and_trusted_less(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){0});
    actor->hidden = true;
    actor_start_sglang(actor, "");
    stage_pass(*state, 40 * 60);
    assert_states(*state, "starting");
    assert_reason(actor, "its processes cannot be seen");

    stage_reset(*state);
    actor = loading(*state, 10);
    actor->process.read_bytes = actor->process.written_bytes = UNKNOWN;
    actor->labour.net_bytes = 90000000;
    stage_pass(*state, 600);
    assert_reason(actor, "downloads 90 MB/s");
    actor->labour.net_bytes = 0;
    stage_pass(*state, 12);
    assert_reason(actor, "this login cannot see its reads");
}

static void samples_that_cease_are_no_stillness(void **state)
{
    struct stage *stage = *state;
    struct actor *actor = loading(stage, 12);
    actor->labour.read_bytes = 30000000;
    stage_pass(stage, 30);
    actor->hidden = true;
    stage_pass(stage, 100);
    assert_int_equal(actor_status(actor)->state, STATE_STARTING);
    stage_pass(stage, 30);
    assert_int_equal(actor_status(actor)->state, STATE_STUCK);
}

static void samples_that_have_not_come_yet_are_no_stillness(void **state)
{
    struct stage *stage = *state;
    struct actor *actor = loading(stage, 12);
    for (int second = 0; second < 60; second++) {
        stage->now_ms += 1000;
        actor_send(actor, (struct event){.kind = EVENT_HOST_SAMPLE});
        assert_int_equal(actor_status(actor)->state, STATE_STARTING);
    }
}

static void a_neighbours_vram_is_not_its_progress(void **state)
{
    struct actor *actor = loading(*state, 10);
    actor->gpu_processes[0] = (struct gpu_process){1, 4000, 9000, 0, "python3"};
    actor->gpu_processes[1] = (struct gpu_process){2, 5000, 9000, 1, "python3"};
    actor->gpu_process_count = 2;
    for (int i = 0; i < 15; i++) {
        stage_pass(*state, 1);
        actor->gpus[2].memory_used_mib += 500;
    }
    assert_states(*state, "stuck");
    assert_int_equal(actor_status(actor)->gpus, 1 << 1);
    assert_null(actor_finding(actor, FINDING_VRAM_HELD));
}

static void a_rank_behind_is_named_by_the_log_or_by_vram(void **state)
{
    struct actor *actor = loading(*state, 10);
    for (int i = 0; i < STAGE_GPUS; i++)
        actor->gpus[i].memory_used_mib = i == 2 ? 12000 : 74000;
    stage_pass(*state, 15);
    assert_verdict(*state, "GPU 2 is behind (11.7G against 72.3G)");
    assert_int_equal(actor_status(actor)->behind_count, 1);
    assert_int_equal(actor_status(actor)->behind_ranks[0], 2);

    for (int rank = 1; rank < STAGE_GPUS; rank++)
        actor_log(actor, "[2026-03-06 14:02:11 TP%d] Load weight end. mem usage=30.70 GB.", rank);
    stage_pass(*state, 15);
    assert_verdict(*state, "rank 0 is behind");
}

static void vram_held_by_a_stranger_is_named(void **state)
{
    struct actor *actor = loading(*state, 0);
    actor->gpu_processes[0] = (struct gpu_process){3, 911, 58120, OWNER_UNKNOWN, "train.py"};
    actor->gpu_processes[1] = (struct gpu_process){0, 12, 40, OWNER_OTHER, "Xorg"};
    actor->gpu_process_count = 2;
    stage_pass(*state, 1);
    assert_null(actor_finding(actor, FINDING_VRAM_HELD));
    actor->gpu_processes[0].owner = OWNER_OTHER;
    actor_crash(actor, GPU_OOM);
    stage_pass(*state, 1);
    assert_string_equal(actor_finding(actor, FINDING_VRAM_HELD),
                        "pid 911 (train.py) holds 56.8G on GPU 3");
    assert_verdict(*state, "pid 911 (train.py)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(each_sign_keeps_a_silent_start_alive),
        stage_test(polling_spinning_and_chatter_are_no_progress),
        stage_test(a_shell_that_sleeps_in_a_loop_is_no_progress),
        stage_test(reclaimed_pages_and_the_jitter_of_daemons_are_no_progress),
        stage_test(effort_earns_a_longer_allowance),
        stage_test(the_pause_after_long_effort_is_not_a_long_stillness),
        stage_test(only_stillness_that_was_observed_counts),
        stage_test(a_first_look_at_a_silent_start_waits_for_a_second_sample),
        stage_test(thin_evidence_is_said_and_trusted_less),
        stage_test(samples_that_cease_are_no_stillness),
        stage_test(samples_that_have_not_come_yet_are_no_stillness),
        stage_test(a_neighbours_vram_is_not_its_progress),
        stage_test(a_rank_behind_is_named_by_the_log_or_by_vram),
        stage_test(vram_held_by_a_stranger_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
