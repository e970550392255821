#include "tui/views/service_list.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "tui/widgets/status.h"

struct memory {
    bool marked;
    int urgency; /* As of the last update that did not hold the order. */
};

/* What a host, a group or a deployment is sorted by. Only one of urgency and name is ever set. */
struct rank {
    int urgency;
    const char *name;
    size_t position;
};

struct sortable {
    struct service_list_entry entry;
    struct rank deployment;
    enum role role;
    struct rank cluster;
    struct rank host;
};

static struct memory *memory_of(struct service_list *list, struct service_id id)
{
    return per_service_get(&list->memories, id, sizeof(struct memory));
}

bool service_list_is_marked(const struct service_list *list, struct service_id id)
{
    const struct memory *memory = per_service_find(&list->memories, id);
    return memory && memory->marked;
}

void service_list_mark(struct service_list *list, struct service_id id, bool marked)
{
    if (id.service == NO_SERVICE || marked == service_list_is_marked(list, id))
        return;
    memory_of(list, id)->marked = marked;
    list->marked_count = marked ? list->marked_count + 1 : list->marked_count - 1;
}

void service_list_unmark_all(struct service_list *list)
{
    for (size_t i = 0; i < list->memories.count; i++)
        service_list_mark(list, list->memories.entries[i].id, false);
}

static bool has_word(const struct service_list_entry *entry, const char *word)
{
    const struct service_status *status = entry->status;
    const struct host *host = entry->host->host;
    bool only_labels = word[0] == '@';
    word += only_labels;
    for (size_t i = 0; i < host->tag_count; i++)
        if (strcasestr(host->tags[i], word))
            return true;
    if (status && status->group &&
        (strcasestr(status->group->name, word) || strcasestr(status->group->title, word)))
        return true;
    if (status_deployment(status) && strcasestr(status_deployment(status)->name, word))
        return true;
    if (status && status->role && strcasecmp(role_names[status->role], word) == 0)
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
static bool passes(const struct service_list_entry *entry, const char *filter)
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
    int order = compare_ranks(&a->deployment, &b->deployment);
    if (!order)
        order = (int)a->role - (int)b->role;
    if (!order)
        order = compare_ranks(&a->cluster, &b->cluster);
    if (!order)
        order = compare_ranks(&a->host, &b->host);
    if (!order)
        order = a->entry.id.service < b->entry.id.service ? -1 : 1;
    return order;
}

static struct service_list_entry entry_of(const struct host_status *host, size_t service)
{
    bool bare = host->service_count == 0;
    return (struct service_list_entry){
        {host->host->id, bare ? NO_SERVICE : host->services[service].service->id.service},
        host,
        bare ? NULL : &host->services[service]};
}

static size_t position_on_host(const struct service_list_entry *entry)
{
    return entry->status ? (size_t)(entry->status - entry->host->services) : 0;
}

static const struct group *group_of(const struct service_list_entry *entry, bool by_host)
{
    for (size_t i = 0; by_host && i < entry->host->service_count; i++)
        if (entry->host->services[i].group)
            return entry->host->services[i].group;
    return entry->status ? entry->status->group : NULL;
}

/* Appends the host's entries that are shown, each ranked as the host is. */
static void gather(struct service_list *list, const struct host_status *host,
                   struct service_list_update how)
{
    struct sortable *items = list->items;
    size_t first = list->count;
    struct rank rank = {.name = list->order == ORDER_BY_NAME ? host->host->name : NULL,
                        .position = list->unfiltered_count};
    for (size_t s = 0; s == 0 || s < host->service_count; s++) {
        struct service_list_entry entry = entry_of(host, s);
        if (list->order == ORDER_PROBLEMS_FIRST) {
            struct memory *memory = memory_of(list, entry.id);
            memory->urgency = how.hold ? memory->urgency : status_urgency(host, entry.status);
            rank.urgency = int_max(rank.urgency, memory->urgency);
        }
        /* The selected service stays even if it no longer passes, lest a key hit another. */
        if ((!how.refilter && list->chosen && service_id_equal(entry.id, list->selected)) ||
            passes(&entry, list->filter.text))
            items[list->count++].entry = entry;
        list->unfiltered_count++;
        list->marked_count += service_list_is_marked(list, entry.id);
    }
    for (size_t i = first; i < list->count; i++)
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
        size_t service = by_host ? 0 : position_on_host(&items[i].entry);
        *rank = (struct rank){int_max(rank->urgency, items[i].host.urgency), items[i].host.name,
                              items[i].host.position + service};
    }
    for (size_t i = 0; i < count; i++) {
        const struct group *group = group_of(&items[i].entry, by_host);
        if (group)
            items[i].cluster = ranks[group - judgement->groups];
        else if (!by_host && items[i].entry.status)
            items[i].cluster.position += position_on_host(&items[i].entry);
    }
    free(ranks);
}

static const struct replica *replica_of(const struct service_list_entry *entry, bool by_host)
{
    for (size_t i = 0; by_host && i < entry->host->service_count; i++)
        if (status_deployment(&entry->host->services[i]))
            return entry->host->services[i].replica;
    return status_deployment(entry->status) ? entry->status->replica : NULL;
}

