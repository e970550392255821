/* Deployments: which services are replicas of which role, and the one sentence about them. */
#include "core/base/text.h"
#include "tests/support/stage_checks.h"

#define NO_SPEC ((struct service_spec){0})

static struct actor *add_server(struct stage *stage, struct service_spec spec, const char *args)
{
    struct actor *actor = stage_add(stage, spec);
    actor_start_sglang(actor, args);
    actor_play(actor, CUE_DIST_BEGIN, CUE_READY);
    stage_pass(stage, 1);
    return actor;
}

static const struct deployment *deployment_of(struct actor *actor)
{
    return actor_status(actor)->replica->deployment;
}

static const struct verdict *sentence(struct stage *stage)
{
    const struct judgement *judgement = stage_judge(stage);
    for (size_t i = 0; i < judgement->verdict_count; i++)
        if (judgement->verdicts[i].deployment)
            return &judgement->verdicts[i];
    fail_msg("no deployment has a verdict");
    return NULL;
}

static void servers_of_one_model_are_replicas(void **state)
{
    struct actor *first = add_server(*state, NO_SPEC, ", served_model_name='chat'");
    struct actor *second = add_server(*state, NO_SPEC, ", served_model_name='chat'");
    struct actor *third = add_server(*state, NO_SPEC, ", served_model_name='chat'");
    struct actor *other = add_server(*state, NO_SPEC, "");
    assert_string_equal(sentence(*state)->text, "chat: all 3 replicas serve.");
    assert_string_equal(deployment_of(other)->name, "k2");
    assert_int_equal(deployment_of(other)->replica_count, 1);

    actor_log(first, "[2026-03-06 14:02:11 TP0] Decode batch, #running-req: 7, token usage: 0.10, "
                     "gen throughput (token/s): 100.00, #queue-req: 2");
    actor_log(third, "[2026-03-06 14:02:11 TP0] Decode batch, #running-req: 1, token usage: 0.10, "
                     "gen throughput (token/s): 50.00, #queue-req: 3");
    assert_int_equal(actor_status(first)->replica->in_flight, 9);
    assert_int_equal(deployment_of(first)->roles[ROLE_NONE].queued, 5);
    assert_int_equal(llround(deployment_of(first)->roles[ROLE_NONE].tokens_per_s), 150);

    /* Behind its wrapper script, the new run does not name its model yet. */
    actor_launch(second, "/srv/serve.sh");
    assert_string_equal(deployment_of(second)->name, "chat");
    actor_start_sglang(second, ", served_model_name='chat'");
    actor_play(second, CUE_DIST_BEGIN, CUE_WEIGHTS_BEGIN);
    assert_string_equal(sentence(*state)->text,
                        "chat: 2 of 3 replicas serve; gpu02 is loading weights.");
    assert_false(sentence(*state)->trouble);
    assert_true(deployment_of(second)->serves);
}

static void replicas_in_one_group_are_told_apart(void **state)
{
    struct service_spec spec = {.group = (char[]){"chat"}};
    struct actor *first = add_server(*state, spec, ""), *second = add_server(*state, spec, "");
    actor_crash(second, GPU_OOM);
    actor_exit(second, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 30);
    assert_states(*state, "ready failed");
    assert_null(actor_status(first)->group);
    assert_string_equal(service_group_name(actor_status(first)), "chat");
    assert_true(deployment_of(first)->is_group);
    assert_string_equal(sentence(*state)->text,
                        "chat: 1 of 2 replicas serves; gpu02 ran out of GPU memory.");
    assert_string_equal(sentence(*state)->culprits[0]->name, "gpu02");
}

static void the_nodes_of_one_server_are_one_replica(void **state)
{
    struct actor **nodes =
        stage_add_group(*state, 2, (struct service_spec){.group = (char[]){"big"}});
    assert_int_equal(actor_status(nodes[1])->replica->member_count, 2);
    assert_string_equal(deployment_of(nodes[1])->name, "big");
    assert_int_equal(stage_judge(*state)->verdict_count, 1);
}

static void the_fleet_file_settles_role_and_deployment(void **state)
{
    struct service_spec spec = {.deployment = (char[]){"pd"}, .role = ROLE_PREFILL};
    struct actor *prefill = add_server(*state, spec, "");
    spec.role = ROLE_DECODE;
    add_server(*state, spec, ", served_model_name='other'");
    assert_string_equal(sentence(*state)->text,
                        "pd: 1 of 1 prefill and 1 of 1 decode replicas serve.");
    actor_crash(prefill, GPU_OOM);
    actor_exit(prefill, UNIT_FAILED, 1, UNKNOWN);
    stage_pass(*state, 30);
    assert_string_equal(stage_verdict(*state)->text,
                        "pd: no prefill serves; gpu01 ran out of GPU memory.");
    assert_true(stage_verdict(*state)->trouble);
    assert_false(deployment_of(prefill)->serves);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(servers_of_one_model_are_replicas),
        stage_test(replicas_in_one_group_are_told_apart),
        stage_test(the_nodes_of_one_server_are_one_replica),
        stage_test(the_fleet_file_settles_role_and_deployment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
