#include "core/engines/match/json_line.h"

#include <cJSON.h>
#include <ctype.h>
#include <string.h>

#include "core/base/text.h"

enum { LEAD_MAX = 64, NAME_MAX_BYTES = 200 };

/* The names that Rust's tracing, Go's slog and Python's JSON formatters give each field. */
static const char *const message_keys[] = {"message", "msg", "event", NULL};
static const char *const level_keys[] = {"level", "levelname", "severity", NULL};
static const char *const time_keys[] = {"timestamp", "time", "asctime", "ts", NULL};
static const char *const logger_keys[] = {"target", "name", "logger", NULL};
static const char *const traceback_keys[] = {"exc_info", "exception", "stack_trace", NULL};

static const char *text_field(const cJSON *object, const char *const *keys)
{
    const char *value = NULL;
    for (; *keys && !value; keys++)
        value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, *keys));
    return value;
}

static void add_time(const char *time, struct strbuf *out)
{
    const size_t date_length = strlen("2026-01-01");
    if (!time || strspn(time, "0123456789-") != date_length || !time[date_length]) {
        strbuf_putc(out, '-');
        return;
    }
    const char *clock = time + date_length + 1;
    strbuf_add(out, time, date_length);
    strbuf_putc(out, 'T');
    for (; isdigit((unsigned char)*clock) || (*clock && strchr(":.,", *clock)); clock++)
        strbuf_add(out, *clock == ',' ? "." : clock, 1);
    strbuf_putc(out, 'Z');
}

static void add_record(const cJSON *record, const char *message, const char *level,
                       struct strbuf *out)
{
    add_time(text_field(record, time_keys), out);
    strbuf_putc(out, ' ');
    /* A record with no level may be an error, so it must not pass for INFO. */
    for (const char *at = level ? level : "LOG"; isalpha((unsigned char)*at); at++)
        strbuf_putc(out, (char)toupper((unsigned char)*at));
    const char *logger = text_field(record, logger_keys);
    bool is_one_word = logger && *logger && strlen(logger) < NAME_MAX_BYTES && !strchr(logger, ' ');
    strbuf_putc(out, ' ');
    text_clean(out, is_one_word ? logger : "-", is_one_word ? strlen(logger) : 1);
    strbuf_puts(out, ": ");
    text_clean_lines(out, message, strlen(message));
    const cJSON *span = cJSON_GetObjectItemCaseSensitive(record, "span");
    const cJSON *rank = cJSON_GetObjectItemCaseSensitive(span, "rank");
    if (cJSON_IsNumber(rank) && !strchr(message, '\n'))
        strbuf_printf(out, " rank=%d", rank->valueint);
    const char *traceback = text_field(record, traceback_keys);
    if (traceback) {
        strbuf_putc(out, '\n');
        text_clean_lines(out, traceback, strlen(traceback));
    }
}

bool json_line_to_text(const char *text, size_t length, struct strbuf *out)
{
    if (length == 0 || text[length - 1] != '}')
        return false;
    /* vLLM puts the name of its process before the record, and srun the task's number. */
    const char *start = memchr(text, '{', length < LEAD_MAX ? length : LEAD_MAX);
    size_t lead = start ? (size_t)(start - text) : 0;
    if (!start || start[1] != '"' || (lead > 0 && start[-1] != ' '))
        return false;
    cJSON *record = cJSON_ParseWithLength(start, length - lead);
    const cJSON *fields = cJSON_GetObjectItemCaseSensitive(record, "fields");
    const char *message = text_field(fields ? fields : record, message_keys);
    const char *level = text_field(record, level_keys);
    bool is_record = message && (level || (text_field(record, time_keys) &&
                                           cJSON_GetObjectItemCaseSensitive(record, "message")));
    if (is_record) {
        strbuf_add(out, text, lead);
        add_record(record, message, level, out);
    }
    cJSON_Delete(record);
    return is_record;
}
