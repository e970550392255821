/* The states of a lone service, and what the log alone cannot say about them. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/stage_checks.h"

static struct actor *played(struct stage *stage, struct service_spec spec, enum cue last)
{
    struct actor *actor = *stage_add_group(stage, 1, spec);
    actor_play(actor, CUE_DIST_BEGIN, last);
    stage_pass(stage, 1);
    return actor;
}

static struct actor *serving(struct stage *stage)
{
    return played(stage, (struct service_spec){0}, CUE_READY);
}

static void log_batch(struct actor *actor, int running, int queued)
{
    actor_log(actor,
              "[2026-03-06 14:02:11 TP0] Decode batch, #running-req: %d, #token: 900, token usage: "
              "0.12, cuda graph: True, gen throughput (token/s): 2095.00, #queue-req: %d",
              running, queued);
}

static void a_start_a_stop_and_a_restart_show_each_state_once(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){0});
    assert_states(*state, "stopped");
    assert_int_equal(actor_status(actor)->phase, PHASE_NONE);
    actor_start_sglang(actor, "");
    for (enum cue cue = CUE_DIST_BEGIN; cue <= CUE_READY; cue++) {
        assert_states(*state, "starting");
        actor_play(actor, cue, cue);
        stage_pass(*state, 5);
    }
    assert_states(*state, "ready");
    actor_send_unit(actor, UNIT_STOPPING);
    assert_states(*state, "stopping");
    actor_exit(actor, UNIT_FAILED, UNKNOWN, 9); /* SGLang ends a stop by killing itself. */
    assert_states(*state, "stopped");
    actor_start_sglang(actor, "");
    assert_states(*state, "starting");
}

static void a_stop_between_two_samples_is_told_by_its_log(void **state)
{
    struct actor *actor = serving(*state);
    actor_exit(actor, UNIT_FAILED, UNKNOWN, 9);
    assert_states(*state, "stopping");
    actor_log(actor, "[2026-03-06 14:02:11] SIGTERM received. signum=None. Draining requests");
    stage_pass(*state, 5);
    assert_states(*state, "stopped");
}

static void old_data_is_never_shown_as_current(void **state)
{
    struct expectation tp = {(char[]){"tp_size"}, (char[]){"4"}};
    struct actor *actor =
        played(*state, (struct service_spec){.expect = &tp, .expect_count = 1}, CUE_READY);
    log_batch(actor, 5, 0);
    assert_int_equal(actor_status(actor)->checks[0].status, CHECK_PASS);
    actor->mute = true;
    stage_pass(*state, 9);
    assert_states(*state, "unknown");
    const struct service_status *status = actor_status(actor);
    assert_int_equal(status->checks[0].status, CHECK_UNKNOWN);
    assert_true(isnan(status->serving.tokens_per_s));
    assert_false(stage_judge(*state)->hosts[0].gpus_current);
    actor_link(actor, LINK_DOWN);
    assert_verdict(*state, "gpu01/llm cannot be seen: no route to host.");

    actor_send(actor, (struct event){.kind = EVENT_LINK, .link = {.state = LINK_UP}});
    assert_states(*state, "unknown");
    assert_false(actor_status(actor)->settled);
    actor_link(actor, LINK_UP);
    assert_states(*state, "ready");
}

static void what_cannot_be_read_is_said(void **state)
{
    struct actor *actor = serving(*state);
    actor_send(actor,
               (struct event){.kind = EVENT_LOG_GAP, .log_gap = {NULL, GAP_SUPPRESSED, 25001}});
    assert_reason(actor, "journald suppressed 25,001 lines");
    actor_send(actor, (struct event){.kind = EVENT_LOG_ACCESS,
                                     .log_access = {.problem = "no journal access"}});
    assert_states(*state, "unknown");
    assert_reason(actor, "no journal access");
    actor->unit.problem = "there is no such unit";
    actor_send_unit(actor, UNIT_UNREADABLE);
    assert_reason(actor, "no such unit");
}

