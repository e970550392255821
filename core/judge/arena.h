/* Memory for one judgement: many small pieces, freed at once. Start it as {0}. */
#ifndef CW_JUDGE_ARENA_H
#define CW_JUDGE_ARENA_H
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

#define ARENA_ARRAY(arena, items, count) ((items) = arena_alloc((arena), (count) * sizeof *(items)))
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size); /* Zeroed. */

__attribute__((format(printf, 2, 3), returns_nonnull)) const char *
arena_printf(struct arena *arena, const char *format, ...);

/* Both texts with the separator between them, or the one that is not NULL. */
const char *arena_join(struct arena *arena, const char *first, const char *separator,
                       const char *second);

void arena_free(struct arena *arena);
#endif
