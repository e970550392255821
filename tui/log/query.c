#include "tui/log/query.h"

#include <string.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"

struct pattern *query_compile(const char *text)
{
    struct error ignored;
    unsigned flags =
        strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? PATTERN_PLAIN : PATTERN_IGNORE_CASE;
    struct pattern *pattern = *text ? pattern_new(text, flags, &ignored) : NULL;
    return pattern || !*text ? pattern : pattern_new(text, flags | PATTERN_LITERAL, &ignored);
}

char *query_literal(const char *text)
{
    const char *best = text;
    size_t best_length = 0;
    if (strpbrk(text, "|([{\\"))
        return NULL;
    while (*text) {
        size_t length = strcspn(text, ".^$*+?");
        size_t certain = length;
        bool is_last_optional = text[length] == '*' || text[length] == '?';
        if (is_last_optional && length > 0)
            certain = encoding_character_start(text, length - 1);
        if (certain > best_length) {
            best = text;
            best_length = certain;
        }
        text += length + (text[length] != '\0');
    }
    return best_length ? mem_strndup(best, best_length) : NULL;
}
