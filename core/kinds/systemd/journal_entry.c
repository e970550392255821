#include "core/kinds/systemd/journal_entry.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/base/text.h"
#include "core/collect/shell/tokens.h"

#define NAME(text) text, sizeof(text) - 1
static const struct {
    const char *text;
    size_t length;
} field_names[FIELD_COUNT] = {
    [FIELD_MESSAGE] = {NAME("MESSAGE")},
    [FIELD_CURSOR] = {NAME("__CURSOR")},
    [FIELD_REALTIME] = {NAME("__REALTIME_TIMESTAMP")},
    [FIELD_MONOTONIC] = {NAME("__MONOTONIC_TIMESTAMP")},
    [FIELD_BOOT] = {NAME("_BOOT_ID")},
    [FIELD_LINE_BREAK] = {NAME("_LINE_BREAK")},
    [FIELD_IDENTIFIER] = {NAME("SYSLOG_IDENTIFIER")},
    [FIELD_OWN_UNIT] = {NAME("_SYSTEMD_UNIT")},
    [FIELD_OWN_USER_UNIT] = {NAME("_SYSTEMD_USER_UNIT")},
    [FIELD_OWN_RUN] = {NAME("_SYSTEMD_INVOCATION_ID")},
    [FIELD_UNIT] = {NAME("UNIT")},
    [FIELD_USER_UNIT] = {NAME("USER_UNIT")},
    [FIELD_RUN] = {NAME("INVOCATION_ID")},
    [FIELD_USER_RUN] = {NAME("USER_INVOCATION_ID")},
    [FIELD_OBJECT_UNIT] = {NAME("OBJECT_SYSTEMD_UNIT")},
    [FIELD_OBJECT_RUN] = {NAME("OBJECT_SYSTEMD_INVOCATION_ID")},
    [FIELD_DROPPED] = {NAME("N_DROPPED")},
    [FIELD_EXIT_CODE] = {NAME("EXIT_CODE")},
    [FIELD_EXIT_STATUS] = {NAME("EXIT_STATUS")},
    [FIELD_RESULT] = {NAME("UNIT_RESULT")},
};

/* A general JSON parser would make a node of every byte of a message that is an array, and stop a
 * string at a NUL. Here a value is decoded over its own text, which is never shorter. */
struct value {
    char *text; /* NULL for null. */
    size_t length;
};

static char *skip_blanks(char *at)
{
    while (*at == ' ' || *at == ',' || *at == ':')
        at++;
    return at;
}

static char *read_escape(char *at, char **out)
{
    static const char letters[] = "bfnrt";
    const char *letter = strchr(letters, *at);
    if (*at != 'u' || strspn(at + 1, "0123456789abcdefABCDEF") < 4) {
        *(*out)++ = *(letter ? &"\b\f\n\r\t"[letter - letters] : at);
        return at + 1;
    }
    long code = strtol((char[]){at[1], at[2], at[3], at[4], 0}, NULL, 16);
    *out += utf8proc_encode_char((utf8proc_int32_t)code, (utf8proc_uint8_t *)*out);
    return at + 5;
}

/* These take the opening character, and give what follows the closing one, or NULL. */
static char *read_string(char *at, struct value *value)
{
    char *out = value->text = ++at;
    for (;;) {
        size_t plain = strcspn(at, "\"\\");
        if (out != at)
            memmove(out, at, plain);
        out += plain;
        at += plain;
        if (*at == '"')
            break;
        if (!at[0] || !at[1])
            return NULL;
        at = read_escape(at + 1, &out);
    }
    *out = '\0';
    value->length = (size_t)(out - value->text);
    return at + 1;
}

static char *read_bytes(char *at, struct value *value)
{
    char *out = value->text = at;
    for (at = skip_blanks(at + 1); isdigit((unsigned char)*at); at = skip_blanks(at)) {
        unsigned byte = 0;
        for (; isdigit((unsigned char)*at); at++)
            byte = (byte * 10 + (unsigned)(*at - '0')) % 256;
        *out++ = (char)byte;
    }
    if (*at != ']')
        return NULL;
    *out = '\0';
    value->length = (size_t)(out - value->text);
    return at + 1;
}

/* A field that occurs twice is an array of values, of which the first is taken. */
static char *read_value(char *at, struct value *value, bool is_nested)
{
    *value = (struct value){0};
    if (*at == '"')
        return read_string(at, value);
    if (text_starts_with(at, "null"))
        return at + strlen("null");
    if (*at != '[')
        return NULL;
    char *first = skip_blanks(at + 1);
    if (is_nested || isdigit((unsigned char)*first))
        return read_bytes(at, value);
    struct value other;
    for (at = first; at && *(at = skip_blanks(at)) != ']';)
        at = read_value(at, at == first ? value : &other, true);
    return at ? at + 1 : NULL;
}

