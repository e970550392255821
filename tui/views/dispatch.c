/* What each action does when the view on the screen has no use of its own for it. */
#include "tui/views/ui_state.h"

#include <stddef.h>

#include "core/base/mem.h"
#include "tui/views/fleet/fleet_view.h"

enum { STEP_MS = 10000, LEAP_MS = 60000, SPEED_LIMIT = 1024 };

static bool is_for_group(enum key_action action)
{
    return action == DO_GROUP_LOG || action == DO_GROUP_STACKS || action == DO_GROUP_RESTART;
}

static void add_target(struct targets *targets, struct service_id id)
{
    for (size_t i = 0; i < targets->count; i++)
        if (service_id_equal(targets->ids[i], id))
            return;
    *ARRAY_PUSH(targets->ids, targets->count) = id;
}

static void add_groups(struct targets *targets, const struct judgement *judgement)
{
    struct targets seeds = *targets;
    bool *taken = mem_alloc(judgement->group_count + 1, sizeof *taken);
    *targets = (struct targets){0};
    for (size_t i = 0; i < seeds.count; i++) {
        const struct group *group = judgement_service(judgement, seeds.ids[i])->group;
        if (group && !taken[group - judgement->groups]) {
            taken[group - judgement->groups] = true;
            for (size_t m = 0; m < group->member_count; m++)
                add_target(targets, group->members[m]->service->id);
        }
        add_target(targets, seeds.ids[i]);
    }
    free(taken);
    free(seeds.ids);
}

static void add_role(struct targets *targets, const struct replica *replica)
{
    const struct role_status *role = &replica->deployment->roles[replica->role];
    for (size_t i = 0; i < role->replica_count; i++)
        add_target(targets, role->replicas[i].head->service->id);
}

/* Marks count only where they can be seen: in the fleet view. */
static struct targets targets_of(struct ui *ui, const struct frame *frame, enum key_action action)
{
    struct service_id subject = ui_top(ui)->subject;
    struct targets targets = {0};
    if (ui->view_count == 1 && action != DO_LOG)
        targets = fleet_view_marked(ui->views[0], frame->judgement);
    bool marked = targets.count > 0;
    if (!marked && judgement_service(frame->judgement, subject))
        add_target(&targets, subject);
    if (is_for_group(action) && !(marked && action == DO_GROUP_LOG))
        add_groups(&targets, frame->judgement);
    if (action == DO_ROLLING_RESTART && !marked && targets.count &&
        judgement_service(frame->judgement, subject)->replica)
        add_role(&targets, judgement_service(frame->judgement, subject)->replica);
    if (targets.count == 0)
        ui_say(ui, TONE_PLAIN, "No service is selected.");
    return targets;
}

static struct view *open_on_targets(struct ui *ui, const struct frame *frame,
                                    enum key_action action)
{
    struct targets targets = targets_of(ui, frame, action);
    struct view *view = NULL;
    if (targets.count && (action == DO_LOG || action == DO_GROUP_LOG))
        view = log_view_open(ui, frame, ui_top(ui)->subject, &targets);
    else if (targets.count)
        view = stacks_view_open(ui, &targets);
    free(targets.ids);
    return view;
}

static struct view *new_view(struct ui *ui, const struct frame *frame, enum key_action action)
{
    switch (action) {
    case DO_HELP:
        return help_view_open(ui_scopes(ui));
    case DO_MESSAGES:
        return messages_view_open(&ui->messages);
    case DO_EVENTS:
        return events_view_open(ui->changes);
    case DO_DETAIL:
        return detail_view_open();
    case DO_EVIDENCE:
        return evidence_view_open();
    case DO_HISTORY:
        return history_view_open();
    case DO_WATERFALL:
        return waterfall_view_open();
    default:
        return open_on_targets(ui, frame, action);
    }
}

/* The key that opened a view closes it, but for Enter, and for a dump, which it takes anew. */
static void open_view(struct ui *ui, const struct frame *frame, enum key_action action)
{
    if (action == DO_LOG && ui_top(ui)->subject.service == NO_SERVICE)
        action = DO_DETAIL;
    size_t open = 1;
    while (open < ui->view_count && ui->views[open]->opened_by != action)
        open++;
    bool is_dump = action == DO_STACKS || action == DO_GROUP_STACKS;
    if (open < ui->view_count && !is_dump) {
        ui_close_views(ui, open + (open + 1 < ui->view_count || action == DO_LOG));
        return;
    }
    struct view *view = new_view(ui, frame, action);
    if (!view)
        return;
    view->ui = ui;
    view->subject = ui_top(ui)->subject;
    view->subject_start_ms = ui_top(ui)->subject_start_ms;
    view->opened_by = action;
    const struct service *service = fleet_service(frame->judgement->fleet, view->subject);
    bool wants_previous = action == DO_LOG && service && service->previous_run &&
                          service->previous_run->serial == ui_top(ui)->subject_run;
    ui_close_views(ui, open);
    ui->views[ui->view_count++] = view;
    if (wants_previous)
        view->ops->act(view, frame, DO_OTHER_RUN);
}

