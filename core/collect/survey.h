/* Samples the processes of every service and the host's sockets, and knows whose a process is. */
#ifndef CW_COLLECT_SURVEY_H
#define CW_COLLECT_SURVEY_H
#include "core/collect/watched_host.h"

struct survey *survey_new(struct watched_host *host);
void survey_free(struct survey *survey);
void survey_connect(struct survey *survey);
void survey_advance(struct survey *survey);
void survey_hurry(struct survey *survey); /* Begins the next one as soon as it can. */

int64_t
survey_taken_ms(const struct survey *survey); /* When the last whole one began, or UNKNOWN. */

/* By that survey: a service's index, or OWNER_UNKNOWN while some service hides its processes. */
int survey_owner(const struct survey *survey, int64_t pid);
#endif
