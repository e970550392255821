/* Whether a run is over or failed, and why: the log's word beside the manager's and the kernel's.
 */
#ifndef CW_JUDGE_ENDING_H
#define CW_JUDGE_ENDING_H
#include "core/judge/dossier.h"

/* Concludes stopping, stopped or failed. False if the run goes on, and nothing is concluded. */
bool ending_judge(struct dossier *dossier);

/* For a run that goes on, whose state is set: looks back at the failures that led to it. */
void ending_recall(struct dossier *dossier);

/* Whether a cause is what a node reports when the real trouble is on another. */
bool ending_is_secondhand(enum cause cause);

bool ending_was_ordered(const struct dossier *dossier); /* We stop or restart this run. */

const char *ending_cause_words(enum cause cause); /* "out of GPU memory" */
#endif