static void nothing_is_concluded_from_a_log_that_is_behind(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){.stall_after_ms = 5000});
    actor_start_sglang(actor, "");
    actor_send(actor, (struct event){.kind = EVENT_LOG_ACCESS, .log_access.is_behind = true});
    stage_pass(*state, 30);
    assert_states(*state, "starting");
    assert_reason(actor, "its log is behind");

    actor_exit(actor, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 5);
    assert_states(*state, "failed");
    assert_reason(actor, "the cause is not known yet");
    assert_null(actor_status(actor)->advice);
    assert_false(actor_status(actor)->settled);
    stage_pass(*state, 30); /* `wait` must end even if the link never catches up. */
    assert_true(actor_status(actor)->settled);

    actor_send(actor, (struct event){.kind = EVENT_LOG_ACCESS});
    assert_reason(actor, "with no error in its log");
}

static void processes_that_were_not_measured_yet_are_not_called_hidden(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){.stall_after_ms = 1000});
    actor_start_sglang(actor, "");
    stage_pass(*state, 1);
    assert_reason(actor, "have not been measured yet");
    assert_lacks(actor_status(actor)->reason, "be seen");
}

static void a_host_that_tells_nothing_settles_all_the_same(void **state)
{
    struct stage *stage = *state;
    struct actor *actor = serving(stage);
    actor_link(actor, LINK_DOWN);
    stage_pass(stage, 1);
    actor_send(actor, (struct event){.kind = EVENT_LINK, .link = {.state = LINK_UP}});
    for (int i = 0; i < 26; i++) {
        stage->now_ms += 1000;
        actor_send(actor, (struct event){.kind = EVENT_HOST_SAMPLE});
    }
    assert_true(stage_judge(stage)->hosts[0].settled);
    assert_contains(stage->judgement->hosts[0].gpu_error, "nvidia-smi has not answered");
}

static void a_discovered_unit_counts_unless_it_is_stopped(void **state)
{
    struct actor *actor = stage_add(*state, (struct service_spec){.discovered = true});
    assert_false(actor_status(actor)->counts);
    assert_int_equal(stage_judge(*state)->state_counts[STATE_STOPPED], 0);
    actor_start_sglang(actor, "");
    assert_int_equal(stage_judge(*state)->state_counts[STATE_STARTING], 1);
}

static void an_unknown_server_runs_unless_its_port_or_ready_line_says_more(void **state)
{
    struct actor *plain = stage_add(*state, (struct service_spec){0});
    struct actor *by_port = stage_add(*state, (struct service_spec){.port = 30000});
    struct actor *by_line = stage_add(*state, (struct service_spec){.ready = (char[]){"^open"}});
    actor_launch(plain, "/srv/a");
    actor_launch(by_port, "/srv/b");
    actor_launch(by_line, "/srv/c");
    stage_pass(*state, 1);
    assert_states(*state, "running starting starting");
    assert_int_equal(actor_status(plain)->phase, PHASE_NONE);
    actor_listen(by_port, 0);
    actor_log(by_line, "open for business");
    stage_pass(*state, 1);
    assert_states(*state, "running ready ready");
}

static void an_exit_is_given_with_its_status_or_signal(void **state)
{
    static const struct {
        int64_t status, signal;
        const char *words;
    } exits[] = {{0, UNKNOWN, "exited with status 0"},
                 {3, UNKNOWN, "exited with status 3"},
                 {203, UNKNOWN, "its command is missing"},
                 {137, UNKNOWN, "status 137 (SIGKILL)"},
                 {UNKNOWN, 11, "killed by signal 11 (SIGSEGV)"}};
    for (size_t i = 0; i < COUNT_OF(exits); i++) {
        stage_reset(*state);
        struct actor *actor = played(*state, (struct service_spec){0}, CUE_WEIGHTS_BEGIN);
        actor_exit(actor, exits[i].status ? UNIT_FAILED : UNIT_INACTIVE, exits[i].status,
                   exits[i].signal);
        stage_pass(*state, 2);
        assert_states(*state, "failed");
        assert_reason(actor, exits[i].words);
        assert_int_equal(actor_status(actor)->cause, CAUSE_OTHER);
    }
}

static void a_failure_waits_for_the_lines_that_explain_it(void **state)
{
    struct actor *actor = played(*state, (struct service_spec){0}, CUE_WEIGHTS_BEGIN);
    actor_exit(actor, UNIT_FAILED, 1, UNKNOWN);
    assert_states(*state, "starting");
    actor_crash(actor, GPU_OOM);
    const struct service_status *status = actor_status(actor);
    assert_int_equal(status->cause, CAUSE_GPU_OOM);
    assert_contains(status->cause_line, "CUDA out of memory");
    assert_contains(status->advice, "--tp-size");
    assert_verdict(*state, "failed in weights: out of GPU memory, then exited with status 1.");
}

