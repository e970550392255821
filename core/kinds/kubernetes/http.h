/* HTTP over a Unix socket, by libcurl on our loop. Calls follow the rule under "Lifetimes". */
#ifndef CW_KINDS_KUBERNETES_HTTP_H
#define CW_KINDS_KUBERNETES_HTTP_H
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#include "core/base/strbuf.h"

struct http;
struct http_call;

struct http_result {
    int status;       /* 0 if there was no answer. */
    bool is_whole;    /* The body came to its end. */
    const char *body; /* What did not go to `data`. */
    int64_t date_ms;  /* The server's wall clock, or UNKNOWN. */
};

struct http_request {
    const char *method; /* NULL for GET. */
    const char *path;
    const char *json;
    int patience_s; /* It fails after so long with nothing coming. 0: never. */
    void (*data)(void *context, const char *bytes,
                 size_t length); /* With status 200. May be NULL. */
    void (*done)(void *context, const struct http_result *result);
    void *context;
};

struct http *http_new(uv_loop_t *loop);
void http_free(struct http *http); /* Once its calls have ended, and not from their callbacks. */
void http_set_socket(struct http *http, const char *path);
const char *http_socket(const struct http *http);

struct http_call *http_start(struct http *http, const struct http_request *request);
void http_cancel(struct http_call **slot); /* Accepts a NULL call, and leaves one. */

void http_add_escaped(struct strbuf *path, const char *before, const char *text);

#endif
