#include "tui/commands/commands.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/text.h"

enum exit_code command_fail(enum exit_code code, const char *format, ...)
{
    struct strbuf raw = {0};
    struct strbuf clean = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_clean_lines(&clean, raw.data, raw.length);
    fprintf(stderr, "coldwatch: %s\n", strbuf_text(&clean));
    strbuf_free(&raw);
    strbuf_free(&clean);
    return code;
}

bool command_reader_has_left(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}
