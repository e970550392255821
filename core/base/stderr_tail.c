#include "core/base/stderr_tail.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { KEPT_BYTES = 4096, SUMMARY_LINES = 3, SUMMARY_LINE_BYTES = 240 };

void stderr_tail_add(struct strbuf *tail, const char *bytes, size_t length)
{
    size_t skipped = length > KEPT_BYTES ? length - KEPT_BYTES : 0;
    strbuf_add(tail, bytes + skipped, length - skipped);
    if (tail->length > KEPT_BYTES)
        strbuf_drop_front(tail, tail->length - KEPT_BYTES);
}

char *stderr_tail_lines(const struct strbuf *tail)
{
    struct strbuf clean = {0};
    text_clean_lines(&clean, strbuf_text(tail), tail->length);
    while (clean.length && strchr(" \n", clean.data[clean.length - 1]))
        strbuf_truncate(&clean, clean.length - 1);
    return strbuf_take(&clean);
}

char *stderr_tail_summary(const struct strbuf *tail)
{
    char *lines = stderr_tail_lines(tail);
    char last[SUMMARY_LINES][SUMMARY_LINE_BYTES];
    size_t count = 0;
    char *rest = NULL;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        size_t length = strlen(line);
        while (length && strchr(" .", line[length - 1]))
            line[--length] = '\0';
        if (length)
            text_copy(last[count++ % SUMMARY_LINES], SUMMARY_LINE_BYTES, line);
    }
    struct strbuf summary = {0};
    for (size_t i = count > SUMMARY_LINES ? count - SUMMARY_LINES : 0; i < count; i++)
        strbuf_printf(&summary, "%s%s", summary.length ? "; " : "", last[i % SUMMARY_LINES]);
    free(lines);
    return strbuf_take(&summary);
}

bool stderr_tail_says_booting(const char *text)
{
    return strstr(text, "System is booting up") || strstr(text, "System is going down");
}
