/* What coldwatch stores, through the model and the judge to the report and the screen. */
#include <stdio.h>
#include <string.h>

#include "core/actions/unfinished.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/report/report.h"
#include "core/report/start_diff.h"
#include "core/sources/replay/replay.h"
#include "core/store/history.h"
#include "core/store/history_files.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/canvas_text.h"
#include "tests/support/scratch.h"
#include "tui/views/ui.h"

static struct fleet *fleet_of_one_service(void)
{
    struct fleet *fleet = fleet_new(fuzz_profiles());
    struct service_spec spec = {.name = (char[]){"llm"}, .source = (char[]){"llm.service"}};
    fleet_apply(fleet, &(struct event){.kind = EVENT_HOST, .host = {.name = "gpu01"}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_LINK, .link = {.state = LINK_UP}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_HOST_SAMPLE});
    fleet_apply(fleet, &(struct event){.kind = EVENT_SERVICE, .service = &spec});
    return fleet;
}

static void compare_starts(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct past_start *start = &history->starts[i];
        struct strbuf changes = {0};
        start_describe(i ? start - 1 : NULL, start, &changes);
        fuzz_require_clean(changes.data);
        strbuf_free(&changes);
    }
}

void fuzz_history(char *text, size_t length)
{
    struct history_file file = history_file_of("gpu01", "llm");
    scratch_write(file.path, text, length);
    struct history history = history_load("gpu01", "llm");
    REQUIRE(history.count <= HISTORY_STARTS_MAX);
    const char *aside = history.warning ? strstr(history.warning, file.folder) : NULL;
    if (aside)
        remove(aside);
    compare_starts(&history);

    struct fleet *fleet = fleet_of_one_service();
    for (size_t i = 0; i < history.count; i++)
        fleet_apply(fleet,
                    &(struct event){.kind = EVENT_PAST_START, .past_start = &history.starts[i]});
    fleet_apply(fleet, &(struct event){.kind = EVENT_UNIT,
                                       .unit = {.activity = UNIT_ACTIVE,
                                                .run_id = "now",
                                                .ended_ms = UNKNOWN,
                                                .command_line = "vllm serve m -tp 2"}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_LOG_ACCESS});
    fuzz_judge(fleet, 2000);
    fleet_free(fleet);
    history_clear(&history);
    history_file_release(&file);
}

static void ignore_event(void *context, const struct event *event)
{
    (void)context, (void)event;
}

static void count_warning(void *count, const char *text)
{
    REQUIRE(text_starts_with(text, "gpu01/llm: a restart was left unfinished"));
    ++*(int *)count;
}

/* The note of a killed restart is told of once, and only if it is of this version. */
void fuzz_unfinished(char *text, size_t length)
{
    scratch_write("coldwatch/unfinished/gpu01%llm.restart", text, length);
    struct fleet *fleet = fleet_of_one_service();
    fleet_apply(fleet, &(struct event){.kind = EVENT_UNIT,
                                       .unit = {.activity = UNIT_INACTIVE,
                                                .started_ms = UNKNOWN,
                                                .ended_ms = UNKNOWN}});
    fleet_apply(fleet, &(struct event){.kind = EVENT_LOG_ACCESS});
    struct judgement *judgement = judge(fleet, 2000);
    int count = 0;
    struct source_context context = {.sink = {ignore_event, &count}, .warn = count_warning};
    struct unfinished notes = unfinished_list();
    for (int look = 0; look < 2; look++)
        unfinished_tell(&notes, &context, judgement, judgement->hosts->services);
    REQUIRE(count == text_starts_with(text, "coldwatch unfinished restart, version 1\n"));
    free(notes.paths);
    judgement_free(judgement);
    fleet_free(fleet);
}

void fuzz_recording(char *text, size_t length)
{
    struct error error;
    scratch_write("recording", text, length);
    struct recording *recording = recording_open("recording", &error);
    if (!recording)
        return;
    struct strbuf report = {0};
    report_write(recording, fuzz_profiles(), &report);
    fuzz_require_clean(report.data);
    strbuf_free(&report);
    recording_close(recording);
}

static void ignore_change(void *context)
{
    (void)context;
}

static void ignore_request(void *context, enum key_action action)
{
    (void)context, (void)action;
}

/* Plays it to its end at once, where a replay would take its time. */
static struct source *open_played(const struct source_context *context, const void *options,
                                  struct error *error)
{
    struct source *source = replay_open(context, options, error);
    if (!source)
        return NULL;
    struct playback end = source->ops->playback(source);
    end.position_ms = end.length_ms + 1;
    source->ops->set_playback(source, &end);
    return source;
}

static void show_every_view(struct ui *ui, int width, int height)
{
    struct canvas canvas = {0};
    struct strbuf screen = {0};
    int64_t now_ms = 0;
    for (const char *key = "vvvnd\033e\033w\033\rt\033L"; *key; key++) {
        ui_input(ui, &(struct input){.key = *key}, now_ms += 1000);
        if (*key == INPUT_ESCAPE)
            continue;
        canvas_reset(&canvas, width, height);
        ui_draw(ui, &canvas, now_ms);
        ui_shown(ui);
        canvas_text(&canvas, &screen);
    }
    fuzz_require_clean(screen.data);
    strbuf_free(&screen);
    canvas_free(&canvas);
}

void fuzz_replay(char *text, size_t length)
{
    struct error error;
    scratch_write("recording", text, length);
    uv_loop_t loop = {0};
    uv_loop_init(&loop);
    struct replay_options options = {.path = "recording"};
    struct watch *watch = watch_open(&(struct watch_options){.loop = &loop,
                                                             .profiles = fuzz_profiles(),
                                                             .open_source = open_played,
                                                             .source_options = &options},
                                     &error);
    if (watch) {
        const struct source *source = watch_source(watch);
        while (!source->ops->playback(source).paused && source->ops->playback(source).length_ms > 0)
            uv_run(&loop, UV_RUN_ONCE);
        struct ui *ui =
            ui_new(&(struct ui_listener){.changed = ignore_change, .request = ignore_request});
        ui_attach(ui, watch);
        show_every_view(ui, 20 + (int)(length % 120), 5 + (int)(length % 41));
        fuzz_judge(watch_fleet(watch), watch_now(watch));
        ui_detach(ui);
        watch_close(watch);
        ui_free(ui);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&loop) == 0);
}
