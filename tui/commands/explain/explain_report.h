/* `explain` as text for people. */
#ifndef CW_COMMANDS_EXPLAIN_REPORT_H
#define CW_COMMANDS_EXPLAIN_REPORT_H
#include "core/judge/judge.h"

/* The run as a whole. */
struct explanation {
    const struct judgement *judgement;
    const struct verdict *verdict;        /* NULL for one log with no trouble. */
    const struct service_status *subject; /* The node whose cause is the run's. */
    enum state state;
    char *sentence;
};

/* Each line of notes ends in \n. */
void explain_report(const struct explanation *whole, const char *notes, bool with_args);

/* How long the run stayed in one of its phases; the last lasts until the log's end. */
int64_t explain_span_ms(const struct summary *summary, size_t index);
#endif
