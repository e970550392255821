#include "core/sources/saved/records.h"

#include <cJSON.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/engines/match/stamp.h"

enum { RECORD_MAX_BYTES = 2 << 20, SIZE_BYTES = 8 };

enum record_format records_detect(const char *head, size_t length)
{
    if (length > 9 && memcmp(head, "__CURSOR=", 9) == 0)
        return RECORDS_EXPORT;
    if (length > 7 && memcmp(head, "{\"log\":", 7) == 0)
        return RECORDS_JSON;
    bool journal = length > 0 && head[0] == '{' && memmem(head, length, "\"__CURSOR\"", 10);
    return journal ? RECORDS_JSON : RECORDS_NONE;
}

static void give(struct records *records)
{
    if (records->record.message.length)
        records->take(records->context, &records->record);
    strbuf_clear(&records->record.message);
    records->record = (struct record){.message = records->record.message, .at_ms = UNKNOWN};
}

static void set_field(struct record *record, const char *name, const char *value, size_t length)
{
    if (text_equal(name, "MESSAGE") || text_equal(name, "log")) {
        strbuf_clear(&record->message);
        strbuf_add(&record->message, value, length);
        record->goes_on |= text_equal(name, "log");
    } else if (text_equal(name, "__REALTIME_TIMESTAMP")) {
        int64_t microseconds = text_to_int(value);
        record->at_ms = microseconds > 0 ? microseconds / 1000 : UNKNOWN;
    } else if (text_equal(name, "time")) {
        record->at_ms = stamp_date(value, length, UNKNOWN);
    } else if (text_equal(name, "SYSLOG_IDENTIFIER")) {
        record->from_manager = text_equal(value, "systemd");
    } else if (text_equal(name, "_HOSTNAME")) {
        text_copy(record->host, sizeof record->host, value);
    } else if (text_equal(name, "_LINE_BREAK")) {
        record->goes_on = text_equal(value, "line-max");
    }
}

/* The journal writes a message with control bytes as a list of numbers. */
static void read_json(struct records *records, const char *text, size_t length)
{
    cJSON *object = cJSON_ParseWithLength(text, length);
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next) {
        if (cJSON_IsString(item))
            set_field(&records->record, item->string, item->valuestring, strlen(item->valuestring));
        else if (text_equal(item->string, "MESSAGE"))
            for (const cJSON *byte = item->child; byte; byte = byte->next)
                strbuf_putc(&records->record.message, (char)byte->valueint);
    }
    cJSON_Delete(object);
    give(records);
}

/* NAME=value, or NAME, a size and that many bytes. Gives what it used: 0 if it is not all here. */
static size_t read_export(struct records *records, char *text, size_t line, size_t available)
{
    char *equals = memchr(text, '=', line);
    if (line == 0) {
        give(records);
    } else if (equals) {
        *equals = text[line] = '\0';
        set_field(&records->record, text, equals + 1, line - (size_t)(equals + 1 - text));
    } else {
        size_t start = line + 1 + SIZE_BYTES;
        uint64_t size = 0;
        for (size_t i = start; start <= available && i > line + 1; i--)
            size = size << 8 | (unsigned char)text[i - 1];
        if (size > RECORD_MAX_BYTES)
            return line + 1;
        if (start + size >= available)
            return 0;
        text[line] = text[start + size] = '\0';
        set_field(&records->record, text, text + start, (size_t)size);
        return start + (size_t)size + 1;
    }
    return line + 1;
}

void records_feed(struct records *records, const char *bytes, size_t length)
{
    struct strbuf *pending = &records->pending;
    if (!pending->data)
        records->record.at_ms = UNKNOWN;
    strbuf_add(pending, bytes, length);
    size_t at = 0;
    for (const char *end;
         at < pending->length && (end = memchr(pending->data + at, '\n', pending->length - at));) {
        size_t line = (size_t)(end - pending->data) - at;
        size_t used = line + 1;
        if (records->format == RECORDS_JSON)
            read_json(records, pending->data + at, line);
        else if (!(used = read_export(records, pending->data + at, line, pending->length - at)))
            break;
        at += used;
    }
    strbuf_drop_front(pending, pending->length - at > 2 * RECORD_MAX_BYTES ? pending->length : at);
}

void records_finish(struct records *records)
{
    records_feed(records, "\n\n", 2);
    strbuf_free(&records->pending);
    strbuf_free(&records->record.message);
}
