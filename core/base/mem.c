#include "core/base/mem.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

void mem_exhausted(void)
{
    fputs("coldwatch: out of memory; raise the memory limit or watch fewer hosts\n", stderr);
    exit(1);
}

void *mem_alloc(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        mem_exhausted();
    return block;
}

void *mem_resize(void *block, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / size)
        mem_exhausted();
    size_t bytes = count * size;
    void *resized = realloc(block, bytes > 0 ? bytes : 1);
    if (!resized)
        mem_exhausted();
    return resized;
}

void *mem_copy(const void *items, size_t count, size_t size)
{
    return count ? memcpy(mem_resize(NULL, count, size), items, count * size) : NULL;
}

char *mem_strdup(const char *text)
{
    return text ? mem_strndup(text, strlen(text)) : NULL;
}

char *mem_strndup(const char *text, size_t length)
{
    char *copy = mem_resize(NULL, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *mem_printf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        mem_exhausted();
    return text;
}

void mem_set_string(char **slot, const char *text)
{
    if (*slot && text && strcmp(*slot, text) == 0)
        return;
    char *copy = mem_strdup(text);
    free(*slot);
    *slot = copy;
}

char **mem_copy_strings(char *const *strings, size_t count)
{
    char **copy = NULL;
    size_t copied = 0;
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(copy, copied) = mem_strdup(strings[i]);
    return copy;
}

void mem_free_strings(char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
    free(strings);
}

void *mem_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (!items || (count & (count - 1)) == 0)
        items = mem_resize(items, count ? count * 2 : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

size_t mem_remove(void *pointers, size_t count, const void *pointer)
{
    char *items = pointers;
    for (size_t at = 0, size = sizeof pointer; at < count; at++) {
        if (memcmp(items + at * size, &pointer, size) == 0) {
            memmove(items + at * size, items + (at + 1) * size, (count - at - 1) * size);
            return count - 1;
        }
    }
    return count;
}

void mem_give_back(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
