/* A judgement as plain lines on stdout. */
#ifndef CW_COMMANDS_STATUS_TEXT_H
#define CW_COMMANDS_STATUS_TEXT_H
#include "core/judge/judge.h"
#include "core/model/per_service.h"

enum { LABEL_MAX_COLUMNS = 44 };

int status_label_width(const struct judgement *judgement); /* Of the longest HOST/SERVICE. */

/* Appends "HOST/SERVICE  state  elapsed  what it is doing", with no line break. */
void status_line(const struct service_status *status, int label_width, struct strbuf *out);
void status_check_line(const struct check *check, struct strbuf *out);

void status_print_all(const struct judgement *judgement);
void status_print_verdicts(const struct judgement *judgement, bool with_evidence);

/* Prints a timed line for each service, and each verdict in trouble, that has changed since the
 * last call. Start it as {0}. */
struct status_feed {
    struct per_service told;
    uint64_t verdicts;
};
void status_feed_print(struct status_feed *feed, const struct judgement *judgement);
void status_feed_clear(struct status_feed *feed);

/* Differs when a link, run, state, phase, check, finding or verdict does; figures do not count. */
uint64_t status_fingerprint(const struct judgement *judgement);
#endif
