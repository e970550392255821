#include "tui/log/buffer.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { CATCH_UP_LINES = 5000 }; /* Of a flood, only so many are taken at a time. */

static size_t cost(const struct held_line *line)
{
    return sizeof *line + line->entry.length + 32;
}

/* Replaces the lines from first up to end by as many empty slots as are asked for. */
static struct held_line **splice(struct log_buffer *buffer, size_t first, size_t end, size_t slots)
{
    size_t count = buffer->count - (end - first) + slots;
    if (count >= buffer->capacity) {
        buffer->capacity = count * 2 + 1;
        buffer->lines = mem_resize(buffer->lines, buffer->capacity, sizeof *buffer->lines);
    }
    for (size_t i = first; i < end; i++) {
        buffer->bytes -= cost(buffer->lines[i]);
        free(buffer->lines[i]);
    }
    memmove(buffer->lines + first + slots, buffer->lines + end,
            (buffer->count - end) * sizeof *buffer->lines);
    buffer->count = count;
    return buffer->lines + first;
}

static struct held_line *hold(struct log_buffer *buffer, const struct log_entry *entry,
                              const struct log_parser *parser)
{
    struct held_line *line = held_line_new(entry, parser);
    line->serial = ++buffer->last_serial;
    buffer->bytes += cost(line);
    return line;
}

static struct held_line *hold_gap(struct log_buffer *buffer, enum log_gap_kind kind)
{
    struct strbuf text = {0};
    log_gap_describe(&(struct log_gap){.kind = kind, .lines = UNKNOWN}, &text);
    struct log_entry entry = {.text = text.data,
                              .length = text.length,
                              .kind = kind == GAP_NOT_FETCHED ? ENTRY_NOT_FETCHED : ENTRY_LOST,
                              .written_ms = UNKNOWN,
                              .wall_ms = UNKNOWN,
                              .position = UNKNOWN};
    struct held_line *line = hold(buffer, &entry, NULL);
    strbuf_free(&text);
    return line;
}

static bool is_gap(const struct log_buffer *buffer, size_t index)
{
    return index < buffer->count && buffer->lines[index]->entry.kind == ENTRY_NOT_FETCHED;
}

/* Gaps that touch become one. */
static void make_gap(struct log_buffer *buffer, size_t first, size_t end)
{
    first -= is_gap(buffer, first - 1);
    end += is_gap(buffer, end);
    struct held_line *gap = hold_gap(buffer, GAP_NOT_FETCHED);
    *splice(buffer, first, end, 1) = gap;
}

void log_buffer_open(struct log_buffer *buffer, struct service_id id, const struct run *run)
{
    log_buffer_clear(buffer);
    buffer->id = id;
    buffer->run_serial = run->serial;
    buffer->run_id = mem_strdup(run->id);
}

void log_buffer_open_past(struct log_buffer *buffer, struct service_id id, const char *run_id)
{
    log_buffer_clear(buffer);
    buffer->id = id;
    buffer->run_id = mem_strdup(run_id);
    buffer->from_history = true;
    if (run_id)
        make_gap(buffer, 0, 0);
}

void log_buffer_clear(struct log_buffer *buffer)
{
    for (size_t i = 0; i < buffer->count; i++)
        free(buffer->lines[i]);
    free(buffer->lines);
    free(buffer->run_id);
    uint64_t last_serial = buffer->last_serial; /* No reference to an old line may fit a new one. */
    memset(buffer, 0, sizeof *buffer);
    buffer->last_serial = last_serial;
}

const struct run *log_buffer_run(const struct log_buffer *buffer, const struct service *service)
{
    if (!service || buffer->from_history)
        return NULL;
    if (service->run->serial == buffer->run_serial)
        return service->run;
    const struct run *previous = service->previous_run;
    return previous && previous->serial == buffer->run_serial ? previous : NULL;
}

