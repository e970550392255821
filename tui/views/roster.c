#include "tui/views/roster.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/mem.h"
#include "tui/widgets/status.h"

struct memory {
    bool marked;
    int urgency; /* As of the last update that did not hold the order. */
};

/* What a host, or a whole group, is sorted by. Only one of urgency and name is ever set. */
struct rank {
    int urgency;
    const char *name;
    size_t position;
};

struct sortable {
    struct roster_entry entry;
    struct rank cluster;
    struct rank host;
};

static struct memory *memory_of(struct roster *roster, struct service_id id)
{
    id.service = id.service == NO_SERVICE ? 0 : id.service;
    return per_service_get(&roster->memories, id, sizeof(struct memory));
}

bool roster_is_marked(const struct roster *roster, struct service_id id)
{
    const struct memory *memory = per_service_find(&roster->memories, id);
    return memory && memory->marked;
}

void roster_mark(struct roster *roster, struct service_id id, bool marked)
{
    if (id.service == NO_SERVICE || marked == roster_is_marked(roster, id))
        return;
    memory_of(roster, id)->marked = marked;
    roster->marked_count = marked ? roster->marked_count + 1 : roster->marked_count - 1;
}

void roster_unmark_all(struct roster *roster)
{
    for (size_t h = 0; h < roster->memories.host_count; h++)
        for (struct service_id id = {h, 0}; per_service_find(&roster->memories, id); id.service++)
            roster_mark(roster, id, false);
}

static bool has_word(const struct roster_entry *entry, const char *word)
{
    const struct service_status *status = entry->status;
    const struct host *host = entry->host->host;
    bool only_labels = word[0] == '@';
    word += only_labels;
    for (size_t i = 0; i < host->tag_count; i++)
        if (strcasestr(host->tags[i], word))
            return true;
    if (status && status->group && strcasestr(status->group->name, word))
        return true;
    if (only_labels)
        return false;
    if (strcasestr(host->name, word))
        return true;
    const char *state = status ? state_names[status->state] : entry->host->current ? "" : "unknown";
    return strncasecmp(state, word, strlen(word)) == 0 ||
           (strcasecmp(word, "problem") == 0 && status_is_problem(entry->host, status)) ||
           (status && (strcasestr(status->service->spec.name, word) ||
                       (status->engine && strcasecmp(status->engine->name, word) == 0)));
}

/* Every word must hold; one that begins with ! must not. A slash is a space, for HOST/SERVICE. */
static bool passes(const struct roster_entry *entry, const char *filter)
{
    char word[FIELD_BYTES];
    while (*filter && *(filter += strspn(filter, " /"))) {
        size_t length = strcspn(filter, " /");
        memcpy(word, filter, length);
        word[length] = '\0';
        filter += length;
        bool negated = word[0] == '!';
        if (word[negated] && has_word(entry, word + negated) == negated)
            return false;
    }
    return true;
}

/* gpu2 comes before gpu10. */
static int compare_names(const char *a, const char *b)
{
    for (; *a && *b; a++, b++) {
        size_t digits_a = strspn(a, "0123456789");
        size_t digits_b = strspn(b, "0123456789");
        if (digits_a && digits_b && digits_a != digits_b)
            return digits_a < digits_b ? -1 : 1;
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            break;
    }
    return tolower((unsigned char)*a) - tolower((unsigned char)*b);
}

static int compare_ranks(const struct rank *a, const struct rank *b)
{
    int by_name = a->name && a->name != b->name ? compare_names(a->name, b->name) : 0;
    if (a->urgency != b->urgency)
        return b->urgency - a->urgency;
    return by_name ? by_name : (a->position > b->position) - (a->position < b->position);
}

static int compare(const void *first, const void *second)
{
    const struct sortable *a = *(const struct sortable *const *)first;
    const struct sortable *b = *(const struct sortable *const *)second;
    int order = compare_ranks(&a->cluster, &b->cluster);
    if (!order)
        order = compare_ranks(&a->host, &b->host);
    if (!order)
        order = a->entry.id.service < b->entry.id.service ? -1 : 1;
    return order;
}

static struct roster_entry entry_of(const struct host_status *host, size_t service)
{
    bool bare = host->service_count == 0;
    return (struct roster_entry){{host->host->index, bare ? NO_SERVICE : service},
                                 host,
                                 bare ? NULL : &host->services[service]};
}

static const struct group *group_of(const struct roster_entry *entry, bool by_host)
{
    for (size_t i = 0; by_host && i < entry->host->service_count; i++)
        if (entry->host->services[i].group)
            return entry->host->services[i].group;
    return entry->status ? entry->status->group : NULL;
}

/* Appends the host's entries that are shown, each ranked as the host is. */
static void gather(struct roster *roster, const struct host_status *host, struct roster_update how)
{
    struct sortable *items = roster->items;
    size_t first = roster->count;
    struct rank rank = {.name = roster->order == ORDER_BY_NAME ? host->host->name : NULL,
                        .position = roster->unfiltered_count};
    for (size_t s = 0; s == 0 || s < host->service_count; s++) {
        struct roster_entry entry = entry_of(host, s);
        if (roster->order == ORDER_PROBLEMS_FIRST) {
            struct memory *memory = memory_of(roster, entry.id);
            memory->urgency = how.hold ? memory->urgency : status_urgency(host, entry.status);
            rank.urgency = int_max(rank.urgency, memory->urgency);
        }
        /* The selected service stays even if it no longer passes, lest a key hit another. */
        if ((!how.refilter && roster->chosen && service_id_equal(entry.id, roster->selected)) ||
            passes(&entry, roster->filter.text))
            items[roster->count++].entry = entry;
        roster->unfiltered_count++;
    }
    for (size_t i = first; i < roster->count; i++)
        items[i].host = items[i].cluster = rank;
}

