/* Parses argument dumps: Python's repr of a dataclass or dict, Rust's Debug form, Go's maps. */
#include <ctype.h>
#include <string.h>

#include "core/base/text.h"
#include "core/engines/settings/arguments.h"

enum { KEY_MAX = 96, BLOCK_MAX_BYTES = 64 << 10 };

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool is_quote(char byte)
{
    return byte == '\'' || byte == '"';
}

/* Reads `key=`, `key:` or `'key':` and gives what follows, or NULL. */
static const char *read_key(const char *at, const char *end, char key[KEY_MAX])
{
    at += at < end && is_quote(*at);
    size_t length = 0;
    while (at < end && is_name_byte(*at) && length < KEY_MAX - 1)
        key[length++] = *at++;
    key[length] = '\0';
    at += at < end && is_quote(*at);
    return length > 0 && at < end && (*at == '=' || *at == ':') ? at + 1 : NULL;
}

static const char *closing_quote(const char *at, const char *end)
{
    char quote = *at++;
    while (at < end && *at != quote)
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at < end ? at : end - 1;
}

static const char *value_end(const char *start, const char *end, bool spaced)
{
    size_t depth = 0;
    char key[KEY_MAX];
    for (const char *at = start; at < end; at++) {
        if (is_quote(*at) && (at == start || !is_name_byte(at[-1])))
            at = closing_quote(at, end);
        else if (*at == '(' || *at == '[' || *at == '{')
            depth++;
        else if (*at == ')' || *at == ']' || *at == '}') {
            if (depth-- == 0)
                return at;
        } else if (depth == 0 && (spaced ? *at == ' ' && read_key(at + 1, end, key) : *at == ','))
            return at;
    }
    return end;
}

static void trim(const char **start, const char **end)
{
    while (*start < *end && **start == ' ')
        ++*start;
    while (*end > *start && ((*end)[-1] == ' ' || (*end)[-1] == ','))
        --*end;
}

static void store(struct table *table, const char *key, const char *start, const char *end)
{
    static const char option[] = "Some(";
    trim(&start, &end);
    if ((size_t)(end - start) > strlen(option) && memcmp(start, option, strlen(option)) == 0) {
        start += strlen(option);
        end -= end[-1] == ')';
        trim(&start, &end);
    }
    bool quoted = end - start >= 2 && is_quote(*start) && closing_quote(start, end) == end - 1;
    end -= quoted && end[-1] == *start; /* A line that was cut lacks the closing quote. */
    struct strbuf text = {0};
    for (const char *at = start + quoted; at < end; at++) {
        at += quoted && *at == '\\' && at + 1 < end && (is_quote(at[1]) || at[1] == '\\');
        strbuf_putc(&text, *at);
    }
    const char *value = strbuf_text(&text);
    enum value_type type = quoted ? VALUE_STRING : value_classify(&value);
    table_set(table, key, value, type);
    strbuf_free(&text);
}

static void parse(struct table *table, const char *at, size_t length, bool spaced)
{
    const char *end = at + length;
    while (at < end) {
        while (at < end && *at == ' ')
            at++;
        char key[KEY_MAX];
        const char *value = read_key(at, end, key);
        at = value_end(value ? value : at, end, spaced);
        if (value)
            store(table, key, value, at);
        if (at == end || (*at != ',' && *at != ' '))
            break;
        at++;
    }
    table_shrink(table);
}

bool arguments_begin_dump(struct arguments *arguments, const struct line *line,
                          const struct literal_hit *lead, enum dump_style style)
{
    if (arguments->dump_count < DUMPS_MAX) {
        struct dump_place *dump = &arguments->dumps[arguments->dump_count++];
        *dump = (struct dump_place){"", arguments->dumped.text.length, line->position, line->at_ms};
        struct strbuf text = {0};
        strbuf_add(&text, line->text + lead->start, lead->end - lead->start);
        text_copy(dump->lead, sizeof dump->lead, text.data);
        strbuf_free(&text);
    }
    if (style == DUMP_NEXT_LINE || style == DUMP_BLOCK) {
        arguments->awaited = style;
        return false;
    }
    parse(&arguments->dumped, line->text + lead->end, line->length - lead->end,
          style == DUMP_SPACES);
    return true;
}

bool arguments_continue_dump(struct arguments *arguments, const struct line *line)
{
    struct strbuf *pending = &arguments->pending;
    bool spaced = arguments->awaited == DUMP_NEXT_LINE;
    size_t indent = line_indent(line);
    if (spaced || indent > 0)
        strbuf_add(pending, line->body + indent, line->body_length - indent);
    if (!spaced && indent > 0 && pending->length < BLOCK_MAX_BYTES)
        return false;
    parse(&arguments->dumped, strbuf_text(pending), pending->length, spaced);
    arguments->dumped.has_drop |= !spaced && indent > 0;
    strbuf_free(pending);
    arguments->awaited = DUMP_NONE;
    return true;
}

void arguments_break_dump(struct arguments *arguments)
{
    arguments->dumped.has_drop |= arguments->awaited != DUMP_NONE;
    arguments->awaited = DUMP_NONE;
    strbuf_free(&arguments->pending);
}
