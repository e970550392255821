/* `coldwatch diff A B`: two starts, each from the history or from a saved log. */
#include <string.h>
#include <unistd.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/report/start_diff.h"
#include "core/sources/saved/saved_log.h"
#include "tui/commands/history/stored_starts.h"
#include "tui/commands/session.h"
#include "tui/commands/status/status_json.h"

enum { KEY_COLUMNS = 30, VALUE_COLUMNS = 24 };

/* A log with no times still has its settings. */
static bool describe_saved(const struct service_status *status, struct past_start *start)
{
    const struct summary *summary = status->service->run->summary;
    bool ready = summary->phase == PHASE_SERVING, has_times = is_known(summary->first_line_ms);
    int64_t ended_ms = ready ? summary->spans[summary->span_count - 1].begin_ms
                       : is_known(summary->failed_ms) ? summary->failed_ms
                                                      : summary->last_line_ms;
    struct start_outcome outcome = {.run_id = "saved",
                                    .started_ms = has_times ? summary->first_line_ms : 0,
                                    .ended_ms = has_times ? ended_ms : 0,
                                    .ready = ready,
                                    .stopped = !ready && status->state != STATE_FAILED,
                                    .cause = ready ? CAUSE_NONE : status->cause};
    if (!history_describe_start(&outcome, summary, start))
        return false;
    start->started_wall_ms = UNKNOWN;
    start->duration_ms = has_times ? start->duration_ms : UNKNOWN;
    return true;
}

static enum exit_code read_saved(const struct options *options, const struct profiles *profiles,
                                 char *path, struct past_start *start)
{
    struct strbuf notes = {0};
    struct saved_options saved = {&path, 1, {.engine = (char *)options->engine}, &notes};
    struct watch *watch = session_watch_source(options, profiles, saved_open, &saved);
    enum exit_code code = watch ? EXIT_DONE : EXIT_USAGE;
    if (watch && watch_judgement(watch)->host_count > 1)
        code =
            command_fail(EXIT_USAGE, "%s holds the logs of several nodes; give that of one", path);
    else if (watch && !describe_saved(watch_judgement(watch)->hosts->services, start))
        code = command_fail(EXIT_USAGE,
                            "%s shows no start of a known engine; name one with --engine", path);
    strbuf_free(&notes);
    session_end(watch);
    return code;
}

static enum exit_code read_stored(const struct options *given, const struct profiles *profiles,
                                  const char *word, struct past_start *start)
{
    int64_t back;
    char *target = stored_start_split(word, &back);
    struct options options = *given;
    struct stored_starts stored = {0};
    options.selection.targets = &target;
    options.selection.target_count = 1;
    options.record = NULL;
    enum exit_code code = stored_starts_load(&options, profiles, &stored);
    size_t count = stored.count == 1 ? stored.items->history.count : 0;
    if (!code && stored.count != 1)
        code = command_fail(EXIT_USAGE, "%s is %zu services; name one as HOST/SERVICE", target,
                            stored.count);
    else if (!code && (uint64_t)back >= count)
        code = command_fail(EXIT_USAGE,
                            "%s is no file, and %s has %zu known start%s; see coldwatch history %s",
                            word, target, count, format_plural((int64_t)count), target);
    else if (!code)
        *start = past_start_copy(&stored.items->history.starts[count - 1 - (size_t)back]);
    stored_starts_clear(&stored);
    free(target);
    return code;
}

static enum exit_code read_start(const struct options *options, const struct profiles *profiles,
                                 char *word, struct past_start *start)
{
    bool is_file = access(word, F_OK) == 0 || !strchr(word, '/') || *word == '/' || *word == '.';
    return is_file ? read_saved(options, profiles, word, start)
                   : read_stored(options, profiles, word, start);
}

