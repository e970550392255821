/* Splits a log in which each line begins with its time, and gives the lines not seen before. */
#ifndef CW_KINDS_KUBERNETES_STAMPED_LINES_H
#define CW_KINDS_KUBERNETES_STAMPED_LINES_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

enum stamped_stage {
    STAMPED_NEW,     /* Every line is new. */
    STAMPED_SEEKING, /* A resumed stream begins with lines that were taken before. */
    STAMPED_LOST,    /* It lacks the last of those: the log was rotated, or is another run's. */
};

/* Start it as {.take = ..., .context = ...}. */
struct stamped_lines {
    void (*take)(void *context, int64_t wall_ns, const char *bytes, size_t length);
    void *context;
    enum stamped_stage stage;
    int64_t last_ns;   /* Of the last line taken; 0 before the first. */
    size_t last_count; /* How many in a row had that time. */
    int64_t latest_ns; /* Lines of stdout and stderr can be out of order. */
    size_t seen_again;
    struct strbuf line;
};

/* Before each request. Gives the second from which to ask, in wall milliseconds, or 0 for all. */
int64_t stamped_lines_resume(struct stamped_lines *lines);

/* Stops taking at STAMPED_LOST. Set STAMPED_NEW after the next resume to accept the loss. */
void stamped_lines_feed(struct stamped_lines *lines, const char *bytes, size_t length);
void stamped_lines_finish(struct stamped_lines *lines); /* Takes a last line that has no end. */
void stamped_lines_clear(struct stamped_lines *lines);

#endif