bool log_buffer_sync(struct log_buffer *buffer, const struct run *run)
{
    uint64_t first = logring_first(run->log);
    uint64_t end = logring_end(run->log);
    mem_set_string(&buffer->run_id, run->id);
    if (buffer->next_entry >= end)
        return false;
    if (buffer->next_entry > 0 && end - first > CATCH_UP_LINES)
        first = end - CATCH_UP_LINES;
    if (buffer->next_entry < first) {
        make_gap(buffer, buffer->count, buffer->count);
        buffer->next_entry = first;
    }
    for (; buffer->next_entry < end; buffer->next_entry++) {
        const struct log_entry *entry = logring_get(run->log, buffer->next_entry);
        if (entry->kind != ENTRY_NOT_FETCHED || !is_gap(buffer, buffer->count - 1))
            *splice(buffer, buffer->count, buffer->count, 1) = hold(buffer, entry, run->parser);
    }
    return true;
}

bool log_buffer_trim(struct log_buffer *buffer, size_t max_bytes, bool reader_is_early)
{
    enum { FEWEST_LINES = 16 };
    bool trimmed = false;
    while (buffer->bytes > max_bytes && buffer->count >= FEWEST_LINES) {
        size_t eighth = buffer->count / 8;
        size_t first = reader_is_early ? 5 * eighth : 0;
        make_gap(buffer, first, first + eighth + 1);
        trimmed = true;
    }
    return trimmed;
}

size_t log_buffer_find(const struct log_buffer *buffer, uint64_t serial)
{
    for (size_t i = 0; i < buffer->count; i++)
        if (buffer->lines[i]->serial == serial)
            return i;
    return LOG_NO_INDEX;
}

size_t log_buffer_seek(const struct log_buffer *buffer, int64_t position)
{
    size_t gap = LOG_NO_INDEX;
    for (size_t i = 0; i < buffer->count; i++) {
        const struct held_line *line = buffer->lines[i];
        if (is_gap(buffer, i))
            gap = i;
        if (!held_line_is_text(line))
            continue;
        if (line->entry.position >= position)
            return line->entry.position > position && gap != LOG_NO_INDEX ? gap : i;
        gap = LOG_NO_INDEX;
    }
    return gap;
}

size_t log_buffer_gap_at(const struct log_buffer *buffer, int64_t position, bool last)
{
    for (size_t step = 0; step < buffer->count; step++) {
        size_t i = last ? buffer->count - 1 - step : step;
        if (!is_gap(buffer, i))
            continue;
        struct gap_edges edges = log_buffer_edges(buffer, i);
        if ((!edges.before || edges.before->entry.position <= position) &&
            (!edges.after || edges.after->entry.position >= position))
            return i;
    }
    return LOG_NO_INDEX;
}

enum log_holding log_buffer_holding(const struct log_buffer *buffer, int64_t position,
                                    const char *quote)
{
    enum log_holding holding = HOLDS_NOTHING;
    for (size_t i = 0; i < buffer->count; i++) {
        if (!held_line_is_text(buffer->lines[i]) || buffer->lines[i]->entry.position != position)
            continue;
        if (strstr(buffer->lines[i]->text, quote))
            return HOLDS_LINE;
        holding = HOLDS_NEIGHBOURS;
    }
    return holding;
}

struct gap_edges log_buffer_edges(const struct log_buffer *buffer, size_t gap)
{
    struct gap_edges edges = {0};
    for (size_t i = gap; i-- > 0 && !edges.before;)
        edges.before = held_line_is_text(buffer->lines[i]) ? buffer->lines[i] : NULL;
    for (size_t i = gap + 1; i < buffer->count && !edges.after; i++)
        edges.after = held_line_is_text(buffer->lines[i]) ? buffer->lines[i] : NULL;
    return edges;
}

static bool is_same_line(const struct log_line *line, const struct held_line *held)
{
    return line->position == held->entry.position && text_equal(line->text, held->text);
}

