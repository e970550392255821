#include "core/store/event_codec.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/model/per_service.h"
#include "core/store/event_shapes.h"

/* A few bytes of a recording can describe a GPU or a service, so their sum has a bound. */
enum { BASELINES_MAX_BYTES = 128 << 20, SERVICE_COST_BYTES = 4096 };
enum { TIME_BITS = 44 };

struct baselines {
    void *of_kind[EVENT_KIND_COUNT];
    size_t *total_bytes; /* The codec's, of which `bytes` are for these. */
    size_t bytes;
};

struct event_codec {
    struct per_service chained; /* Of struct baselines. */
    size_t removals;
    size_t bytes;
    struct baselines single; /* For the kinds that are not chained. */
};

struct event_codec *event_codec_new(void)
{
    return mem_alloc(1, sizeof(struct event_codec));
}

static void clear_baselines(void *record)
{
    struct baselines *baselines = record;
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        shape_free(&event_shapes[kind].shape, baselines->of_kind[kind]);
    if (baselines->total_bytes)
        *baselines->total_bytes -= baselines->bytes;
}

void event_codec_free(struct event_codec *codec)
{
    if (!codec)
        return;
    per_service_free(&codec->chained, clear_baselines);
    clear_baselines(&codec->single);
    free(codec);
}

static bool is_about_service(enum event_kind kind)
{
    return kind >= EVENT_SERVICE;
}

static void count_bytes(struct baselines *baselines, size_t more)
{
    baselines->bytes += more;
    *baselines->total_bytes += more;
}

static struct baselines *baselines_of(struct event_codec *codec, const struct event *event)
{
    struct service_id id = {event->kind == EVENT_CLOCK ? 0 : event->id.host,
                            is_about_service(event->kind) ? event->id.service : NO_SERVICE};
    struct baselines *baselines = per_service_get(&codec->chained, id, sizeof *baselines);
    baselines->total_bytes = &codec->bytes;
    if (!baselines->bytes)
        count_bytes(baselines, id.service == NO_SERVICE ? sizeof *baselines : SERVICE_COST_BYTES);
    return baselines;
}

static void *baseline_for(struct event_codec *codec, const struct event *event)
{
    const struct event_shape *shape = &event_shapes[event->kind];
    struct baselines *own = baselines_of(codec, event);
    void **slot = &(shape->chained ? own : &codec->single)->of_kind[event->kind];
    per_service_follow(&codec->chained, event, clear_baselines); /* A removal is not chained. */
    if (!shape->chained || !*slot) {
        shape_free(&shape->shape, *slot);
        *slot = shape_new(&shape->shape);
    }
    return *slot;
}

void event_codec_write(struct event_codec *codec, const struct event *event, struct strbuf *out)
{
    const struct event_shape *shape = &event_shapes[event->kind];
    strbuf_printf(out, "{\"t\":%" PRId64 ",\"e\":\"%s\"", event->at_ms, shape->name);
    if (event->kind != EVENT_CLOCK && event->id.host)
        strbuf_printf(out, ",\"h\":%zu", event->id.host);
    if (is_about_service(event->kind) && event->id.service)
        strbuf_printf(out, ",\"s\":%zu", event->id.service);
    shape_write(&shape->shape, event_payload(event), baseline_for(codec, event), out);
    strbuf_puts(out, "}\n");
}

static bool read_index(const cJSON *object, const char *key, size_t limit, size_t *index,
                       struct error *error)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    int64_t number = item ? shape_read_int(item) : 0;
    if (number < 0 || (size_t)number >= limit)
        return error_set(error, "\"%s\" is not a number from 0 to %zu", key, limit - 1);
    *index = (size_t)number;
    return true;
}

static bool read_event(struct event_codec *codec, const cJSON *object, struct event *event,
                       struct error *error)
{
    if (!read_index(object, "h", RECORDING_HOSTS_MAX + codec->removals, &event->id.host, error) ||
        !read_index(object, "s", RECORDING_SERVICES_MAX + codec->removals, &event->id.service,
                    error))
        return false;
    const struct event_shape *shape = &event_shapes[event->kind];
    void *baseline = baseline_for(codec, event);
    size_t bytes_before = shape_bytes(&shape->shape, baseline);
    if (!shape_read(&shape->shape, object, baseline, error))
        return false;
    if (shape->chained)
        count_bytes(baselines_of(codec, event),
                    shape_bytes(&shape->shape, baseline) - bytes_before);
    if (codec->bytes > BASELINES_MAX_BYTES)
        return error_set(error, "its fleet takes more than the limit of %d MiB to describe",
                         BASELINES_MAX_BYTES >> 20);
    event_set_payload(event, baseline);
    codec->removals += event_removes(event, event->id);
    return true;
}

static int64_t time_of(const cJSON *object)
{
    int64_t at_ms = shape_read_int(cJSON_GetObjectItemCaseSensitive(object, "t"));
    return is_known(at_ms) && llabs(at_ms) >> TIME_BITS ? UNKNOWN : at_ms;
}

enum decoded event_codec_read(struct event_codec *codec, const char *line, size_t length,
                              struct event *event, struct error *error)
{
    cJSON *object = cJSON_ParseWithLength(line, length);
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "e"));
    *event = (struct event){.at_ms = time_of(object)};
    enum decoded decoded = DECODED_UNKNOWN_KIND;
    if (!name || !is_known(event->at_ms)) {
        error_write(error, "it is not an event");
        decoded = DECODED_DAMAGE;
    }
    for (size_t kind = 0; kind < EVENT_KIND_COUNT && decoded == DECODED_UNKNOWN_KIND; kind++) {
        event->kind = (enum event_kind)kind;
        if (text_equal(name, event_shapes[kind].name))
            decoded = read_event(codec, object, event, error) ? DECODED_EVENT : DECODED_DAMAGE;
    }
    cJSON_Delete(object);
    return decoded;
}

int64_t event_codec_time(const char *line, size_t length)
{
    cJSON *object = cJSON_ParseWithLength(line, length);
    int64_t at_ms = time_of(object);
    cJSON_Delete(object);
    return at_ms;
}