static bool read_stamp(struct journal_entry *entry)
{
    struct journal_stamp *stamp = &entry->stamp;
    const char *cursor = entry->fields[FIELD_CURSOR];
    char *hash = cursor ? strstr(cursor, ";x=") : NULL;
    if (hash) /* journalctl finds an entry without it, so a short entry has none. */
        *hash = '\0';
    const char *sequence = cursor ? strstr(cursor, ";i=") : NULL;
    text_copy(stamp->boot_id, sizeof stamp->boot_id, entry->fields[FIELD_BOOT]);
    stamp->monotonic_us = tokens_number(entry->fields[FIELD_MONOTONIC]);
    stamp->realtime_us = tokens_number(entry->fields[FIELD_REALTIME]);
    stamp->sequence = sequence ? strtoull(sequence + strlen(";i="), NULL, 16) : 0;
    return cursor && stamp->monotonic_us >= 0 && stamp->realtime_us >= 0;
}

bool journal_entry_parse(char *line, size_t length, struct journal_entry *entry)
{
    *entry = (struct journal_entry){.fields[FIELD_MESSAGE] = ""};
    if (length == 0 || *line != '{')
        return false;
    char *at = line + 1;
    while (*(at = skip_blanks(at)) == '"') {
        struct value name;
        struct value value;
        if (!(at = read_string(at, &name)) || !(at = read_value(skip_blanks(at), &value, false)))
            return false;
        for (size_t i = 0; i < FIELD_COUNT && value.text; i++) {
            if (name.length != field_names[i].length || !text_equal(name.text, field_names[i].text))
                continue;
            entry->fields[i] = value.text;
            if (i == FIELD_MESSAGE)
                entry->message_length = value.length;
        }
    }
    return *at == '}' && read_stamp(entry);
}

bool journal_is_entry(const char *line)
{
    return *line == '{' || text_starts_with(line, "i=");
}

/* An offset of 0 stands for a field that is absent, so the text begins with a spare byte. */
static void keep_fields(struct journal_decoder *decoder, const struct journal_entry *entry)
{
    strbuf_putc(&decoder->fields, ' ');
    for (enum journal_field i = 0; i < FIELD_COUNT; i++) {
        bool is_kept =
            entry->fields[i] && i != FIELD_MESSAGE && i != FIELD_REALTIME && i != FIELD_MONOTONIC;
        decoder->offsets[i] = is_kept ? (uint32_t)decoder->fields.length : 0;
        if (is_kept)
            strbuf_add(&decoder->fields, entry->fields[i], strlen(entry->fields[i]) + 1);
    }
}

static int64_t read_time(char **at, const char *name)
{
    if (!tokens_skip(at, name))
        return -1;
    unsigned long long time_us = strtoull(*at, at, 16);
    return time_us < INT64_MAX / 4 ? (int64_t)time_us : -1;
}

static bool read_short(struct journal_decoder *decoder, char *line, struct journal_entry *entry)
{
    *entry = (struct journal_entry){0};
    for (enum journal_field i = 0; i < FIELD_COUNT; i++)
        entry->fields[i] = decoder->offsets[i] ? decoder->fields.data + decoder->offsets[i] : NULL;
    struct journal_stamp *stamp = &entry->stamp;
    char *times, *at;
    stamp->sequence = strtoull(line + strlen("i="), &times, 16);
    at = times;
    stamp->monotonic_us = read_time(&at, ";m=");
    stamp->realtime_us = read_time(&at, ";t=");
    text_copy(stamp->boot_id, sizeof stamp->boot_id, entry->fields[FIELD_BOOT]);
    struct value message;
    if (stamp->monotonic_us < 0 || stamp->realtime_us < 0 || *at != ' ' ||
        !read_value(at + 1, &message, false))
        return false;
    entry->fields[FIELD_MESSAGE] = message.text ? message.text : "";
    entry->message_length = message.length;

    struct strbuf *cursor = &decoder->cursor;
    strbuf_clear(cursor);
    strbuf_add(cursor, entry->fields[FIELD_CURSOR], strcspn(entry->fields[FIELD_CURSOR], ";"));
    strbuf_putc(cursor, ';');
    strbuf_add(cursor, line, (size_t)(times - line));
    strbuf_puts(cursor, ";b=");
    strbuf_puts(cursor, stamp->boot_id);
    strbuf_add(cursor, times, (size_t)(at - times));
    entry->fields[FIELD_CURSOR] = cursor->data;
    return true;
}

bool journal_decode(struct journal_decoder *decoder, char *line, size_t length,
                    struct journal_entry *entry)
{
    if (*line != '{')
        return journal_is_entry(line) && decoder->fields.length && read_short(decoder, line, entry);
    strbuf_clear(&decoder->fields);
    if (journal_entry_parse(line, length, entry))
        keep_fields(decoder, entry);
    return decoder->fields.length > 0;
}

void journal_decoder_clear(struct journal_decoder *decoder)
{
    strbuf_free(&decoder->fields);
    strbuf_free(&decoder->cursor);
}

bool journal_stamp_is_after(const struct journal_stamp *stamp, const struct journal_stamp *other,
                            const char *current_boot_id)
{
    if (!text_equal(stamp->boot_id, other->boot_id))
        return text_equal(stamp->boot_id, current_boot_id) ||
               (!text_equal(other->boot_id, current_boot_id) &&
                stamp->realtime_us > other->realtime_us);
    if (stamp->monotonic_us != other->monotonic_us)
        return stamp->monotonic_us > other->monotonic_us;
    return stamp->sequence > other->sequence;
}
