/* Reads a command line's flags under the names that the engine's own dump gives them. */
#include <ctype.h>
#include <string.h>

#include "core/base/text.h"
#include "core/engines/settings/arguments.h"

/* Quotes group words, but only at a word's start: /proc gives JSON values bare. */
static const char *next_word(const char *at, struct strbuf *word)
{
    strbuf_clear(word);
    at += strspn(at, " \t\n");
    if (!*at)
        return NULL;
    const char *closing = *at == '\'' || *at == '"' ? strchr(at + 1, *at) : NULL;
    if (closing) {
        strbuf_add(word, at + 1, (size_t)(closing - at - 1));
        return closing + 1;
    }
    size_t length = strcspn(at, " \t\n");
    strbuf_add(word, at, length);
    return at + length;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

static bool ends_command(const char *word)
{
    bool is_operator = *word && !word[strspn(word, ";&|")];
    bool is_redirection = word[*word && strchr("12&", *word)] == '>';
    return is_operator || is_redirection;
}

void arguments_key_of(const char *flag, char key[ARGUMENT_KEY_SIZE])
{
    text_copy(key, ARGUMENT_KEY_SIZE, flag + strspn(flag, "-"));
    key[strcspn(key, "=")] = '\0';
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
}

static void store(struct arguments *arguments, const char *flag, const struct strbuf *values)
{
    const char *alias = profile_text(arguments->profile, "flags", flag);
    const char *key = alias ? alias : flag;
    const char *value = values->length ? values->data : "true";
    if (!*key || (!*flag && !values->length))
        return;
    enum value_type type = value_classify(&value);
    table_set(&arguments->flags, key, value, type);
}

void arguments_read_flags(struct arguments *arguments, const char *words)
{
    table_clear(&arguments->flags);
    struct strbuf word = {0};
    struct strbuf values = {0};
    char flag[ARGUMENT_KEY_SIZE] = ""; /* Words before the first flag go by the alias of "". */
    while ((words = next_word(words, &word)) && !ends_command(strbuf_text(&word))) {
        const char *text = strbuf_text(&word);
        if (is_flag(text)) {
            store(arguments, flag, &values);
            strbuf_clear(&values);
            arguments_key_of(text, flag);
            const char *equals = strchr(text, '=');
            text = equals ? equals + 1 : "";
        }
        if (values.length && *text)
            strbuf_putc(&values, ' ');
        strbuf_puts(&values, text);
    }
    store(arguments, flag, &values);
    table_shrink(&arguments->flags);
    strbuf_free(&word);
    strbuf_free(&values);
}
