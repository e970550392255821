/* Reads the figures of statistics lines, and counts how requests end. */
#include <limits.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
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

static void quote_line(struct quote *quote, const struct line *line)
{
    char excerpt[EVIDENCE_SIZE], *text = (char *)quote->text;
    line_excerpt(line, 0, excerpt, sizeof excerpt);
    mem_set_string(&text, excerpt);
    *quote = (struct quote){text, line->position, line->at_ms};
}

static void advance_tally(struct request_tally *tally, int64_t at_ms)
{
    if (!is_known(tally->at_ms))
        tally->at_ms = at_ms;
    int64_t passed = span_between(tally->at_ms, at_ms) / TALLY_STEP_MS;
    if (passed <= 0)
        return;
    for (int64_t i = TALLY_STEPS - 1; i >= 0; i--)
        tally->steps[i] = i >= passed ? tally->steps[i - passed] : (struct request_counts){0};
    tally->at_ms += passed * TALLY_STEP_MS;
}

/* The first group of the rule's pattern names the request. */
static bool repeats_failure(struct log_parser *parser, const struct line *line)
{
    struct span id;
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (!(rule->traits & IS_TRANSFER_ERROR) || !rule->match ||
            !pattern_group(rule->match, 1, &id))
            continue;
        uint64_t hash = hash_bytes(HASH_START, line->body + id.start, id.length);
        uint64_t *known = parser->failed_requests;
        for (size_t k = 0; k < COUNT_OF(parser->failed_requests); k++)
            if (known[k] == hash)
                return true;
        memmove(known + 1, known, sizeof parser->failed_requests - sizeof *known);
        *known = hash;
    }
    return false;
}

static void count(int *counter)
{
    *counter += *counter < INT_MAX / 1024; /* So that sums and shares cannot overflow. */
}

static void tally_request(struct log_parser *parser, const struct line *line)
{
    struct request_tally *tally = &parser->summary.requests;
    advance_tally(tally, line->at_ms);
    if (line->traits & (IS_RESPONSE | IS_SERVER_ERROR))
        count(&tally->steps->responses);
    if (line->traits & IS_SERVER_ERROR) {
        count(&tally->steps->errors);
        quote_line(&tally->error, line);
    } else if (!(line->traits & IS_TRANSFER_ERROR)) {
        count(&tally->successes_in_a_row);
        return;
    } else if (!repeats_failure(parser, line)) {
        count(&tally->steps->failed_transfers);
        quote_line(&tally->transfer_error, line);
        tally->blames_peer = line->traits & IS_PEER_BLAME;
    }
    tally->successes_in_a_row = 0;
}

void serving_clear(struct log_parser *parser)
{
    struct summary *summary = &parser->summary;
    free((char *)summary->requests.error.text);
    free((char *)summary->requests.transfer_error.text);
    free((char *)summary->requests.rdma_error.text);
    summary->requests = (struct request_tally){.at_ms = UNKNOWN};
    summary->serving = (struct serving_figures){UNKNOWN, NAN, UNKNOWN, UNKNOWN, NAN};
}

void serving_take(struct log_parser *parser, const struct line *line)
{
    struct serving_figures *figures = &parser->summary.serving;
    if (line->traits & (IS_RESPONSE | IS_SERVER_ERROR | IS_TRANSFER_ERROR | IS_TRAFFIC))
        tally_request(parser, line);
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (rule->cause == CAUSE_RDMA)
            quote_line(&parser->summary.requests.rdma_error, line);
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
            parser->summary.peak_tokens_per_s = fmax(parser->summary.peak_tokens_per_s, number);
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
