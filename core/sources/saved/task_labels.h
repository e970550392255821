/* The output of `srun --label` -> the lines of each task, with those that srun cut made whole. */
#ifndef CW_SOURCES_SAVED_TASK_LABELS_H
#define CW_SOURCES_SAVED_TASK_LABELS_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

struct task_labels;

/* The line is raw, and ends in \n. Its number is that of its first piece. */
typedef void task_line_fn(void *context, int task, int64_t line_number, const struct strbuf *line);

bool task_labels_seen(const char *head, size_t length); /* Whether a log that begins so has them. */
struct task_labels *task_labels_new(task_line_fn *take, void *context);
void task_labels_feed(struct task_labels *labels, const char *bytes, size_t length);
void task_labels_finish(struct task_labels *labels); /* Gives the last lines, and frees it. */
#endif
