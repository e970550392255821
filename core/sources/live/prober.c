#include "core/sources/live/prober.h"

#include <cJSON.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/model/per_service.h"

enum {
    PAUSE_MS = 2000,
    PAUSE_WHILE_WELL_MS = 5000,
    PAUSE_WHILE_UNAVAILABLE_MS = 30000,
    ANSWER_WITHIN_MS = 25000, /* SGLang's own health check allows a busy engine 20 s. */
    SCRIPT_MARGIN_MS = 10000,
};

struct prober {
    const struct source_context *context;
    struct event_sink sink;
    struct per_service records;
};

struct record {
    struct cancellation in_flight; /* Zeroed while no request is. */
    enum probe_mode mode;
    uint64_t run_serial;
    int64_t next_ms;
};

struct request {
    struct prober *prober;
    struct record *record;
    const struct service *service;
    enum probe_mode mode;
    char what[160]; /* "GET /health" */
};

struct prober *prober_new(const struct source_context *context, struct event_sink sink)
{
    struct prober *prober = mem_alloc(1, sizeof *prober);
    *prober = (struct prober){.context = context, .sink = sink};
    return prober;
}

static void cancel_probe(void *record)
{
    struct cancellation in_flight = ((struct record *)record)->in_flight;
    if (in_flight.cancel)
        in_flight.cancel(in_flight.work);
}

void prober_follow(struct prober *prober, const struct event *event)
{
    per_service_follow(&prober->records, event, cancel_probe);
}

void prober_free(struct prober *prober)
{
    per_service_free(&prober->records, cancel_probe);
    free(prober);
}

static enum probe_outcome interpret(const struct request *request, const char *answer,
                                    struct strbuf *detail)
{
    int64_t status = text_to_int(answer);
    strbuf_printf(detail, "%s: ", request->what);
    if (text_equal(answer, "refused")) {
        strbuf_puts(detail, "the connection was refused");
        return PROBE_NOT_READY;
    }
    if (text_equal(answer, "timeout")) {
        strbuf_printf(detail, "no answer in %s", format_span(ANSWER_WITHIN_MS).text);
        return PROBE_FAILED;
    }
    if (!is_known(status)) {
        strbuf_printf(detail, "%.200s", answer + (*answer == '!'));
        return PROBE_UNAVAILABLE;
    }
    strbuf_printf(detail, "HTTP %s", answer);
    if (status == 401 || status == 403) {
        strbuf_puts(detail, "; set api_key_env to the variable that holds its key");
        return PROBE_UNAVAILABLE;
    }
    /* A server with no profile need not know the path: that it answers is all that we can learn. */
    if (status < 300 || (status < 500 && !request->service->run->summary->engine))
        return PROBE_PASSED;
    if (status < 500)
        return PROBE_UNAVAILABLE; /* Our request was wrong, which says nothing of its health. */
    return status == 503 ? PROBE_NOT_READY : PROBE_FAILED;
}

static void on_answer(void *state, const struct remote_script_result *result)
{
    const struct request *request = state;
    struct record *record = request->record;
    const struct run *run = request->service->run;
    int64_t now_ms = clock_now_ms(request->prober->context->loop);
    record->in_flight = (struct cancellation){0};
    record->next_ms = now_ms + PAUSE_MS;
    if (result->end == COMMAND_LOST || run->serial != record->run_serial)
        return;
    struct strbuf detail = {0};
    const char *answer = result->end == COMMAND_TIMED_OUT ? "!the host is slow" : result->output;
    enum probe_outcome outcome = interpret(request, answer, &detail);
    if (outcome == PROBE_PASSED || outcome == PROBE_UNAVAILABLE)
        record->next_ms =
            now_ms + (outcome == PROBE_PASSED ? PAUSE_WHILE_WELL_MS : PAUSE_WHILE_UNAVAILABLE_MS);
    event_send(request->prober->sink, &(struct event){
                                          .kind = EVENT_PROBE,
                                          .at_ms = now_ms,
                                          .id = request->service->id,
                                          .probe = {run->id, request->mode, outcome, detail.data},
                                      });
    strbuf_free(&detail);
}

/* A completion would make a server that loads its models on demand load one, and evict another. */
static bool asks_for_completion(const struct service_status *status)
{
    return status->probe_wanted == PROBE_COMPLETION && status->engine &&
           !summary_fact(status->service->run->summary, "loads_on_demand");
}

static const char *path_for(const struct service_status *status)
{
    const struct engine *engine = status->engine;
    const char *path = NULL;
    if (asks_for_completion(status))
        path = engine->completion_path;
    if (engine && !path && status->service->spec.probe == PROBE_AUTO)
        path = engine->ready_path;
    if (engine && !path)
        path = engine->health_path;
    return path ? path : "/health";
}

