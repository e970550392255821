/* Which services the fleet view shows, in what order, and which are selected and marked. */
#ifndef CW_VIEWS_ROSTER_H
#define CW_VIEWS_ROSTER_H
#include "core/model/per_service.h"
#include "tui/views/view.h"
#include "tui/widgets/field.h"

enum roster_order { ORDER_AS_GIVEN, ORDER_PROBLEMS_FIRST, ORDER_BY_NAME, ORDER_COUNT };

struct roster_entry {
    struct service_id id;
    const struct host_status *host;
    const struct service_status *status; /* NULL for a host that has no service. */
};

/* Entries of one host that stand together. */
struct roster_block {
    const struct roster_entry *entries;
    size_t count;
};

/* Start it as {0}. Entries and blocks borrow from the judgement of the last update. */
struct roster {
    struct field filter;
    enum roster_order order;
    struct service_id selected;
    bool chosen; /* By the user. Until then the first service is selected. */
    struct roster_entry *entries;
    size_t count;
    size_t unfiltered_count;
    size_t cursor; /* The selected entry, if there is any entry. */
    struct roster_block *blocks;
    size_t block_count;
    size_t cursor_block;
    size_t marked_count;

    struct per_service memories; /* From here on, roster.c's own. */
    struct sortable *items;
    const struct sortable **sorted;
    size_t sorted_count;
    size_t room;
};

struct roster_update {
    bool by_host;  /* Each host is one block, even if its services are of several groups. */
    bool hold;     /* The user is moving: keep the order, whatever states have changed. */
    bool refilter; /* The filter is new: even the selected service must pass it. */
};

void roster_update(struct roster *roster, const struct judgement *judgement,
                   struct roster_update how);
void roster_clear(struct roster *roster);

void roster_select(struct roster *roster, size_t entry);
bool roster_is_marked(const struct roster *roster, struct service_id id);
void roster_mark(struct roster *roster, struct service_id id, bool marked);
void roster_unmark_all(struct roster *roster);

const struct roster_entry *roster_block_worst(const struct roster_block *block);
#endif
