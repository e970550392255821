/* Parts of the detail view. For the machine, status is NULL for a host alone. */
#ifndef CW_VIEWS_DETAIL_H
#define CW_VIEWS_DETAIL_H
#include "core/judge/judge.h"
#include "tui/widgets/page.h"

enum { DETAIL_LABEL_COLUMNS = 12 };

void detail_write_machine(struct page *page, const struct host_status *host,
                          const struct service_status *status, int64_t now_ms);
void detail_write_slowdowns(struct page *page, const struct service_status *status);
#endif
