/* Which services the fleet view shows, in what order, and which are selected and marked. */
#ifndef CW_VIEWS_SERVICE_LIST_H
#define CW_VIEWS_SERVICE_LIST_H
#include "core/model/per_service.h"
#include "tui/views/view.h"
#include "tui/widgets/field.h"

enum service_list_order { ORDER_AS_GIVEN, ORDER_PROBLEMS_FIRST, ORDER_BY_NAME, ORDER_COUNT };

struct service_list_entry {
    struct service_id id;
    const struct host_status *host;
    const struct service_status *status; /* NULL for a host that has no service. */
};

/* Entries of one host that stand together. */
struct service_list_block {
    const struct service_list_entry *entries;
    size_t count;
};

/* Start it as {0}. Entries and blocks borrow from the judgement of the last update. */
struct service_list {
    struct field filter;
    enum service_list_order order;
    struct service_id selected;
    bool chosen; /* By the user. Until then the first service is selected. */
    struct service_list_entry *entries;
    size_t count;
    size_t unfiltered_count;
    size_t cursor; /* The selected entry, if there is any entry. */
    struct service_list_block *blocks;
    size_t block_count;
    size_t cursor_block;
    size_t marked_count;
    int name_columns; /* Of the longest name among its hosts. */

    struct per_service memories; /* From here on, service_list.c's own. */
    struct sortable *items;
    const struct sortable **sorted;
    size_t sorted_count;
    size_t room;
    uint64_t inputs; /* A hash of what the entries were made from. */
};

struct service_list_update {
    bool by_host;  /* Each host is one block, even if its services are of several groups. */
    bool hold;     /* The user is moving: keep the order, whatever states have changed. */
    bool refilter; /* The filter is new: even the selected service must pass it. */
};

void service_list_update(struct service_list *list, const struct judgement *judgement,
                         struct service_list_update how);
void service_list_clear(struct service_list *list);

void service_list_select(struct service_list *list, size_t entry);
bool service_list_is_marked(const struct service_list *list, struct service_id id);
void service_list_mark(struct service_list *list, struct service_id id, bool marked);
void service_list_unmark_all(struct service_list *list);

const struct service_list_entry *service_list_block_worst(const struct service_list_block *block);
#endif
