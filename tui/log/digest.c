#include "tui/log/digest.h"

#include <string.h>

#include "core/base/mem.h"

enum { LOOKBACK_ROWS = 24, BAR_LOOKBACK_ROWS = 8 };

struct ordered {
    int64_t at_ms;
    size_t source;
    size_t index;
};

/* The rows that one source made last, the newest at count - 1 modulo the size. */
struct recent {
    size_t rows[LOOKBACK_ROWS];
    size_t count;
    int rank;          /* Of the newest, */
    size_t rank_count; /* and how many in a row have it. */
};

static int compare(const void *first, const void *second)
{
    const struct ordered *a = first;
    const struct ordered *b = second;
    if (a->at_ms != b->at_ms)
        return a->at_ms < b->at_ms ? -1 : 1;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* A line with no time, or a later one than its successor's, goes with its successor. */
static struct ordered *merge(const struct log_buffer *buffers, size_t count, size_t total)
{
    struct ordered *order = mem_resize(NULL, total + 1, sizeof *order);
    struct ordered *first = order;
    for (size_t source = 0; source < count; first += buffers[source++].count) {
        int64_t at_ms = INT64_MAX;
        for (size_t i = buffers[source].count; i-- > 0;) {
            int64_t written_ms = buffers[source].lines[i]->entry.written_ms;
            at_ms = is_known(written_ms) && written_ms < at_ms ? written_ms : at_ms;
            first[i] = (struct ordered){at_ms, source, i};
        }
    }
    if (count > 1)
        qsort(order, total, sizeof *order, compare);
    return order;
}

bool digest_is_filtered(const struct digest_options *options)
{
    return options->filter || options->rank >= 0 || options->level > LEVEL_DEBUG;
}

bool digest_filters_out(const struct digest_options *options, struct held_line *line)
{
    if (line->marks.level < options->level ||
        (options->rank >= 0 && line->marks.rank != options->rank))
        return true;
    if (options->filter && line->filter_epoch != options->filter_epoch) {
        line->filter_epoch = options->filter_epoch;
        line->passes_filter = pattern_find(options->filter, line->text, line->entry.length, 0) !=
                              options->filter_hides;
    }
    return options->filter && !line->passes_filter;
}

static uint64_t rank_bit(const struct held_line *line)
{
    return line->marks.rank < 0 ? 0 : (uint64_t)1 << (line->marks.rank % 64);
}

static bool redraws(const struct held_line *line, const struct held_line *earlier, size_t distance)
{
    if (distance == 0 && line->entry.redraw && (earlier->entry.redraw || earlier->marks.bar) &&
        !(line->marks.bar && earlier->marks.bar) && line->marks.level < LEVEL_WARNING)
        return true;
    return distance < BAR_LOOKBACK_ROWS && line->marks.bar && earlier->marks.bar &&
           log_same_bar(held_line_body(line), held_line_body(earlier));
}

/* Ranks interleave, so another rank's copy may come some rows later; any other must come next. */
static bool join(struct log_row *row, const struct held_line *line, size_t distance,
                 const struct pattern *search)
{
    bool other_rank = row->ranks && rank_bit(line) & ~row->ranks;
    if (line->body_hash != row->line->body_hash || (distance > 0 && !other_rank))
        return false;
    if (search && pattern_matches(search, line->text) && !pattern_matches(search, row->line->text))
        return false;
    bool same = strcmp(held_line_body(line), held_line_body(row->line)) == 0;
    if (!same && (!other_rank || !log_alike(held_line_body(line), held_line_body(row->line))))
        return false;
    row->repeats++;
    row->ranks |= rank_bit(line);
    row->figures_differ |= !same;
    return true;
}

static bool is_line(struct line_ref ref, size_t source, const struct held_line *line)
{
    return ref.source == source && ref.serial == line->serial;
}

static size_t fold(struct digest *digest, const struct recent *recent, struct held_line *line,
                   const struct digest_options *options)
{
    /* A server at work logs from one rank, and then there is nothing to look back for. */
    bool alone = line->marks.rank < 0 ||
                 (line->marks.rank == recent->rank && recent->rank_count >= LOOKBACK_ROWS);
    size_t reach = alone && !line->marks.bar ? 1 : LOOKBACK_ROWS;
    for (size_t distance = 0; distance < reach && distance < recent->count; distance++) {
        size_t index = recent->rows[(recent->count - 1 - distance) % LOOKBACK_ROWS];
        struct log_row *row = &digest->rows[index];
        if (!row->line)
            continue;
        if (!held_line_is_text(row->line))
            break;
        if (redraws(line, row->line, distance) &&
            !is_line(options->pinned, row->source, row->line)) {
            bool in_place =
                index + 1 == digest->count; /* Else it moves down, to keep the order of time. */
            row->line = in_place ? line : NULL;
            digest->folded += !in_place;
            return in_place ? index : LOG_NO_INDEX;
        }
        if (join(row, line, distance, options->search))
            return index;
    }
    return LOG_NO_INDEX;
}

static bool is_idle_gap(const struct digest *digest, const struct digest_options *options,
                        const struct held_line *line)
{
    if (line->entry.kind != ENTRY_NOT_FETCHED)
        return false;
    const struct held_line *last = digest->count ? digest->rows[digest->count - 1].line : NULL;
    return (digest_is_filtered(options) && line->filter_epoch == options->filter_epoch) ||
           (options->joins_gaps && last && last->entry.kind == ENTRY_NOT_FETCHED);
}

/* Gives the row at which the line is shown, or would be. */
static size_t place(struct digest *digest, const struct digest_options *options,
                    struct recent *recent, size_t source, struct held_line *line)
{
    if (is_idle_gap(digest, options, line))
        return digest->count;
    if (held_line_is_text(line) && !is_line(options->pinned, source, line)) {
        if (digest_filters_out(options, line)) {
            digest->filtered++;
            return digest->count;
        }
        bool asked_for = options->filter && !options->filter_hides;
        if (!options->raw && line->marks.noise && !asked_for) {
            digest->noise++;
            return digest->count;
        }
        size_t row = options->raw ? LOG_NO_INDEX : fold(digest, recent, line, options);
        digest->folded += row != LOG_NO_INDEX;
        if (row != LOG_NO_INDEX)
            return row;
    }
    recent->rank_count = line->marks.rank == recent->rank ? recent->rank_count + 1 : 1;
    recent->rank = line->marks.rank;
    recent->rows[recent->count++ % LOOKBACK_ROWS] = digest->count;
    digest->rows[digest->count] = (struct log_row){line, source, 1, false, rank_bit(line)};
    return digest->count++;
}

/* Closes up the rows that bars have moved away from, and gives where one row has gone. */
static size_t close_up(struct digest *digest, size_t row)
{
    size_t kept = 0;
    size_t moved_to = row;
    for (size_t i = 0; i < digest->count; i++) {
        if (i == row)
            moved_to = kept;
        if (digest->rows[i].line)
            digest->rows[kept++] = digest->rows[i];
    }
    digest->count = kept;
    return moved_to;
}

size_t digest_build(struct digest *digest, const struct log_buffer *buffers, size_t count,
                    const struct digest_options *options, struct line_ref anchor)
{
    size_t total = 0;
    for (size_t source = 0; source < count; source++)
        total += buffers[source].count;
    *digest = (struct digest){.rows = mem_resize(digest->rows, total + 1, sizeof *digest->rows)};
    struct ordered *order = merge(buffers, count, total);
    struct recent *recent = mem_alloc(count, sizeof *recent);
    size_t anchor_row = LOG_NO_INDEX;
    for (size_t i = 0; i < total; i++) {
        size_t source = order[i].source;
        struct held_line *line = buffers[source].lines[order[i].index];
        size_t row = place(digest, options, &recent[source], source, line);
        if (is_line(anchor, source, line))
            anchor_row = row;
    }
    free(recent);
    free(order);
    return close_up(digest, anchor_row);
}
