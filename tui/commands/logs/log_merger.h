/* Holds the lines of several services, and prints them on stdout in time order. */
#ifndef CW_COMMANDS_LOG_MERGER_H
#define CW_COMMANDS_LOG_MERGER_H
#include "core/model/fleet.h"

struct log_merger;

struct log_merger *log_merger_new(void);
void log_merger_free(struct log_merger *merger);

/* Keeps at most max_lines of the service, the newest. */
void log_merger_add(struct log_merger *merger, struct service_id id, const struct log_entry *entry,
                    size_t max_lines);
void log_merger_forget(struct log_merger *merger, struct service_id id);

/* Prints what was written up to until_ms. With a label_width, each line names its service. */
void log_merger_print(struct log_merger *merger, const struct fleet *fleet, int64_t until_ms,
                      int label_width);
#endif
