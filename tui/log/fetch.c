/* The reader's ways past what is in memory: reading on, jumping, searching and filtering. */
#include "tui/log/reader.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { READ_LINES = 500, SCAN_LINES = 2000, SCAN_MATCHES = 20 };

static void on_page(void *context, const struct log_page *page);

static void say(const struct log_reader *reader, const char *text)
{
    reader->listener.say(reader->listener.context, text);
}

void reader_cancel(struct log_reader *reader)
{
    watch_cancel(reader->fetch.pending);
    reader->fetch.pending = NULL;
    reader->fetch.leads_on = false;
}

bool reader_can_fetch(const struct log_reader *reader)
{
    return watch_host_ops(reader->watch, reader->buffers[0].id.host)->fetch_log != NULL;
}

bool reader_is_scanning(const struct log_reader *reader)
{
    return reader->fetch.pending && reader->fetch.purpose != FETCH_TO_READ &&
           reader->fetch.purpose != FETCH_TO_JUMP;
}

/* A gap at the end of a live run is closed by the lines that are on their way. */
static bool can_fetch(const struct log_reader *reader, size_t source, size_t gap)
{
    const struct log_buffer *buffer = &reader->buffers[source];
    return reader_can_fetch(reader) && fleet_service(watch_fleet(reader->watch), buffer->id) &&
           (buffer->from_history || gap + 1 < buffer->count);
}

static void begin(struct log_reader *reader, enum fetch_purpose purpose, struct line_ref gap,
                  enum log_direction direction, int64_t position)
{
    const struct log_buffer *buffer = &reader->buffers[gap.source];
    const char *literal = NULL;
    size_t lines = READ_LINES;
    if (purpose == FETCH_TO_SEARCH) {
        literal = reader->search.literal;
        lines = literal ? SCAN_MATCHES : SCAN_LINES;
    } else if (purpose == FETCH_TO_FILTER) {
        literal = reader->options.filter_literal;
        lines = literal ? READ_LINES : SCAN_LINES;
    }
    reader_cancel(reader);
    reader->fetch =
        (struct fetch){NULL, purpose, gap,
                       .request = {buffer->run_id, position, direction, lines, literal, false}};
    reader->fetch.pending =
        watch_fetch_log(reader->watch, buffer->id, &reader->fetch.request, on_page, reader);
}

/* False if that gap cannot be fetched. */
static bool begin_at_edge(struct log_reader *reader, enum fetch_purpose purpose,
                          const struct log_row *row, enum log_direction direction)
{
    const struct log_buffer *buffer = &reader->buffers[row->source];
    size_t gap = log_buffer_find(buffer, row->line->serial);
    if (!can_fetch(reader, row->source, gap))
        return false;
    struct gap_edges edges = log_buffer_edges(buffer, gap);
    const struct held_line *edge = direction == LOG_OLDER ? edges.after : edges.before;
    begin(reader, purpose, (struct line_ref){row->source, row->line->serial}, direction,
          edge ? edge->entry.position : UNKNOWN);
    return true;
}

void reader_open_gap(struct log_reader *reader, size_t row, bool upward)
{
    bool older = row == reader->cursor ? upward || row == 0 : row < reader->cursor;
    if (!begin_at_edge(reader,
                       digest_is_filtered(&reader->options) ? FETCH_TO_FILTER : FETCH_TO_READ,
                       &reader->digest.rows[row], older ? LOG_OLDER : LOG_NEWER))
        return;
    if (row == reader->cursor && !reader->following)
        reader_set_cursor(reader, older ? row + 1 : row - 1);
}

static void jump_to_index(struct log_reader *reader, size_t source, size_t index)
{
    const struct log_buffer *buffer = &reader->buffers[source];
    for (size_t i = index; i < buffer->count; i++) {
        if (i > index && !held_line_is_text(buffer->lines[i]))
            continue;
        if (buffer->lines[i]->entry.position != buffer->lines[index]->entry.position)
            break;
        if (strstr(buffer->lines[i]->text, reader->quote)) {
            index = i;
            break;
        }
    }
    if (index < buffer->count)
        reader_jump(reader, (struct line_ref){source, buffer->lines[index]->serial});
    else
        say(reader, "That line is no longer in the log.");
}

void reader_go_to(struct log_reader *reader, size_t source, int64_t position, const char *quote)
{
    text_copy(reader->quote, sizeof reader->quote, quote ? quote + strspn(quote, ". ") : NULL);
    const struct log_buffer *buffer = &reader->buffers[source];
    size_t index = log_buffer_seek(buffer, position);
    size_t gap = log_buffer_gap_at(buffer, position, false);
    if (log_buffer_holding(buffer, position, reader->quote) == HOLDS_NEIGHBOURS &&
        gap != LOG_NO_INDEX && can_fetch(reader, source, gap))
        index = gap;
    reader_cancel(reader);
    if (index < buffer->count && !held_line_is_text(buffer->lines[index]) &&
        can_fetch(reader, source, index))
        begin(reader, FETCH_TO_JUMP, (struct line_ref){source, buffer->lines[index]->serial},
              LOG_NEWER, position);
    else
        jump_to_index(reader, source, index);
}

