#include "tui/views/rolling_control.h"

#include <string.h>

#include "core/base/mem.h"
#include "tui/views/control.h"
#include "tui/widgets/charts.h"

enum { GAUGE_COLUMNS = 12, GAUGE_FROM_WIDTH = 100, ROW_FROM_HEIGHT = 4 };

static void clear(struct rolling_control *state)
{
    rolling_free(state->rolling);
    free(state->question);
    *state = (struct rolling_control){0};
}

bool rolling_control_is_under_way(const struct control *control)
{
    return control->rolling.rolling && !control->rolling.question;
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct rolling_control *state = (struct rolling_control *)prompt;
    mem_set_string(&state->question, NULL);
    if (reply)
        rolling_control_advance(state->control);
    else
        clear(state);
}

void rolling_control_request(struct control *control, const struct targets *targets)
{
    struct rolling_control *state = &control->rolling;
    if (state->rolling) {
        rolling_stop(state->rolling);
        rolling_control_advance(control);
        return;
    }
    struct error error;
    struct rolling_options options = {.prompter = ui_prompter(control->ui)};
    state->rolling =
        rolling_new(ui_watch(control->ui), targets->ids, targets->count, &options, &error);
    if (!state->rolling) {
        ui_say(control->ui, TONE_BAD, "%s", error.text);
        return;
    }
    state->control = control;
    state->question =
        mem_printf("%s\n\n%s", rolling_question(state->rolling), rolling_details(state->rolling));
    state->prompt = (struct prompt){PROMPT_CONFIRM, state->question, on_answer};
    dialogs_ask(control->dialogs, &state->prompt, true);
}

/* Frees the restart, and gives its report. */
static char *finish(struct control *control, bool succeeded)
{
    char *report = rolling_report(control->rolling.rolling);
    clear(&control->rolling);
    if (control->reports) {
        strbuf_printf(control->reports, "%s\n", report);
        control->has_failed |= !succeeded;
    }
    return report;
}

void rolling_control_advance(struct control *control)
{
    if (!rolling_control_is_under_way(control))
        return;
    enum rolling_end end = rolling_advance(control->rolling.rolling);
    if (end == ROLLING_UNDER_WAY)
        return;
    char *report = finish(control, end == ROLLING_DONE);
    ui_say(control->ui,
           end == ROLLING_DONE      ? TONE_GOOD
           : end == ROLLING_STOPPED ? TONE_PLAIN
                                    : TONE_BAD,
           "%s", report);
    free(report);
}

void rolling_control_abandon(struct control *control)
{
    if (rolling_control_is_under_way(control))
        free(finish(control, false));
    dialogs_withdraw(control->dialogs, &control->rolling.prompt);
    clear(&control->rolling);
}

void rolling_control_draw(const struct control *control, struct canvas *canvas, struct rect *area)
{
    if (!rolling_control_is_under_way(control) || area->height < ROW_FROM_HEIGHT)
        return;
    struct rolling_progress progress = rolling_progress(control->rolling.rolling);
    struct pen pen = pen_at(canvas, rect_inset(rect_cut_bottom(area, 1), 1, 0), 0);
    if (progress.is_stopping) {
        pen_right(&pen, STYLE_WARNING, "  then it stops");
    } else {
        pen_right(&pen, STYLE_TEXT, " stop");
        pen_right(&pen, STYLE_ACCENT | STYLE_BOLD, "  %s",
                  keys_name(keys_binding(DO_ROLLING_RESTART)->keys[0]).text);
    }
    if (is_known(progress.left_ms))
        pen_right(&pen, STYLE_MUTED, "  ~%s left", format_stopwatch(progress.left_ms).text);
    pen_item(&pen, STYLE_ACCENT | STYLE_BOLD, "Rolling restart");
    if (area->width >= GAUGE_FROM_WIDTH) {
        chart_gauge(&pen, GAUGE_COLUMNS,
                    chart_share((int64_t)progress.done, (int64_t)progress.total), STYLE_ACCENT);
        pen_skip(&pen, 1);
    }
    pen_item(&pen, STYLE_TEXT | STYLE_BOLD, "%zu/%zu", progress.done, progress.total);
    pen_text(&pen, STYLE_TEXT, progress.doing);
    free(progress.doing);
}
