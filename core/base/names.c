#include "core/base/names.h"

#include <ctype.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { MAX_RANGE_DIGITS = 9, MAX_PATTERN_BYTES = 16384, MAX_RANGES = 8 };

void names_take(struct names *names, char *text)
{
    *ARRAY_PUSH(names->items, names->count) = text;
}

void names_add(struct names *names, const char *text)
{
    names_take(names, mem_strdup(text));
}

bool names_has(const struct names *names, const char *text)
{
    return text_index(text, (const char *const *)names->items, names->count) >= 0;
}

void names_clear(struct names *names)
{
    mem_free_strings(names->items, names->count);
    *names = (struct names){0};
}

struct expansion {
    const char *whole;
    struct names *names;
    struct strbuf prefix;
    struct error *error;
};

static const char *find_range(const char *text)
{
    const char *open = strchr(text, '[');
    while (open && !(isdigit((unsigned char)open[1]) && open[strcspn(open, ":]")] != ':'))
        open = strchr(open + 1, '[');
    return open;
}

/* Gives the number of digits, or 0 if there is no number of a usable size. */
static int read_number(const char **cursor, long *number)
{
    *cursor += strspn(*cursor, " ");
    size_t digits = strspn(*cursor, "0123456789");
    if (digits == 0 || digits > MAX_RANGE_DIGITS)
        return 0;
    *number = strtol(*cursor, NULL, 10);
    *cursor += digits;
    *cursor += strspn(*cursor, " ");
    return (int)digits;
}

static bool expand_from(struct expansion *expansion, const char *rest);

static bool expand_range(struct expansion *expansion, const char *open)
{
    const char *close = strchr(open, ']');
    if (!close)
        return error_set(expansion->error, "the range in \"%.100s\" never ends; add the ]",
                         expansion->whole);
    size_t kept = expansion->prefix.length;
    for (const char *cursor = open; cursor < close;) {
        long low = 0;
        cursor++;
        int width = read_number(&cursor, &low);
        long high = low;
        bool sound = width > 0;
        if (sound && *cursor == '-') {
            cursor++;
            sound = read_number(&cursor, &high) > 0;
        }
        if (!sound || (*cursor != ',' && *cursor != ']'))
            return error_set(expansion->error, "bad range in \"%.100s\"; write it as [01-04,07]",
                             expansion->whole);
        if (high < low)
            return error_set(expansion->error,
                             "the range in \"%.100s\" runs backwards; put the lower number first",
                             expansion->whole);
        for (long number = low; number <= high; number++) {
            strbuf_truncate(&expansion->prefix, kept);
            strbuf_printf(&expansion->prefix, "%0*ld", width, number);
            if (!expand_from(expansion, close + 1))
                return false;
        }
    }
    return true;
}

static bool expand_from(struct expansion *expansion, const char *rest)
{
    const char *open = find_range(rest);
    if (open) {
        strbuf_add(&expansion->prefix, rest, (size_t)(open - rest));
        return expand_range(expansion, open);
    }
    if (expansion->names->count >= CONFIG_MAX_HOSTS)
        return error_set(expansion->error,
                         "\"%.100s\" stands for more than the limit of 10,000 names; narrow it",
                         expansion->whole);
    if (expansion->prefix.length + strlen(rest) > CONFIG_MAX_NAME_BYTES)
        return error_set(expansion->error, "\"%.40s...\" is longer than the limit of %d bytes",
                         expansion->whole, CONFIG_MAX_NAME_BYTES);
    names_take(expansion->names, mem_printf("%s%s", strbuf_text(&expansion->prefix), rest));
    return true;
}

bool names_expand(const char *text, struct names *names, struct error *error)
{
    size_t ranges = 0;
    if (strlen(text) > MAX_PATTERN_BYTES)
        return error_set(error, "\"%.40s...\" is longer than the limit of %d bytes", text,
                         MAX_PATTERN_BYTES);
    for (const char *open = find_range(text); open; open = find_range(open + 1))
        if (++ranges > MAX_RANGES)
            return error_set(error, "\"%.100s\" has more than the limit of %d ranges", text,
                             MAX_RANGES);
    struct expansion expansion = {.whole = text, .names = names, .error = error};
    bool expanded = expand_from(&expansion, text);
    strbuf_free(&expansion.prefix);
    return expanded;
}

/* Gives where the word ends, or NULL if a quote is left open. */
static const char *read_word(const char *cursor, struct strbuf *word)
{
    char quote = '\0';
    for (; *cursor && (quote || !isspace((unsigned char)*cursor)); cursor++) {
        bool escapes = *cursor == '\\' && cursor[1] &&
                       (!quote || (quote == '"' && strchr("\"\\$`", cursor[1])));
        if (escapes)
            strbuf_putc(word, *++cursor);
        else if (*cursor == quote)
            quote = '\0';
        else if (!quote && (*cursor == '\'' || *cursor == '"'))
            quote = *cursor;
        else
            strbuf_putc(word, *cursor);
    }
    return quote ? NULL : cursor;
}

bool names_split_words(const char *text, struct names *words, struct error *error)
{
    for (const char *cursor = text;;) {
        while (isspace((unsigned char)*cursor))
            cursor++;
        if (!*cursor)
            return true;
        struct strbuf word = {0};
        cursor = read_word(cursor, &word);
        names_take(words, strbuf_take(&word));
        if (!cursor)
            return error_set(error, "a quote in `%.200s` is never closed", text);
    }
}

bool names_check(const char *name, const char *what, struct error *error)
{
    size_t length = strlen(name);
    if (!length)
        return error_set(error, "%s is empty", what);
    if (length > CONFIG_MAX_NAME_BYTES)
        return error_set(error, "%s is longer than the limit of %d bytes", what,
                         CONFIG_MAX_NAME_BYTES);
    if (!text_is_clean(name) || strpbrk(name, "\t\n"))
        return error_set(error, "%s holds a control character or is not UTF-8; retype it", what);
    if (name[0] == '-')
        return error_set(error, "\"%s\" looks like an option; %s must not begin with -", name,
                         what);
    if (name[0] == ' ' || name[length - 1] == ' ')
        return error_set(error, "%s begins or ends with a space: \"%s\"; remove it", what, name);
    return true;
}

bool names_check_host(const char *name, struct error *error)
{
    const char *at = strrchr(name, '@');
    if (!names_check(name, "a host name", error) ||
        (at && !names_check(at + 1, "the host name after @", error)))
        return false;
    if (name[0] == '@')
        return error_set(error, "\"%s\": a host name must not begin with @", name);
    return true;
}
