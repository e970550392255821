#include "tests/support/show.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/test.h"

const struct profiles *show_profiles(void)
{
    static struct profiles *profiles;
    struct error error;
    if (!profiles)
        profiles = profiles_load(NULL, &error);
    assert_non_null(profiles);
    return profiles;
}

static void take(void *context, const struct event *event)
{
    struct show *show = context;
    assert_true(event->at_ms >= show->last_event_ms);
    show->last_event_ms = event->at_ms;
    fleet_apply(show->fleet, event);
    if (show->told)
        judgement_note_event(show->told, event);
    if (show->recorder)
        recorder_take(show->recorder, event);
}

struct show *show_open(const char *scenario, size_t hosts, const char *record_path)
{
    struct error error;
    struct show *show = mem_alloc(1, sizeof *show);
    show->last_event_ms = UNKNOWN;
    show->fleet = fleet_new(show_profiles());
    if (record_path)
        assert_non_null(show->recorder = recorder_open(record_path, show_profiles(), &error));
    show->simulation =
        simulation_new(&(struct demo_options){.hosts = hosts, .scenario = scenario},
                       show_profiles(), SHOW_WALL_MS, (struct event_sink){take, show}, &error);
    assert_non_null(show->simulation);
    return show;
}

void show_close(struct show *show)
{
    struct error error;
    assert_true(recorder_close(show->recorder, &error));
    simulation_free(show->simulation);
    judgement_free(show->judgement);
    fleet_free(show->fleet);
    free(show);
}

const struct judgement *show_play(struct show *show, int64_t to_s)
{
    simulation_advance(show->simulation, to_s * 1000);
    judgement_free(show->judgement);
    show->judgement = judge(show->fleet, to_s * 1000);
    return show->judgement;
}

void show_control_all(struct show *show, enum action_verb verb)
{
    struct error error;
    for (size_t host = 0; host < show->fleet->host_count; host++)
        assert_true(
            simulation_control(show->simulation, (struct service_id){host, 0}, verb, &error));
}

const struct service_status *show_service(const struct show *show, const char *host)
{
    size_t index = 0;
    while (!text_equal(show->fleet->hosts[index]->name, host))
        assert_true(++index < show->fleet->host_count);
    return judgement_service(show->judgement, (struct service_id){index, 0});
}

char *show_describe(const struct judgement *judgement)
{
    struct strbuf text = {0};
    for (size_t i = 0; i < judgement->host_count; i++)
        for (size_t j = 0; j < judgement->hosts[i].service_count; j++)
            strbuf_printf(&text, "%s%s", text.length ? " " : "",
                          state_names[judgement->hosts[i].services[j].state]);
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (!verdict->trouble)
            continue;
        strbuf_printf(&text, "\n%s [", state_names[verdict->state]);
        for (size_t j = 0; j < verdict->culprit_count; j++)
            strbuf_printf(&text, "%s%s", j ? " " : "", verdict->culprits[j]->name);
        strbuf_printf(&text, "] %s", verdict->text);
    }
    return strbuf_take(&text);
}
