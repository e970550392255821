/* `coldwatch history`: each service's starts, the newest first. */
#include <stdio.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/engines/settings/checks.h"
#include "core/report/start_diff.h"
#include "tui/commands/history/stored_starts.h"
#include "tui/commands/status/status_json.h"

enum { JSON_VERSION = 1, BAR_COLUMNS = 24 };

struct listed_start {
    const struct stored_service *of;
    const struct past_start *start;
};

static const struct past_start *start_before(struct listed_start listed)
{
    return listed.start > listed.of->history.starts ? listed.start - 1 : NULL;
}

static size_t steps_back(struct listed_start listed)
{
    return listed.of->history.count - 1 - (size_t)(listed.start - listed.of->history.starts);
}

static void add_settings(cJSON *object, struct listed_start listed, const struct profiles *profiles)
{
    const struct past_start *start = listed.start;
    const struct engine *engine = profiles_find(profiles, start->engine, &(struct error){""});
    cJSON *facts = cJSON_AddObjectToObject(object, "facts");
    /* The facts are stored first. */
    for (size_t i = 0;
         engine && i < start->setting_count && engine_states_fact(engine, start->settings[i].key);
         i++)
        cJSON_AddItemToObject(facts, start->settings[i].key,
                              json_setting(start->settings[i].key, start->settings[i].value));
    cJSON *changes = cJSON_AddArrayToObject(object, "changes");
    struct start_diff diff =
        start_before(listed) ? start_diff(start_before(listed), start) : (struct start_diff){0};
    for (size_t i = 0; i < diff.count; i++) {
        struct strbuf text = {0};
        start_diff_describe(&diff.items[i], &text);
        cJSON_AddItemToArray(changes, cJSON_CreateString(text.data));
        strbuf_free(&text);
    }
    free(diff.items);
}

static void add_start(cJSON *object, struct listed_start listed, const struct profiles *profiles)
{
    const struct past_start *start = listed.start;
    json_add_text(object, "host", listed.of->host);
    json_add_text(object, "service", listed.of->service);
    json_add_int(object, "back", (int64_t)steps_back(listed));
    json_add_text(object, "began", format_utc(start->started_wall_ms).text);
    json_add_text(object, "engine", start->engine);
    json_add_text(object, "state", past_start_outcome(start));
    json_add_duration(object, "duration_s", start->duration_ms);
    cJSON *phases = cJSON_AddArrayToObject(object, "phases");
    for (size_t i = 0; i < start->phase_count; i++) {
        cJSON *item = json_add_item(phases);
        json_add_text(item, "phase", phase_names[start->phases[i].phase]);
        json_add_duration(item, "begin_s", start->phases[i].begin_ms);
        json_add_duration(item, "duration_s", start->phases[i].duration_ms);
    }
    add_settings(object, listed, profiles);
    json_add_text(object, "cause", cause_names[start->cause]);
    json_add_int(object, "tokens_per_s", start->tokens_per_s ? start->tokens_per_s : UNKNOWN);
}

static int newest_first(const void *left, const void *right)
{
    const struct past_start *a = ((const struct listed_start *)left)->start,
                            *b = ((const struct listed_start *)right)->start;
    if (a->started_wall_ms != b->started_wall_ms)
        return a->started_wall_ms < b->started_wall_ms ? 1 : -1;
    return (a < b) - (a > b);
}

static void print_json(const struct stored_starts *stored, const struct profiles *profiles)
{
    struct listed_start *all = NULL;
    size_t count = 0;
    for (const struct stored_service *of = stored->items; of < stored->items + stored->count; of++)
        for (size_t i = 0; i < of->history.count; i++)
            *ARRAY_PUSH(all, count) = (struct listed_start){of, &of->history.starts[i]};
    if (count)
        qsort(all, count, sizeof *all, newest_first);
    cJSON *document = cJSON_CreateObject();
    json_add_int(document, "version", JSON_VERSION);
    cJSON *starts = cJSON_AddArrayToObject(document, "starts");
    for (size_t i = 0; i < count; i++)
        add_start(json_add_item(starts), all[i], profiles);
    json_print(document);
    free(all);
}

static char phase_letter(enum phase phase)
{
    static const char letters[PHASE_COUNT] = {
        [PHASE_DOWNLOAD] = 'D', [PHASE_DRAFT] = 'W', [PHASE_WARMUP] = 'u'};
    return (char)(letters[phase] ? letters[phase] : *phase_names[phase]);
}

/* Gives a bit for each phase that it drew. */
static unsigned print_bar(const struct past_start *start, int64_t longest_ms)
{
    unsigned drawn = 0;
    for (int column = 0; column < BAR_COLUMNS; column++) {
        int64_t at_ms = longest_ms * (2 * column + 1) / (2 * (int64_t)BAR_COLUMNS);
        enum phase phase = PHASE_NONE;
        for (size_t i = 0; at_ms < start->duration_ms && i < start->phase_count; i++)
            phase = start->phases[i].begin_ms <= at_ms ? start->phases[i].phase : phase;
        putchar(phase ? phase_letter(phase) : ' ');
        drawn |= 1U << phase;
    }
    return drawn;
}

static void print_service(const struct stored_service *of)
{
    const struct history *history = &of->history;
    int64_t longest_ms = 1;
    unsigned drawn = 0;
    for (size_t i = 0; i < history->count; i++)
        longest_ms = history->starts[i].duration_ms > longest_ms ? history->starts[i].duration_ms
                                                                 : longest_ms;
    printf("%s/%s\n%5s  %-16s  %-7s %6s  %-*s %7s  %s\n", of->host, of->service, "BACK", "BEGAN",
           "OUTCOME", "TIME", BAR_COLUMNS, "PHASES", "TOK/S", "CAUSE AND CHANGES");
    for (size_t i = history->count; i-- > 0;) {
        struct listed_start listed = {of, &history->starts[i]};
        const struct past_start *start = listed.start;
        struct strbuf text = {0};
        strbuf_printf(&text, "~%zu", steps_back(listed));
        printf("%5s  %.16s  %-7s %6s  ", text.data, format_local(start->started_wall_ms).text,
               past_start_outcome(start), format_stopwatch(start->duration_ms).text);
        drawn |= print_bar(start, longest_ms);
        strbuf_clear(&text);
        start_describe(start_before(listed), start, &text);
        printf(" %7s%s%s\n", start->tokens_per_s ? format_count(start->tokens_per_s).text : "-",
               text.length ? "  " : "", strbuf_text(&text));
        strbuf_free(&text);
    }
    fputs("     ", stdout);
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_COUNT; phase++)
        if (drawn >> phase & 1)
            printf("  %c: %s", phase_letter(phase), phase_names[phase]);
    putchar('\n');
}

enum exit_code command_history(const struct options *options, const struct profiles *profiles)
{
    struct stored_starts stored = {0};
    enum exit_code code = stored_starts_load(options, profiles, &stored);
    size_t printed = 0;
    for (size_t i = 0; !options->json && i < stored.count; i++) {
        if (!stored.items[i].history.count)
            continue;
        fputs(printed++ ? "\n" : "", stdout);
        print_service(&stored.items[i]);
    }
    if (options->json && !code)
        print_json(&stored, profiles);
    else if (!printed && !code)
        puts("No start is known yet. One is stored when coldwatch sees it become ready, fail or "
             "stop.");
    stored_starts_clear(&stored);
    return code;
}
