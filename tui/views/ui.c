#include "tui/views/ui_state.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/views/fleet/fleet_view.h"
#include "tui/views/header.h"

enum { IDLE_FRAME_MS = 1000, KEY_REPEAT_MS = 700 }; /* A held key repeats sooner than that. */

struct ui *ui_new(const struct ui_listener *listener)
{
    struct ui *ui = mem_alloc(1, sizeof *ui);
    ui->listener = *listener;
    ui->control = (struct control){.ui = ui, .dialogs = &ui->dialogs};
    ui->views[ui->view_count++] = fleet_view_open(ui);
    return ui;
}

static void on_event(void *context, const struct event *event)
{
    struct ui *ui = context;
    for (size_t i = 0; event->kind == EVENT_SUCCESSION && i < ui->view_count; i++)
        if (service_id_equal(ui->views[i]->subject, event_replaced(event)))
            ui->views[i]->subject = event->id;
    if (!event_removes(event, ui_top(ui)->subject))
        return;
    const struct service *service = fleet_service(watch_fleet(ui->watch), ui_top(ui)->subject);
    ui->lost_subject = true;
    if (service)
        ui_say(ui, TONE_PLAIN, "%s/%s was removed.", service->host->name, service->spec.name);
}

static void on_changed(void *context)
{
    rolling_control_advance(&((struct ui *)context)->control);
}

void ui_attach(struct ui *ui, struct watch *watch)
{
    watch_listen(watch,
                 &(struct watch_listener){.changed = on_changed, .event = on_event, .context = ui});
    ui->changes = changes_open(watch, NULL, NULL);
    ui->watch = watch;
}

void ui_favour_cards(struct ui *ui)
{
    fleet_view_favour_cards(ui->views[0]);
}

void ui_close_views(struct ui *ui, size_t keep)
{
    while (ui->view_count > keep) {
        struct view *view = ui->views[--ui->view_count];
        view->ops->close(view);
    }
}

bool ui_finish_restarts(struct ui *ui, struct strbuf *reports)
{
    return control_finish_restarts(&ui->control, reports);
}

bool ui_detach(struct ui *ui)
{
    bool midway = control_is_midway(&ui->control);
    control_abandon(&ui->control);
    ui_close_views(ui, 0);
    live_report_cancel(ui->report);
    changes_close(ui->changes);
    watch_unlisten(ui->watch, ui);
    ui->watch = NULL;
    return midway || ui->control.has_failed;
}

void ui_free(struct ui *ui)
{
    ui_close_views(ui, 0);
    dialogs_clear(&ui->dialogs);
    messages_clear(&ui->messages);
    names_clear(&ui->lent_command);
    free(ui);
}

static void on_ask(void *context, struct prompt *prompt)
{
    struct ui *ui = context;
    dialogs_ask(&ui->dialogs, prompt, false);
    ui_changed(ui);
}

static void on_withdraw(void *context, struct prompt *prompt)
{
    struct ui *ui = context;
    dialogs_withdraw(&ui->dialogs, prompt);
    ui_changed(ui);
}

struct prompter ui_prompter(struct ui *ui)
{
    return (struct prompter){on_ask, on_withdraw, ui};
}

struct watch *ui_watch(const struct ui *ui)
{
    return ui->watch;
}

struct view *ui_top(const struct ui *ui)
{
    return ui->views[ui->view_count - 1];
}

unsigned ui_scopes(const struct ui *ui)
{
    bool replays = watch_source(ui->watch)->ops->playback != NULL;
    return KEYS_IN(KEYS_EVERYWHERE) | ui_top(ui)->ops->scopes |
           (replays ? KEYS_IN(KEYS_REPLAY) : 0);
}

void ui_changed(struct ui *ui)
{
    ui->listener.changed(ui->listener.context);
}

void ui_copy(struct ui *ui, const char *text)
{
    ui->listener.copy(ui->listener.context, text);
}

void ui_say(struct ui *ui, enum tone tone, const char *format, ...)
{
    struct strbuf text = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&text, format, arguments);
    va_end(arguments);
    messages_add(&ui->messages, tone, strbuf_text(&text), ui->wall_ms);
    strbuf_free(&text);
    ui_changed(ui);
}

void ui_edit(struct ui *ui, enum key_action purpose, const char *label, const char *text)
{
    ui->edit = (struct edit){.purpose = purpose, .label = label};
    text_copy(ui->edit.field.text, sizeof ui->edit.field.text, text);
    ui->edit.before = ui->edit.field;
}

