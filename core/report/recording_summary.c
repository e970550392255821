#include "core/report/recording_summary.h"

#include <string.h>

#include "core/actions/wording.h"
#include "core/base/mem.h"

enum {
    LOOK_MS = 1000,
    CHANGE_LOOK_MS = 50, /* Before a unit changes, lest a short-lived failure be missed. */
    FLEETING_MS = 5000,
    HAPPENINGS_MAX = 60,
    INCIDENTS_MAX = 2000,
};

static struct timeline *timeline_of(struct recording_summary *overview,
                                    const struct service *service)
{
    struct timeline *timeline =
        per_service_get(&overview->timelines, service->id, sizeof *timeline);
    if (!timeline->name)
        *timeline = (struct timeline){mem_printf("%s/%s", service->host->name, service->spec.name),
                                      .state = STATE_COUNT};
    return timeline;
}

/* Takes the text over. */
static void note(struct recording_summary *overview, const struct service *service, int64_t at_ms,
                 char *text)
{
    struct timeline *timeline = timeline_of(overview, service);
    if (timeline->count == HAPPENINGS_MAX) {
        struct happening *middle = &timeline->happenings[HAPPENINGS_MAX / 2];
        free(middle->text);
        memmove(middle, middle + 1, (HAPPENINGS_MAX / 2 - 1) * sizeof *middle);
        timeline->left_out++;
    } else {
        (void)ARRAY_PUSH(timeline->happenings, timeline->count);
    }
    size_t place = timeline->count - 1;
    for (; place && timeline->happenings[place - 1].at_ms > at_ms; place--)
        timeline->happenings[place] = timeline->happenings[place - 1];
    int64_t started_ms = service->run->started_ms;
    timeline->happenings[place].at_ms = at_ms;
    timeline->happenings[place].into_run_ms =
        at_ms < started_ms ? UNKNOWN : span_between(started_ms, at_ms);
    timeline->happenings[place].text = text;
}

static void note_changes(struct recording_summary *overview, const struct service_status *status,
                         int64_t now_ms)
{
    const struct service *service = status->service;
    const struct run *run = service->run;
    struct timeline *timeline = timeline_of(overview, service);
    if (timeline->run_serial != run->serial) {
        timeline->run_serial = run->serial;
        timeline->spans = 0;
        if (is_known(run->started_ms))
            note(overview, service, run->started_ms, mem_strdup("a run began"));
    }
    for (; timeline->spans < run->summary->span_count; timeline->spans++) {
        const struct phase_span *span = &run->summary->spans[timeline->spans];
        if (is_known(span->begin_ms) && span->phase != PHASE_NONE)
            note(overview, service, span->begin_ms,
                 mem_printf("phase %s", phase_names[span->phase]));
    }
    if (status->state == timeline->state || (!status->settled && status->state == STATE_UNKNOWN))
        return;
    timeline->state = status->state;
    note(overview, service, now_ms,
         mem_printf("%s%s%s", state_names[status->state], status->reason ? ": " : "",
                    status->reason ? status->reason : ""));
}

static void note_event(struct recording_summary *overview, const struct event *event)
{
    const struct service *service = fleet_service(overview->fleet, event->id);
    if (service && event->kind == EVENT_ACTION)
        note(overview, service, event->at_ms,
             mem_printf("%s from coldwatch: %s", verb_words[event->action.verb].plain,
                        event->action.text ? event->action.text : ""));
}

static bool is_being_ended(const struct service_status *status)
{
    const struct action_record *action = &status->service->action;
    return status->state == STATE_STOPPING ||
           (is_known(action->at_ms) && action->stage == ACTION_RUNNING);
}

static struct incident *incident_for(struct recording_summary *overview,
                                     const struct verdict *verdict, int64_t now_ms)
{
    struct service_id subject = verdict->subject->service->id;
    for (size_t i = 0; i < overview->incident_count; i++)
        if (service_id_equal(overview->incidents[i].subject, subject) &&
            overview->incidents[i].state == verdict->state)
            return &overview->incidents[i];
    if (overview->incident_count == INCIDENTS_MAX) {
        overview->has_uncounted_incidents = true;
        return NULL;
    }
    struct incident *incident = ARRAY_PUSH(overview->incidents, overview->incident_count);
    *incident = (struct incident){.subject = subject, .state = verdict->state, .first_ms = now_ms};
    return incident;
}