static void a_process_that_hangs_on_after_a_fatal_error_has_failed(void **state)
{
    struct actor *actor = serving(*state);
    actor_crash(actor, "KeyError: 'rope'");
    stage_pass(*state, 60);
    assert_states(*state, "failed");
    assert_reason(actor, "KeyError: 'rope'; its process hangs on");
    actor_send_unit(actor, UNIT_STOPPING);
    actor_exit(actor, UNIT_INACTIVE, UNKNOWN, 15);
    assert_states(*state, "failed");
}

static void a_process_that_vanishes_in_silence_has_failed(void **state)
{
    struct actor *actor = played(*state, (struct service_spec){.kind = SERVICE_LOG}, CUE_READY);
    actor_send_unit(actor, UNIT_VANISHED);
    stage_pass(*state, 2);
    assert_verdict(*state, "failed while serving: its process is gone");
}

static void the_oom_killer_is_blamed_only_for_its_own_victim(void **state)
{
    static const char *const lines[] = {
        "oom-kill:constraint=CONSTRAINT_NONE,task_memcg=/system.slice/llm.service,task=python3",
        "oom-kill:constraint=CONSTRAINT_NONE,task_memcg=/system.slice/my-llm.service,task=python3"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        stage_reset(*state);
        struct actor *actor = played(*state, (struct service_spec){0}, CUE_WEIGHTS_BEGIN);
        actor_kernel(actor, lines[i]);
        actor_kernel(actor, "Out of memory: Killed process 4000 (python3) total-vm:301989888kB");
        actor_exit(actor, UNIT_FAILED, UNKNOWN, 9);
        stage_pass(*state, 2);
        assert_int_equal(actor_status(actor)->cause, i ? CAUSE_OTHER : CAUSE_HOST_OOM);
        assert_reason(actor, i ? "SIGKILL" : "the OOM killer ended process 4000 (python3)");
    }
}

static void crash_and_restart(struct actor *actor)
{
    actor_crash(actor, GPU_OOM);
    actor_exit(actor, UNIT_AWAITING_RESTART, 1, UNKNOWN);
    assert_states(actor->stage, "failed");
    stage_pass(actor->stage, 1);
    actor->unit.restarts++;
    actor_start_sglang(actor, "");
    stage_pass(actor->stage, 5);
}

static void a_crash_loop_has_its_count_and_its_last_failure(void **state)
{
    struct actor *actor = played(*state, (struct service_spec){0}, CUE_WEIGHTS_BEGIN);
    crash_and_restart(actor);
    assert_states(*state, "starting");
    assert_contains(actor_status(actor)->last_failure, "out of GPU memory");
    crash_and_restart(actor);
    crash_and_restart(actor);
    assert_states(*state, "failed");
    assert_contains(actor_finding(actor, FINDING_CRASH_LOOP),
                    "restarted 3 times; last failure: out of GPU memory");
    const struct service_status *status = actor_status(actor);
    assert_ptr_equal(status->cause_run, status->service->previous_run);

    actor_exit(actor, UNIT_AWAITING_RESTART, 1, UNKNOWN);
    actor->unit.restarts = UNKNOWN; /* Its first line comes before its manager's word. */
    actor_start_sglang(actor, "");
    assert_reason(actor, "restarted 4 times");
    actor->unit.restarts = 4;
    actor_send_unit(actor, UNIT_ACTIVE);
    actor_play(actor, CUE_DIST_BEGIN, CUE_READY);
    stage_pass(*state, 1);
    assert_states(*state, "ready");

    stage_pass(*state, 3600);
    crash_and_restart(actor);
    assert_states(*state, "starting");
    assert_null(actor_finding(actor, FINDING_CRASH_LOOP));
}

static void an_edited_unit_is_a_finding(void **state)
{
    struct actor *actor = serving(*state);
    assert_null(actor_finding(actor, FINDING_UNIT_CHANGED));
    actor->unit.edited = true;
    actor_send_unit(actor, UNIT_ACTIVE);
    assert_non_null(actor_finding(actor, FINDING_UNIT_CHANGED));
}

