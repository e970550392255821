/* Dates lines, by the time that came with them or else by their own stamps. */
#include <string.h>

#include "core/engines/match/stamp.h"
#include "core/engines/run/state.h"

enum { QUARTER_MS = 900000, CLOCKS_DIFFER_MS = 60000 };

static void read_stamp(struct log_clock *clock, const struct line *line)
{
    bool dated = line->groups[GROUP_TIME].length > 0;
    struct span span = line->groups[dated ? GROUP_TIME : GROUP_UPTIME];
    const char *text = line->text + span.start;
    if (span.length == 0 || span.length > sizeof clock->last_stamp ||
        (span.length == clock->last_stamp_length &&
         memcmp(text, clock->last_stamp, span.length) == 0))
        return;
    memcpy(clock->last_stamp, text, span.length);
    clock->last_stamp_length = span.length;
    clock->stamp_is_date = dated;
    int64_t stamp_ms =
        dated ? stamp_date(text, span.length, clock->stamp_ms) : stamp_uptime(text, span.length);
    if (is_known(stamp_ms))
        clock->stamp_ms = stamp_ms;
}

static void shift(int64_t *time_ms, int64_t by_ms)
{
    if (is_known(*time_ms))
        *time_ms += by_ms;
}

static void shift_all(struct log_parser *parser, int64_t by_ms)
{
    struct summary *summary = &parser->summary;
    int64_t *const times[] = {
        &summary->first_line_ms,    &summary->last_line_ms,  &summary->last_progress_ms,
        &summary->ready_ms,         &summary->failed_ms,     &summary->bar.at_ms,
        &summary->cause_line.at_ms, &summary->serving.at_ms, &parser->throughput_ms,
        &summary->requests.at_ms,
    };
    for (size_t i = 0; i < sizeof times / sizeof times[0]; i++)
        shift(times[i], by_ms);
    for (size_t i = 0; i < parser->phases.span_count; i++) {
        shift(&parser->phases.spans[i].begin_ms, by_ms);
        shift(&parser->phases.spans[i].done_ms, by_ms);
    }
    for (size_t i = 0; i < parser->facts->count; i++)
        shift(&parser->facts->settings[i].evidence.at_ms, by_ms);
    for (size_t i = 0; i < parser->facts->finding_count; i++)
        shift(&parser->facts->findings[i].evidence.at_ms, by_ms);
    for (size_t i = 0; i < parser->arguments.dump_count; i++)
        shift(&parser->arguments.dumps[i].at_ms, by_ms);
}

/* How long after the last stamp a line with none was written, at least. The stamp's zone is not
 * known, but zones differ by whole quarter hours. */
static int64_t lag_behind_stamp(const struct log_clock *clock, const struct log_line *source)
{
    if (!is_known(source->wall_ms) || !clock->stamp_is_date)
        return 0;
    int64_t lag_ms = ((source->wall_ms - clock->stamp_ms) % QUARTER_MS + QUARTER_MS) % QUARTER_MS;
    return lag_ms < QUARTER_MS - 2000 ? lag_ms : 0;
}

void log_parser_set_start(struct log_parser *parser, int64_t started_ms, int64_t started_wall_ms)
{
    parser->clock.has_start = true;
    parser->clock.started_ms = started_ms;
    parser->clock.started_wall_ms = started_wall_ms;
}

static void date_by_start(struct log_clock *clock)
{
    int64_t since_ms = clock->stamp_ms - clock->started_wall_ms + CLOCKS_DIFFER_MS;
    int64_t lead_ms = clock->stamp_is_date
                          ? (since_ms % QUARTER_MS + QUARTER_MS) % QUARTER_MS - CLOCKS_DIFFER_MS
                          : clock->stamp_ms;
    clock->offset_ms = clock->started_ms + (lead_ms > 0 ? lead_ms : 0) - clock->stamp_ms;
}

int64_t clock_date(struct log_parser *parser, const struct line *line,
                   const struct log_line *source)
{
    int64_t written_ms = source->written_ms;
    struct log_clock *clock = &parser->clock;
    bool own = line->groups[GROUP_CHILD].length == 0; /* A child counts from its own launch. */
    if (own)
        read_stamp(clock, line);
    if (clock->has_start && !is_known(written_ms) && is_known(clock->stamp_ms) &&
        !is_known(clock->offset_ms))
        date_by_start(clock);
    if (is_known(written_ms)) {
        bool first = !is_known(clock->offset_ms);
        bool stamped =
            own && line->groups[GROUP_TIME].length + line->groups[GROUP_UPTIME].length > 0;
        if (is_known(clock->stamp_ms) && (first || stamped)) {
            clock->offset_ms =
                written_ms - clock->stamp_ms - (stamped ? 0 : lag_behind_stamp(clock, source));
            if (first && !clock->has_true_time)
                shift_all(parser, clock->offset_ms);
        }
        clock->has_true_time = true;
        clock->now_ms = written_ms;
    } else if (is_known(clock->stamp_ms) && (is_known(clock->offset_ms) || !clock->has_true_time)) {
        /* Ranks print out of order, and a clock may be put back: time here never is. */
        int64_t at_ms = clock->stamp_ms + (is_known(clock->offset_ms) ? clock->offset_ms : 0);
        if (at_ms > clock->now_ms)
            clock->now_ms = at_ms;
    }
    return clock->now_ms;
}
