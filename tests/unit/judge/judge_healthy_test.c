/* A thousand varied healthy starts, none of which may ever look stuck or have a culprit. */
#include "core/base/mem.h"
#include "core/base/random.h"
#include "tests/support/stage_checks.h"

enum { STARTS = 1000, NODES_MAX = 6, LONGEST_SILENCE_S = 40 * 60, LONGEST_PAUSE_S = 100 };

struct node {
    struct actor *actor;
    int next;         /* The cue that it works towards. */
    int64_t until_ms; /* When its own share of that work is done. */
};

struct trial {
    struct stage *stage;
    uint64_t random;
    struct node nodes[NODES_MAX];
    int count;
    int64_t longest_silence_ms;
};

static int64_t pick(struct trial *trial, int64_t low, int64_t high)
{
    return random_between(&trial->random, low, high);
}

/* The same kind of work for the whole stretch, and mostly just one sign of it. */
static void begin_stretch(struct trial *trial, struct node *node)
{
    struct actor *actor = node->actor;
    struct labour *labour = &actor->labour;
    int64_t seconds = pick(trial, 0, 24) ? pick(trial, 1, 90) : pick(trial, 300, LONGEST_SILENCE_S);
    *labour = (struct labour){0};
    actor->process_state = 'S';
    actor_load_gpus(actor, 0, 60);
    switch (pick(trial, 0, 9)) {
    case 0:
        labour->read_bytes = pick(trial, 100000, 2000000000);
        labour->net_bytes = 2000000;
        actor->process_state = 'D';
        break;
    case 1:
        labour->written_bytes = labour->net_bytes = pick(trial, 1100000, 90000000);
        break;
    case 2:
        labour->compilers = (int)pick(trial, 1, 12);
        break;
    case 3:
        labour->page_faults = pick(trial, 200, 30000);
        break;
    case 4:
        labour->resident_kib = pick(trial, 300, 150000);
        break;
    case 5:
        labour->vram_mib = pick(trial, 1, 30);
        break;
    case 6:
    case 7:
        labour->cpu_percent = pick(trial, 30, 800);
        break;
    case 8:
        labour->cpu_percent = 100;
        actor_load_gpus(actor, 100, pick(trial, 400, 600));
        break;
    default:
        seconds = pick(trial, 1, LONGEST_PAUSE_S);
    }
    node->until_ms = trial->stage->now_ms + seconds * 1000;
}

static void wait_for_peers(struct trial *trial, struct actor *actor)
{
    bool spins = trial->count % 2;
    actor->labour =
        (struct labour){.cpu_percent = spins ? 100 : 2, .read_bytes = 3500, .written_bytes = 1000};
    actor->process_state = 'S';
    actor_load_gpus(actor, spins ? 100 : 0, spins ? 120 : 60);
}

static bool peers_have_arrived(const struct trial *trial, int cue)
{
    bool collective =
        cue == CUE_DIST_END || cue == CUE_POOL || cue == CUE_CAPTURE_END || cue == CUE_READY;
    for (int i = 0; collective && i < trial->count; i++) {
        const struct node *peer = &trial->nodes[i];
        if (peer->next < cue || (peer->next == cue && peer->until_ms > trial->stage->now_ms))
            return false;
    }
    return true;
}

static void check_healthy(struct trial *trial, int seed)
{
    const struct judgement *judgement = stage_judge(trial->stage);
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (verdict->trouble || verdict->culprit_count)
            fail_msg("seed %d: %s", seed, verdict->text);
    }
    assert_int_equal(judgement->state_counts[STATE_STUCK], 0);
    for (int i = 0; i < trial->count; i++) {
        const struct service_status *status = judgement->hosts[i].services;
        assert_true(status->state != STATE_READY || trial->nodes[0].next > CUE_READY);
        if (status->silent_ms > trial->longest_silence_ms)
            trial->longest_silence_ms = status->silent_ms;
    }
}

/* The nodes' lines arrive one by one, and the judge looks in between. */
static void play_due_cues(struct trial *trial, int seed)
{
    int first = (int)pick(trial, 0, trial->count - 1);
    for (int i = 0; i < trial->count; i++) {
        struct node *node = &trial->nodes[(first + i) % trial->count];
        if (node->until_ms > trial->stage->now_ms || node->next > CUE_READY)
            continue;
        wait_for_peers(trial, node->actor);
        if (!peers_have_arrived(trial, node->next))
            continue;
        actor_play(node->actor, (enum cue)node->next, (enum cue)node->next);
        if (++node->next <= CUE_READY)
            begin_stretch(trial, node);
        check_healthy(trial, seed);
    }
}

static int64_t seconds_to_next_look(struct trial *trial)
{
    int64_t seconds = pick(trial, 5, 25);
    bool any_work = false;
    for (int i = 0; i < trial->count; i++) {
        int64_t left_s = (trial->nodes[i].until_ms - trial->stage->now_ms) / 1000;
        any_work |= left_s > 0;
        if (left_s > 0 && left_s < seconds)
            seconds = left_s;
    }
    return any_work ? seconds : 1;
}

static void run_trial(struct trial *trial, int seed)
{
    struct stage *stage = trial->stage;
    stage_reset(stage);
    stage->step_ms = 25000;
    trial->random = (uint64_t)seed;
    trial->count = pick(trial, 0, 1) ? 1 : (int)pick(trial, 2, NODES_MAX);
    struct actor **actors = stage_add_group(stage, trial->count, (struct service_spec){0});
    for (int i = 0; i < trial->count; i++) {
        trial->nodes[i] = (struct node){actors[i], CUE_DIST_BEGIN, 0};
        actors[i]->hidden = pick(trial, 0, 19) == 0;
        if (pick(trial, 0, 4) == 0)
            actors[i]->process.read_bytes = actors[i]->process.written_bytes = UNKNOWN;
        begin_stretch(trial, &trial->nodes[i]);
    }
    while (trial->nodes[0].next <= CUE_READY) {
        stage_pass(stage, seconds_to_next_look(trial));
        check_healthy(trial, seed);
        play_due_cues(trial, seed);
    }
    assert_int_equal(stage_judge(stage)->state_counts[STATE_READY], trial->count);
}

static void no_healthy_start_looks_stuck(void **state)
{
    struct trial trial = {.stage = *state};
    for (int seed = 1; seed <= STARTS; seed++)
        run_trial(&trial, seed);
    assert_true(trial.longest_silence_ms >= LONGEST_SILENCE_S * 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {stage_test(no_healthy_start_looks_stuck)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