static void request_change(struct ui *ui, const struct frame *frame, enum key_action action,
                           bool doubtful)
{
    if (watch_is_readonly(ui->watch)) {
        ui_say(ui, TONE_PLAIN, "Actions are off: this is %s.",
               ui_scopes(ui) & KEYS_IN(KEYS_REPLAY) ? "a replay" : "read-only (--readonly)");
        return;
    }
    if (action == DO_SHELL || action == DO_EDIT) {
        /* Whatever follows a key that was pasted would be typed into that shell. */
        if (doubtful)
            ui_say(ui, TONE_PLAIN, "Press that key again by itself.");
        else
            ui_lend_terminal(ui, frame, action == DO_EDIT);
        return;
    }
    struct targets targets = targets_of(ui, frame, action);
    enum action_verb verb = action == DO_STOP    ? ACTION_STOP
                            : action == DO_START ? ACTION_START
                                                 : ACTION_RESTART;
    /* One keystroke is enough only to restart the very service that the user is looking at. */
    if (targets.count && action == DO_ROLLING_RESTART)
        rolling_control_request(&ui->control, &targets);
    else if (targets.count)
        control_request(&ui->control, frame, verb, &targets,
                        doubtful || verb != ACTION_RESTART ||
                            !service_id_equal(targets.ids[0], ui_top(ui)->subject));
    free(targets.ids);
}

static void reconnect(struct ui *ui, const struct frame *frame, bool all)
{
    const struct fleet *fleet = frame->judgement->fleet;
    size_t count = 0;
    if (!watch_source(ui->watch)->ops->reconnect) {
        ui_say(ui, TONE_PLAIN, "There is no real connection to make here.");
        return;
    }
    for (size_t i = 0; i < fleet->host_count; i++) {
        const struct host *host = fleet->hosts[i];
        if ((all || host->id == ui_top(ui)->subject.host) && host->link == LINK_DOWN)
            count += watch_reconnect(ui->watch, host->id);
    }
    if (count)
        ui_say(ui, TONE_PLAIN, "Connecting to %zu host%s again.", count,
               format_plural((int64_t)count));
    else
        ui_say(ui, TONE_PLAIN, all ? "No link is down." : "Its link is not down.");
}

static void steer_replay(struct source *source, enum key_action action)
{
    struct playback wanted = source->ops->playback(source);
    if (action == DO_PAUSE)
        wanted.paused = !wanted.paused;
    else if (action == DO_FASTER)
        wanted.speed = fmin(wanted.speed * 2, SPEED_LIMIT);
    else if (action == DO_SLOWER)
        wanted.speed = fmax(wanted.speed / 2, 1.0 / 16);
    else if (action == DO_STEP_BACK || action == DO_LEAP_BACK)
        wanted.position_ms -= action == DO_STEP_BACK ? STEP_MS : LEAP_MS;
    else if (action == DO_STEP_FORWARD || action == DO_LEAP_FORWARD)
        wanted.position_ms += action == DO_STEP_FORWARD ? STEP_MS : LEAP_MS;
    if (action == DO_REWIND || wanted.position_ms < 0)
        wanted.position_ms = 0;
    if (wanted.position_ms > wanted.length_ms)
        wanted.position_ms = wanted.length_ms;
    source->ops->set_playback(source, &wanted);
}

static void on_quit_answer(struct prompt *prompt, const char *reply)
{
    struct ui *ui = (struct ui *)((char *)prompt - offsetof(struct ui, quit_prompt));
    if (reply)
        ui->listener.request(ui->listener.context, DO_QUIT);
}

static void ask_before_quitting(struct ui *ui)
{
    ui->quit_prompt = (struct prompt){
        PROMPT_CONFIRM,
        "Quit now?\n\nAn action on several services is under way. Before it leaves, coldwatch "
        "starts those that a restart has stopped.",
        on_quit_answer};
    dialogs_ask(&ui->dialogs, &ui->quit_prompt, true);
}

void ui_dispatch(struct ui *ui, const struct frame *frame, enum key_action action, bool doubtful)
{
    const struct binding *binding = keys_binding(action);
    if (ui_top(ui)->ops->act(ui_top(ui), frame, action))
        return;
    if (binding->mutates)
        request_change(ui, frame, action, doubtful);
    else if (action == DO_RECONNECT || action == DO_RECONNECT_ALL)
        reconnect(ui, frame, action == DO_RECONNECT_ALL);
    else if (binding->scope == KEYS_SERVICE || action == DO_HELP || action == DO_MESSAGES ||
             action == DO_EVENTS)
        open_view(ui, frame, action);
    else if (action == DO_REPORT)
        ui_write_report(ui);
    else if (binding->scope == KEYS_REPLAY)
        steer_replay(watch_source(ui->watch), action);
    else if (action == DO_BACK)
        ui_close_views(ui, ui->view_count - (ui->view_count > 1));
    else if (action == DO_QUIT && control_is_midway(&ui->control))
        ask_before_quitting(ui);
    else
        ui->listener.request(ui->listener.context, action);
}
