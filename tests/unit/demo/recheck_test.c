/* A judgement that is rechecked says all that a new one would. */
#include "core/base/mem.h"
#include "tests/support/show.h"
#include "tests/support/test.h"
#include "tui/commands/status/status_json.h"

enum { RESTART_S = 40, END_S = 200 };

static char *describe(const struct judgement *judgement)
{
    struct strbuf text = {0};
    cJSON *status = json_status(judgement, false);
    char *printed = cJSON_PrintUnformatted(status);
    strbuf_puts(&text, printed);
    cJSON_free(printed);
    cJSON_Delete(status);
    for (size_t i = 0; i < judgement->verdict_count; i++)
        for (size_t e = 0; e < judgement->verdicts[i].evidence_count; e++)
            strbuf_puts(&text, judgement->verdicts[i].evidence[e]);
    for (size_t i = 0; i < judgement->deployment_count; i++)
        for (size_t r = 0; r < judgement->deployments[i].replica_count; r++)
            strbuf_printf(&text, " %lld",
                          (long long)judgement->deployments[i].replicas[r].in_flight);
    return strbuf_take(&text);
}

/* Gives the number of seconds in which rechecking was enough. */
static int play(const char *scenario)
{
    struct show *show = show_open(scenario, 0, NULL);
    struct judge_cache cache = {.allows_rechecks = true};
    int kept = 0;
    for (int64_t second = 0; second < END_S; second++) {
        if (second == RESTART_S && !show->judgement->state_counts[STATE_UNKNOWN])
            show_control_all(show, ACTION_RESTART);
        const struct judgement *whole = show_play(show, second);
        for (size_t h = 0; show->told && h < show->fleet->host_count; h++)
            judgement_note_host(show->told, show->fleet->hosts[h]->id);
        if (!show->told || !judgement_recheck(show->told, whole->now_ms)) {
            judgement_free(show->told);
            show->told = judge_cached(show->fleet, whole->now_ms, &cache);
            continue;
        }
        judgement_add_up(show->told);
        char *expected = describe(whole), *rechecked = describe(show->told);
        assert_string_equal(rechecked, expected);
        free(rechecked);
        free(expected);
        kept++;
    }
    judgement_free(show->told);
    show->told = NULL;
    judge_cache_clear(&cache);
    show_close(show);
    return kept;
}

static void each_scenario_is_judged_alike(void **state)
{
    (void)state;
    int kept = 0;
    for (size_t i = 0; i < demo_scenario_count(); i++)
        kept += play(demo_scenario_name(i));
    assert_true(kept > 20 * (int)demo_scenario_count());
}

static void a_fleet_that_serves_is_seldom_judged_whole(void **state)
{
    (void)state;
    static const char *const serving[] = {"router-list", "disaggregated", "failed-check"};
    for (size_t i = 0; i < COUNT_OF(serving); i++)
        assert_true(play(serving[i]) >= RESTART_S * 3 / 4);
}

static void a_silent_host_is_rechecked_unasked(void **state)
{
    (void)state;
    struct show *show = show_open("failed-check", 0, NULL);
    struct judge_cache cache = {.allows_rechecks = true};
    show_play(show, 0);
    struct judgement *judgement = judge_cached(show->fleet, 0, &cache);
    assert_true(judgement_recheck(judgement, 2000));
    assert_false(judgement_recheck(judgement, 9000));
    judgement_free(judgement);
    judge_cache_clear(&cache);
    show_close(show);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scenario_is_judged_alike),
        cmocka_unit_test(a_fleet_that_serves_is_seldom_judged_whole),
        cmocka_unit_test(a_silent_host_is_rechecked_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