static bool matches(const struct line_search *search, const struct held_line *line)
{
    if (!search->pattern)
        return line->marks.level == LEVEL_ERROR;
    return held_line_is_text(line) &&
           pattern_find(search->pattern, line->text, line->entry.length, 0);
}

/* Errors come in runs, such as a traceback, and only the first of each is a stop. */
static bool is_stop(const struct log_reader *reader, size_t row)
{
    const struct log_row *rows = reader->digest.rows;
    return matches(&reader->search, rows[row].line) &&
           (reader->search.pattern || row == 0 || reader->options.level == LEVEL_ERROR ||
            !matches(&reader->search, rows[row - 1].line));
}

static void land(struct log_reader *reader, size_t row)
{
    reader_set_cursor(reader, row);
    reader->jumps++;
}

static void continue_search(struct log_reader *reader)
{
    const struct line_search *search = &reader->search;
    size_t count = reader->digest.count;
    size_t steps = search->wraps     ? count
                   : search->forward ? count - reader->cursor - (count > 0)
                                     : reader->cursor;
    for (size_t step = 1; count && step <= steps; step++) {
        size_t at = (reader->cursor + (search->forward ? step : count - step)) % count;
        const struct log_row *row = &reader->digest.rows[at];
        if (row->line->entry.kind == ENTRY_NOT_FETCHED &&
            row->line->search_epoch != reader->search_epoch &&
            begin_at_edge(reader, FETCH_TO_SEARCH, row, search->forward ? LOG_NEWER : LOG_OLDER))
            return;
        if (is_stop(reader, at)) {
            land(reader, at);
            return;
        }
    }
    if (!search->pattern)
        say(reader, search->forward ? "No later error; E looks back." : "No earlier error.");
    else if (reader->digest.noise || reader->digest.filtered)
        say(reader, "No match among the lines that are shown. Some are hidden: a shows all.");
    else
        say(reader, "No match.");
}

void reader_search(struct log_reader *reader, struct line_search search)
{
    reader_cancel(reader);
    reader->search = search;
    reader->search_epoch++;
    continue_search(reader);
}

bool reader_peek(struct log_reader *reader, const struct pattern *pattern, size_t row)
{
    size_t count = reader->digest.count;
    row = row < count ? row : count;
    for (size_t step = 0; step < count; step++) {
        size_t at = row + step < count ? row + step : count - 1 - step;
        if (matches(&(struct line_search){.pattern = pattern}, reader->digest.rows[at].line)) {
            land(reader, at);
            return true;
        }
    }
    return false;
}

static bool is_wanted(const struct log_reader *reader, const struct log_line *line,
                      const struct log_parser *parser)
{
    if (reader->search.pattern &&
        !pattern_find(reader->search.pattern, line->text, line->length, 0))
        return false;
    struct log_entry entry = log_entry_of_line(line);
    struct held_line *held = held_line_new(&entry, parser);
    bool wanted = matches(&reader->search, held) && !digest_filters_out(&reader->options, held);
    free(held);
    return wanted;
}

static void scan_page(struct log_reader *reader, size_t gap, const struct log_page *page,
                      const struct log_parser *parser)
{
    struct fetch fetch = reader->fetch;
    const struct log_buffer *buffer = &reader->buffers[fetch.gap.source];
    struct gap_edges edges = log_buffer_edges(buffer, gap);
    bool forward = fetch.request.direction == LOG_NEWER;
    bool through = page->exhausted || page->count == 0;
    int64_t position = fetch.request.position;
    for (size_t i = 0; i < page->count; i++) {
        const struct log_line *line = &page->lines[forward ? i : page->count - 1 - i];
        bool early = edges.before && line->position <= edges.before->entry.position;
        bool late = edges.after && line->position >= edges.after->entry.position;
        bool at_edge = (early && line->position == edges.before->entry.position) ||
                       (late && line->position == edges.after->entry.position);
        if ((at_edge || (!early && !late)) && is_wanted(reader, line, parser) &&
            !(at_edge && log_buffer_holding(buffer, line->position, line->text) == HOLDS_LINE)) {
            reader_go_to(reader, fetch.gap.source, line->position, line->text);
            return;
        }
        through |= forward ? late : early;
        position = line->position;
    }
    if (through) {
        buffer->lines[gap]->search_epoch = reader->search_epoch;
        continue_search(reader);
        return;
    }
    if (position == fetch.request.position)
        position += forward ? 1 : -1;
    begin(reader, FETCH_TO_SEARCH, fetch.gap, fetch.request.direction, position);
}

static bool passes(const void *options, struct held_line *line)
{
    return !digest_filters_out(options, line);
}

