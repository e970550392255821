#include "core/model/memo.h"

#include "core/base/mem.h"

struct memo *memo_new(void)
{
    return mem_alloc(1, sizeof(struct memo));
}

void memo_clear(struct memo *memo)
{
    mem_free_strings(memo->changes, memo->change_count);
    free(memo->checks);
    free(memo->drift);
    *memo = (struct memo){0};
}

void memo_free(struct memo *memo)
{
    if (memo)
        memo_clear(memo);
    free(memo);
}
