#include "core/collect/shell/tokens.h"

#include <ctype.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/unknown.h"

char *tokens_line(char **text)
{
    return **text ? tokens_until(text, '\n') : NULL;
}

char *tokens_until(char **rest, char separator)
{
    char *field = *rest;
    char *end = strchr(field, separator);
    *rest = end ? end + 1 : field + strlen(field);
    if (end)
        *end = '\0';
    return field;
}

char *tokens_word(char **rest)
{
    return tokens_until(rest, ' ');
}

bool tokens_skip(char **rest, const char *prefix)
{
    bool found = text_starts_with(*rest, prefix);
    if (found)
        *rest += strlen(prefix);
    return found;
}

int64_t tokens_number(const char *text)
{
    const int64_t largest = INT64_C(1) << 60;
    int64_t value = text_to_int(text);
    return value >= -1 && value < largest ? value : UNKNOWN;
}

int64_t tokens_next_number(char **rest)
{
    return tokens_number(tokens_word(rest));
}

int64_t tokens_seconds_as_ms(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 11)
        return UNKNOWN;
    int64_t ms = 0;
    for (size_t i = 0; i < digits; i++)
        ms = ms * 10 + (text[i] - '0');
    const char *fraction = text + digits + (text[digits] == '.');
    for (int place = 0; place < 3; place++)
        ms = ms * 10 + (isdigit((unsigned char)*fraction) ? *fraction++ - '0' : 0);
    return ms;
}

void tokens_copy_clean(char *out, size_t size, const char *text)
{
    struct strbuf clean = {0};
    text_clean(&clean, text, strnlen(text, 4 * size));
    text_copy(out, size, strbuf_text(&clean));
    strbuf_free(&clean);
}
