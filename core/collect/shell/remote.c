#include "core/collect/shell/remote.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/text.h"

static void add_code(struct strbuf *out, const char *name, size_t name_length)
{
    char path[64];
    snprintf(path, sizeof path, "%.*s", (int)name_length, name);
    struct strbuf code = {0};
    for (const char *line = embedded_text(path); *line;) {
        line += strspn(line, " ");
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (*line != '#' && *line != '\n')
            strbuf_add(&code, line, length);
        line += length;
    }
    if (text_ends_with(path, ".awk")) {
        strbuf_printf(out, "%.*s_awk=", (int)(name_length - strlen(".awk")), name);
        strbuf_shell_word(out, strbuf_text(&code));
        strbuf_putc(out, '\n');
    } else {
        strbuf_puts(out, strbuf_text(&code));
    }
    strbuf_free(&code);
}

void remote_include(struct strbuf *out, const char *names)
{
    add_code(out, "common.sh", strlen("common.sh"));
    while (*names) {
        size_t length = strcspn(names, " ");
        add_code(out, names, length);
        names += length + (names[length] == ' ');
    }
}

void remote_agent(struct strbuf *out, const char *more_names)
{
    struct strbuf agent = {0};
    char *names = mem_printf(
        "agent.sh frame.awk vitals.sh changed_cells.awk gpus.sh sift.awk processes.sh proc.awk "
        "trees.awk scan.awk %s",
        more_names);
    remote_include(&agent, names);
    free(names);
    strbuf_puts(&agent, "serve\n");
    strbuf_puts(out, "COLDWATCH=");
    strbuf_shell_word(out, agent.data);
    strbuf_putc(out, '\n');
    add_code(out, "launch.sh", strlen("launch.sh"));
    strbuf_free(&agent);
}

void remote_word(struct strbuf *out, const char *word)
{
    strbuf_puts(out, " '");
    for (; *word; word++) {
        if (*word == '\'')
            strbuf_puts(out, "'\\''");
        else if (*word == '\n')
            strbuf_puts(out, "'\"$nl\"'");
        else
            strbuf_putc(out, *word);
    }
    strbuf_putc(out, '\'');
}

void remote_number(struct strbuf *out, int64_t number)
{
    strbuf_printf(out, " %" PRId64, number);
}

void remote_wordf(struct strbuf *out, const char *format, ...)
{
    struct strbuf word = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&word, format, arguments);
    va_end(arguments);
    remote_word(out, strbuf_text(&word));
    strbuf_free(&word);
}

void remote_set(struct strbuf *settings, const char *name, const char *value)
{
    strbuf_printf(settings, "%s=", name);
    strbuf_shell_word(settings, value ? value : "");
    strbuf_putc(settings, '\n');
}
