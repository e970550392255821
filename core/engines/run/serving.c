/* Reads the figures of statistics lines. */
#include "core/engines/run/state.h"

/* A prefill line states no rate of generation; the last one holds for this long. */
enum { THROUGHPUT_HOLDS_MS = 30000 };

static double number_at(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    if (at == end || *at < '0' || *at > '9')
        return NAN;
    int64_t digits = 0;
    int64_t scale = 0;
    for (int count = 0; at < end && count < 17; at++, count++) {
        if (*at >= '0' && *at <= '9') {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        } else if (*at == '.' && scale == 0) {
            scale = 1;
        } else {
            break;
        }
    }
    scale = (scale ? scale : 1) * (at < end && *at == '%' ? 10 : 1);
    double number = (double)digits / (double)scale;
    return at < end && *at == '%' ? number / 10 : number;
}

/* From a time such as 25.2ms, 850µs or 1.5s. */
static double rate_at(const char *at, const char *end)
{
    double time = number_at(at, end);
    while (at < end && (*at == ' ' || *at == '.' || (*at >= '0' && *at <= '9')))
        at++;
    double per_second = at == end    ? NAN
                        : *at == 's' ? 1
                        : *at == 'm' ? 1e3
                        : *at == 'n' ? 1e9
                                     : 1e6;
    return time > 0 ? per_second / time : NAN;
}

void serving_take(struct log_parser *parser, const struct line *line)
{
    struct serving_figures *figures = &parser->summary.serving;
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (rule->figure == FIGURE_NONE)
            continue;
        const char *at = line->text + line->hits[i].end;
        struct span group;
        if (rule->match && pattern_group(rule->match, 1, &group))
            at = line->body + group.start;
        bool is_time = rule->figure == FIGURE_TIME_PER_TOKEN;
        double number = (is_time ? rate_at : number_at)(at, line->text + line->length);
        if (isnan(number))
            continue;
        figures->at_ms = line->at_ms;
        if (rule->figure == FIGURE_TOKENS_PER_S || is_time) {
            figures->tokens_per_s = number;
            parser->throughput_ms = line->at_ms;
        } else if (rule->figure == FIGURE_RUNNING) {
            figures->running = (int64_t)number;
        } else if (rule->figure == FIGURE_QUEUED) {
            figures->queued = (int64_t)number;
        } else {
            figures->kv_usage = number;
        }
    }
    if (span_between(parser->throughput_ms, figures->at_ms) > THROUGHPUT_HOLDS_MS)
        figures->tokens_per_s = NAN;
}
