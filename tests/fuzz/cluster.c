/* A namespace's pods, the model and the judge, against an API server whose answers the input
 * dictates. This file stands in for kubectl's proxy and for HTTP. The input is lines:
 *
 *   >TEXT      what follows is the body for the newest request whose path holds this
 *   =STATUS    that request ends
 *   !          five seconds pass
 *   !!         the link drops and comes back
 */
#include "core/kinds/kubernetes/cluster.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/kubernetes/pod_page.h"
#include "core/kinds/manager.h"
#include "tests/fuzz/placed_world.h"

struct http_call {
    struct http *http;
    struct http_request request;
    char *path;
    struct strbuf body;
};

struct http {
    struct http_call **calls;
    size_t count;
    struct http_call *chosen;
};

struct api_proxy {
    struct http *http;
    const struct placed_world *world;
    link_status_fn *changed;
    void *context;
};

struct http_call *http_start(struct http *http, const struct http_request *request)
{
    struct http_call call = {http, *request, .path = mem_strdup(request->path)};
    /* Nothing that the server said may break out of the request's line. */
    for (const char *at = call.path; *at; at++)
        REQUIRE(*at > ' ' && *at < 0x7f);
    return *ARRAY_PUSH(http->calls, http->count) = mem_copy(&call, 1, sizeof call);
}

void http_cancel(struct http_call **slot)
{
    struct http_call *call = *slot;
    if (!call)
        return;
    *slot = NULL;
    ARRAY_REMOVE(call->http->calls, call->http->count, call);
    if (call->http->chosen == call)
        call->http->chosen = NULL;
    strbuf_free(&call->body);
    free(call->path);
    free(call);
}

const char *http_socket(const struct http *http)
{
    (void)http;
    return NULL;
}

void http_add_escaped(struct strbuf *path, const char *before, const char *text)
{
    strbuf_puts(path, before);
    for (; text && *text; text++)
        strbuf_printf(path, *text > ' ' && *text < 0x7f ? "%c" : "%%%02X", (unsigned char)*text);
}

void api_access_add_words(struct api_access access, struct names *words)
{
    (void)access, (void)words;
}

struct api_proxy *api_proxy_open(const struct placement *placement, struct api_access access,
                                 link_status_fn *changed, void *context)
{
    (void)access;
    struct api_proxy proxy = {mem_alloc(1, sizeof *proxy.http), placement->options.context, changed,
                              context};
    return mem_copy(&proxy, 1, sizeof proxy);
}

void api_proxy_close(struct api_proxy *proxy)
{
    REQUIRE(proxy->http->count == 0);
    free(proxy->http->calls);
    free(proxy->http);
    free(proxy);
}

void api_proxy_retry(struct api_proxy *proxy)
{
    (void)proxy;
}

struct http *api_proxy_http(const struct api_proxy *proxy)
{
    return proxy->http;
}

int64_t api_proxy_local_ms(const struct api_proxy *proxy, int64_t wall_ms)
{
    int64_t now_ms = placement_now(proxy->world->placement);
    int64_t age_ms = span_between(wall_ms, WORLD_WALL_MS + now_ms - proxy->world->opened_ms);
    return is_known(wall_ms) ? now_ms - age_ms : UNKNOWN;
}

static void choose(struct http *http, const char *text)
{
    http->chosen = NULL;
    for (size_t i = 0; i < http->count; i++)
        if (strstr(http->calls[i]->path, text))
            http->chosen = http->calls[i];
}

static void add_to_body(struct http_call *call, const char *line)
{
    char *text = mem_printf("%s\n", line);
    if (call->request.data)
        call->request.data(call->request.context, text, strlen(text));
    else
        strbuf_puts(&call->body, text);
    free(text);
}

static void end_call(struct http_call *call, int status)
{
    struct http_request request = call->request;
    char *body = mem_strdup(strbuf_text(&call->body));
    http_cancel(&call);
    request.done(request.context, &(struct http_result){status, status != 0, body, UNKNOWN});
    free(body);
}

