#include "core/base/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/mem.h"

enum { MATCH_STEP_LIMIT = 500000 };

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool jit;
};

struct pattern *pattern_new(const char *source, unsigned flags, struct error *error)
{
    uint32_t options = (flags & PATTERN_IGNORE_CASE ? PCRE2_CASELESS : 0) |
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
    pattern->jit = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0;
    pattern->match = pcre2_match_data_create_from_pattern(code, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        mem_exhausted();
    pcre2_set_match_limit(pattern->limits, MATCH_STEP_LIMIT);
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

bool pattern_find(const struct pattern *pattern, const char *text, size_t length, size_t from)
{
    if (from > length)
        return false;
    return (pattern->jit ? pcre2_jit_match : pcre2_match)(pattern->code, (PCRE2_SPTR)text, length,
                                                          from, 0, pattern->match,
                                                          pattern->limits) > 0;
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
