/* Discovered data-parallel vLLM nodes, which play logs that were captured from real ones. */
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "tests/support/stage_checks.h"

#define SERVE                                                                                      \
    "vllm serve /opt/models/tiny --dtype bfloat16 --enforce-eager "                                \
    "--data-parallel-size 2 --data-parallel-size-local 1 --data-parallel-rpc-port 13345 "
#define HEAD SERVE "--max-model-len 512 --data-parallel-address 127.213.6.2"
#define NODE(address, rank)                                                                        \
    SERVE "--max-model-len 256 --headless --data-parallel-address " address                        \
          " --data-parallel-start-rank " rank

static const char HEAD_LOG[] = "vllm-real-dp-peer-lost", NODE_LOG[] = "vllm-real-headless-shutdown";
static const char WAITS[] = "Waiting for init message";

/* Plays the lines after the first that holds `after`, through the next that holds `through`. */
static void play(struct actor *actor, const char *name, const char *after, const char *through)
{
    char *path = mem_printf(TESTS_DIR "/cases/logs/%s.log", name), *line = NULL;
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        if (after) {
            after = strstr(line, after) ? NULL : after;
            continue;
        }
        for (char *colour; (colour = strchr(line, '\033'));) {
            const char *rest = strchr(colour, 'm') + 1;
            memmove(colour, rest, strlen(rest) + 1);
        }
        actor_log(actor, "%.*s", (int)strcspn(line, "\n"), line);
        if (through && strstr(line, through))
            break;
    }
    fclose(file);
    free(line);
    free(path);
}

static void manager_says(struct actor *actor, const char *text)
{
    struct log_line line = {.text = text,
                            .length = strlen(text),
                            .origin = LOG_FROM_MANAGER,
                            .written_ms = actor->stage->now_ms,
                            .wall_ms = UNKNOWN,
                            .position = ++actor->stage->position};
    actor_send(actor, (struct event){.kind = EVENT_LOG, .log = line});
}

static void exit_with_0(struct actor *actor)
{
    actor_exit(actor, UNIT_INACTIVE, 0, UNKNOWN);
    manager_says(actor, "llm.service: Deactivated successfully.");
}

static void stop(struct actor *actor)
{
    manager_says(actor, "Stopping llm.service - vLLM...");
    exit_with_0(actor);
    manager_says(actor, "Stopped llm.service - vLLM.");
}

static struct actor *launch(struct stage *stage, const char *command)
{
    struct actor *actor = stage_add(stage, (struct service_spec){.discovered = true});
    actor_launch(actor, command);
    return actor;
}

static struct actor **serving_pair(struct stage *stage)
{
    struct actor *head = launch(stage, HEAD), *node = launch(stage, NODE("127.213.6.2", "1"));
    stage_pass(stage, 1);
    play(node, NODE_LOG, NULL, "No cudagraph will be used");
    play(head, HEAD_LOG, NULL, "Application startup complete");
    stage_pass(stage, 60);
    assert_states(stage, "ready ready");
    return stage->actors;
}

static void a_node_that_exits_with_0_unasked_has_failed(void **state)
{
    struct actor **nodes = serving_pair(*state);
    play(nodes[1], NODE_LOG, "No cudagraph will be used", NULL);
    actor_send_unit(nodes[1], UNIT_STOPPING); /* systemd clears away what is left. */
    exit_with_0(nodes[1]);
    for (int i = 0; i < 2; i++) {
        assert_states(*state, "waiting failed");
        assert_culprits(*state, "gpu02");
        assert_true(actor_status(nodes[1])->counts);
        assert_verdict(*state, "it ended unasked while its group ran");
        stage_pass(*state, 600);
    }
    play(nodes[0], HEAD_LOG, "Application startup complete", NULL);
    exit_with_0(nodes[0]);
    stage_pass(*state, 10);
    assert_states(*state, "failed failed");
    assert_culprits(*state, "gpu02");
    assert_verdict(*state, "gpu01 failed as a result");
}

static void a_busy_head_may_notice_before_the_node_has_ended(void **state)
{
    struct actor **nodes = serving_pair(*state);
    play(nodes[0], HEAD_LOG, "Application startup complete", NULL);
    exit_with_0(nodes[0]);
    stage_pass(*state, 2);
    exit_with_0(nodes[1]);
    assert_states(*state, "failed failed");
    assert_culprits(*state, "gpu02");
}

