/* Lists the objects of one kind, and then watches them. A watch that ends is resumed. */
#ifndef CW_KINDS_KUBERNETES_API_WATCH_H
#define CW_KINDS_KUBERNETES_API_WATCH_H
#include <cjson/cJSON.h>

#include "core/kinds/kubernetes/http.h"

struct api_watch;

/* None of these may stop the watch. */
struct api_watch_events {
    void (*listing)(void *context); /* All objects come again now. May be NULL. */
    void (*changed)(void *context, const cJSON *object, bool is_deleted);
    void (*listed)(void *context);
    void (*refused)(void *context, const struct http_result *result); /* It will try again. */
    void *context;
};

/* The path has a query already, to which more is added. */
struct api_watch *api_watch_start(struct http *http, uv_loop_t *loop, const char *path,
                                  struct api_watch_events events);
void api_watch_stop(struct api_watch **slot); /* Accepts a NULL watch, and leaves one. */

#endif
