#include "core/judge/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"

enum { BLOCK_BYTES = 32 << 10 };

struct arena_block {
    struct arena_block *older;
    max_align_t bytes[];
};

static char *take(struct arena *arena, size_t size)
{
    if (size > arena->left || !arena->next) {
        arena->left = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        struct arena_block *block = mem_resize(NULL, 1, sizeof *block + arena->left);
        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)block->bytes;
    }
    char *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    return piece;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    const size_t unit = alignof(max_align_t);
    char *piece = take(arena, size + unit - 1);
    return memset(piece + (unit - (uintptr_t)piece % unit) % unit, 0, size);
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(arena->next, arena->left, format, arguments);
    va_end(arguments);
    if (length < 0)
        return "";
    size_t size = (size_t)length + 1;
    bool written = size <= arena->left;
    char *text = take(arena, size);
    if (!written) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

const char *arena_join(struct arena *arena, const char *first, const char *separator,
                       const char *second)
{
    if (!first || !second)
        return first ? first : second;
    char *text = take(arena, strlen(first) + strlen(separator) + strlen(second) + 1);
    stpcpy(stpcpy(stpcpy(text, first), separator), second);
    return text;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