static void a_stop_that_was_asked_for_stays_stopped(void **state)
{
    struct actor **nodes = serving_pair(*state);
    stop(nodes[1]);
    stage_pass(*state, 30);
    assert_states(*state, "waiting stopped");
    assert_verdict(*state, "gpu02 is stopped");
    stop(nodes[0]);
    assert_states(*state, "stopped stopped");
    assert_int_equal(stage_judge(*state)->verdict_count, 0);
}

static void nodes_that_are_ended_together_have_not_failed(void **state)
{
    struct actor **nodes = serving_pair(*state);
    exit_with_0(nodes[1]);
    stage_pass(*state, 1);
    exit_with_0(nodes[0]);
    stage_pass(*state, 30);
    assert_states(*state, "stopped stopped");
}

static void a_lone_server_that_exits_with_0_after_its_error_stays_failed(void **state)
{
    struct actor *server = launch(*state, "vllm serve /opt/models/tiny");
    play(server, "vllm-real-engine-killed", NULL, NULL);
    actor_send_unit(server, UNIT_STOPPING);
    exit_with_0(server);
    stage_pass(*state, 30);
    assert_states(*state, "failed");
}

static void a_node_that_never_starts_is_inferred_from_the_sizes(void **state)
{
    play(launch(*state, HEAD), HEAD_LOG, NULL, WAITS);
    stage_pass(*state, 600);
    assert_states(*state, "waiting");
    assert_verdict(*state, "data-parallel rank 1");
    assert_true(stage_verdict(*state)->trouble);
    assert_culprits(*state, "");
}

static void a_node_that_dials_another_address_is_the_culprit(void **state)
{
    play(launch(*state, HEAD), HEAD_LOG, NULL, WAITS);
    launch(*state, NODE("127.213.6.9", "1"));
    assert_culprits(*state, "");
    stage_pass(*state, 600);
    assert_states(*state, "waiting stuck");
    assert_culprits(*state, "gpu02");
    assert_verdict(*state,
                   "gpu02 dials 127.213.6.9:13345, but its group meets at 127.213.6.2:13345");
}

static void another_name_for_the_head_is_no_fault(void **state)
{
    struct actor *head = launch(*state, HEAD);
    play(head, HEAD_LOG, NULL, WAITS);
    struct actor *node = launch(*state, NODE("gpu01", "1"));
    stage_pass(*state, 30);
    assert_culprits(*state, "");
    play(node, NODE_LOG, WAITS, "No cudagraph will be used");
    play(head, HEAD_LOG, WAITS, "Application startup complete");
    stage_pass(*state, 30);
    assert_states(*state, "ready ready");
}

static void a_node_of_another_deployment_is_left_alone(void **state)
{
    play(launch(*state, HEAD), HEAD_LOG, NULL, "Application startup complete");
    launch(*state, NODE("127.213.6.9", "1"));
    stage_pass(*state, 30);
    assert_int_equal(stage_judge(*state)->group_count, 2);
}

static void a_node_that_claims_the_rank_of_its_head_is_the_culprit(void **state)
{
    struct actor *node = launch(*state, NODE("127.213.6.2", "0")), *head = launch(*state, HEAD);
    play(node, NODE_LOG, NULL, WAITS);
    stage_pass(*state, 5);
    play(head, "vllm-real-dp-rank-twice", NULL, NULL);
    actor_exit(head, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 30);
    assert_culprits(*state, "gpu01");
    assert_verdict(*state,
                   "gpu01 claims data-parallel rank 0, which gpu02 has. gpu02 failed as a result.");
}

static void of_two_members_what_differs_is_shown_and_nobody_is_blamed(void **state)
{
    struct actor **nodes = serving_pair(*state);
    assert_verdict(*state, " is 512 on gpu01 and 256 on gpu02.");
    assert_null(strchr(stage_verdict(*state)->text, ';'));
    assert_non_null(actor_finding(nodes[1], FINDING_CONFIG_DRIFT));
    assert_culprits(*state, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(a_node_that_exits_with_0_unasked_has_failed),
        stage_test(a_busy_head_may_notice_before_the_node_has_ended),
        stage_test(a_stop_that_was_asked_for_stays_stopped),
        stage_test(nodes_that_are_ended_together_have_not_failed),
        stage_test(a_lone_server_that_exits_with_0_after_its_error_stays_failed),
        stage_test(a_node_that_never_starts_is_inferred_from_the_sizes),
        stage_test(a_node_that_dials_another_address_is_the_culprit),
        stage_test(another_name_for_the_head_is_no_fault),
        stage_test(a_node_of_another_deployment_is_left_alone),
        stage_test(a_node_that_claims_the_rank_of_its_head_is_the_culprit),
        stage_test(of_two_members_what_differs_is_shown_and_nobody_is_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
