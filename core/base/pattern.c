#include "core/base/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"

/* PCRE2 counts steps anew at each place where a match might begin, and not the bytes that one step
 * scans. So a long line is searched some places at a time, each with a small allowance of steps and
 * of bytes. Where that is too little it grows, at the cost of a budget for the whole line. No clock
 * is read, so a replay gives up exactly where the live run did. */
enum {
    PLACES_AT_ONCE = 256,
    FIRST_ALLOWANCE = 1024,
    MAX_ALLOWANCE = 512 * FIRST_ALLOWANCE,
    LINE_BUDGET = 160000000
};

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool is_anchored;
};

struct pattern *pattern_new(const char *source, unsigned flags, struct error *error)
{
    uint32_t options = PCRE2_USE_OFFSET_LIMIT | (flags & PATTERN_IGNORE_CASE ? PCRE2_CASELESS : 0) |
                       (flags & PATTERN_LITERAL ? PCRE2_LITERAL : 0);
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &failure, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(failure, reason, sizeof reason);
        error_write(error, "bad pattern \"%.200s\": %s at character %zu", source,
                    (const char *)reason, offset);
        return NULL;
    }
    struct pattern *pattern = mem_alloc(1, sizeof *pattern);
    pattern->code = code;
    pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &options);
    pattern->is_anchored = options & PCRE2_ANCHORED;
    pattern->match = pcre2_match_data_create_from_pattern(code, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        mem_exhausted();
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern);
}

/* Patterns count bytes, so .{0,80} can end within a character. */
static void widen_to_characters(const struct pattern *pattern, size_t groups, const char *text,
                                size_t length)
{
    PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match);
    for (size_t i = 0; i < 2 * groups; i += 2) {
        if (ends[i] < length)
            ends[i] = encoding_character_start(text, ends[i]);
        ends[i + 1] = encoding_next_boundary(text, length, ends[i + 1]);
    }
}

/* For a match that begins at one of these places. */
static enum search_end search_places(const struct pattern *pattern, const char *text, size_t length,
                                     struct span places, size_t allowance)
{
    bool is_cut = places.length + allowance < length - places.start;
    pcre2_set_offset_limit(pattern->limits, places.start + places.length - 1);
    pcre2_set_match_limit(pattern->limits, (uint32_t)allowance);
    /* Most patterns are never run, so they are compiled here. A second call does nothing. */
    bool has_jit =
        pcre2_jit_compile(pattern->code, is_cut ? PCRE2_JIT_PARTIAL_HARD : PCRE2_JIT_COMPLETE) == 0;
    int result = (has_jit ? pcre2_jit_match : pcre2_match)(
        pattern->code, (PCRE2_SPTR)text, is_cut ? places.start + places.length + allowance : length,
        places.start, is_cut ? PCRE2_PARTIAL_HARD : 0, pattern->match, pattern->limits);
    if (result <= 0)
        return result == PCRE2_ERROR_NOMATCH ? SEARCH_NONE : SEARCH_GAVE_UP;
    widen_to_characters(pattern, (size_t)result, text, length);
    return SEARCH_FOUND;
}

enum search_end pattern_search(const struct pattern *pattern, const char *text, size_t length,
                               size_t from)
{
    int64_t budget = LINE_BUDGET;
    for (size_t allowance = FIRST_ALLOWANCE; from <= length;) {
        if (length - from <= FIRST_ALLOWANCE || pattern->is_anchored)
            return search_places(pattern, text, length, (struct span){from, length - from + 1},
                                 MAX_ALLOWANCE);
        enum search_end end =
            search_places(pattern, text, length, (struct span){from, PLACES_AT_ONCE}, allowance);
        if (end == SEARCH_FOUND)
            return end;
        if (end == SEARCH_NONE) {
            from += PLACES_AT_ONCE;
            allowance = FIRST_ALLOWANCE;
        } else {
            allowance *= 8;
            budget -= (int64_t)allowance * PLACES_AT_ONCE;
            if (budget < 0)
                return end;
        }
    }
    return SEARCH_NONE;
}

bool pattern_find(const struct pattern *pattern, const char *text, size_t length, size_t from)
{
    return pattern_search(pattern, text, length, from) == SEARCH_FOUND;
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern_find(pattern, text, strlen(text), 0);
}

bool pattern_group(const struct pattern *pattern, int group, struct span *span)
{
    if (group < 0 || (uint32_t)group >= pcre2_get_ovector_count(pattern->match))
        return false;
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match) + 2 * (size_t)group;
    if (ends[0] == PCRE2_UNSET || ends[1] < ends[0])
        return false;
    *span = (struct span){ends[0], ends[1] - ends[0]};
    return true;
}

int pattern_group_number(const struct pattern *pattern, const char *name)
{
    int number = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
    return number < 0 ? -1 : number;
}
