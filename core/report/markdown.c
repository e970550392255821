#include "core/report/markdown.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "core/base/text.h"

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
    if (text)
        text_clean(&clean, text, strlen(text));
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
    text_clean_lines(out, lines, strlen(lines));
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
