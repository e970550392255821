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
    size_t size;
    max_align_t bytes[];
};

static char *take(struct arena *arena, size_t size)
{
    if (size > arena->left || !arena->next) {
        /* Blocks grow, so that there are few for arena_holds to go through. */
        size_t least = BLOCK_BYTES + arena->size / 4;
        arena->left = size > least ? size : least;
        arena->size += arena->left;
        struct arena_block *block = mem_resize(NULL, 1, sizeof *block + arena->left);
        block->older = arena->blocks;
        block->size = arena->left;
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

bool arena_holds(const struct arena *arena, const void *address)
{
    for (const struct arena_block *block = arena->blocks; block; block = block->older)
        if ((uintptr_t)address - (uintptr_t)block->bytes < block->size)
            return true;
    return false;
}

void arena_empty(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept)
        return;
    arena->blocks = kept->older;
    arena_free(arena);
    kept->older = NULL;
    *arena = (struct arena){kept, (char *)kept->bytes, kept->size, kept->size};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
