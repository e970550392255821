#include "tui/commands/logs/log_merger.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/model/per_service.h"

struct held {
    struct logring *ring;
    int64_t last_ms;
};

struct log_merger {
    struct per_service held;
    size_t waiting;
};

struct due_line {
    const struct log_entry *entry;
    const struct service *service;
    size_t order;
};

struct log_merger *log_merger_new(void)
{
    return mem_alloc(1, sizeof(struct log_merger));
}

static void clear_held(void *record)
{
    logring_free(((struct held *)record)->ring);
}

void log_merger_free(struct log_merger *merger)
{
    per_service_free(&merger->held, clear_held);
    free(merger);
}

static struct held *held_of(struct log_merger *merger, struct service_id id)
{
    struct held *held = per_service_get(&merger->held, id, sizeof *held);
    if (!held->ring)
        *held = (struct held){logring_new(), UNKNOWN};
    return held;
}

static void drop_before(struct log_merger *merger, struct logring *ring, uint64_t number)
{
    merger->waiting -= (size_t)(number - logring_first(ring));
    logring_drop_before(ring, number);
}

void log_merger_add(struct log_merger *merger, struct service_id id, const struct log_entry *entry,
                    size_t max_lines)
{
    /* A service's own order holds whatever its times say. */
    struct held *held = held_of(merger, id);
    struct log_entry timed = *entry;
    timed.written_ms = held->last_ms =
        entry->written_ms > held->last_ms ? entry->written_ms : held->last_ms;
    logring_push(held->ring, &timed, SIZE_MAX);
    merger->waiting++;
    if (logring_end(held->ring) - logring_first(held->ring) > max_lines)
        drop_before(merger, held->ring, logring_end(held->ring) - max_lines);
}

void log_merger_forget(struct log_merger *merger, struct service_id id)
{
    struct logring *ring = held_of(merger, id)->ring;
    drop_before(merger, ring, logring_end(ring));
}

static int by_time(const void *left, const void *right)
{
    const struct due_line *a = left;
    const struct due_line *b = right;
    if (a->entry->written_ms != b->entry->written_ms)
        return a->entry->written_ms < b->entry->written_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void print_line(const struct due_line *line, int label_width)
{
    const char *host = line->service->host->name;
    int name_width = label_width - (int)strlen(host) - 1;
    if (label_width)
        printf("%s/%-*s | ", host, name_width > 0 ? name_width : 0, line->service->spec.name);
    fwrite(line->entry->text, 1, line->entry->length, stdout);
    putchar('\n');
}

/* The number of the first entry that is not due. */
static uint64_t due_end(const struct logring *ring, int64_t until_ms)
{
    uint64_t number = logring_first(ring);
    while (number < logring_end(ring) && logring_get(ring, number)->written_ms <= until_ms)
        number++;
    return number;
}

void log_merger_print(struct log_merger *merger, const struct fleet *fleet, int64_t until_ms,
                      int label_width)
{
    per_service_prune(&merger->held, fleet, clear_held);
    if (!merger->waiting)
        return;
    struct due_line *due = mem_alloc(merger->waiting, sizeof *due);
    size_t count = 0;
    for (size_t h = 0; h < fleet->host_count; h++) {
        for (size_t s = 0; s < fleet->hosts[h]->service_count; s++) {
            const struct service *service = fleet->hosts[h]->services[s];
            const struct logring *ring = held_of(merger, service->id)->ring;
            uint64_t end = due_end(ring, until_ms);
            for (uint64_t number = logring_first(ring); number < end; number++, count++)
                due[count] = (struct due_line){logring_get(ring, number), service, count};
        }
    }
    qsort(due, count, sizeof *due, by_time);
    for (size_t i = 0; i < count; i++)
        print_line(&due[i], label_width);
    fflush(stdout);
    for (size_t i = 0; i < count; i++) {
        struct logring *ring = held_of(merger, due[i].service->id)->ring;
        drop_before(merger, ring, logring_first(ring) + 1);
    }
    free(due);
}