static void a_ready_line_counts_for_nothing_when_another_holds_the_port(void **state)
{
    struct actor *actor = played(*state, (struct service_spec){0}, CUE_WARMUP);
    actor_listen(actor, OWNER_OTHER);
    stage_pass(*state, 15);
    assert_int_equal(actor_status(actor)->probe_wanted, PROBE_NONE);
    actor_play(actor, CUE_READY, CUE_READY);
    actor_probe(actor, PROBE_HEALTH, PROBE_PASSED);
    assert_states(*state, "starting");
    assert_string_equal(actor_finding(actor, FINDING_PORT_TAKEN),
                        "port 30000 is held by pid 77 (nginx)");
    text_copy(actor->sockets[0].name, sizeof actor->sockets[0].name, "docker-proxy");
    stage_pass(*state, 1);
    assert_states(*state, "ready");
}

static void the_probe_decides_when_the_log_cannot(void **state)
{
    struct actor *actor = played(*state, (struct service_spec){0}, CUE_WARMUP);
    stage_pass(*state, 30);
    assert_int_equal(actor_status(actor)->probe_wanted, PROBE_NONE);
    actor_listen(actor, 0);
    actor_link(actor, LINK_DOWN);
    actor_link(actor, LINK_UP);
    assert_int_equal(actor_status(actor)->probe_wanted, PROBE_HEALTH);
    assert_false(actor_status(actor)->settled);
    actor_probe(actor, PROBE_HEALTH, PROBE_NOT_READY);
    assert_states(*state, "starting");
    actor_probe(actor, PROBE_HEALTH, PROBE_PASSED);
    assert_states(*state, "ready");
    assert_int_equal(actor_status(actor)->probe_wanted, PROBE_NONE);
    assert_int_equal(actor_status(serving(*state))->probe_wanted, PROBE_NONE);
}

static void a_probe_that_was_asked_for_must_pass(void **state)
{
    struct actor *polled = played(*state, (struct service_spec){.probe = PROBE_HEALTH}, CUE_READY);
    struct actor *once =
        played(*state, (struct service_spec){.probe = PROBE_COMPLETION}, CUE_READY);
    assert_states(*state, "starting starting");
    assert_int_equal(actor_status(once)->probe_wanted, PROBE_COMPLETION);
    actor_probe(polled, PROBE_HEALTH, PROBE_PASSED);
    actor_probe(once, PROBE_COMPLETION, PROBE_PASSED);
    assert_int_equal(actor_status(once)->probe_wanted, PROBE_NONE);
    actor_probe(polled, PROBE_HEALTH, PROBE_FAILED);
    assert_states(*state, "ready ready");
    actor_probe(polled, PROBE_HEALTH, PROBE_FAILED);
    assert_states(*state, "unhealthy ready");
    assert_reason(polled, "its health probe fails: HTTP 503");
    assert_int_equal(actor_status(polled)->probe_wanted, PROBE_HEALTH);
    actor_probe(polled, PROBE_HEALTH, PROBE_PASSED);
    assert_states(*state, "ready ready");
}

static void a_stalled_queue_is_unhealthy_and_an_idle_engine_is_not(void **state)
{
    struct actor *idle = serving(*state), *spinning = serving(*state), *queued = serving(*state);
    actor_load_gpus(spinning, 100, 120);
    log_batch(idle, 1, 0);
    log_batch(spinning, 1, 0);
    log_batch(queued, 8, 40);
    assert_true(actor_status(idle)->serving.tokens_per_s == 2095);
    stage_pass(*state, 130);
    assert_states(*state, "ready unhealthy unhealthy");
    assert_true(actor_status(idle)->serving.tokens_per_s == 0);
    assert_reason(queued, "its queue has not moved for 2m10s: 8 running, 40 queued");
    actor_probe(queued, PROBE_HEALTH, PROBE_PASSED);
    log_batch(spinning, 1, 0);
    assert_states(*state, "ready ready ready");
}

static void a_lost_gpu_makes_only_its_own_service_unhealthy(void **state)
{
    struct actor *actor = serving(*state);
    text_copy(actor->gpus[2].fault, sizeof actor->gpus[2].fault, "it is lost");
    stage_pass(*state, 1);
    assert_verdict(*state, "gpu01/llm is unhealthy: GPU 2 is lost.");

    actor_start_sglang(actor, ", tp_size=1");
    actor->gpu_processes[actor->gpu_process_count++] = (struct gpu_process){0, 4000, 9000, 0, "a"};
    actor_play(actor, CUE_READY, CUE_READY);
    stage_pass(*state, 1);
    assert_states(*state, "ready");
}

