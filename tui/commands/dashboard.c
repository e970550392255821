/* The commands that open the dashboard: on live hosts, on the demo, and on a recording. */
#include <stdio.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/sources/demo/demo.h"
#include "core/sources/replay/replay.h"
#include "tui/commands/commands.h"
#include "tui/commands/session.h"
#include "tui/notify/notifier.h"
#include "tui/terminal/terminal.h"
#include "tui/views/header.h"

enum { ALERT_PAUSE_MS = 2000 }; /* A fleet that comes up together rings once. */

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct dashboard {
    struct themes themes;
    const struct theme *theme;
    struct ui *ui;
    struct watch *watch;
    struct terminal *terminal;
    bool muted;
    int64_t next_alert_ms;
    int signal;        /* That ended it, or 0. */
    bool is_finishing; /* The screen is gone, and a restart has yet to start what it stopped. */
    uv_signal_t signals[COUNT_OF(ending_signals)]; /* Meanwhile. */
    struct strbuf reports;
};

static int64_t now_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

static void on_changed(void *context)
{
    struct dashboard *dashboard = context;
    if (dashboard->terminal)
        terminal_draw_within(dashboard->terminal, 0);
    else if (dashboard->is_finishing && !ui_finish_restarts(dashboard->ui, &dashboard->reports))
        uv_stop(watch_loop(dashboard->watch));
}

/* A large fleet tells of changes only a few times a second, too seldom for a log that is read. */
static void on_event(void *context, const struct event *event)
{
    enum { LOG_FRAME_MS = 30 };
    const struct dashboard *dashboard = context;
    if (event->kind == EVENT_LOG && dashboard->terminal &&
        ui_shows_log_of(dashboard->ui, event->id))
        terminal_draw_within(dashboard->terminal, LOG_FRAME_MS);
}

static void on_warned(void *context, const char *text)
{
    const struct dashboard *dashboard = context;
    ui_say(dashboard->ui, TONE_BAD, "%s", text);
}

static void on_announced(void *context, const char *text, bool good)
{
    struct dashboard *dashboard = context;
    if (!dashboard->terminal || dashboard->muted || (good && now_ms() < dashboard->next_alert_ms))
        return;
    dashboard->next_alert_ms = now_ms() + ALERT_PAUSE_MS;
    terminal_alert(dashboard->terminal, text);
}

static void on_copy(void *context, const char *text)
{
    const struct dashboard *dashboard = context;
    terminal_copy(dashboard->terminal, text);
}

static void on_signal_while_finishing(uv_signal_t *handle, int number)
{
    if (number == SIGINT)
        uv_stop(handle->loop);
}

static void on_ended(void *context, int number)
{
    struct dashboard *dashboard = context;
    uv_loop_t *loop = watch_loop(dashboard->watch);
    bool is_midway = ui_finish_restarts(dashboard->ui, &dashboard->reports);
    /* Before the terminal gives these signals up, as a hangup often comes twice. */
    for (size_t i = 0; is_midway && i < COUNT_OF(ending_signals); i++) {
        uv_signal_init(loop, &dashboard->signals[i]);
        uv_signal_start(&dashboard->signals[i], on_signal_while_finishing, ending_signals[i]);
    }
    terminal_close(dashboard->terminal);
    dashboard->terminal = NULL;
    dashboard->signal = number;
    dashboard->is_finishing = is_midway;
    if (is_midway)
        command_fail(EXIT_DONE, "finishing the restart before leaving, so that nothing stays down. "
                                "Ctrl-C leaves at once");
    else
        uv_stop(loop);
    fflush(stderr); /* The terminal has left it buffered. */
}

static void next_theme(struct dashboard *dashboard)
{
    const struct themes *themes = &dashboard->themes;
    size_t index = (size_t)(dashboard->theme - themes->items);
    dashboard->theme = &themes->items[(index + 1) % themes->count];
    ui_say(dashboard->ui, TONE_PLAIN, "Theme: %s. To begin with it: --theme %s",
           dashboard->theme->name, dashboard->theme->name);
}

static void on_terminal_returned(void *context, int status)
{
    ui_terminal_returned(((struct dashboard *)context)->ui, status);
}

static void on_request(void *context, enum key_action action)
{
    struct dashboard *dashboard = context;
    if (action == DO_QUIT) {
        on_ended(dashboard, 0);
    } else if (action == DO_SUSPEND) {
        terminal_suspend(dashboard->terminal);
    } else if (action == DO_SHELL) {
        terminal_lend(dashboard->terminal, ui_lent_command(dashboard->ui), on_terminal_returned);
    } else if (action == DO_REPAINT) {
        terminal_repaint(dashboard->terminal);
    } else if (action == DO_THEME) {
        next_theme(dashboard);
    } else if (action == DO_BELL) {
        dashboard->muted = !dashboard->muted;
        ui_say(dashboard->ui, TONE_PLAIN, "The bell and notifications are %s.",
               dashboard->muted ? "off" : "on");
    }
}

