/* Whatever happens to a group, in whatever order, its judgement holds together. */
#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/stage_checks.h"

enum { TRIALS = 150, MOVES = 80 };

static void move_run(struct actor *actor, uint64_t *random)
{
    static const char *const errors[] = {GPU_OOM, PEER_LOST, NCCL_ERROR, "KeyError: 'x'"};
    enum cue cue = (enum cue)random_between(random, 0, CUE_READY);
    switch (random_between(random, 0, 9)) {
    case 0:
    case 1:
        actor->unit.restarts = random_between(random, 0, 3);
        actor_start_sglang(actor, cue % 4 ? ", page_size=1" : ", page_size=2");
        break;
    case 2:
        actor_crash(actor, errors[cue % COUNT_OF(errors)]);
        break;
    case 3:
        actor_exit(actor, (enum unit_activity)random_between(random, 0, UNIT_UNOBSERVED), cue % 2,
                   cue ? UNKNOWN : 9);
        break;
    case 4:
        actor_send(actor,
                   (struct event){.kind = EVENT_LOG_GAP, .log_gap = {NULL, GAP_LOST, UNKNOWN}});
        break;
    default:
        actor_play(actor, CUE_DIST_BEGIN, cue);
    }
}

static void move_host(struct actor *actor, uint64_t *random)
{
    static const int64_t figures[] = {UNKNOWN, -1, 0, 100, 70000, INT64_MAX};
    int64_t figure = figures[random_between(random, 0, COUNT_OF(figures) - 1)];
    switch (random_between(random, 0, 7)) {
    case 0:
        actor_link(actor, actor->mute ? LINK_UP : LINK_DOWN);
        break;
    case 1:
        actor_kernel(actor, figure > 0 ? "NVRM: Xid (PCI:0000:a1:00): 79, off the bus"
                                       : "Out of memory: Killed process 1 (a)");
        break;
    case 2:
        actor->gpus[1].memory_used_mib = figure;
        actor_load_gpus(actor, figure, figure);
        break;
    case 3:
        actor->process_state = "SDT"[random_between(random, 0, 2)];
        actor->process.resident_kib = actor->process.page_faults = figure;
        break;
    case 4:
        actor_listen(actor, (int)random_between(random, OWNER_UNKNOWN, 1));
        actor->sockets[0].state = figure > 0 ? SOCKET_LISTENING : SOCKET_CONNECTING;
        actor->sockets[0].port = figure > 0 ? 30000 : 5000;
        break;
    case 5:
        actor_probe(actor, PROBE_HEALTH, (enum probe_outcome)random_between(random, 0, 3));
        break;
    default:
        actor->labour.cpu_percent = figure > 0 ? 100 : 0;
    }
}

static void check_coherent(const struct judgement *judgement)
{
    bool trouble = false;
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        assert_non_null(verdict->subject);
        assert_true(text_ends_with(verdict->text, "."));
        assert_lacks(verdict->text, "(null)");
        assert_lacks(verdict->text, "nobody wait");
        assert_true(verdict->trouble || !verdict->culprit_count);
        assert_true(!verdict->trouble || verdict->evidence_count);
        trouble |= verdict->trouble;
    }
    assert_true(trouble ||
                !(judgement->state_counts[STATE_FAILED] + judgement->state_counts[STATE_STUCK]));
    for (size_t i = 0; i < judgement->host_count; i++) {
        const struct service_status *status = judgement->hosts[i].services;
        assert_true(judgement->hosts[i].current || status->state == STATE_UNKNOWN);
        assert_true(status->state != STATE_STUCK || status->still_ms >= 5000);
        assert_true(!state_is_problem(status->state) || status->reason);
        assert_true(status->state != STATE_READY ||
                    status->service->run->summary->outcome != OUTCOME_FAILED);
    }
}

static void any_story_gets_a_coherent_judgement_with_or_without_memos(void **state)
{
    struct stage *stage = *state;
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        uint64_t random = seed;
        stage_reset(stage);
        stage->step_ms = 5000;
        int count = (int)random_between(&random, 1, 4);
        struct service_spec spec = {.stall_after_ms = 10000, .probe = (enum probe_mode)(seed % 4)};
        struct actor **actors = stage_add_group(stage, count, spec);
        for (int move = 0; move < MOVES; move++) {
            struct actor *actor = actors[random_between(&random, 0, count - 1)];
            (random_next(&random) % 2 ? move_run : move_host)(actor, &random);
            stage_pass(stage, random_between(&random, 0, 20));
            check_coherent(stage_judge(stage));
            struct judgement *again = judge(stage->fleet, stage->now_ms);
            assert_int_equal(again->verdict_count, stage->judgement->verdict_count);
            for (size_t i = 0; i < again->verdict_count; i++)
                assert_string_equal(again->verdicts[i].text, stage->judgement->verdicts[i].text);
            judgement_free(again);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stage_test(any_story_gets_a_coherent_judgement_with_or_without_memos)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
