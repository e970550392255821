#include "core/kinds/kubernetes/api_watch.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/kinds/kubernetes/api_json.h"

enum {
    PAGE_OBJECTS = 100,
    LIST_PATIENCE_S = 20,
    WATCH_S = 240, /* The server then ends it. One that stays silent for longer is dead. */
    RESUME_MS = 500,
    RETRY_MS = 5000,
    OBJECT_MAX_BYTES = 8 << 20,
};

struct api_watch {
    struct http *http;
    char *path;
    struct api_watch_events events;
    struct http_call *call;
    struct timer *timer;
    char *version; /* Where a watch resumes; NULL if it has to list. */
    struct strbuf line;
};

static void resume(void *context);

static void refuse(struct api_watch *watch, const struct http_result *result)
{
    mem_set_string(&watch->version, NULL);
    timer_set(watch->timer, RETRY_MS, 0);
    watch->events.refused(watch->events.context, result);
}

static void take_change(struct api_watch *watch)
{
    cJSON *change = cJSON_Parse(strbuf_text(&watch->line));
    const cJSON *object = api_find(change, "object");
    const char *type = api_text(change, "type");
    strbuf_free(&watch->line);
    /* An ERROR, as for a version that is too old, has no version, and so the objects are listed. */
    mem_set_string(&watch->version,
                   watch->version ? api_text(object, "metadata.resourceVersion") : NULL);
    if (watch->version && !text_equal(type, "BOOKMARK"))
        watch->events.changed(watch->events.context, object, text_equal(type, "DELETED"));
    cJSON_Delete(change);
}

static void take_changes(void *context, const char *bytes, size_t length)
{
    struct api_watch *watch = context;
    for (const char *end = bytes + length, *line_end; bytes < end; bytes = line_end + 1) {
        line_end = memchr(bytes, '\n', (size_t)(end - bytes));
        if (watch->line.length < OBJECT_MAX_BYTES)
            strbuf_add(&watch->line, bytes, (size_t)((line_end ? line_end : end) - bytes));
        if (!line_end)
            break;
        take_change(watch);
    }
    if (!watch->version) {
        http_cancel(&watch->call);
        timer_set(watch->timer, RESUME_MS, 0);
    }
}

static void end_changes(void *context, const struct http_result *result)
{
    struct api_watch *watch = context;
    watch->call = NULL;
    if (result->status == 410)
        mem_set_string(&watch->version, NULL);
    if (result->status == 200 || result->status == 410 || !result->status)
        timer_set(watch->timer, RESUME_MS, 0);
    else
        refuse(watch, result);
}

static void ask_page(struct api_watch *watch, const char *token);

static void take_page(void *context, const struct http_result *result)
{
    struct api_watch *watch = context;
    cJSON *page = result->status == 200 && result->is_whole ? cJSON_Parse(result->body) : NULL;
    const char *token = api_text(page, "metadata.continue"),
               *version = api_text(page, "metadata.resourceVersion");
    const cJSON *items = api_find(page, "items");
    watch->call = NULL;
    FOR_EACH_ITEM(item, items)
    {
        watch->events.changed(watch->events.context, item, false);
    }
    if (!version) {
        refuse(watch, result);
    } else if (token && *token) {
        ask_page(watch, token);
    } else {
        mem_set_string(&watch->version, version);
        resume(watch);
        watch->events.listed(watch->events.context);
    }
    cJSON_Delete(page);
}

static void ask_page(struct api_watch *watch, const char *token)
{
    struct strbuf path = {0};
    strbuf_printf(&path, "%s&limit=%d", watch->path, PAGE_OBJECTS);
    http_add_escaped(&path, "&continue=", token);
    watch->call = http_start(watch->http, &(struct http_request){.path = path.data,
                                                                 .patience_s = LIST_PATIENCE_S,
                                                                 .done = take_page,
                                                                 .context = watch});
    strbuf_free(&path);
}

static void resume(void *context)
{
    struct api_watch *watch = context;
    if (!watch->version) {
        if (watch->events.listing)
            watch->events.listing(watch->events.context);
        ask_page(watch, NULL);
        return;
    }
    struct strbuf path = {0};
    strbuf_printf(&path, "%s&watch=1&allowWatchBookmarks=true&timeoutSeconds=%d", watch->path,
                  WATCH_S);
    http_add_escaped(&path, "&resourceVersion=", watch->version);
    strbuf_free(&watch->line);
    watch->call =
        http_start(watch->http, &(struct http_request){.path = path.data,
                                                       .patience_s = WATCH_S + LIST_PATIENCE_S,
                                                       .data = take_changes,
                                                       .done = end_changes,
                                                       .context = watch});
    strbuf_free(&path);
}

struct api_watch *api_watch_start(struct http *http, uv_loop_t *loop, const char *path,
                                  struct api_watch_events events)
{
    struct api_watch *watch = mem_alloc(1, sizeof *watch);
    *watch = (struct api_watch){.http = http,
                                .path = mem_strdup(path),
                                .events = events,
                                .timer = timer_new(loop, resume, watch)};
    resume(watch);
    return watch;
}

void api_watch_stop(struct api_watch **slot)
{
    struct api_watch *watch = *slot;
    if (!watch)
        return;
    *slot = NULL;
    http_cancel(&watch->call);
    timer_free(watch->timer);
    strbuf_free(&watch->line);
    free(watch->version);
    free(watch->path);
    free(watch);
}
