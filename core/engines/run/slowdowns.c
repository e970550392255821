#include "core/engines/run/slowdowns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/load/schema.h"
#include "core/engines/run/state.h"

static const double LONGEST_S = 1e7;

static double figure_of(const struct table *figures, const char *name)
{
    const char *value = table_value(figures, name);
    return value ? text_to_double(value) : NAN;
}

static void set_text(struct table *figures, const char *name, const char *text)
{
    if (text)
        table_set(figures, name, text, VALUE_STRING);
}

static void set_figure(struct table *figures, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.*f", value < 10 ? 2 : 0, value);
    if (value >= 0 && value < 1e12)
        set_text(figures, name, text);
}

/* Every rank states its own figure, and the slowest sets the pace. The steps of one rank add up. */
void slowdowns_measure(struct log_parser *parser, const struct line *line, const struct rule *rule)
{
    struct table *measures = &parser->facts->measures;
    struct strbuf text = {0};
    for (const cJSON *item = rule->measures->child; item; item = item->next) {
        strbuf_clear(&text);
        if (!template_expand(parser, item->valuestring, rule->match, line->body, &text))
            continue;
        double value = text_to_double(strbuf_text(&text)),
               former = figure_of(measures, item->string);
        if (isnan(value))
            set_text(measures, item->string, strbuf_text(&text));
        else if (!(rule->traits & IS_ADDITIVE))
            set_figure(measures, item->string, fmax(value, former));
        else if (line->rank <= parser->summary.first_rank)
            set_figure(measures, item->string, value + fmax(former, 0));
        parser->summary.measures_revision++;
    }
    strbuf_free(&text);
}

static double scaled(int64_t figure, double unit)
{
    return is_known(figure) ? (double)figure / unit : NAN;
}

static void add_weights_figures(struct table *figures, const struct log_parser *parser,
                                const struct slowdown_clues *clues)
{
    const char *per_rank = facts_lookup(parser, "weights_gib");
    double gib = figure_of(figures, "checkpoint_gib"), load_s = figure_of(figures, "load_s");
    double free_gib = figure_of(figures, "free_ram_gib");
    if (isnan(gib) && per_rank)
        gib = text_to_double(per_rank) * fmax(scaled(clues->local_ranks, 1), 1);
    if (isnan(load_s))
        load_s = figure_of(figures, "weights_s") - fmax(figure_of(figures, "download_s"), 0);
    if (isnan(free_gib))
        free_gib = scaled(clues->free_ram_mib, 1024);
    set_figure(figures, "checkpoint_gib", gib);
    set_figure(figures, "load_s", load_s);
    set_figure(figures, "load_gib_per_s", gib / load_s);
    set_figure(figures, "free_ram_gib", free_gib);
    set_text(figures, "exceeds_ram", gib > free_gib ? "true" : NULL);
}

/* docs/engines.md lists these names. What the log itself states comes first. */
static struct table gather_figures(const struct log_parser *parser,
                                   const struct slowdown_clues *clues)
{
    struct table figures = {0};
    const struct table *measures = &parser->facts->measures;
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_SERVING; phase++) {
        char name[32];
        snprintf(name, sizeof name, "%s_s", phase_names[phase]);
        set_figure(&figures, name, scaled(clues->phase_ms[phase], 1000));
    }
    set_text(&figures, "total",
             is_known(clues->total_ms) ? format_stopwatch(clues->total_ms).text : NULL);
    set_text(&figures, "network_filesystem", clues->network_filesystem);
    set_text(&figures, "change", clues->change);
    set_text(&figures, "unchanged", clues->is_unchanged ? "true" : NULL);
    set_figure(&figures, "major_faults_per_s", scaled(clues->major_faults_per_s, 1));
    set_figure(&figures, "late_s", scaled(clues->late_ms, 1000));
    set_figure(&figures, "queue_s", scaled(clues->queue_ms, 1000));
    for (size_t i = 0; i < measures->count; i++)
        set_text(&figures, table_row(measures, i).key, table_row(measures, i).value);
    /* torch.compile runs compilers too, and has a slowdown of its own. */
    set_figure(&figures, "compilers_s",
               scaled(clues->compiling_ms, 1000) - fmax(figure_of(&figures, "graph_compile_s"), 0));
    add_weights_figures(&figures, parser, clues);
    return figures;
}

static bool apply(const struct log_parser *view, struct table *figures, const cJSON *rule,
                  struct slowdown *found)
{
    struct strbuf text = {0}, advice = {0};
    template_choose(view, schema_item(rule, "seconds"), NULL, NULL, &text);
    double seconds = text_to_double(strbuf_text(&text));
    strbuf_clear(&text);
    bool applies =
        seconds >= schema_item(rule, "at_least")->valuedouble && fabs(seconds) < LONGEST_S;
    if (applies) {
        found->phase = phase_named(cJSON_GetStringValue(schema_item(rule, "phase")));
        found->lost_ms = llround(seconds) * 1000;
        set_text(figures, "took", format_stopwatch(found->lost_ms).text);
        applies = template_choose(view, schema_item(rule, "text"), NULL, NULL, &text) &&
                  template_choose(view, schema_item(rule, "advice"), NULL, NULL, &advice);
    }
    if (applies) {
        found->text = strbuf_take(&text);
        found->advice = strbuf_take(&advice);
    }
    strbuf_free(&text);
    strbuf_free(&advice);
    return applies;
}

static int costliest_first(const void *left, const void *right)
{
    const struct slowdown *a = left, *b = right;
    return a->lost_ms != b->lost_ms ? (a->lost_ms < b->lost_ms ? 1 : -1) : (int)a->id - (int)b->id;
}

struct slowdowns slowdowns_find(const struct log_parser *parser, const struct slowdown_clues *clues)
{
    struct table figures = gather_figures(parser, clues);
    struct log_parser view = *parser;
    struct slowdowns found = {0};
    bool has_id[SLOWDOWN_COUNT] = {false};
    view.figures = &figures;
    for (size_t i = 0; i < parser->profile->layer_count; i++) {
        const cJSON *rules = schema_item(parser->profile->layers[i]->root, "slowdowns");
        FOR_EACH_VALUE(rule, rules)
        {
            struct slowdown slowdown = {
                .id = (enum slowdown_id)text_index(schema_item(rule, "id")->valuestring,
                                                   slowdown_names, SLOWDOWN_COUNT)};
            if (has_id[slowdown.id] || !apply(&view, &figures, rule, &slowdown))
                continue;
            has_id[slowdown.id] = true;
            *ARRAY_PUSH(found.items, found.count) = slowdown;
        }
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, costliest_first);
    table_clear(&figures);
    return found;
}

void slowdowns_clear(struct slowdowns *slowdowns)
{
    for (size_t i = 0; i < slowdowns->count; i++) {
        free(slowdowns->items[i].text);
        free(slowdowns->items[i].advice);
    }
    free(slowdowns->items);
    *slowdowns = (struct slowdowns){0};
}
