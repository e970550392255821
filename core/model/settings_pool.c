#include "core/model/settings_pool.h"

#include "core/base/mem.h"
#include "core/base/text.h"

struct shared_list {
    struct past_start holder; /* Only its settings are set. */
    size_t users;
};

struct settings_pool {
    struct shared_list *lists;
    size_t count;
};

struct settings_pool *settings_pool_new(void)
{
    return mem_alloc(1, sizeof(struct settings_pool));
}

void settings_pool_free(struct settings_pool *pool)
{
    free(pool->lists);
    free(pool);
}

static bool same_settings(const struct past_start *a, const struct past_start *b)
{
    if (a->setting_count != b->setting_count)
        return false;
    for (size_t i = 0; i < a->setting_count; i++)
        if (!text_equal(a->settings[i].value, b->settings[i].value) ||
            !text_equal(a->settings[i].key, b->settings[i].key))
            return false;
    return true;
}

static struct shared_list *list_for(struct settings_pool *pool, const struct past_start *start)
{
    for (size_t i = 0; i < pool->count; i++)
        if (same_settings(&pool->lists[i].holder, start))
            return &pool->lists[i];
    struct shared_list *list = ARRAY_PUSH(pool->lists, pool->count);
    list->holder = past_start_copy(
        &(struct past_start){.settings = start->settings, .setting_count = start->setting_count});
    return list;
}

struct past_start settings_pool_copy(struct settings_pool *pool, const struct past_start *start)
{
    struct past_start bare = *start;
    bare.setting_count = 0;
    struct past_start copy = past_start_copy(&bare);
    struct shared_list *list = list_for(pool, start);
    list->users++;
    copy.settings = list->holder.settings;
    copy.setting_count = list->holder.setting_count;
    return copy;
}

void settings_pool_release(struct settings_pool *pool, struct past_start *start)
{
    size_t i = 0;
    while (pool->lists[i].holder.settings != start->settings)
        i++;
    if (--pool->lists[i].users == 0) {
        past_start_clear(&pool->lists[i].holder);
        pool->lists[i] = pool->lists[--pool->count];
    }
    start->settings = NULL;
    start->setting_count = 0;
    past_start_clear(start);
}
