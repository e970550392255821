#include "core/kinds/kubernetes/pod_page.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/collect/line_pipeline.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/stamped_lines.h"

enum { PATIENCE_S = 20, PAGE_MAX_LINES = 100000 };

struct page_fetch {
    struct api_proxy *proxy;
    struct http_call *call;
    struct log_request request; /* Its strings are owned. */
    log_page_fn *done;
    void *context;
    struct stamped_lines stamped;
    struct line_pipeline pipeline;
    struct log_line *lines; /* Their text is owned. */
    size_t count;
    bool has_more;
};

static void drop_first(struct page_fetch *fetch, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free((char *)fetch->lines[i].text);
    fetch->count -= count;
    if (count)
        memmove(fetch->lines, fetch->lines + count, fetch->count * sizeof *fetch->lines);
    fetch->has_more |= count > 0;
}

static void keep_line(void *context, struct log_line *line)
{
    struct page_fetch *fetch = context;
    const struct log_request *request = &fetch->request;
    bool is_older = request->direction == LOG_OLDER;
    if ((is_known(request->position) &&
         (is_older ? line->position > request->position : line->position < request->position)) ||
        (request->containing && !strcasestr(line->text, request->containing)))
        return;
    if (!is_older && fetch->count == request->max_lines) {
        fetch->has_more = true;
        return;
    }
    if (fetch->count == 2 * request->max_lines)
        drop_first(fetch, request->max_lines);
    line->text = mem_strdup(line->text);
    *ARRAY_PUSH(fetch->lines, fetch->count) = *line;
}

static void take_line(void *context, int64_t wall_ns, const char *bytes, size_t length)
{
    struct page_fetch *fetch = context;
    struct log_line *stamp = &fetch->pipeline.stamp;
    stamp->wall_ms = wall_ns / 1000000;
    stamp->written_ms = api_proxy_local_ms(fetch->proxy, stamp->wall_ms);
    stamp->position = fetch->stamped.latest_ns / 1000;
    line_pipeline_put(&fetch->pipeline, bytes, length);
}

static void take_data(void *context, const char *bytes, size_t length)
{
    stamped_lines_feed(&((struct page_fetch *)context)->stamped, bytes, length);
}

static void cancel(void *work)
{
    struct page_fetch *fetch = work;
    http_cancel(&fetch->call);
    drop_first(fetch, fetch->count);
    stamped_lines_clear(&fetch->stamped);
    line_splitter_clear(&fetch->pipeline.splitter);
    free(fetch->lines);
    free((char *)fetch->request.run_id);
    free((char *)fetch->request.containing);
    free(fetch);
}

static void take_end(void *context, const struct http_result *result)
{
    struct page_fetch *fetch = context;
    char *error = result->status == 200 && result->is_whole ? NULL : api_refusal(result);
    fetch->call = NULL;
    stamped_lines_finish(&fetch->stamped);
    if (fetch->count > fetch->request.max_lines)
        drop_first(fetch, fetch->count - fetch->request.max_lines);
    fetch->done(fetch->context, &(struct log_page){fetch->lines, error ? 0 : fetch->count,
                                                   !fetch->has_more, error});
    free(error);
    cancel(fetch);
}

struct cancellation pod_page_fetch(struct api_proxy *proxy, const struct profiles *profiles,
                                   const char *path, const struct log_request *request,
                                   log_page_fn *done, void *context)
{
    struct page_fetch *fetch = mem_alloc(1, sizeof *fetch);
    *fetch = (struct page_fetch){.proxy = proxy,
                                 .request = *request,
                                 .done = done,
                                 .context = context,
                                 .stamped = {.take = take_line, .context = fetch}};
    line_pipeline_init(&fetch->pipeline, profiles, keep_line, fetch);
    fetch->request.run_id = fetch->pipeline.stamp.run_id = mem_strdup(request->run_id);
    fetch->request.containing = mem_strdup(request->containing);
    if (!request->max_lines || request->max_lines > PAGE_MAX_LINES)
        fetch->request.max_lines = PAGE_MAX_LINES;
    fetch->call = http_start(api_proxy_http(proxy), &(struct http_request){.path = path,
                                                                           .patience_s = PATIENCE_S,
                                                                           .data = take_data,
                                                                           .done = take_end,
                                                                           .context = fetch});
    return (struct cancellation){cancel, fetch};
}