static void play_line(struct placed_world *world, const struct cluster *cluster, char *line)
{
    static const struct link_status lost = {LINK_DOWN, LINK_FAILURE_LOST, "it is gone", 1000};
    const struct api_proxy *proxy = cluster->proxy;
    if (tokens_skip(&line, ">")) {
        choose(proxy->http, line);
    } else if (text_equal(line, "!")) {
        placed_world_pass(world, 5000);
    } else if (text_equal(line, "!!")) {
        proxy->changed(proxy->context, &lost);
        REQUIRE(proxy->http->count == 0);
        proxy->changed(proxy->context, &(struct link_status){.state = LINK_UP});
    } else if (proxy->http->chosen && tokens_skip(&line, "=")) {
        end_call(proxy->http->chosen, (int)(text_to_int(line) % 1000));
    } else if (proxy->http->chosen) {
        add_to_body(proxy->http->chosen, line);
    }
}

static void take_link(void *context, const struct link_status *status)
{
    struct cluster *cluster = context;
    site_set_link(&cluster->nodes, status);
    pod_set_link_changed(cluster->sets[0], status);
}

void fuzz_cluster(char *text, size_t length)
{
    (void)length;
    static struct jsonfile *workloads;
    workloads = workloads ? workloads : workloads_load();
    struct placed_world world;
    placed_world_open(&world);
    struct host_spec host = {.name = (char[]){"k8s:llm"}, .is_cluster = true};
    struct service_spec spec = service_spec_of(SERVICE_POD, "*");
    struct pod_set *set = NULL;
    /* It counts as hurried, so that it sets no timer: it is advanced after each line. */
    struct cluster cluster = {.placement = world.placement,
                              .nodes.placement = world.placement,
                              .workloads = workloads,
                              .is_hurried = true,
                              .sets = &set,
                              .set_count = 1};
    cluster.proxy = api_proxy_open(world.placement, cluster.access, take_link, &cluster);
    set = pod_set_new(&cluster, &host, NULL);
    *ARRAY_PUSH(set->wanted, set->wanted_count) = &spec;
    take_link(&cluster, &(struct link_status){.state = LINK_UP});
    for (char *line; (line = tokens_line(&text));) {
        play_line(&world, &cluster, line);
        pod_set_advance(set);
        site_tick(&cluster.nodes);
    }
    placed_world_judge(&world);
    pod_set_free(set);
    api_proxy_close(cluster.proxy);
    site_clear(&cluster.nodes);
    placed_world_close(&world);
    service_spec_clear(&spec);
}

static void check_page(void *context, const struct log_page *page)
{
    const struct log_request *request = context;
    REQUIRE(!page->error && page->count <= request->max_lines);
    for (size_t i = 0; i < page->count; i++) {
        fuzz_require_clean(page->lines[i].text);
        REQUIRE(i == 0 || page->lines[i - 1].position <= page->lines[i].position);
    }
}

static void feed_call(void *context, const char *bytes, size_t length)
{
    const struct http_call *call = context;
    call->request.data(call->request.context, bytes, length);
}

/* The input is the whole answer to a request for a page of a pod's log. */
void fuzz_pod_page(char *text, size_t length)
{
    struct placed_world world;
    placed_world_open(&world);
    struct api_proxy *proxy = api_proxy_open(world.placement, (struct api_access){0}, NULL, NULL);
    struct log_request request = {.position = length % 3 ? UNKNOWN : WORLD_WALL_MS * 1000,
                                  .direction = length % 2 ? LOG_OLDER : LOG_NEWER,
                                  .max_lines = 1 + length % 5,
                                  .containing = length % 7 ? NULL : "e"};
    pod_page_fetch(proxy, fuzz_profiles(), "/log", &request, check_page, &request);
    fuzz_in_pieces(text, length, 1 + length % 61, feed_call, proxy->http->calls[0]);
    end_call(proxy->http->calls[0], 200);
    api_proxy_close(proxy);
    placed_world_close(&world);
}