static void print_json(const struct past_start starts[2], struct start_diff diff)
{
    cJSON *document = cJSON_CreateObject();
    cJSON *settings = cJSON_AddArrayToObject(document, "settings");
    for (size_t i = 0; i < diff.count; i++) {
        cJSON *item = json_add_item(settings);
        json_add_text(item, "key", diff.items[i].key);
        cJSON_AddItemToObject(item, "a", json_setting(diff.items[i].key, diff.items[i].a));
        cJSON_AddItemToObject(item, "b", json_setting(diff.items[i].key, diff.items[i].b));
    }
    cJSON *phases = cJSON_AddArrayToObject(document, "phases");
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_SERVING; phase++) {
        int64_t a_ms = past_start_time_in(&starts[0], phase),
                b_ms = past_start_time_in(&starts[1], phase);
        if (!is_known(a_ms) && !is_known(b_ms))
            continue;
        cJSON *item = json_add_item(phases);
        json_add_text(item, "phase", phase_names[phase]);
        json_add_duration(item, "a_s", a_ms);
        json_add_duration(item, "b_s", b_ms);
    }
    json_print(document);
}

static void print_row(const char *key, const char *a, const char *b)
{
    printf("  %-*s %-*s %s\n", KEY_COLUMNS, key, VALUE_COLUMNS, a ? a : "unset", b ? b : "unset");
}

static void print_times(const char *name, int64_t a_ms, int64_t b_ms)
{
    struct strbuf b = {0};
    strbuf_puts(&b, is_known(b_ms) ? format_stopwatch(b_ms).text : "-");
    if (is_known(a_ms) && is_known(b_ms) && llabs(b_ms - a_ms) >= 1000)
        strbuf_printf(&b, "  (%c%s)", b_ms > a_ms ? '+' : '-',
                      format_stopwatch(llabs(b_ms - a_ms)).text);
    if (is_known(a_ms) || is_known(b_ms))
        print_row(name, is_known(a_ms) ? format_stopwatch(a_ms).text : "-", b.data);
    strbuf_free(&b);
}

static void print_text(char *const *names, const struct past_start starts[2],
                       struct start_diff diff)
{
    for (size_t i = 0; i < 2; i++) {
        const struct past_start *start = &starts[i];
        struct strbuf name = {0};
        text_clean(&name, names[i], strlen(names[i]));
        bool is_unfinished_log = start->stopped && !is_known(start->started_wall_ms);
        printf("%c  %s: %s", "AB"[i], strbuf_text(&name),
               is_unfinished_log ? "not ready" : past_start_outcome(start));
        if (start->cause)
            printf(" (%s)", cause_names[start->cause]);
        if (is_known(start->started_wall_ms))
            printf(", began %s", format_local(start->started_wall_ms).text);
        if (start->tokens_per_s)
            printf(", up to %s tok/s", format_count(start->tokens_per_s).text);
        putchar('\n');
        strbuf_free(&name);
    }
    printf("\n%-*s %-*s B\n", KEY_COLUMNS + 2, "Settings", VALUE_COLUMNS, "A");
    for (size_t i = 0; i < diff.count; i++)
        print_row(diff.items[i].key, diff.items[i].a, diff.items[i].b);
    printf("%s\n%-*s %-*s B\n", diff.count ? "" : "  None differs.\n", KEY_COLUMNS + 2, "Time",
           VALUE_COLUMNS, "A");
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_SERVING; phase++)
        print_times(phase_names[phase], past_start_time_in(&starts[0], phase),
                    past_start_time_in(&starts[1], phase));
    print_times("in all", starts[0].duration_ms, starts[1].duration_ms);
}

enum exit_code command_diff(const struct options *options, const struct profiles *profiles)
{
    struct past_start starts[2] = {{0}};
    struct error error;
    if (options->engine && !profiles_find(profiles, options->engine, &error))
        return command_fail(EXIT_USAGE, "%s", error.text);
    enum exit_code code = EXIT_DONE;
    for (size_t i = 0; i < 2 && !code; i++)
        code = read_start(options, profiles, options->selection.targets[i], &starts[i]);
    struct start_diff diff = start_diff(&starts[0], &starts[1]);
    if (!code && options->json)
        print_json(starts, diff);
    else if (!code)
        print_text(options->selection.targets, starts, diff);
    free(diff.items);
    past_start_clear(&starts[0]);
    past_start_clear(&starts[1]);
    return code;
}
