/* A Markdown post-mortem of a fleet as it is now, with the stacks of whatever is stuck. */
#ifndef CW_REPORT_LIVE_REPORT_H
#define CW_REPORT_LIVE_REPORT_H
#include "core/watch/changes.h"

struct live_report;

/* Calls done once, later, with text that is borrowed for the call; the report is then gone.
 * `changes` may be NULL. */
struct live_report *live_report_begin(struct watch *watch, const struct changes *changes,
                                      void (*done)(void *context, const char *text), void *context);
void live_report_cancel(struct live_report *report); /* Accepts NULL. */
#endif