/* A server that is bound to one address does not answer on loopback. */
static void add_address(struct strbuf *url, const struct host *host, int port)
{
    const char *address = "127.0.0.1";
    for (size_t i = 0; i < host->socket_count; i++) {
        const struct socket_sample *socket = &host->sockets[i];
        if (socket->state != SOCKET_LISTENING || socket->port != port)
            continue;
        if (text_equal(socket->address, "0.0.0.0") || text_equal(socket->address, "127.0.0.1")) {
            address = "127.0.0.1";
            break;
        }
        address = text_equal(socket->address, "::") ? "::1" : socket->address;
    }
    strbuf_printf(url, strchr(address, ':') ? "[%s]:%d" : "%s:%d", address, port);
}

static const char *served_model(const struct summary *summary)
{
    const struct setting *name = summary_fact(summary, "served_model_name");
    if (!name)
        name = summary_fact(summary, "model");
    return name ? name->value : "default";
}

static void add_completion_body(struct strbuf *body, const struct service_status *status)
{
    static const char slot[] = "{model}";
    const char *form = status->engine->completion_body;
    const char *place = strstr(form, slot);
    if (!place) {
        strbuf_puts(body, form);
        return;
    }
    cJSON *model = cJSON_CreateString(served_model(status->service->run->summary));
    char *quoted = cJSON_PrintUnformatted(model);
    strbuf_printf(body, "%.*s%.*s%s", (int)(place - form), form, (int)strlen(quoted) - 2,
                  quoted + 1, place + strlen(slot));
    cJSON_free(quoted);
    cJSON_Delete(model);
}

static void send_request(struct request *request, struct remote remote,
                         const struct service_status *status)
{
    const struct service *service = status->service;
    const char *key_name = service->spec.api_key_env;
    struct port_route route = parts_route(&collector_service(remote.collector, remote.index)->parts,
                                          service_port(service));
    struct strbuf url = {0};
    struct strbuf body = {0};
    struct strbuf settings = {0};
    strbuf_puts(&url, "http://");
    add_address(&url, service->host, route.port);
    strbuf_puts(&url, path_for(status));
    if (asks_for_completion(status) && status->engine->completion_body)
        add_completion_body(&body, status);
    snprintf(request->what, sizeof request->what, "%s %s", body.length ? "POST" : "GET",
             path_for(status));
    remote_set(&settings, "url", url.data);
    remote_set(&settings, "body", body.data);
    remote_set(&settings, "key_name", key_name);
    remote_set(&settings, "key", key_name ? getenv(key_name) : NULL);
    strbuf_printf(&settings, "container_pid=%d\n", (int)route.hiding_pid);
    remote_set(&settings, "container_address", route.address);
    remote_set(&settings, "gateway", route.gateway);
    strbuf_printf(&settings, "seconds=%d\n", ANSWER_WITHIN_MS / 1000);
    request->record->in_flight =
        remote_script_run(remote, &(struct remote_script){
                                      .script = "probe.sh",
                                      .settings = settings.data,
                                      .needs_pids = key_name != NULL,
                                      .timeout_ms = ANSWER_WITHIN_MS + SCRIPT_MARGIN_MS,
                                      .done = on_answer,
                                      .state = request,
                                  });
    strbuf_free(&settings);
    strbuf_free(&body);
    strbuf_free(&url);
}

void prober_consider(struct prober *prober, struct remote remote,
                     const struct service_status *status, int64_t now_ms)
{
    const struct service *service = status->service;
    if (status->probe_wanted != PROBE_HEALTH && status->probe_wanted != PROBE_COMPLETION)
        return;
    struct record *record = per_service_get(&prober->records, service->id, sizeof *record);
    bool is_first =
        record->run_serial != service->run->serial || record->mode != status->probe_wanted;
    if (record->in_flight.cancel || (now_ms < record->next_ms && !is_first))
        return;
    record->mode = status->probe_wanted;
    record->run_serial = service->run->serial;
    if (!remote.collector) {
        record->next_ms = now_ms + PAUSE_WHILE_UNAVAILABLE_MS;
        event_send(prober->sink,
                   &(struct event){.kind = EVENT_PROBE,
                                   .at_ms = now_ms,
                                   .id = service->id,
                                   .probe = {service->run->id, record->mode, PROBE_UNAVAILABLE,
                                             "no command can be run beside it"}});
        return;
    }
    struct request *request = mem_alloc(1, sizeof *request);
    *request = (struct request){prober, record, service, status->probe_wanted, ""};
    send_request(request, remote, status);
}
