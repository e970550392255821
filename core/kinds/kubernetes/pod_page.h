/* A page of a container's log. The API cannot search or page, so the whole file is read for it. */
#ifndef CW_KINDS_KUBERNETES_POD_PAGE_H
#define CW_KINDS_KUBERNETES_POD_PAGE_H
#include "core/event/requests.h"
#include "core/event/service_events.h"
#include "core/kinds/kubernetes/api_proxy.h"

/* path is from pod_log_path. */
struct cancellation pod_page_fetch(struct api_proxy *proxy, const struct profiles *profiles,
                                   const char *path, const struct log_request *request,
                                   log_page_fn *done, void *context);

#endif
