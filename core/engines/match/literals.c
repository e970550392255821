#include "core/engines/match/literals.h"

#include <stdbool.h>
#include <string.h>

#include "core/base/mem.h"

/* A line is cut into grams of four bytes, and again into grams of two. Wherever a text of
 * 2 * width - 1 bytes lies, it covers one gram of that width whole. */
enum { WIDE = 4, NARROW = 2, HASH_BITS = 15, BUCKETS = 4096, BATCH = 64 };

struct entry {
    const char *text;
    uint32_t length;
    uint32_t
        offset; /* Of the gram in the text; for a text too short for one, of its rarest byte. */
    uint32_t gram;
    uint32_t owner;
    uint32_t next; /* In the bucket, counted from 1. */
};

struct literals {
    uint8_t present[1 << HASH_BITS];
    uint32_t buckets[BUCKETS];
    struct entry *entries;
    size_t entry_count;
    struct entry *shorts;
    size_t short_count;
    bool has_narrow;
    bool has_few_shorts;
};

struct search {
    const char *line;
    size_t length;
    struct literal_hit *hits;
    size_t count;
};

struct literals *literals_new(void)
{
    return mem_alloc(1, sizeof(struct literals));
}

struct literals *literals_new_with_few_shorts(void)
{
    struct literals *literals = literals_new();
    literals->has_few_shorts = true;
    return literals;
}

void literals_free(struct literals *literals)
{
    if (!literals)
        return;
    free(literals->entries);
    free(literals->shorts);
    free(literals);
}

static uint32_t gram_at(const char *bytes, size_t width)
{
    uint32_t gram = 0;
    memcpy(&gram, bytes, width);
    return gram;
}

static uint32_t hash_of(uint32_t gram)
{
    return gram * 0x9e3779b1U >> (32 - HASH_BITS);
}

static size_t commonness(char byte)
{
    static const char rare_to_common[] = "ywvfbmgdl/-.:,hpcuisra0123456789kone t";
    static _Thread_local uint8_t places[UINT8_MAX + 1];
    if (!places[(uint8_t)rare_to_common[0]])
        for (size_t i = 0; rare_to_common[i]; i++)
            places[(uint8_t)rare_to_common[i]] = (uint8_t)(i + 1);
    return places[(uint8_t)byte];
}

/* Where the width bytes begin that logs are least likely to hold by chance. */
static size_t rarest_part(const char *text, size_t length, size_t width)
{
    size_t best = 0;
    size_t best_score = SIZE_MAX;
    for (size_t end = 1, score = 0; end <= length; end++) {
        score += commonness(text[end - 1]);
        if (end < width)
            continue;
        if (score < best_score) {
            best = end - width;
            best_score = score;
        }
        score -= commonness(text[end - width]);
    }
    return best;
}

void literals_add(struct literals *literals, const char *text, size_t owner)
{
    size_t length = strlen(text);
    struct entry entry = {.text = text, .length = (uint32_t)length, .owner = (uint32_t)owner};
    size_t narrowest = literals->has_few_shorts ? WIDE : NARROW;
    if (length < 2 * narrowest - 1) {
        entry.offset = (uint32_t)rarest_part(text, length, 1);
        *ARRAY_PUSH(literals->shorts, literals->short_count) = entry;
        return;
    }
    size_t width = length < 2 * WIDE - 1 ? NARROW : WIDE;
    literals->has_narrow |= width == NARROW;
    size_t window = rarest_part(text, length, 2 * width - 1);
    for (size_t shift = 0; shift < width; shift++) {
        entry.offset = (uint32_t)(window + shift);
        entry.gram = gram_at(text + entry.offset, width);
        uint32_t hash = hash_of(entry.gram);
        entry.next = literals->buckets[hash % BUCKETS];
        *ARRAY_PUSH(literals->entries, literals->entry_count) = entry;
        literals->buckets[hash % BUCKETS] = (uint32_t)literals->entry_count;
        literals->present[hash] = 1;
    }
}

static void record(struct search *search, struct literal_hit hit)
{
    size_t place = search->count;
    while (place > 0 && search->hits[place - 1].owner > hit.owner)
        place--;
    if (place > 0 && search->hits[place - 1].owner == hit.owner) {
        if (hit.start < search->hits[place - 1].start)
            search->hits[place - 1] = hit;
        return;
    }
    if (search->count == LITERAL_HITS_MAX)
        return;
    for (size_t i = search->count++; i > place; i--)
        search->hits[i] = search->hits[i - 1];
    search->hits[place] = hit;
}

static inline bool confirm(struct search *search, const struct entry *entry, size_t at)
{
    if (at < entry->offset)
        return false;
    size_t start = at - entry->offset;
    const char *text = search->line + start;
    size_t last = entry->length - 1;
    if (last >= search->length - start || text[0] != entry->text[0] ||
        text[last] != entry->text[last] || memcmp(text, entry->text, entry->length) != 0)
        return false;
    record(search, (struct literal_hit){entry->owner, start, start + entry->length});
    return true;
}

static void find_short(struct search *search, const struct entry *entry)
{
    if (entry->length == 0) {
        record(search, (struct literal_hit){entry->owner, 0, 0});
        return;
    }
    const char *end = search->line + search->length;
    for (const char *at = search->line;
         (at = memchr(at, entry->text[entry->offset], (size_t)(end - at))); at++)
        if (confirm(search, entry, (size_t)(at - search->line)))
            return;
}

static void find_gram(const struct literals *literals, struct search *search, size_t at,
                      uint32_t gram)
{
    for (uint32_t next = literals->buckets[hash_of(gram) % BUCKETS]; next;) {
        const struct entry *entry = &literals->entries[next - 1];
        if (entry->gram == gram)
            confirm(search, entry, at);
        next = entry->next;
    }
}

/* Grams are sifted in batches with no branch, since which of them pass cannot be predicted. */
__attribute__((always_inline)) static inline void find_grams(const struct literals *literals,
                                                             struct search *search, size_t width)
{
    const char *line = search->line;
    for (size_t left = search->length / width, from = 0; left > 0;) {
        size_t batch = left < BATCH ? left : BATCH;
        uint8_t passed[BATCH] = {0};
        size_t count = 0;
        for (size_t i = 0; i < batch; i++) {
            passed[count] = (uint8_t)i;
            count += literals->present[hash_of(gram_at(line + from + i * width, width))];
        }
        for (size_t i = 0; i < count; i++) {
            size_t at = from + passed[i] * width;
            find_gram(literals, search, at, gram_at(line + at, width));
        }
        from += batch * width;
        left -= batch;
    }
}

size_t literals_find(const struct literals *literals, const char *line, size_t length,
                     struct literal_hit hits[LITERAL_HITS_MAX])
{
    struct search search = {line, length, hits, 0};
    find_grams(literals, &search, WIDE);
    if (literals->has_narrow)
        find_grams(literals, &search, NARROW);
    for (size_t i = 0; i < literals->short_count; i++)
        find_short(&search, &literals->shorts[i]);
    return search.count;
}