/* Neighbours may share a position, so an edge is looked for by its text as well. */
static size_t first_after(const struct log_page *page, const struct held_line *edge)
{
    size_t first = 0;
    while (edge && first < page->count && page->lines[first].position <= edge->entry.position)
        first++;
    for (size_t i = first; i-- > 0;)
        if (is_same_line(&page->lines[i], edge))
            return i + 1;
    return first;
}

static size_t end_before(const struct log_page *page, const struct held_line *edge)
{
    size_t end = page->count;
    while (edge && end > 0 && page->lines[end - 1].position >= edge->entry.position)
        end--;
    for (size_t i = end; i < page->count; i++)
        if (is_same_line(&page->lines[i], edge))
            return i;
    return end;
}

static bool page_has(const struct log_page *page, const struct held_line *held)
{
    for (size_t i = 0; i < page->count; i++)
        if (is_same_line(&page->lines[i], held))
            return true;
    return false;
}

/* Whether a page of consecutive lines stops short of an edge, within the edge's position. */
static bool stops_short(const struct log_page *page, const struct held_line *edge, size_t last)
{
    return edge && page->count && page->lines[last].position == edge->entry.position &&
           !page_has(page, edge);
}

struct slice {
    size_t first, end;
};

static struct slice slice_between(const struct log_page *page, const struct log_request *request,
                                  struct gap_edges edges)
{
    struct slice slice = {first_after(page, edges.before), end_before(page, edges.after)};
    if (request->containing || page->exhausted)
        return slice;
    if (request->direction == LOG_OLDER && stops_short(page, edges.before, 0))
        slice.first = 0;
    if (request->direction == LOG_NEWER && stops_short(page, edges.after, page->count - 1))
        slice.end = page->count;
    return slice;
}

static struct held_line *hold_fetched(struct log_buffer *buffer, const struct log_line *line,
                                      const struct log_parser *parser)
{
    struct log_entry entry = log_entry_of_line(line);
    return hold(buffer, &entry, parser);
}

static void close_gaps_within(struct log_buffer *buffer, const struct log_page *page,
                              const struct log_parser *parser)
{
    for (size_t gap = buffer->count; page->count && gap-- > 0;) {
        if (!is_gap(buffer, gap))
            continue;
        struct gap_edges edges = log_buffer_edges(buffer, gap);
        if (!edges.before || edges.before->entry.position < page->lines[0].position ||
            !edges.after || edges.after->entry.position > page->lines[page->count - 1].position ||
            stops_short(page, edges.before, 0) || stops_short(page, edges.after, page->count - 1))
            continue;
        size_t first = first_after(page, edges.before);
        size_t end = end_before(page, edges.after);
        struct held_line **slot = splice(buffer, gap, gap + 1, end > first ? end - first : 0);
        for (size_t i = first; i < end; i++)
            *slot++ = hold_fetched(buffer, &page->lines[i], parser);
    }
}

bool log_buffer_fill(struct log_buffer *buffer, size_t gap, const struct log_request *request,
                     const struct log_page *page, const struct log_parser *parser)
{
    struct gap_edges edges = log_buffer_edges(buffer, gap);
    struct slice slice = slice_between(page, request, edges);
    size_t first = slice.first;
    size_t end = slice.end;
    size_t count = end > first ? end - first : 0;
    bool older = request->direction == LOG_OLDER;
    const struct held_line *near = older ? edges.after : edges.before;
    const struct held_line *far = older ? edges.before : edges.after;
    bool reaches_near = !is_known(request->position) ||
                        (near && request->position == near->entry.position) ||
                        (older ? end < page->count : first > 0);
    bool reaches_far = older ? first > 0 : end < page->count;
    /* The host has run out of lines that we know it once had. */
    bool lost = !reaches_far && (page->exhausted ? far != NULL : count == 0);
    bool far_remains = !reaches_far && (lost || !page->exhausted);
    bool open_before = older ? far_remains : !reaches_near;
    bool open_after = older ? !reaches_near : far_remains;
    struct held_line **slot = splice(buffer, gap, gap + 1, open_before + count + open_after);
    if (open_before)
        *slot++ = hold_gap(buffer, older && lost ? GAP_LOST : GAP_NOT_FETCHED);
    for (size_t i = first; i < first + count; i++)
        *slot++ = hold_fetched(buffer, &page->lines[i], parser);
    if (open_after)
        *slot = hold_gap(buffer, !older && lost ? GAP_LOST : GAP_NOT_FETCHED);
    close_gaps_within(buffer, page, parser);
    return !open_before && !open_after;
}

