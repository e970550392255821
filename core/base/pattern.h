/* PCRE2 patterns with JIT and a bound on matching effort. For the loop thread only. */
#ifndef CW_BASE_PATTERN_H
#define CW_BASE_PATTERN_H
#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

struct pattern;

enum pattern_flags { PATTERN_PLAIN = 0, PATTERN_IGNORE_CASE = 1, PATTERN_LITERAL = 2 };

struct span {
    size_t start;
    size_t length;
};

struct pattern *pattern_new(const char *source, unsigned flags, struct error *error);
void pattern_free(struct pattern *pattern); /* Accepts NULL. */

/* Matches bytes, from an offset on, and gives up where that would take too long. */
enum search_end { SEARCH_FOUND, SEARCH_NONE, SEARCH_GAVE_UP };
enum search_end pattern_search(const struct pattern *pattern, const char *text, size_t length,
                               size_t from);

/* For these two, a search that gave up has found nothing. */
bool pattern_find(const struct pattern *pattern, const char *text, size_t length, size_t from);
bool pattern_matches(const struct pattern *pattern, const char *text);

/* A group of this pattern's last match, 0 being all of it. False if it took no part. */
bool pattern_group(const struct pattern *pattern, int group, struct span *span);
int pattern_group_number(const struct pattern *pattern, const char *name); /* -1 if none. */
#endif