static void rank_groups(const struct judgement *judgement, struct sortable *items, size_t count,
                        bool by_host)
{
    struct rank *ranks = mem_alloc(judgement->group_count + 1, sizeof *ranks);
    for (size_t i = count; i-- > 0;) {
        const struct group *group = group_of(&items[i].entry, by_host);
        if (!group)
            continue;
        struct rank *rank = &ranks[group - judgement->groups];
        size_t service = by_host ? 0 : items[i].entry.id.service;
        *rank = (struct rank){int_max(rank->urgency, items[i].host.urgency), items[i].host.name,
                              items[i].host.position + service};
    }
    for (size_t i = 0; i < count; i++) {
        const struct group *group = group_of(&items[i].entry, by_host);
        if (group)
            items[i].cluster = ranks[group - judgement->groups];
        else if (!by_host && items[i].entry.status)
            items[i].cluster.position += items[i].entry.id.service;
    }
    free(ranks);
}

/* The order seldom changes between frames, so the last one is tried first. */
static void sort(struct roster *roster)
{
    bool holds = roster->sorted_count == roster->count;
    for (size_t i = 1; holds && i < roster->count; i++)
        holds = compare(&roster->sorted[i - 1], &roster->sorted[i]) < 0;
    if (holds)
        return;
    for (size_t i = 0; i < roster->count; i++)
        roster->sorted[i] = &roster->items[i];
    roster->sorted_count = roster->count;
    qsort(roster->sorted, roster->count, sizeof *roster->sorted, compare);
}

static void find_blocks(struct roster *roster)
{
    roster->block_count = 0;
    for (size_t i = 0; i < roster->count; i++) {
        if (i == 0 || roster->entries[i].host != roster->entries[i - 1].host)
            roster->blocks[roster->block_count++] = (struct roster_block){&roster->entries[i], 0};
        roster->blocks[roster->block_count - 1].count++;
    }
}

void roster_select(struct roster *roster, size_t entry)
{
    roster->cursor = entry;
    roster->selected = roster->entries[entry].id;
    roster->cursor_block = 0;
    while (roster->cursor_block + 1 < roster->block_count &&
           roster->blocks[roster->cursor_block + 1].entries <= &roster->entries[entry])
        roster->cursor_block++;
}

static size_t find_cursor(const struct roster *roster)
{
    struct service_id wanted = roster->selected;
    for (size_t i = 0; roster->chosen && i < roster->count; i++) {
        struct service_id id = roster->entries[i].id;
        if (id.host == wanted.host &&
            (id.service == wanted.service || wanted.service == NO_SERVICE))
            return i;
    }
    for (size_t i = 0; i < roster->blocks[0].count; i++)
        if (roster->entries[i].status && roster->entries[i].status->counts)
            return i;
    return 0;
}

static void make_room(struct roster *roster, size_t room)
{
    if (room <= roster->room)
        return;
    roster->room = room;
    roster->items = mem_resize(roster->items, room, sizeof *roster->items);
    roster->sorted = mem_resize(roster->sorted, room, sizeof *roster->sorted);
    roster->sorted_count = 0;
    roster->entries = mem_resize(roster->entries, room, sizeof *roster->entries);
    roster->blocks = mem_resize(roster->blocks, room, sizeof *roster->blocks);
}

void roster_update(struct roster *roster, const struct judgement *judgement,
                   struct roster_update how)
{
    make_room(roster, judgement->host_count + judgement->fleet->service_count + 1);
    roster->count = roster->unfiltered_count = 0;
    for (size_t h = 0; h < judgement->host_count; h++)
        gather(roster, &judgement->hosts[h], how);
    rank_groups(judgement, roster->items, roster->count, how.by_host);
    sort(roster);
    for (size_t i = 0; i < roster->count; i++)
        roster->entries[i] = roster->sorted[i]->entry;
    find_blocks(roster);
    if (roster->count)
        roster_select(roster, find_cursor(roster));
    else if (how.refilter || !roster->chosen)
        roster->selected = (struct service_id){SIZE_MAX, NO_SERVICE};
}

const struct roster_entry *roster_block_worst(const struct roster_block *block)
{
    const struct roster_entry *worst = block->entries;
    for (const struct roster_entry *entry = worst; ++entry < block->entries + block->count;)
        if ((entry->status->counts && !worst->status->counts) ||
            status_urgency(entry->host, entry->status) > status_urgency(worst->host, worst->status))
            worst = entry;
    return worst;
}

void roster_clear(struct roster *roster)
{
    per_service_free(&roster->memories, NULL);
    free(roster->items);
    free(roster->sorted);
    free(roster->entries);
    free(roster->blocks);
    *roster = (struct roster){0};
}
