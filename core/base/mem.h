/* Allocation that does not fail: out of memory, the program says so and exits 1. */
#ifndef CW_BASE_MEM_H
#define CW_BASE_MEM_H
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *mem_alloc(size_t count, size_t size); /* Zeroed. */
__attribute__((returns_nonnull)) void *mem_resize(void *block, size_t count, size_t size);
void *mem_copy(const void *items, size_t count, size_t size); /* NULL when count is 0. */
char *mem_strdup(const char *text);                           /* NULL gives NULL. */
__attribute__((returns_nonnull)) char *mem_strndup(const char *text, size_t length);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *mem_printf(const char *format, ...);

/* Makes *slot an owned copy of text, or NULL. Costs no allocation when it is equal already. */
void mem_set_string(char **slot, const char *text);

char **mem_copy_strings(char *const *strings, size_t count);
void mem_free_strings(char **strings, size_t count);

/* Appends a zeroed item and gives its address. Only for arrays that this macro alone has grown. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = mem_grow((items), (count), sizeof *(items)), &(items)[(count)++])
__attribute__((returns_nonnull)) void *mem_grow(void *items, size_t count, size_t size);

/* Takes a pointer out of an array of them, and keeps the order of the rest. */
#define ARRAY_REMOVE(items, count, pointer) ((count) = mem_remove((items), (count), (pointer)))
size_t mem_remove(void *pointers, size_t count, const void *pointer);

_Noreturn void mem_exhausted(void);
void mem_give_back(void); /* Returns free pages within the heap to the system, where libc can. */
#endif
