/* All the known starts of a view's service. The model holds only the last few, so the rest are
 * read from the history file, off the loop. */
#ifndef CW_VIEWS_STARTS_START_LIST_H
#define CW_VIEWS_STARTS_START_LIST_H
#include "core/store/history.h"
#include "tui/views/view.h"

/* Start it as {0}. */
struct start_list {
    struct history history; /* Oldest first. */
    struct start_load *load;
    bool was_loaded;
};

void start_list_update(struct start_list *list, struct ui *ui, const struct service *service);
/* The start that began at that time, or NULL. */
const struct past_start *start_list_find(const struct start_list *list, int64_t started_wall_ms);
void start_list_clear(struct start_list *list);
#endif
