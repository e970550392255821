/* A server that is up, but fails its users: by its responses and its KV transfers. */
#include "core/base/format.h"
#include "core/judge/service/service_analysis.h"

enum { FAILURES_MIN = 3, FAILING_PERCENT = 10, UNHEALTHY_PERCENT = 90, RECOVERY_SUCCESSES = 3 };

/* Of the last minute. A saved log has no present, so there it is the minute that it ends with. */
static struct request_counts recent_counts(const struct service_analysis *analysis)
{
    const struct request_tally *tally = &analysis->summary->requests;
    int64_t age_ms =
        analysis->run->unit.is_saved ? 0 : span_between(tally->at_ms, analysis->now_ms);
    struct request_counts sum = {0};
    for (int64_t i = 0; is_known(age_ms) && i + age_ms / TALLY_STEP_MS < TALLY_STEPS; i++) {
        sum.responses += tally->steps[i].responses;
        sum.errors += tally->steps[i].errors;
        sum.failed_transfers += tally->steps[i].failed_transfers;
    }
    return sum;
}

static bool reaches(int part, int whole, int percent)
{
    return part * 100 >= whole * percent;
}

const char *requests_judge(struct service_analysis *analysis)
{
    const struct request_tally *tally = &analysis->summary->requests;
    struct request_counts counts = recent_counts(analysis);
    bool goes_on = tally->successes_in_a_row < RECOVERY_SUCCESSES;
    /* A log that ends in a failed transfer cannot be waited on for more. */
    bool ends_so =
        analysis->run->unit.is_saved && !tally->successes_in_a_row && counts.failed_transfers > 0;
    const char *illness = NULL;
    if (counts.errors >= FAILURES_MIN &&
        reaches(counts.errors, counts.responses, FAILING_PERCENT)) {
        analysis->requests_failing = (struct clue){
            arena_printf(analysis->arena, "%s of its last %s responses were server errors",
                         format_count(counts.errors).text, format_count(counts.responses).text),
            tally->error.text};
        if (goes_on && reaches(counts.errors, counts.responses, UNHEALTHY_PERCENT))
            illness = analysis->requests_failing.text;
    }
    if ((counts.failed_transfers >= FAILURES_MIN || ends_so) &&
        reaches(counts.failed_transfers, counts.responses, FAILING_PERCENT)) {
        analysis->transfers_failing =
            (struct clue){arena_printf(analysis->arena, "%s KV transfer%s failed within a minute",
                                       format_count(counts.failed_transfers).text,
                                       format_plural(counts.failed_transfers)),
                          tally->transfer_error.text};
        /* With no access log, nothing tells how many went well. */
        if (illness || (goes_on && (counts.responses || ends_so) &&
                        reaches(counts.failed_transfers, counts.responses, UNHEALTHY_PERCENT))) {
            bool is_rdma = tally->rdma_error.text != NULL;
            analysis->status->cause = is_rdma ? CAUSE_RDMA : CAUSE_OTHER;
            analysis->status->cause_line =
                is_rdma ? tally->rdma_error.text : tally->transfer_error.text;
            illness = analysis->transfers_failing.text;
        }
    }
    return illness;
}
