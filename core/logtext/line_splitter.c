#include "core/logtext/line_splitter.h"

#include <string.h>

#include "core/base/encoding.h"
#include "core/base/text.h"
#include "core/event/service_events.h"

enum { CUT_MARK_ROOM = 64, KEPT_CAPACITY = 4096 };

static void cut(struct strbuf *text, size_t lost)
{
    size_t kept = text->length;
    if (kept > LOG_LINE_MAX_BYTES - CUT_MARK_ROOM)
        kept = LOG_LINE_MAX_BYTES - CUT_MARK_ROOM;
    kept = encoding_character_start(text->data, kept);
    lost += text->length - kept;
    strbuf_truncate(text, kept);
    strbuf_printf(text, " [line cut: %zu more bytes]", lost);
}

/* One long line must not cost every stream its size for good. */
static void recycle(struct strbuf *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        strbuf_free(buffer);
    buffer->length = 0;
}

static void hold(struct line_splitter *splitter, const char *bytes, size_t length)
{
    size_t room = LOG_LINE_MAX_BYTES - splitter->pending.length;
    size_t kept = length < room ? length : room;
    strbuf_add(&splitter->pending, bytes, kept);
    splitter->overflow += length - kept;
    splitter->offset += (int64_t)length;
}

/* Takes the last bytes of a line; `end` is the byte that follows them. */
static void end_line(struct line_splitter *splitter, const char *bytes, size_t length, char end)
{
    if (splitter->pending.length || length > LOG_LINE_MAX_BYTES) {
        hold(splitter, bytes, length);
        bytes = splitter->pending.data;
        length = splitter->pending.length;
    } else {
        splitter->offset += (int64_t)length;
    }
    struct split_line line = {&splitter->clean, splitter->row_is_drawn,
                              splitter->offset - (int64_t)(length + splitter->overflow),
                              length + splitter->overflow};
    text_clean(line.text, bytes, length);
    if (splitter->overflow || line.text->length > LOG_LINE_MAX_BYTES)
        cut(line.text, splitter->overflow);
    splitter->overflow = 0;
    recycle(&splitter->pending);

    bool is_given = line.text->length || (end == '\n' && !splitter->row_is_drawn);
    splitter->row_is_drawn = end == '\r' && (is_given || splitter->row_is_drawn);
    if (is_given)
        splitter->take(splitter->context, &line);
    recycle(&splitter->clean);
}

static const char *find(const char *from, const char *end, char byte)
{
    const char *found = memchr(from, byte, (size_t)(end - from));
    return found ? found : end;
}

void line_splitter_feed(struct line_splitter *splitter, const char *bytes, size_t length)
{
    if (length == 0)
        return;
    const char *end = bytes + length;
    const char *newline = find(bytes, end, '\n');
    const char *carriage_return = find(bytes, end, '\r');
    const char *nul = find(bytes, end, '\0');
    for (;;) {
        const char *stop = newline < carriage_return ? newline : carriage_return;
        stop = nul < stop ? nul : stop;
        if (stop == end)
            break;
        end_line(splitter, bytes, (size_t)(stop - bytes), *stop);
        bytes = stop + 1;
        if (stop == newline) {
            newline = find(bytes, end, '\n');
        } else if (stop == carriage_return) {
            carriage_return = find(bytes, end, '\r');
        } else {
            while (bytes < end && *bytes == '\0')
                bytes++;
            nul = find(bytes, end, '\0');
        }
        splitter->offset += bytes - stop;
    }
    if (bytes < end)
        hold(splitter, bytes, (size_t)(end - bytes));
}

void line_splitter_finish(struct line_splitter *splitter)
{
    if (splitter->pending.length)
        end_line(splitter, "", 0, '\0');
    splitter->row_is_drawn = false;
}

void line_splitter_clear(struct line_splitter *splitter)
{
    strbuf_free(&splitter->pending);
    strbuf_free(&splitter->clean);
    splitter->overflow = 0;
    splitter->row_is_drawn = false;
}