struct sifting {
    const struct log_request *request;
    const struct log_page *page;
    const struct log_parser *parser;
    const struct log_sieve *sieve;
};

static struct held_line *hold_sifted_gap(struct log_buffer *buffer, unsigned epoch)
{
    struct held_line *gap = hold_gap(buffer, GAP_NOT_FETCHED);
    gap->filter_epoch = epoch;
    return gap;
}

/* Moves *gap to the last of what takes its place, in the page's direction. False if the page ends
 * within it: then the page's last line is kept too, as the edge for the next page to begin at. */
static bool sift_gap(struct log_buffer *buffer, size_t *gap, const struct sifting *sifting)
{
    const struct log_page *page = sifting->page;
    struct gap_edges edges = log_buffer_edges(buffer, *gap);
    struct slice slice = slice_between(page, sifting->request, edges);
    size_t first = slice.first;
    size_t end = slice.end;
    bool older = sifting->request->direction == LOG_OLDER;
    bool through = page->exhausted || page->count == 0 || (older ? first > 0 : end < page->count);
    if (first >= end) {
        if (through)
            buffer->lines[*gap]->filter_epoch = sifting->sieve->epoch;
        return through;
    }
    unsigned epoch = sifting->sieve->epoch;
    struct held_line **kept = mem_alloc(2 * (end - first) + 1, sizeof *kept);
    size_t count = 0;
    bool skipped = true;
    for (size_t i = first; i < end; i++) {
        struct held_line *line = hold_fetched(buffer, &page->lines[i], sifting->parser);
        bool is_edge = !through && i == (older ? first : end - 1);
        if (!is_edge && !sifting->sieve->keeps(sifting->sieve->context, line)) {
            buffer->bytes -= cost(line);
            free(line);
            skipped = true;
            continue;
        }
        if (skipped)
            kept[count++] = hold_sifted_gap(buffer, is_edge && older ? 0 : epoch);
        kept[count++] = line;
        skipped = sifting->request->containing != NULL;
    }
    kept[count++] = hold_sifted_gap(buffer, through || older ? epoch : 0);
    memcpy(splice(buffer, *gap, *gap + 1, count), kept, count * sizeof *kept);
    free(kept);
    *gap += older ? 0 : count - 1;
    return through;
}

void log_buffer_sift(struct log_buffer *buffer, size_t gap, const struct log_request *request,
                     const struct log_page *page, const struct log_parser *parser,
                     const struct log_sieve *sieve)
{
    struct sifting sifting = {request, page, parser, sieve};
    bool older = request->direction == LOG_OLDER;
    uint64_t asked = buffer->lines[gap]->serial;
    for (; gap < buffer->count; gap = older ? gap - 1 : gap + 1) {
        bool still_growing = gap + 1 == buffer->count && !buffer->from_history;
        if (is_gap(buffer, gap) && !still_growing &&
            buffer->lines[gap]->filter_epoch != sieve->epoch && !sift_gap(buffer, &gap, &sifting))
            break;
    }
    /* A page that had nothing new for it would have nothing the next time either. */
    if (gap < buffer->count && buffer->lines[gap]->serial == asked)
        buffer->lines[gap]->filter_epoch = sieve->epoch;
}
