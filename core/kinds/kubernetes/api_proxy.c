#include "core/kinds/kubernetes/api_proxy.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/clock.h"
#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/os/private_folder.h"
#include "core/base/stderr_tail.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/engines/match/secrets.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/transport/child.h"

enum {
    ASK_EVERY_MS = 2500,
    ANSWER_WITHIN_S = 5,
    FIRST_ANSWER_WITHIN_S = 15, /* A login plugin may have work to do. */
    STDERR_WITHIN_MS = 50,
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 15000,
    NOTABLE_SKEW_MS = 2500, /* The Date header has whole seconds. */
    NOT_FOUND_STATUS = 127,
};

struct api_proxy {
    const struct placement *placement;
    struct api_access access;
    link_status_fn *changed;
    void *context;
    struct http *http;
    struct http_call *call;
    struct timer *timer;
    struct byte_stream *child;
    char *socket_path;
    struct strbuf errors;
    bool is_serving;
    bool is_up;
    int status; /* Of the last answer. */
    int64_t retry_ms;
    int64_t skew_ms;
};

void api_access_add_words(struct api_access access, struct names *words)
{
    names_add(words, "kubectl");
    if (access.kubeconfig)
        names_take(words, mem_printf("--kubeconfig=%s", access.kubeconfig));
    if (access.context)
        names_take(words, mem_printf("--context=%s", access.context));
}

static void stop(struct api_proxy *proxy)
{
    http_cancel(&proxy->call);
    byte_stream_drop(&proxy->child);
    private_socket_remove(proxy->socket_path);
    proxy->socket_path = NULL;
    http_set_socket(proxy->http, NULL);
    proxy->is_serving = proxy->is_up = false;
}

static void start(void *context);

