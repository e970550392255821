#include "core/model/logring.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/unknown.h"

struct logring {
    struct log_entry **slots; /* Entry n is in slot n % capacity. */
    size_t capacity;          /* A power of two, or 0. */
    uint64_t first;
    uint64_t end;
    size_t bytes;
};

struct log_entry log_entry_of_line(const struct log_line *line)
{
    return (struct log_entry){
        .text = line->text,
        .length = line->length,
        .kind = line->origin == LOG_FROM_SERVICE ? ENTRY_SERVICE : ENTRY_MANAGER,
        .redraw = line->redraw,
        .written_ms = line->written_ms,
        .wall_ms = line->wall_ms,
        .position = line->position,
    };
}

void log_gap_describe(const struct log_gap *gap, struct strbuf *out)
{
    static const char *const reasons[] = {
        [GAP_NOT_FETCHED] = "not fetched from the host",
        [GAP_SUPPRESSED] = "suppressed by journald's rate limit",
        [GAP_LOST] = "may be lost here: the log was vacuumed, rotated or truncated",
    };
    if (is_known(gap->lines))
        strbuf_printf(out, "[%s line%s %s]", format_count(gap->lines).text,
                      format_plural(gap->lines), reasons[gap->kind]);
    else
        strbuf_printf(out, "[lines %s]", reasons[gap->kind]);
}

static struct log_entry **slot_of(const struct logring *ring, uint64_t number)
{
    return &ring->slots[number & (ring->capacity - 1)];
}

static size_t cost(const struct log_entry *entry)
{
    enum { ALLOCATOR_AND_SLOT = 32 };
    return sizeof *entry + entry->length + ALLOCATOR_AND_SLOT;
}

struct logring *logring_new(void)
{
    return mem_alloc(1, sizeof(struct logring));
}

void logring_free(struct logring *ring)
{
    if (!ring)
        return;
    for (uint64_t number = ring->first; number < ring->end; number++)
        free(*slot_of(ring, number));
    free(ring->slots);
    free(ring);
}

static void grow(struct logring *ring)
{
    struct logring old = *ring;
    ring->capacity = old.capacity ? old.capacity * 2 : 16;
    ring->slots = mem_alloc(ring->capacity, sizeof *ring->slots);
    for (uint64_t number = ring->first; number < ring->end; number++)
        *slot_of(ring, number) = *slot_of(&old, number);
    free(old.slots);
}

void logring_drop_before(struct logring *ring, uint64_t number)
{
    while (ring->first < number && ring->first < ring->end) {
        struct log_entry *oldest = *slot_of(ring, ring->first++);
        ring->bytes -= cost(oldest);
        free(oldest);
    }
}

void logring_trim(struct logring *ring, size_t max_bytes)
{
    while (ring->bytes > max_bytes && ring->end - ring->first > 1)
        logring_drop_before(ring, ring->first + 1);
}

void logring_push(struct logring *ring, const struct log_entry *entry, size_t max_bytes)
{
    if (ring->end - ring->first == ring->capacity)
        grow(ring);
    struct log_entry *copy = mem_resize(NULL, sizeof *copy + entry->length + 1, 1);
    char *text = (char *)(copy + 1);
    memcpy(text, entry->text, entry->length);
    text[entry->length] = '\0';
    *copy = *entry;
    copy->text = text;
    *slot_of(ring, ring->end++) = copy;
    ring->bytes += cost(copy);
    logring_trim(ring, max_bytes);
}

size_t logring_bytes(const struct logring *ring)
{
    return ring->bytes;
}

uint64_t logring_first(const struct logring *ring)
{
    return ring->first;
}

uint64_t logring_end(const struct logring *ring)
{
    return ring->end;
}

const struct log_entry *logring_get(const struct logring *ring, uint64_t number)
{
    return number >= ring->first && number < ring->end ? *slot_of(ring, number) : NULL;
}
