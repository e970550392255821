/* Memory for one judgement: many small pieces, freed at once. Start it as {0}. */
#ifndef CW_JUDGE_ARENA_H
#define CW_JUDGE_ARENA_H
#include <stdbool.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t size; /* Of all its blocks. */
};

#define ARENA_ARRAY(arena, items, count) ((items) = arena_alloc((arena), (count) * sizeof *(items)))
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size); /* Zeroed. */

__attribute__((format(printf, 2, 3), returns_nonnull)) const char *
arena_printf(struct arena *arena, const char *format, ...);

/* Both texts with the separator between them, or the one that is not NULL. */
const char *arena_join(struct arena *arena, const char *first, const char *separator,
                       const char *second);

bool arena_holds(const struct arena *arena, const void *address);
void arena_empty(struct arena *arena); /* Keeps a block for what comes next. */
void arena_free(struct arena *arena);
#endif
