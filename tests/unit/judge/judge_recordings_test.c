/* Recordings of a real vLLM on two hosts, judged anew. `./dev engines` plays the same scenarios,
 * and with COLDWATCH_RECORDINGS=FOLDER records them again. */
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/judge.h"
#include "core/store/recording.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum { STEP_MS = 500, MOMENTS_MAX = 8 };

/* The states of head and worker, the culprit or "", and some words of the verdict. */
struct moment {
    const char *states;
    const char *culprit;
    const char *words;
};

struct scenario {
    const char *name;
    struct moment moments[MOMENTS_MAX]; /* In this order, and the last to the end. */
};

static const struct scenario scenarios[] = {
    {"units-data-parallel-killed-rank",
     {{"ready ready", "", "both members are ready"},
      {"waiting failed", "worker", "while serving: it ended unasked while its group ran."},
      {"failed failed", "worker", "head failed as a result"}}},
    {"units-ray-killed-rank",
     {{"ready ready", "", "both members are ready"},
      {"failed failed", "worker", "the process of its rank died"}}},
    {"units-data-parallel-suspended-killed-in-mid-start",
     {{"waiting stuck", "worker", "1 process suspended"},
      {"waiting failed", "worker", "killed by signal 9"}}},
    {"units-data-parallel-missing-misaddressed-rank-taken",
     {{"waiting", "", "missing"},
      {"waiting starting", "worker", "worker dials 127.213."},
      {"waiting starting", "worker", "claims data-parallel rank 0, which head has"}}},
    {"units-ray-suspended-restart",
     {{"ready ready", "", "both members are ready"},
      {"waiting unhealthy", "worker", "its processes are suspended"},
      {"ready ready", "", "both members are ready"},
      {"starting starting", "", "is starting"},
      {"ready ready", "", "both members are ready"}}},
    {"units-ray-missing-suspended-killed-in-mid-start",
     {{"waiting", "", "head waits for more Ray nodes"},
      {"waiting stuck", "worker", "1 process suspended"},
      {"failed failed", "worker", "head failed as a result"}}},
};

static struct recording *unpack(const char *name)
{
    char *command =
        mem_printf("gzip -dc '%s/cases/recordings/%s.rec.gz' >%s.rec", TESTS_DIR, name, name);
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
    free(command);
    char *path = mem_printf("%s.rec", name);
    struct error error;
    struct recording *recording = recording_open(path, &error);
    free(path);
    assert_non_null(recording);
    return recording;
}

static void describe_states(const struct judgement *judgement, struct strbuf *out)
{
    strbuf_clear(out);
    for (size_t h = 0; h < judgement->host_count; h++)
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++)
            strbuf_printf(out, "%s%s", out->length ? " " : "",
                          state_names[judgement->hosts[h].services[s].state]);
}

static bool is_moment(const struct moment *moment, const struct judgement *judgement,
                      const char *states)
{
    for (size_t i = 0; text_equal(moment->states, states) && i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        const char *culprit = verdict->culprit_count ? verdict->culprits[0]->name : "";
        if (verdict->culprit_count <= 1 && text_equal(culprit, moment->culprit) &&
            strstr(verdict->text, moment->words))
            return true;
    }
    return false;
}

/* In every scenario the head is innocent and memory is ample. Nobody is blamed before the first
 * fault, which comes after the moments that have no culprit. */
static bool is_false(const struct judgement *judgement, const struct moment *next)
{
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        for (size_t j = 0; j < verdict->culprit_count; j++)
            if (text_equal(verdict->culprits[j]->name, "head") || (next && !*next->culprit))
                return true;
        if (strstr(verdict->text, "host memory"))
            return true;
    }
    return false;
}

/* Gives whether all was right, and what was said at each change of state. */
static bool replay(const struct scenario *scenario, struct fleet *fleet, struct strbuf *told)
{
    struct recording *recording = unpack(scenario->name);
    const struct moment *moments = scenario->moments;
    struct strbuf states = {0}, change = {0};
    char *last_change = NULL;
    size_t reached = 0;
    bool is_right = true, is_last = false, was_last = false, had_fault = false;
    for (int64_t now_ms = recording_begin_ms(recording); recording_peek(recording);
         now_ms += STEP_MS) {
        for (const struct event *event;
             (event = recording_peek(recording)) && event->at_ms <= now_ms;
             recording_step(recording))
            fleet_apply(fleet, event);
        struct judgement *judgement = judge(fleet, now_ms);
        describe_states(judgement, &states);
        if (moments[reached].states &&
            is_moment(&moments[reached], judgement, strbuf_text(&states)))
            had_fault |= *moments[reached++].culprit != '\0';
        is_last = reached && !moments[reached].states &&
                  is_moment(&moments[reached - 1], judgement, strbuf_text(&states));
        bool is_wrong =
            is_false(judgement, had_fault || !moments[reached].states ? NULL : &moments[reached]);
        is_wrong |= was_last && !is_last;
        was_last = is_last;
        is_right &= !is_wrong;
        const struct verdict *verdict = judgement->verdict_count ? judgement->verdicts : NULL;
        strbuf_clear(&change);
        strbuf_printf(&change, "%s [%s]%s", strbuf_text(&states),
                      verdict && verdict->culprit_count ? verdict->culprits[0]->name : "",
                      is_wrong ? " WRONG" : "");
        if (!text_equal(last_change, change.data))
            strbuf_printf(told, "%4d s  %s %s\n",
                          (int)((now_ms - recording_begin_ms(recording)) / 1000), change.data,
                          verdict ? verdict->text : "");
        mem_set_string(&last_change, change.data);
        judgement_free(judgement);
    }
    assert_null(recording_flaw(recording));
    recording_close(recording);
    free(last_change);
    strbuf_free(&change);
    strbuf_free(&states);
    return is_right && is_last;
}

static void each_scenario_is_judged_right(void **state)
{
    (void)state;
    struct error error;
    struct profiles *profiles = profiles_load(NULL, &error);
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct fleet *fleet = fleet_new(profiles);
        struct strbuf told = {0};
        bool is_right = replay(&scenarios[i], fleet, &told);
        printf("%s is %s:\n%s", scenarios[i].name, is_right ? "right" : "WRONG",
               strbuf_text(&told));
        wrong += !is_right;
        strbuf_free(&told);
        fleet_free(fleet);
    }
    profiles_free(profiles);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(each_scenario_is_judged_right)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
