#include "core/base/strbuf.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"

static void reserve(struct strbuf *buffer, size_t extra)
{
    size_t needed = buffer->length + extra + 1;
    if (buffer->data && needed <= buffer->capacity)
        return;
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : 64;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = mem_resize(buffer->data, buffer->capacity, 1);
}

void strbuf_add(struct strbuf *buffer, const char *bytes, size_t length)
{
    reserve(buffer, length);
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void strbuf_puts(struct strbuf *buffer, const char *text)
{
    strbuf_add(buffer, text, strlen(text));
}

void strbuf_putc(struct strbuf *buffer, char byte)
{
    strbuf_add(buffer, &byte, 1);
}

void strbuf_printf(struct strbuf *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->length;
    int length = vsnprintf(buffer->data + buffer->length, room, format, arguments);
    if (length < 0)
        mem_exhausted();
    if ((size_t)length >= room) {
        reserve(buffer, (size_t)length);
        vsnprintf(buffer->data + buffer->length, (size_t)length + 1, format, again);
    }
    va_end(again);
    buffer->length += (size_t)length;
}

void strbuf_shell_word(struct strbuf *buffer, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-./:@,+";
    if (*word && word[strspn(word, plain)] == '\0') {
        strbuf_puts(buffer, word);
        return;
    }
    strbuf_putc(buffer, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            strbuf_puts(buffer, "'\\''");
        else
            strbuf_putc(buffer, *word);
    }
    strbuf_putc(buffer, '\'');
}

void strbuf_list_separator(struct strbuf *buffer, size_t index, size_t count)
{
    if (index > 0)
        strbuf_puts(buffer, index + 1 == count ? " and " : ", ");
}

const char *strbuf_text(const struct strbuf *buffer)
{
    return buffer->data ? buffer->data : "";
}

void strbuf_truncate(struct strbuf *buffer, size_t length)
{
    if (length >= buffer->length)
        return;
    buffer->length = length;
    buffer->data[length] = '\0';
}

void strbuf_clear(struct strbuf *buffer)
{
    strbuf_truncate(buffer, 0);
}

void strbuf_drop_front(struct strbuf *buffer, size_t length)
{
    if (length >= buffer->length) {
        strbuf_clear(buffer);
        return;
    }
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

char *strbuf_take(struct strbuf *buffer)
{
    char *text = buffer->data ? buffer->data : mem_strdup("");
    *buffer = (struct strbuf){0};
    return text;
}

void strbuf_free(struct strbuf *buffer)
{
    free(buffer->data);
    *buffer = (struct strbuf){0};
}
