/* How the settings of two starts differ, other than by nature. */
#ifndef CW_REPORT_START_DIFF_H
#define CW_REPORT_START_DIFF_H
#include "core/base/strbuf.h"
#include "core/engines/load/profiles.h"
#include "core/event/past_start.h"

/* Borrows from the starts. A value is NULL where that start has no such setting. */
struct setting_difference {
    const char *key;
    const char *a;
    const char *b;
};

/* The caller frees the array. */
struct start_diff {
    struct setting_difference *items;
    size_t count;
};

struct start_diff start_diff(const struct past_start *a, const struct past_start *b);
/* Appends "tp_size 4 -> 8". */
void start_diff_describe(const struct setting_difference *difference, struct strbuf *out);
/* One line of what a start changed from the one before, which may be NULL, and of why it failed. */
void start_describe(const struct past_start *before, const struct past_start *start,
                    struct strbuf *out);
#endif
