#include "core/watch/requests.h"

#include "core/base/mem.h"

struct watch_request {
    LIST_ENTRY(watch_request) link;
    struct service_id id;
    struct cancellation cancellation;
    control_fn *controlled; /* One of these three is set. */
    log_page_fn *fetched;
    stack_text_fn *dumped;
    void *context;
};

static struct watch_request end_request(struct watch_request *request)
{
    struct watch_request ended = *request;
    LIST_REMOVE(request, link);
    free(request);
    return ended;
}

static void on_controlled(void *context, const struct control_result *result)
{
    struct watch_request request = end_request(context);
    request.controlled(request.context, result);
}

static void on_fetched(void *context, const struct log_page *page)
{
    struct watch_request request = end_request(context);
    request.fetched(request.context, page);
}

static void on_dumped(void *context, const struct stack_text *stacks)
{
    struct watch_request request = end_request(context);
    request.dumped(request.context, stacks);
}

void requests_fail_removed(struct watch_requests *requests, const struct event *removal)
{
    static const char why[] = "the service was removed";
    for (struct watch_request *request = LIST_FIRST(requests); request;) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that LIST_REMOVE moves the head. */
        if (!event_removes(removal, request->id)) {
            request = LIST_NEXT(request, link);
            continue;
        }
        request->cancellation.cancel(request->cancellation.work);
        if (request->controlled)
            on_controlled(request, &(struct control_result){CONTROL_UNCERTAIN, why});
        else if (request->fetched)
            on_fetched(request, &(struct log_page){.error = why});
        else
            on_dumped(request, &(struct stack_text){.error = why});
        request = LIST_FIRST(requests); /* The callback may have cancelled others. */
    }
}

/* Lists a copy of the request. */
static struct watch_request *add_request(struct watch *watch, struct watch_request wanted)
{
    struct watch_request *request = mem_copy(&wanted, 1, sizeof wanted);
    LIST_INSERT_HEAD(watch_requests(watch), request, link);
    return request;
}

struct watch_request *watch_control(struct watch *watch, struct service_id id,
                                    enum action_verb verb, control_fn *done, void *context)
{
    const struct service *service = fleet_service(watch_fleet(watch), id);
    struct source *source = watch_owner_of(watch, id.host);
    if (!service || !source->ops->control)
        return NULL;
    struct watch_request *request = add_request(
        watch, (struct watch_request){.id = id, .controlled = done, .context = context});
    request->cancellation = source->ops->control(source, service, verb, on_controlled, request);
    return request;
}

struct watch_request *watch_fetch_log(struct watch *watch, struct service_id id,
                                      const struct log_request *wanted, log_page_fn *done,
                                      void *context)
{
    const struct service *service = fleet_service(watch_fleet(watch), id);
    struct source *source = watch_owner_of(watch, id.host);
    if (!service || !source->ops->fetch_log)
        return NULL;
    struct watch_request *request =
        add_request(watch, (struct watch_request){.id = id, .fetched = done, .context = context});
    request->cancellation = source->ops->fetch_log(source, service, wanted, on_fetched, request);
    return request;
}

struct watch_request *watch_dump_stacks(struct watch *watch, struct service_id id,
                                        stack_text_fn *done, void *context)
{
    const struct service *service = fleet_service(watch_fleet(watch), id);
    struct source *source = watch_owner_of(watch, id.host);
    if (!service || !source->ops->dump_stacks)
        return NULL;
    struct watch_request *request =
        add_request(watch, (struct watch_request){.id = id, .dumped = done, .context = context});
    request->cancellation = source->ops->dump_stacks(source, service, on_dumped, request);
    return request;
}

void watch_cancel(struct watch_request *request)
{
    if (!request)
        return;
    struct cancellation cancellation = end_request(request).cancellation;
    cancellation.cancel(cancellation.work);
}

void requests_cancel_all(struct watch_requests *requests)
{
    for (struct watch_request *open = LIST_FIRST(requests), *next; open; open = next) {
        next = LIST_NEXT(open, link);
        watch_cancel(open);
    }
}
