/* Raw bytes of one log -> log lines: split, cleaned, masked and stamped. */
#ifndef CW_COLLECT_LINE_PIPELINE_H
#define CW_COLLECT_LINE_PIPELINE_H
#include "core/engines/match/secrets.h"
#include "core/event/service_events.h"
#include "core/logtext/line_splitter.h"

typedef void log_line_fn(void *context, struct log_line *line);

struct line_pipeline {
    struct line_splitter splitter; /* Feed and clear this. */
    /* Gives each line its run, origin and times. If its position is UNKNOWN, a line gets its offset
     * in the stream. */
    struct log_line stamp;

    const struct profiles *profiles;
    struct secrets_state secrets;
    log_line_fn *deliver;
    void *context;
};

void line_pipeline_init(struct line_pipeline *pipeline, const struct profiles *profiles,
                        log_line_fn *deliver, void *context);

/* Feeds bytes and a line end. */
void line_pipeline_put(struct line_pipeline *pipeline, const char *bytes, size_t length);

/* Lines are missing here, and the last of them may have named a secret that comes next. */
void line_pipeline_skip(struct line_pipeline *pipeline);
#endif
