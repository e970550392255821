/* Raw bytes of one log -> log lines: split, cleaned, masked and stamped. */
#ifndef CW_COLLECT_LINE_OUTLET_H
#define CW_COLLECT_LINE_OUTLET_H
#include "core/collect/line_splitter.h"
#include "core/engines/secrets.h"
#include "core/event/service_events.h"

typedef void log_line_fn(void *context, struct log_line *line);

struct line_outlet {
    struct line_splitter splitter; /* Feed and clear this. */
    /* Gives each line its run, origin and times. If its position is UNKNOWN, a line gets its offset
     * in the stream. */
    struct log_line stamp;

    const struct profiles *profiles;
    struct secrets_state secrets;
    log_line_fn *deliver;
    void *context;
};

void line_outlet_init(struct line_outlet *outlet, const struct profiles *profiles,
                      log_line_fn *deliver, void *context);

/* Feeds bytes and a line end. */
void line_outlet_put(struct line_outlet *outlet, const char *bytes, size_t length);

/* Lines are missing here, and the last of them may have named a secret that comes next. */
void line_outlet_skip(struct line_outlet *outlet);
#endif