/* A match that shares its position with lines in memory may come before them or after. All the
 * lines of that position will tell. False if there is no such match. */
static bool begin_to_place(struct log_reader *reader, const struct log_page *page,
                           const struct log_parser *parser)
{
    size_t source = reader->fetch.gap.source;
    const struct log_buffer *buffer = &reader->buffers[source];
    for (size_t i = 0; reader->fetch.request.containing && i < page->count; i++) {
        const struct log_line *line = &page->lines[i];
        if (line->position <= reader->placed_up_to ||
            log_buffer_holding(buffer, line->position, line->text) != HOLDS_NEIGHBOURS)
            continue;
        struct log_entry entry = log_entry_of_line(line);
        struct held_line *held = held_line_new(&entry, parser);
        bool wanted = passes(&reader->options, held);
        size_t gap = log_buffer_gap_at(buffer, line->position, false);
        free(held);
        if (wanted && gap != LOG_NO_INDEX && can_fetch(reader, source, gap)) {
            reader->placed_up_to = line->position;
            begin(reader, FETCH_TO_PLACE, (struct line_ref){source, buffer->lines[gap]->serial},
                  LOG_NEWER, line->position);
            return true;
        }
    }
    reader->placed_up_to = INT64_MIN;
    return false;
}

/* A page that begins at a position also has what follows the last line in memory of it. */
static void fill_after_position(struct log_reader *reader, const struct log_page *page,
                                const struct log_parser *parser)
{
    const struct fetch *fetch = &reader->fetch;
    struct log_buffer *buffer = &reader->buffers[fetch->gap.source];
    size_t gap = log_buffer_gap_at(buffer, fetch->request.position, true);
    if (gap == LOG_NO_INDEX || !can_fetch(reader, fetch->gap.source, gap))
        return;
    const struct held_line *before = log_buffer_edges(buffer, gap).before;
    const struct log_line *last = page->count ? &page->lines[page->count - 1] : NULL;
    if (before && last && before->entry.position == fetch->request.position &&
        !text_equal(before->text, last->text))
        log_buffer_fill(buffer, gap, &fetch->request, page, parser);
}

static void take_page(struct log_reader *reader, const struct log_page *page)
{
    struct fetch fetch = reader->fetch;
    struct log_buffer *buffer = &reader->buffers[fetch.gap.source];
    const struct service *service = fleet_service(watch_fleet(reader->watch), buffer->id);
    size_t gap = log_buffer_find(buffer, fetch.gap.serial);
    if (gap == LOG_NO_INDEX || !service)
        return;
    const struct run *run = log_buffer_run(buffer, service);
    const struct log_parser *parser = (run ? run : service->run)->parser;
    if (fetch.purpose == FETCH_TO_SEARCH) {
        scan_page(reader, gap, page, parser);
        return;
    }
    reader->stale = true;
    if (fetch.purpose == FETCH_TO_FILTER) {
        if (begin_to_place(reader, page, parser))
            return;
        log_buffer_sift(
            buffer, gap, &fetch.request, page, parser,
            &(struct log_sieve){passes, &reader->options, reader->options.filter_epoch});
        reader->fetch.leads_on = true;
        return;
    }
    reader->fetch.leads_on = log_buffer_fill(buffer, gap, &fetch.request, page, parser);
    if (fetch.purpose == FETCH_TO_READ)
        return;
    fill_after_position(reader, page, parser);
    if (fetch.purpose == FETCH_TO_PLACE) {
        reader->fetch.leads_on = true;
        return;
    }
    size_t index = log_buffer_seek(buffer, fetch.request.position);
    bool on_gap = index + 1 < buffer->count && !held_line_is_text(buffer->lines[index]);
    jump_to_index(reader, fetch.gap.source, index + on_gap);
}

/* A page of matches that ends among those of one position would pass for having them all. */
static struct log_page whole_positions(struct log_page page, enum log_direction direction)
{
    bool older = direction == LOG_OLDER;
    size_t cut = 0;
    while (!page.exhausted && cut < page.count &&
           page.lines[older ? cut : page.count - 1 - cut].position ==
               page.lines[older ? 0 : page.count - 1].position)
        cut++;
    if (cut == 0 || 2 * cut >= page.count)
        return page;
    page.lines += older ? cut : 0;
    page.count -= cut;
    return page;
}

static void on_page(void *context, const struct log_page *page)
{
    struct log_reader *reader = context;
    reader->fetch.pending = NULL;
    if (page->error) {
        char *text = mem_printf("Cannot fetch more of the log: %s", page->error);
        say(reader, text);
        free(text);
    } else {
        const struct log_request *request = &reader->fetch.request;
        struct log_page whole =
            request->containing ? whole_positions(*page, request->direction) : *page;
        take_page(reader, &whole);
    }
    reader_sync(reader);
    reader->listener.changed(reader->listener.context);
}
