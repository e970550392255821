#include "core/kinds/kubernetes/stamped_lines.h"

#include <string.h>

#include "core/kinds/container/container_time.h"

/* A bar that is redrawn is one line until its end. Of a longer one, the middle is dropped. */
enum { LINE_MAX_BYTES = 4 << 20 };

int64_t stamped_lines_resume(struct stamped_lines *lines)
{
    strbuf_clear(&lines->line);
    lines->seen_again = 0;
    lines->stage = lines->last_ns ? STAMPED_SEEKING : STAMPED_NEW;
    return lines->last_ns ? (lines->last_ns / 1000000000 - 1) * 1000 : 0;
}

void stamped_lines_finish(struct stamped_lines *lines)
{
    int64_t wall_ns = 0;
    const char *line = strbuf_text(&lines->line);
    size_t stamp = container_time_parse(line, &wall_ns);
    bool is_stamped = wall_ns && line[stamp] == ' '; /* Else it is the kubelet's own complaint. */
    if (is_stamped && lines->stage == STAMPED_NEW) {
        lines->last_count = wall_ns == lines->last_ns ? lines->last_count + 1 : 1;
        lines->last_ns = wall_ns;
        lines->latest_ns = wall_ns > lines->latest_ns ? wall_ns : lines->latest_ns;
        lines->take(lines->context, wall_ns, line + stamp + 1, lines->line.length - stamp - 1);
    } else if (is_stamped && lines->stage == STAMPED_SEEKING) {
        lines->seen_again = wall_ns == lines->last_ns ? lines->seen_again + 1 : 0;
        if (wall_ns > lines->latest_ns)
            lines->stage = STAMPED_LOST;
        else if (lines->seen_again == lines->last_count)
            lines->stage = STAMPED_NEW;
    }
    strbuf_clear(&lines->line);
}

void stamped_lines_feed(struct stamped_lines *lines, const char *bytes, size_t length)
{
    for (const char *end = bytes + length, *line_end; bytes < end; bytes = line_end + 1) {
        line_end = memchr(bytes, '\n', (size_t)(end - bytes));
        if (lines->line.length > LINE_MAX_BYTES)
            strbuf_truncate(&lines->line, LINE_MAX_BYTES / 2);
        strbuf_add(&lines->line, bytes, (size_t)((line_end ? line_end : end) - bytes));
        if (!line_end)
            return;
        stamped_lines_finish(lines);
    }
}

void stamped_lines_clear(struct stamped_lines *lines)
{
    strbuf_free(&lines->line);
}