/* False for a key that means nothing to a line of text, such as an arrow. */
static bool edit_input(struct ui *ui, const struct frame *frame, const struct input *input)
{
    struct edit *edit = &ui->edit;
    struct view *view = ui_top(ui);
    enum key_action purpose = edit->purpose;
    if (input->key == INPUT_ESCAPE || input->key == INPUT_ENTER) {
        bool accepted = input->key == INPUT_ENTER;
        edit->purpose = DO_NOTHING;
        view->ops->edited(view, frame, purpose, accepted ? edit->field.text : edit->before.text,
                          accepted ? EDIT_ACCEPTED : EDIT_CANCELLED);
    } else if (field_input(&edit->field, input)) {
        view->ops->edited(view, frame, purpose, edit->field.text, EDIT_TYPING);
    } else {
        return input->key == INPUT_CLICK || (input->key >= INPUT_F1 && input->key <= INPUT_F10);
    }
    return true;
}

static void click(struct ui *ui, const struct frame *frame, const struct input *input)
{
    struct view *view = ui_top(ui);
    enum key_action action = footer_click(&ui->footer, input->x, input->y);
    if (!action && view->ops->click)
        action = view->ops->click(view, input->x, input->y);
    if (action)
        ui_dispatch(ui, frame, action, true);
}

static void take_key(struct ui *ui, const struct frame *frame, const struct input *input,
                     bool repeated)
{
    const struct binding *binding = keys_lookup(input->key, ui_scopes(ui));
    bool doubtful =
        input->in_burst || frame->now_ms < ui->dialogs.wary_until_ms || ui->lost_subject;
    ui->lost_subject = false;
    if (input->key == INPUT_CLICK) {
        click(ui, frame, input);
    } else if (input->key == INPUT_WHEEL_UP || input->key == INPUT_WHEEL_DOWN) {
        for (int step = 0; step < ui_top(ui)->ops->wheel_steps; step++)
            ui_dispatch(ui, frame, input->key == INPUT_WHEEL_UP ? DO_UP : DO_DOWN, true);
    } else if (input->key == INPUT_PASTE) {
        ui_say(ui, TONE_PLAIN, "Pasted text is not taken as keys. Press / first to look for it.");
    } else if (binding && !(binding->mutates && repeated)) {
        ui_dispatch(ui, frame, binding->action, doubtful);
    }
}

void ui_input(struct ui *ui, const struct input *input, int64_t now_ms)
{
    struct frame frame = {.judgement = watch_judgement(ui->watch), .now_ms = now_ms};
    bool repeated = input->key == ui->last_key && now_ms - ui->last_key_ms < KEY_REPEAT_MS;
    ui->last_key = input->key;
    ui->last_key_ms = now_ms;
    if (input->key == INPUT_CONTROL('C') || input->key == INPUT_CONTROL('Z')) {
        ui->listener.request(ui->listener.context, keys_lookup(input->key, ui_scopes(ui))->action);
        return;
    }
    if (dialogs_input(&ui->dialogs, input, repeated, now_ms))
        return;
    messages_note_key(&ui->messages, input->key, now_ms);
    if (!ui->edit.purpose || !edit_input(ui, &frame, input))
        take_key(ui, &frame, input, repeated);
}

static void draw_bottom(struct ui *ui, const struct frame *frame, struct rect screen)
{
    struct pen pen = pen_at(frame->canvas, screen, screen.height - 1);
    ui->footer.count = 0;
    if (ui->edit.purpose) {
        if (pen_room(&pen) >= 60)
            pen_right(&pen, STYLE_MUTED, "  Enter keeps it, Esc cancels ");
        pen_printf(&pen, STYLE_ACCENT | STYLE_BOLD, " %s", ui->edit.label);
        field_draw(&ui->edit.field, &pen, false);
    } else if (!messages_draw(&ui->messages, frame, screen)) {
        footer_draw(&ui->footer, pen, ui_top(ui), ui_scopes(ui));
    }
}

int64_t ui_draw(struct ui *ui, struct canvas *canvas, int64_t now_ms)
{
    struct frame frame = {watch_judgement(ui->watch), canvas, now_ms};
    struct rect screen = {0, 0, canvas->width, canvas->height};
    struct rect body = screen;
    ui->wall_ms = frame.judgement->now_ms + frame.judgement->fleet->wall_offset_ms;
    header_draw(ui->watch, &frame, pen_next(canvas, &body));
    rect_cut_bottom(&body, 1);
    rolling_control_draw(&ui->control, canvas, &body);
    ui_top(ui)->ops->draw(ui_top(ui), &frame, body);
    watch_note_shown(ui->watch, ui_top(ui)->subject.host);
    if (screen.height > 1)
        draw_bottom(ui, &frame, screen);
    int64_t wait_ms = dialogs_draw(&ui->dialogs, &frame);
    return is_known(wait_ms) ? wait_ms : IDLE_FRAME_MS;
}

bool ui_shows_log_of(const struct ui *ui, struct service_id id)
{
    const struct view *view = ui->view_count ? ui_top(ui) : NULL;
    return view && view->ops->scopes & KEYS_IN(KEYS_LOG) && view->subject.host == id.host &&
           view->subject.service == id.service;
}

void ui_shown(struct ui *ui)
{
    dialogs_shown(&ui->dialogs);
}