/* Takes over the error. */
static void fail(struct api_proxy *proxy, enum link_failure failure, char *error)
{
    char *safe = secrets_safe_text(proxy->placement->options.profiles, error);
    proxy->retry_ms = clamp(proxy->retry_ms * 2, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    proxy->changed(proxy->context,
                   &(struct link_status){LINK_DOWN, failure, safe, proxy->retry_ms});
    stop(proxy);
    timer_call(proxy->timer, start, proxy->retry_ms);
    free(safe);
    free(error);
}

/* kubectl's last line, less the prefix of its logger. The caller frees it. */
static char *last_complaint(const struct api_proxy *proxy)
{
    static const char lead[] = "Error while proxying request: ";
    char *said = stderr_tail_summary(&proxy->errors), *rest = said;
    for (char *found; (found = strstr(rest, lead));)
        rest = found + strlen(lead);
    memmove(said, rest, strlen(rest) + 1);
    return said;
}

static void explain_no_answer(void *context)
{
    struct api_proxy *proxy = context;
    char *said = last_complaint(proxy);
    if (proxy->status == 401 || strstr(said, "getting credentials") ||
        strstr(said, "expired certificate"))
        fail(
            proxy, LINK_FAILURE_LOGIN,
            mem_printf(
                "the cluster does not accept your login, which may have expired%s%s: log in again, "
                "until `kubectl get pods` works",
                *said ? "; kubectl says " : "", said));
    else
        fail(proxy, proxy->is_up ? LINK_FAILURE_LOST : LINK_FAILURE_CONNECT,
             mem_printf("the API server does not answer%s%s: check the network to it, and that "
                        "`kubectl get pods` works",
                        *said ? "; kubectl says " : "", said));
    free(said);
}

static void ask(void *context);

static void take_answer(void *context, const struct http_result *result)
{
    struct api_proxy *proxy = context;
    proxy->call = NULL;
    proxy->status = result->status;
    if (!result->status || result->status == 401 || result->status >= 500) {
        timer_call(proxy->timer, explain_no_answer, STDERR_WITHIN_MS);
        return;
    }
    timer_call(proxy->timer, ask, ASK_EVERY_MS);
    if (proxy->is_up)
        return;
    int64_t skew_ms = is_known(result->date_ms) ? result->date_ms + 500 - clock_wall_ms() : 0;
    proxy->skew_ms = llabs(skew_ms) < NOTABLE_SKEW_MS ? 0 : skew_ms;
    proxy->is_up = true;
    proxy->retry_ms = 0;
    proxy->changed(proxy->context, &(struct link_status){.state = LINK_UP, .retry_in_ms = UNKNOWN});
}

static void ask(void *context)
{
    struct api_proxy *proxy = context;
    strbuf_clear(&proxy->errors);
    proxy->call = http_start(
        proxy->http,
        &(struct http_request){.path = "/api",
                               .patience_s = proxy->is_up ? ANSWER_WITHIN_S : FIRST_ANSWER_WITHIN_S,
                               .done = take_answer,
                               .context = proxy});
}

/* Its one line on stdout says that it serves. */
static void take_output(void *context, bool is_stderr, const char *bytes, size_t length)
{
    struct api_proxy *proxy = context;
    if (is_stderr)
        stderr_tail_add(&proxy->errors, bytes, length);
    else if (!proxy->is_serving)
        timer_call(proxy->timer, ask, 0);
    proxy->is_serving |= !is_stderr;
}

static void take_end(void *context, int status)
{
    struct api_proxy *proxy = context;
    char *said = last_complaint(proxy);
    if (status == NOT_FOUND_STATUS)
        fail(proxy, LINK_FAILURE_CONFIG,
             mem_strdup("kubectl was not found: install it, and put it on the PATH"));
    else if (proxy->is_serving)
        fail(proxy, LINK_FAILURE_LOST, mem_strdup("kubectl proxy has ended"));
    else
        fail(proxy, LINK_FAILURE_CONFIG,
             mem_printf("kubectl does not start (%s): check --kubeconfig and --context", said));
    free(said);
}

static void start(void *context)
{
    struct api_proxy *proxy = context;
    const struct placement_options *options = &proxy->placement->options;
    struct error error;
    if (!(proxy->socket_path = private_socket_path(&error))) {
        fail(proxy, LINK_FAILURE_CONFIG, mem_strdup(error.text));
        return;
    }
    struct names words = {0};
    names_add(&words, "/bin/sh");
    names_add(&words, "-c");
    names_add(&words, embedded_text("socket_server.sh"));
    names_add(&words, proxy->socket_path);
    api_access_add_words(proxy->access, &words);
    names_add(&words, "proxy");
    names_take(&words, mem_printf("--unix-socket=%s", proxy->socket_path));
    names_add(&words,
              "--reject-paths=^/api/.*/pods/.*/attach"); /* By default it refuses exec too. */
    names_take(&words, mem_printf("--reject-methods=^POST$,^PUT$,^PATCH$%s",
                                  options->readonly ? ",^DELETE$" : ""));
    const char **argv = child_argv(&words);
    strbuf_clear(&proxy->errors);
    http_set_socket(proxy->http, proxy->socket_path);
    proxy->child = child_start(transport_children(options->transport),
                               &(struct child_request){argv, .kill_on_close = true,
                                                       .events = {take_output, take_end, proxy}},
                               &error);
    free(argv);
    names_clear(&words);
    proxy->status = 0;
    if (proxy->child)
        timer_call(proxy->timer, explain_no_answer, FIRST_ANSWER_WITHIN_S * INT64_C(1000));
    else
        fail(proxy, LINK_FAILURE_CONFIG, mem_strdup(error.text));
}

struct api_proxy *api_proxy_open(const struct placement *placement, struct api_access access,
                                 link_status_fn *changed, void *context)
{
    struct api_proxy *proxy = mem_alloc(1, sizeof *proxy);
    *proxy = (struct api_proxy){.placement = placement,
                                .access = access,
                                .changed = changed,
                                .context = context,
                                .http = http_new(placement->options.loop),
                                .timer = timer_new(placement->options.loop, start, proxy)};
    timer_set(proxy->timer, 0, 0);
    return proxy;
}

void api_proxy_close(struct api_proxy *proxy)
{
    stop(proxy);
    http_free(proxy->http);
    timer_free(proxy->timer);
    strbuf_free(&proxy->errors);
    free(proxy);
}

void api_proxy_retry(struct api_proxy *proxy)
{
    if (!proxy->child)
        timer_call(proxy->timer, start, 0);
}

struct http *api_proxy_http(const struct api_proxy *proxy)
{
    return proxy->http;
}

int64_t api_proxy_local_ms(const struct api_proxy *proxy, int64_t wall_ms)
{
    int64_t age_ms = span_between(wall_ms, clock_wall_ms() + proxy->skew_ms);
    return is_known(wall_ms) ? placement_now(proxy->placement) - age_ms : UNKNOWN;
}
