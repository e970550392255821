/* One search of a host's processes for all of its log-file services. To stay light among thousands
 * of processes, most searches look only at the new ones and at those already tied to a log. */
#ifndef CW_KINDS_LOGFILE_PROCESS_FINDER_H
#define CW_KINDS_LOGFILE_PROCESS_FINDER_H
#include "core/collect/watched_host.h"

void process_finder_add(struct watched_host *host);
#endif
