#include "core/report/markdown.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "core/base/mem.h"
#include "core/base/text.h"

/* Where the value begins, if text begins with a field in which engines log a request or its answer:
 * prompt: '...', "messages": [...] or input_ids=[...]. Otherwise NULL. */
static const char *prompt_value(const char *text)
{
    static const char *const names[] = {
        "prompt",           "prompts",         "text",  "content", "messages",  "input",
        "inputs",           "input_value",     "query", "output",  "input_ids", "output_ids",
        "prompt_token_ids", "output_token_ids"};
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    const char *value = text + length + strspn(text + length, "\\\"'");
    if (*value != ':' && *value != '=')
        return NULL;
    value += 1 + strspn(value + 1, " ");
    for (size_t i = 0; *value && strchr("\\\"'[{", *value) && i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && strncmp(text, names[i], length) == 0)
            return value;
    return NULL;
}

/* The rest of the line goes too, since a prompt's own quotes cannot be trusted to end it. */
static void leave_out_prompts(struct strbuf *out, const char *text)
{
    for (const char *at = text; at && *at;) {
        bool begins_word = at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        const char *value = begins_word ? prompt_value(at) : NULL;
        if (value) {
            strbuf_printf(out, "%.*s(left out)", (int)(value - at), at);
            at = strchr(value, '\n');
        } else {
            strbuf_putc(out, *at++);
        }
    }
}

static size_t longest_backtick_run(const char *text, size_t length)
{
    size_t longest = 0;
    size_t run = 0;
    for (size_t i = 0; i < length; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

static void add_backticks(struct strbuf *out, size_t count)
{
    while (count--)
        strbuf_putc(out, '`');
}

static bool is_inside_word(const char *word, size_t length, size_t i)
{
    return i > 0 && i + 1 < length && isalnum((unsigned char)word[i - 1]) &&
           isalnum((unsigned char)word[i + 1]);
}

/* A backslash would stop markup, but not the links and mentions that sites make of bare words. */
static bool needs_code_span(const char *word, size_t length)
{
    if (length == 2 && strncmp(word, "->", 2) == 0)
        return false;
    for (size_t i = 0; i < length; i++)
        if (strchr("\\`*[]<>&|~#@$", word[i]) ||
            (word[i] == '_' && !is_inside_word(word, length, i)) ||
            strncmp(word + i, "://", 3) == 0 || strncmp(word + i, "www.", 4) == 0)
            return true;
    return false;
}

static void add_word(struct strbuf *out, const char *word, size_t length, bool in_table)
{
    if (!needs_code_span(word, length)) {
        strbuf_add(out, word, length);
        return;
    }
    size_t inner = longest_backtick_run(word, length);
    add_backticks(out, inner + 1);
    strbuf_puts(out, inner ? " " : "");
    for (size_t i = 0; i < length; i++) {
        /* Renderers differ on whether a bar after two backslashes ends the cell. */
        if (in_table && word[i] == '|')
            strbuf_puts(out, i && word[i - 1] == '\\' ? " \\" : "\\");
        strbuf_putc(out, word[i]);
    }
    strbuf_puts(out, inner ? " " : "");
    add_backticks(out, inner + 1);
}

static void add_words(struct strbuf *out, const char *text, bool in_table)
{
    struct strbuf clean = {0};
    struct strbuf shown = {0};
    leave_out_prompts(&shown, text);
    text_clean(&clean, strbuf_text(&shown), shown.length);
    strbuf_free(&shown);
    const char *word = strbuf_text(&clean);
    for (word += strspn(word, " \t"); *word;) {
        size_t length = strcspn(word, " \t");
        add_word(out, word, length, in_table);
        word += length + strspn(word + length, " \t");
        strbuf_puts(out, *word ? " " : "");
    }
    strbuf_free(&clean);
}

void markdown_text(struct strbuf *out, const char *text)
{
    add_words(out, text, false);
}

void markdown_cell(struct strbuf *out, const char *text)
{
    strbuf_putc(out, ' ');
    add_words(out, text, true);
    strbuf_puts(out, " |");
}

void markdown_block(struct strbuf *out, const char *lines)
{
    size_t inner = longest_backtick_run(lines, strlen(lines));
    size_t fence = inner < 3 ? 3 : inner + 1;
    add_backticks(out, fence);
    strbuf_puts(out, "text\n");
    struct strbuf shown = {0};
    leave_out_prompts(&shown, lines);
    text_clean_lines(out, strbuf_text(&shown), shown.length);
    strbuf_free(&shown);
    strbuf_puts(out, text_ends_with(strbuf_text(out), "\n") ? "" : "\n");
    add_backticks(out, fence);
    strbuf_puts(out, "\n\n");
}

void markdown_time(struct strbuf *out, int64_t wall_ms, bool with_date)
{
    time_t seconds = (time_t)(wall_ms / 1000);
    struct tm parts;
    char text[64];
    bool written =
        gmtime_r(&seconds, &parts) &&
        strftime(text, sizeof text, with_date ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S", &parts);
    strbuf_puts(out, written ? text : "?");
}