static void on_input(void *context, const struct input *input)
{
    const struct dashboard *dashboard = context;
    ui_input(dashboard->ui, input, now_ms());
}

static const struct theme *on_draw(void *context, struct canvas *canvas)
{
    const struct dashboard *dashboard = context;
    struct strbuf title = {0};
    terminal_draw_within(dashboard->terminal, (uint64_t)ui_draw(dashboard->ui, canvas, now_ms()));
    header_title(watch_judgement(dashboard->watch), &title);
    terminal_set_title(dashboard->terminal, strbuf_text(&title));
    strbuf_free(&title);
    return dashboard->theme;
}

static void on_shown(void *context)
{
    const struct dashboard *dashboard = context;
    ui_shown(dashboard->ui);
}

static bool choose_theme(struct dashboard *dashboard, const char *name, struct error *error)
{
    char *folder = files_config_path("themes");
    if (!name)
        name = getenv("COLDWATCH_THEME");
    if (themes_load(&dashboard->themes, folder, error))
        dashboard->theme = themes_find(&dashboard->themes, name && *name ? name : "default", error);
    free(folder);
    return dashboard->theme != NULL;
}

static enum exit_code show(struct dashboard *dashboard, const struct options *options)
{
    struct error error;
    uv_loop_t *loop = watch_loop(dashboard->watch);
    ui_attach(dashboard->ui, dashboard->watch);
    dashboard->terminal = terminal_open(
        loop, &(struct terminal_listener){on_input, on_draw, on_shown, on_ended, dashboard},
        &error);
    if (!dashboard->terminal) {
        ui_detach(dashboard->ui);
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    watch_listen(dashboard->watch, &(struct watch_listener){.changed = on_changed,
                                                            .event = on_event,
                                                            .warned = on_warned,
                                                            .context = dashboard});
    struct notifier *notifier = NULL;
    if (!watch_source(dashboard->watch)->ops->playback) /* What is replayed is no news. */
        notifier = notifier_open(
            dashboard->watch, &(struct notifier_options){options->on_change, on_announced,
                                                         on_warned, dashboard, options->on_states});
    terminal_draw_now(dashboard->terminal); /* Before the work that a large fleet has queued. */
    uv_run(loop, UV_RUN_DEFAULT);
    notifier_close(notifier);
    for (size_t i = 0; dashboard->is_finishing && i < COUNT_OF(ending_signals); i++)
        uv_close((uv_handle_t *)&dashboard->signals[i], NULL);
    dashboard->is_finishing = false;
    bool is_unfinished = ui_detach(dashboard->ui);
    struct strbuf *reports = &dashboard->reports;
    if (reports->length)
        command_fail(EXIT_DONE, "%.*s", (int)reports->length - 1, reports->data);
    strbuf_free(reports);
    if (is_unfinished)
        return command_fail(EXIT_FAILED, "an action was left unfinished: "
                                         "`coldwatch status` says where each one stands");
    return EXIT_DONE;
}

/* With no open_source, on the fleet that the options name. */
static enum exit_code run(const struct options *given, const struct profiles *profiles,
                          source_open_fn *open_source, const void *source_options)
{
    struct dashboard dashboard = {0};
    struct options options = *given;
    /* With no terminal it still goes far enough to tell of a bad fleet file, but leaves no file. */
    if (!isatty(STDOUT_FILENO))
        options.record = NULL;
    struct error error;
    enum exit_code code = EXIT_USAGE;
    dashboard.ui = ui_new(&(struct ui_listener){on_changed, on_copy, on_request, &dashboard});
    if (open_source == demo_open && !options.hosts)
        ui_favour_cards(dashboard.ui);
    if (!choose_theme(&dashboard, options.theme, &error))
        command_fail(code, "%s", error.text);
    else if (open_source)
        dashboard.watch = session_watch_source(&options, profiles, open_source, source_options);
    else
        dashboard.watch = session_watch_fleet(&options, profiles, ui_prompter(dashboard.ui),
                                              (struct collect_scope){0});
    if (dashboard.watch)
        code = show(&dashboard, &options);
    session_end(dashboard.watch);
    ui_free(dashboard.ui);
    themes_clear(&dashboard.themes);
    if (dashboard.signal) { /* So that whoever started us sees how we ended. */
        fflush(stderr);
        signal(dashboard.signal, SIG_DFL);
        raise(dashboard.signal);
    }
    return code;
}

enum exit_code command_dashboard(const struct options *options, const struct profiles *profiles)
{
    return run(options, profiles, NULL, NULL);
}

enum exit_code command_demo(const struct options *options, const struct profiles *profiles)
{
    struct demo_options demo = {(size_t)options->hosts, options->speed, options->scenario};
    return run(options, profiles, demo_open, &demo);
}

enum exit_code command_replay(const struct options *options, const struct profiles *profiles)
{
    if (options->selection.target_count != 1)
        return command_fail(EXIT_USAGE, "replay takes one file, made with --record FILE");
    struct replay_options replay = {options->selection.targets[0], options->speed};
    return run(options, profiles, replay_open, &replay);
}