/* A deployment stands where its first or most urgent replica would. */
static void rank_deployments(const struct judgement *judgement, struct sortable *items,
                             size_t count, bool by_host)
{
    const struct rank **ranks = mem_alloc(judgement->deployment_count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        const struct replica *replica = replica_of(&items[i].entry, by_host);
        if (!replica)
            continue;
        size_t at = (size_t)(replica->deployment - judgement->deployments);
        if (!ranks[at] || compare_ranks(&items[i].cluster, ranks[at]) < 0)
            ranks[at] = &items[i].cluster;
    }
    for (size_t i = 0; i < count; i++) {
        const struct replica *replica = replica_of(&items[i].entry, by_host);
        const struct rank *rank =
            replica ? ranks[replica->deployment - judgement->deployments] : NULL;
        items[i].deployment = rank ? *rank : items[i].cluster;
        items[i].role = replica ? replica->role : ROLE_NONE;
    }
    free(ranks);
}

/* The order seldom changes between frames, so the last one is tried first. */
static void sort(struct service_list *list)
{
    bool holds = list->sorted_count == list->count;
    for (size_t i = 1; holds && i < list->count; i++)
        holds = compare(&list->sorted[i - 1], &list->sorted[i]) < 0;
    if (holds)
        return;
    for (size_t i = 0; i < list->count; i++)
        list->sorted[i] = &list->items[i];
    list->sorted_count = list->count;
    qsort(list->sorted, list->count, sizeof *list->sorted, compare);
}

static void find_blocks(struct service_list *list)
{
    list->block_count = 0;
    list->name_columns = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->entries[i].host->host->name;
        if ((int)strlen(name) > list->name_columns)
            list->name_columns = int_max(list->name_columns, columns_of(name));
        if (i == 0 || list->entries[i].host != list->entries[i - 1].host)
            list->blocks[list->block_count++] = (struct service_list_block){&list->entries[i], 0};
        list->blocks[list->block_count - 1].count++;
    }
}

void service_list_select(struct service_list *list, size_t entry)
{
    list->cursor = entry;
    list->selected = list->entries[entry].id;
    list->cursor_block = 0;
    while (list->cursor_block + 1 < list->block_count &&
           list->blocks[list->cursor_block + 1].entries <= &list->entries[entry])
        list->cursor_block++;
}

static size_t find_cursor(const struct service_list *list)
{
    struct service_id wanted = list->selected;
    for (size_t i = 0; list->chosen && i < list->count; i++) {
        struct service_id id = list->entries[i].id;
        if (id.host == wanted.host &&
            (id.service == wanted.service || wanted.service == NO_SERVICE))
            return i;
    }
    for (size_t i = 0; i < list->blocks[0].count; i++)
        if (list->entries[i].status && list->entries[i].status->counts)
            return i;
    return 0;
}

static void make_room(struct service_list *list, size_t room)
{
    if (room <= list->room)
        return;
    list->room = room;
    list->items = mem_resize(list->items, room, sizeof *list->items);
    list->sorted = mem_resize(list->sorted, room, sizeof *list->sorted);
    list->sorted_count = 0;
    list->entries = mem_resize(list->entries, room, sizeof *list->entries);
    list->blocks = mem_resize(list->blocks, room, sizeof *list->blocks);
}

static void make_entries(struct service_list *list, const struct judgement *judgement,
                         struct service_list_update how)
{
    make_room(list, judgement->host_count + judgement->fleet->service_count + 1);
    list->count = list->unfiltered_count = list->marked_count = 0;
    list->selected = fleet_follow(judgement->fleet, list->selected);
    per_service_prune(&list->memories, judgement->fleet, NULL);
    for (size_t h = 0; h < judgement->host_count; h++)
        if (!judgement->hosts[h].is_only_login)
            gather(list, &judgement->hosts[h], how);
    rank_groups(judgement, list->items, list->count, how.by_host);
    rank_deployments(judgement, list->items, list->count, how.by_host);
    sort(list);
    for (size_t i = 0; i < list->count; i++)
        list->entries[i] = list->sorted[i]->entry;
    find_blocks(list);
}

/* 0 if the entries must be made anew in any case: with a filter they depend on the selection. */
static uint64_t inputs_of(const struct service_list *list, const struct judgement *judgement,
                          struct service_list_update how)
{
    bool holds = how.hold && list->order == ORDER_PROBLEMS_FIRST;
    if (!judgement->serial || list->filter.text[0])
        return 0;
    return hash_mix(hash_mix(hash_mix(0, judgement->serial), list->order),
                    how.by_host * 2U + holds);
}

void service_list_update(struct service_list *list, const struct judgement *judgement,
                         struct service_list_update how)
{
    uint64_t inputs = inputs_of(list, judgement, how);
    if (!inputs || inputs != list->inputs)
        make_entries(list, judgement, how);
    list->inputs = inputs;
    if (list->count)
        service_list_select(list, find_cursor(list));
    else if (how.refilter || !list->chosen)
        list->selected = (struct service_id){SIZE_MAX, NO_SERVICE};
}

const struct service_list_entry *service_list_block_worst(const struct service_list_block *block)
{
    const struct service_list_entry *worst = block->entries;
    for (const struct service_list_entry *entry = worst; ++entry < block->entries + block->count;)
        if ((entry->status->counts && !worst->status->counts) ||
            status_urgency(entry->host, entry->status) > status_urgency(worst->host, worst->status))
            worst = entry;
    return worst;
}

void service_list_clear(struct service_list *list)
{
    per_service_free(&list->memories, NULL);
    free(list->items);
    free(list->sorted);
    free(list->entries);
    free(list->blocks);
    *list = (struct service_list){0};
}
