#include "core/kinds/kubernetes/http.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

#include "core/base/mem.h"
#include "core/base/os/handles.h"
#include "core/base/timer.h"
#include "core/base/unknown.h"

enum { BODY_MAX_BYTES = 64 << 20 };

struct http {
    uv_loop_t *loop;
    CURLM *multi;
    struct curl_slist *headers;
    struct timer *timer;
    char *socket_path;
    TAILQ_HEAD(, http_call) news; /* libcurl may not be called from its callbacks, so ours wait. */
};

struct http_call {
    struct http *http;
    CURL *easy;
    struct http_request request;
    TAILQ_ENTRY(http_call) node;
    bool has_news;
    bool has_ended;
    struct strbuf body;
    struct http_result result;
    struct timer *patience;
};

static void note_news(struct http_call *call)
{
    if (!call->has_news)
        TAILQ_INSERT_TAIL(&call->http->news, call, node);
    call->has_news = true;
}

static void drop_news(struct http_call *call)
{
    if (call->has_news)
        TAILQ_REMOVE(&call->http->news, call, node);
    call->has_news = false;
}

void http_cancel(struct http_call **slot)
{
    struct http_call *call = *slot;
    if (!call)
        return;
    *slot = NULL;
    drop_news(call);
    curl_multi_remove_handle(call->http->multi, call->easy);
    curl_easy_cleanup(call->easy);
    timer_free(call->patience);
    strbuf_free(&call->body);
    free(call);
}

static bool is_streamed(const struct http_call *call)
{
    return call->request.data && call->result.status == 200;
}

static void tell(struct http_call *call)
{
    struct http_request request = call->request;
    struct http_result result = call->result;
    struct strbuf body = call->body;
    call->body = (struct strbuf){0};
    if (is_streamed(call) && body.length) {
        if (!call->has_ended)
            drop_news(call);
        request.data(request.context, body.data, body.length);
    } else {
        http_cancel(&call);
        result.body = strbuf_text(&body);
        request.done(request.context, &result);
    }
    strbuf_free(&body);
}

static void tell_news(struct http *http)
{
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE moves the head. */
    while (!TAILQ_EMPTY(&http->news))
        tell(TAILQ_FIRST(&http->news));
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}

static void act(struct http *http, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(http->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        char *context = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct http_call *call = (void *)context;
        call->has_ended = true;
        call->result.is_whole = message->data.result == CURLE_OK;
        note_news(call);
    }
    tell_news(http);
}

static void on_poll(uv_poll_t *poller, int status, int events)
{
    uv_os_fd_t socket = -1;
    uv_fileno((uv_handle_t *)poller, &socket);
    act(poller->data, socket,
        (status < 0 ? CURL_CSELECT_ERR | CURL_CSELECT_IN : 0) |
            (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
            (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t socket, int wanted, void *context, void *poller)
{
    (void)easy;
    struct http *http = context;
    if (wanted == CURL_POLL_REMOVE) {
        handle_release(poller);
        return 0;
    }
    if (!poller && !(poller = handle_new_poll(http->loop, socket, http)))
        return -1;
    curl_multi_assign(http->multi, socket, poller);
    uv_poll_start(poller,
                  (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                      (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_poll);
    return 0;
}

static void on_timer(void *context)
{
    act(context, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long after_ms, void *context)
{
    (void)multi;
    struct http *http = context;
    if (after_ms < 0)
        timer_stop(http->timer);
    else
        timer_set(http->timer, after_ms, 0);
    return 0;
}

struct http *http_new(uv_loop_t *loop)
{
    struct http *http = mem_alloc(1, sizeof *http);
    curl_global_init(CURL_GLOBAL_NOTHING);
    *http = (struct http){.loop = loop,
                          .multi = curl_multi_init(),
                          .timer = timer_new(loop, on_timer, http),
                          .headers = curl_slist_append(NULL, "Content-Type: application/json")};
    if (!http->multi)
        mem_exhausted();
    TAILQ_INIT(&http->news);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    return http;
}

void http_free(struct http *http)
{
    curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->headers);
    curl_global_cleanup();
    timer_free(http->timer);
    free(http->socket_path);
    free(http);
}

void http_set_socket(struct http *http, const char *path)
{
    mem_set_string(&http->socket_path, path);
}

const char *http_socket(const struct http *http)
{
    return http->socket_path;
}

static void give_up(void *context)
{
    struct http_call *call = context;
    call->has_ended = true;
    note_news(call);
    tell_news(call->http);
}

static void renew_patience(const struct http_call *call)
{
    if (call->request.patience_s)
        timer_set(call->patience, call->request.patience_s * INT64_C(1000), 0);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    long status = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    call->result.status = (int)status;
    char *header = mem_strndup(bytes, size * count);
    time_t date = strncasecmp(header, "Date:", strlen("Date:"))
                      ? -1
                      : curl_getdate(header + strlen("Date:"), NULL);
    if (date > 0)
        call->result.date_ms = (int64_t)date * 1000;
    free(header);
    return size * count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    if (call->body.length > BODY_MAX_BYTES)
        return 0;
    strbuf_add(&call->body, bytes, size * count);
    renew_patience(call);
    if (is_streamed(call) && call->body.length)
        note_news(call);
    return size * count;
}

struct http_call *http_start(struct http *http, const struct http_request *request)
{
    struct http_call *call = mem_alloc(1, sizeof *call);
    *call = (struct http_call){.http = http,
                               .easy = curl_easy_init(),
                               .request = *request,
                               .result.date_ms = UNKNOWN,
                               .patience = timer_new(http->loop, give_up, call)};
    if (!call->easy)
        mem_exhausted();
    char *url = mem_printf("http://localhost%s", request->path);
    curl_easy_setopt(call->easy, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(call->easy, CURLOPT_UNIX_SOCKET_PATH,
                     http->socket_path ? http->socket_path : "/dev/null");
    curl_easy_setopt(call->easy, CURLOPT_PROXY, "");
    curl_easy_setopt(call->easy, CURLOPT_NOSIGNAL, 1L);
    /* Connecting to the proxy is cheap, and idle connections would hold descriptors. */
    curl_easy_setopt(call->easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(call->easy, CURLOPT_USERAGENT, "coldwatch/" COLDWATCH_VERSION);
    curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->json) {
        curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, http->headers);
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->json);
    }
    curl_easy_setopt(call->easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(call->easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(call->easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(call->easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(call->easy, CURLOPT_WRITEDATA, call);
    curl_multi_add_handle(http->multi, call->easy);
    renew_patience(call);
    return call;
}

void http_add_escaped(struct strbuf *path, const char *before, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text ? text : "", 0);
    strbuf_printf(path, "%s%s", before, escaped ? escaped : "");
    curl_free(escaped);
}