static void checks_are_pending_until_the_log_can_tell(void **state)
{
    struct expectation expect[] = {{(char[]){"kv_cache_dtype"}, (char[]){"bf16"}},
                                   {(char[]){"hicache_host_gib"}, (char[]){">1"}}};
    struct actor *actor =
        played(*state, (struct service_spec){.expect = expect, .expect_count = 2}, CUE_WEIGHTS_END);
    assert_int_equal(actor_status(actor)->checks[0].status, CHECK_PENDING);
    actor_play(actor, CUE_POOL, CUE_WARMUP);
    assert_int_equal(actor_status(actor)->checks[0].status, CHECK_PASS);
    assert_int_equal(actor_status(actor)->checks[1].status, CHECK_PENDING);
    actor_play(actor, CUE_READY, CUE_READY);
    assert_int_equal(actor_status(actor)->checks[1].status, CHECK_UNKNOWN);
}

static void a_wordless_exit_beside_a_taken_port_is_put_down_to_it(void **state)
{
    struct actor *actor = *stage_add_group(*state, 1, (struct service_spec){0});
    const char *line = "llm.service: Main process exited, code=exited, status=1/FAILURE";
    actor_send(
        actor,
        (struct event){.kind = EVENT_LOG,
                       .log = {.text = line, .length = strlen(line), .origin = LOG_FROM_MANAGER}});
    actor_exit(actor, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 2);
    assert_string_equal(actor_status(actor)->reason,
                        "exited with status 1, with no error in its log");
    actor_listen(actor, OWNER_OTHER);
    stage_pass(*state, 1);
    assert_int_equal(actor_status(actor)->cause, CAUSE_PORT_IN_USE);
    assert_reason(actor,
                  "likely its port is in use, then exited with status 1; port 30000 is held");
}

static void arguments_that_were_left_out_are_told(void **state)
{
    struct actor *actor = serving(*state);
    struct strbuf flags = {0};
    for (int i = 0; i < 2001; i++)
        strbuf_printf(&flags, " --a%d", i);
    char *command_line = mem_printf("sglang serve%s", flags.data);
    actor_launch(actor, command_line);
    assert_reason(actor, "more arguments than coldwatch keeps");
    free(command_line);
    strbuf_free(&flags);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(arguments_that_were_left_out_are_told),
        stage_test(nothing_is_concluded_from_a_log_that_is_behind),
        stage_test(processes_that_were_not_measured_yet_are_not_called_hidden),
        stage_test(a_start_a_stop_and_a_restart_show_each_state_once),
        stage_test(a_stop_between_two_samples_is_told_by_its_log),
        stage_test(old_data_is_never_shown_as_current),
        stage_test(what_cannot_be_read_is_said),
        stage_test(a_host_that_tells_nothing_settles_all_the_same),
        stage_test(a_discovered_unit_counts_unless_it_is_stopped),
        stage_test(an_unknown_server_runs_unless_its_port_or_ready_line_says_more),
        stage_test(an_exit_is_given_with_its_status_or_signal),
        stage_test(a_failure_waits_for_the_lines_that_explain_it),
        stage_test(a_process_that_hangs_on_after_a_fatal_error_has_failed),
        stage_test(a_process_that_vanishes_in_silence_has_failed),
        stage_test(the_oom_killer_is_blamed_only_for_its_own_victim),
        stage_test(a_crash_loop_has_its_count_and_its_last_failure),
        stage_test(an_edited_unit_is_a_finding),
        stage_test(a_ready_line_counts_for_nothing_when_another_holds_the_port),
        stage_test(the_probe_decides_when_the_log_cannot),
        stage_test(a_probe_that_was_asked_for_must_pass),
        stage_test(a_stalled_queue_is_unhealthy_and_an_idle_engine_is_not),
        stage_test(a_lost_gpu_makes_only_its_own_service_unhealthy),
        stage_test(checks_are_pending_until_the_log_can_tell),
        stage_test(a_wordless_exit_beside_a_taken_port_is_put_down_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