static void note_trouble(struct recording_summary *overview, const struct verdict *verdict,
                         struct moment moment)
{
    const struct group *group = verdict->group;
    const struct service_status *const *members = group ? group->members : &verdict->subject;
    size_t count = group ? group->member_count : 1;
    /* What a restart does on its way is not the trouble that it was meant to cure. */
    for (size_t i = 0; i < count; i++)
        if (is_being_ended(members[i]))
            return;
    for (size_t i = 0; i < count; i++)
        timeline_of(overview, members[i]->service)->troubled = true;
    struct incident *incident = incident_for(overview, verdict, moment.at_ms);
    if (incident) {
        incident->clearest = moment;
        incident->ended_ms = UNKNOWN;
        mem_set_string(&incident->text, verdict->text);
    }
}

static void look(struct recording_summary *overview, struct moment moment)
{
    struct judgement *judgement = judge(overview->fleet, moment.at_ms);
    for (size_t i = 0; i < judgement->host_count; i++)
        for (size_t j = 0; j < judgement->hosts[i].service_count; j++)
            note_changes(overview, &judgement->hosts[i].services[j], moment.at_ms);
    for (size_t i = 0; i < overview->incident_count; i++)
        if (!is_known(overview->incidents[i].ended_ms))
            overview->incidents[i].ended_ms = moment.at_ms;
    /* Where a deployment and one of its replicas have one subject, the replica's words count. */
    for (size_t i = judgement->verdict_count; i-- > 0;)
        if (judgement->verdicts[i].trouble && judgement->verdicts[i].deployment)
            note_trouble(overview, &judgement->verdicts[i], moment);
    for (size_t i = 0; i < judgement->verdict_count; i++)
        if (judgement->verdicts[i].trouble && !judgement->verdicts[i].deployment)
            note_trouble(overview, &judgement->verdicts[i], moment);
    judgement_free(judgement);
}

static int worst_first(const void *a, const void *b)
{
    const struct incident *left = a;
    const struct incident *right = b;
    int order = state_urgency(right->state) - state_urgency(left->state);
    return order ? order : (left->first_ms > right->first_ms) - (left->first_ms < right->first_ms);
}

static void drop_fleeting(struct recording_summary *overview)
{
    size_t kept = 0;
    for (size_t i = 0; i < overview->incident_count; i++) {
        struct incident *incident = &overview->incidents[i];
        if (incident->state != STATE_FAILED && is_known(incident->ended_ms) &&
            incident->ended_ms - incident->first_ms < FLEETING_MS)
            free(incident->text);
        else
            overview->incidents[kept++] = *incident;
    }
    overview->incident_count = kept;
}

struct recording_summary recording_summarize(struct recording *recording,
                                             const struct profiles *profiles)
{
    struct recording_summary overview = {.fleet = fleet_new(profiles)};
    struct moment moment = {.at_ms = recording_begin_ms(recording)};
    int64_t looked_ms = moment.at_ms;
    for (const struct event *event; (event = recording_peek(recording)); moment.events++) {
        bool changes = event->kind == EVENT_UNIT || event->kind == EVENT_ACTION ||
                       event_removes(event, event->id);
        if (event->at_ms - looked_ms >= (changes ? CHANGE_LOOK_MS : LOOK_MS)) {
            look(&overview, moment);
            looked_ms = event->at_ms;
        }
        fleet_apply(overview.fleet, event);
        note_event(&overview, event);
        moment.at_ms = event->at_ms;
        recording_step(recording);
    }
    look(&overview, moment);
    drop_fleeting(&overview);
    if (overview.incident_count)
        qsort(overview.incidents, overview.incident_count, sizeof *overview.incidents, worst_first);
    return overview;
}

static void clear_timeline(void *record)
{
    struct timeline *timeline = record;
    for (size_t i = 0; i < timeline->count; i++)
        free(timeline->happenings[i].text);
    free(timeline->happenings);
    free(timeline->name);
}

void recording_summary_clear(struct recording_summary *overview)
{
    for (size_t i = 0; i < overview->incident_count; i++)
        free(overview->incidents[i].text);
    per_service_free(&overview->timelines, clear_timeline);
    free(overview->incidents);
    fleet_free(overview->fleet);
}
