#include "core/sources/demo/sim_log.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"
#include "core/logtext/line_splitter.h"
#include "core/sources/demo/sim_text.h"

/* A line's position is its utterance's number times this, plus its place in the utterance. */
enum { POSITION_STRIDE = 256, TAIL_STATISTICS = 32, FILLER_TAIL_STATISTICS = 8 };

static size_t statistics_count(const struct simulation *simulation, const struct sim_node *node,
                               const struct sim_run *run)
{
    if (!run->number || node->rank != 0 || !is_known(run->ready_ms))
        return 0;
    int64_t end_ms = is_known(run->serving_end_ms) ? run->serving_end_ms : simulation->now_ms;
    return (size_t)(span_between(run->ready_ms, end_ms) /
                    node->deployment->plan.playbook->statistics_period_ms);
}

static struct utterance utterance_at(const struct simulation *simulation,
                                     const struct sim_node *node, const struct sim_run *run,
                                     size_t index)
{
    const struct playbook *playbook = node->deployment->plan.playbook;
    size_t statistics = statistics_count(simulation, node, run);
    if (index < run->said_before_ready)
        return run->said[index];
    if (index >= run->said_before_ready + statistics)
        return run->said[index - statistics];
    const char *traffic = node->deployment->plan.traffic;
    int64_t beat = (int64_t)(index - run->said_before_ready) + 1;
    return (struct utterance){.text = traffic ? traffic : playbook->statistics,
                              .gpus = 1,
                              .at_ms = run->ready_ms + beat * playbook->statistics_period_ms};
}

struct reader {
    const struct profiles *profiles;
    struct log_line line;
    sim_line_fn *take;
    void *context;
};

static void take_split_line(void *context, const struct split_line *split)
{
    struct reader *reader = context;
    secrets_mask(reader->profiles, NULL, split->text);
    reader->line.text = strbuf_text(split->text);
    reader->line.length = split->text->length;
    reader->take(reader->context, &reader->line);
    reader->line.position++;
}

void sim_log_read(const struct simulation *simulation, const struct sim_node *node,
                  const struct sim_run *run, size_t first, size_t end, sim_line_fn *take,
                  void *context)
{
    struct reader reader = {.profiles = simulation->profiles, .take = take, .context = context};
    struct line_splitter splitter = {.take = take_split_line, .context = &reader};
    struct strbuf raw = {0};
    for (size_t index = first; index < end; index++) {
        struct utterance utterance = utterance_at(simulation, node, run, index);
        reader.line = (struct log_line){
            .run_id = run->id,
            .origin = utterance.speaker == MANAGER ? LOG_FROM_MANAGER : LOG_FROM_SERVICE,
            .redraw = utterance.done > 0,
            .written_ms = utterance.at_ms,
            .wall_ms = simulation->wall_ms + utterance.at_ms + node->oddity.skew_s * 1000,
            .position = (int64_t)index * POSITION_STRIDE};
        strbuf_clear(&raw);
        sim_text_expand(simulation, node, run, &utterance, &raw);
        line_splitter_feed(&splitter, strbuf_text(&raw), raw.length);
        line_splitter_finish(&splitter);
    }
    line_splitter_clear(&splitter);
    strbuf_free(&raw);
}

struct publisher {
    const struct simulation *simulation;
    const struct sim_node *node;
};

static void send_line(void *context, const struct log_line *line)
{
    const struct publisher *publisher = context;
    sim_send(publisher->simulation, publisher->node,
             (struct event){.kind = EVENT_LOG, .log = *line});
}

void sim_log_publish(const struct simulation *simulation, struct sim_node *node)
{
    const struct sim_run *run = &node->run;
    struct publisher publisher = {simulation, node};
    size_t statistics = statistics_count(simulation, node, run);
    size_t end = run->said_count + statistics;
    size_t tail = node->deployment->filler ? FILLER_TAIL_STATISTICS : TAIL_STATISTICS;
    if (node->told_utterances == 0 && statistics > tail) {
        sim_log_read(simulation, node, run, 0, run->said_before_ready, send_line, &publisher);
        struct log_gap gap = {run->id, GAP_NOT_FETCHED, (int64_t)(statistics - tail)};
        sim_send(simulation, node, (struct event){.kind = EVENT_LOG_GAP, .log_gap = gap});
        node->told_utterances = run->said_before_ready + statistics - tail;
    }
    if (node->told_utterances < end)
        sim_log_read(simulation, node, run, node->told_utterances, end, send_line, &publisher);
    node->told_utterances = end;
}

struct page_builder {
    const struct log_request *request;
    struct log_line *lines;
    size_t count;
};

static void keep_if_wanted(void *context, const struct log_line *line)
{
    struct page_builder *page = context;
    const struct log_request *request = page->request;
    if (is_known(request->position) &&
        (request->direction == LOG_OLDER ? line->position > request->position
                                         : line->position < request->position))
        return;
    if (request->containing && !strcasestr(line->text, request->containing))
        return;
    struct log_line *kept = ARRAY_PUSH(page->lines, page->count);
    *kept = *line;
    kept->text = mem_strndup(line->text, line->length);
}

static int by_position(const void *a, const void *b)
{
    int64_t left = ((const struct log_line *)a)->position;
    int64_t right = ((const struct log_line *)b)->position;
    return (left > right) - (left < right);
}

void sim_log_fetch(const struct simulation *simulation, const struct sim_node *node,
                   const struct log_request *request, log_page_fn *done, void *context)
{
    bool current = !request->run_id || text_equal(request->run_id, node->run.id);
    if (!current && !text_equal(request->run_id, node->previous_run.id)) {
        done(context, &(struct log_page){.error = "the demo keeps only the last two runs' logs"});
        return;
    }
    const struct sim_run *run = current ? &node->run : &node->previous_run;
    bool older = request->direction == LOG_OLDER;
    int64_t end = (int64_t)(run->said_count + statistics_count(simulation, node, run));
    int64_t index =
        is_known(request->position) ? request->position / POSITION_STRIDE : (older ? end : 0);
    if (older && index >= end)
        index = end - 1;
    if (!older && index < 0)
        index = 0;
    struct page_builder builder = {.request = request};
    for (; index >= 0 && index < end && builder.count <= request->max_lines;
         index += older ? -1 : 1)
        sim_log_read(simulation, node, run, (size_t)index, (size_t)index + 1, keep_if_wanted,
                     &builder);

    struct log_page page = {.exhausted = builder.count <= request->max_lines};
    page.count = page.exhausted ? builder.count : request->max_lines;
    if (builder.count) {
        qsort(builder.lines, builder.count, sizeof *builder.lines, by_position);
        page.lines = builder.lines + (older ? builder.count - page.count : 0);
    }
    done(context, &page);
    for (size_t i = 0; i < builder.count; i++)
        free((char *)builder.lines[i].text);
    free(builder.lines);
}
