/* The texts by which a host can thin out a huge log before it sends it. */
#include <string.h>

#include "core/base/mem.h"
#include "core/engines/load/schema.h"

struct texts {
    const char **items;
    size_t count;
};

/* A text that holds another adds nothing. */
static void add(struct texts *texts, const char *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < texts->count; i++)
        if (strstr(text, texts->items[i]))
            return;
    for (size_t i = 0; i < texts->count; i++)
        if (!strstr(texts->items[i], text))
            texts->items[kept++] = texts->items[i];
    texts->items = mem_resize(texts->items, kept + 1, sizeof *texts->items);
    texts->items[kept] = text;
    texts->count = kept + 1;
}

void profiles_landmarks(const struct profiles *profiles, struct strbuf *out)
{
    struct texts texts = {0};
    for (size_t i = 0; i < profiles->layer_count; i++) {
        const struct rule_list *rules = &profiles->layers[i]->rules;
        for (size_t j = 0; j < rules->count; j++) {
            const cJSON *own = rules->items[j].is_eventful ? rules->items[j].texts : NULL;
            FOR_EACH_VALUE(text, own)
            {
                add(&texts, text->valuestring);
            }
        }
    }
    for (size_t i = 0; i < texts.count; i++)
        strbuf_printf(out, "%s\n", texts.items[i]);
    free(texts.items);
}
