#include "core/sources/saved/saved_log.h"

#include <errno.h>
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"
#include "core/logtext/line_splitter.h"
#include "core/sources/saved/envelope.h"
#include "core/sources/saved/records.h"

enum { CHUNK_BYTES = 128 << 10, NAME_SIZE = 256 };

/* Most of a long log is routine, and only the last of each stretch of that is read in full. */
enum { HELD_LINES = 128, HELD_LINE_BYTES = 4096 };

struct held_line {
    struct strbuf text;
    struct log_line line;
};

struct reader {
    const struct source_context *context;
    const struct service *service;
    struct service_id id;
    int64_t line_count;
    struct records records;
    struct line_splitter splitter;
    struct envelopes *envelopes;
    struct secrets_state secrets;
    int64_t at_ms; /* These three are the current row's; a redraw has no envelope of its own. */
    enum log_origin origin;
    bool is_foreign;
    char chosen[NAME_SIZE]; /* The first source that showed an engine. */
    char source[NAME_SIZE];
    struct held_line held[HELD_LINES];
    size_t held_count;
};

static void send_event(const struct reader *reader, struct event event)
{
    event.id = reader->id;
    event_send(reader->context->sink, &event);
}

static void open_envelope(struct reader *reader, struct strbuf *text)
{
    struct envelope envelope = envelopes_open(reader->envelopes, strbuf_text(text), text->length);
    reader->origin = envelope.from_manager ? LOG_FROM_MANAGER : LOG_FROM_SERVICE;
    reader->at_ms = envelope.at_ms;
    reader->is_foreign = false;
    if (envelope.length == 0)
        return;
    size_t length = envelope.source.length < NAME_SIZE ? envelope.source.length : NAME_SIZE - 1;
    memcpy(reader->source, text->data + envelope.source.start, length);
    reader->source[length] = '\0';
    reader->is_foreign =
        *reader->chosen && *reader->source && strcmp(reader->source, reader->chosen) != 0;
    if (reader->is_foreign)
        send_event(reader, (struct event){EVENT_HOST, .host.name = reader->chosen});
    strbuf_drop_front(text, envelope.length);
}

static void feed(struct reader *reader, struct strbuf *text, struct log_line line)
{
    secrets_mask(reader->context->profiles, &reader->secrets, text);
    line.text = strbuf_text(text);
    line.length = text->length;
    send_event(reader, (struct event){EVENT_LOG, .log = line});
}

static void feed_held(struct reader *reader)
{
    size_t first = reader->held_count > HELD_LINES ? reader->held_count - HELD_LINES : 0;
    for (size_t i = first; i < reader->held_count; i++)
        feed(reader, &reader->held[i % HELD_LINES].text, reader->held[i % HELD_LINES].line);
    reader->held_count = 0;
}

static void take_line(void *context, const struct split_line *split)
{
    struct reader *reader = context;
    struct strbuf *text = split->text;
    if (!split->redraw) {
        reader->line_count++;
        if (reader->records.format == RECORDS_NONE)
            open_envelope(reader, text);
    }
    if (reader->is_foreign)
        return;
    struct log_line line = {
        .origin = reader->origin,
        .redraw = split->redraw,
        .written_ms = reader->at_ms,
        .wall_ms = UNKNOWN,
        .position = reader->line_count,
    };
    if (text->length <= HELD_LINE_BYTES &&
        log_parser_is_routine(reader->service->run->parser, strbuf_text(text), text->length)) {
        struct held_line *held = &reader->held[reader->held_count++ % HELD_LINES];
        held->line = line;
        strbuf_clear(&held->text);
        strbuf_add(&held->text, strbuf_text(text), text->length);
        return;
    }
    feed_held(reader);
    feed(reader, text, line);
    if (*reader->source && !*reader->chosen) {
        const struct summary *summary = reader->service->run->summary;
        if (summary->engine && (!reader->service->spec.engine || summary->fact_count > 0))
            memcpy(reader->chosen, reader->source, sizeof reader->chosen);
    }
}

static void take_record(void *context, const struct record *record)
{
    struct reader *reader = context;
    reader->at_ms = record->at_ms;
    reader->origin = record->from_manager ? LOG_FROM_MANAGER : LOG_FROM_SERVICE;
    line_splitter_feed(&reader->splitter, record->message.data, record->message.length);
    if (!record->goes_on)
        line_splitter_feed(&reader->splitter, "\n", 1);
}

static const char *packer_of(const char *head, size_t length)
{
    static const struct {
        const char *magic;
        const char *command;
    } packers[] = {
        {"\x1f\x8b", "zcat"},       {"\x28\xb5\x2f\xfd", "zstdcat"},
        {"\3757zXZ", "xzcat"},      {"BZh91AY", "bzcat"},
        {"PK\x03\x04", "unzip -p"}, {"LPKSHHRH", "journalctl --all --file"},
    };
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (length >= strlen(packers[i].magic) &&
            memcmp(head, packers[i].magic, strlen(packers[i].magic)) == 0)
            return packers[i].command;
    return NULL;
}

static void take_text(struct reader *reader, const char *text, size_t length, bool first)
{
    if (first)
        reader->records.format = records_detect(text, length);
    if (reader->records.format == RECORDS_NONE)
        line_splitter_feed(&reader->splitter, text, length);
    else
        records_feed(&reader->records, text, length);
}

static bool read_all(struct reader *reader, FILE *file, char *chunk, struct error *error)
{
    struct encoding encoding = {0};
    size_t length;
    for (bool first = true; (length = fread(chunk, 1, CHUNK_BYTES, file)) > 0; first = false) {
        const char *packer = first ? packer_of(chunk, length) : NULL;
        if (packer)
            return error_set(error, "it is not plain text; try: %s FILE | coldwatch explain -",
                             packer);
        size_t text_length = length;
        const char *text = encoding_decode(&encoding, chunk, &text_length);
        take_text(reader, text, text_length, first);
        if (length < CHUNK_BYTES)
            break;
    }
    bool good = !ferror(file) || error_set(error, "%s", strerror(errno));
    encoding_clear(&encoding);
    return good;
}

static void declare(struct reader *reader, struct service_spec spec)
{
    const struct source_context *context = reader->context;
    struct strbuf name = {0};
    text_clean(&name, spec.name, strlen(spec.name));
    spec.name = strbuf_take(&name);
    reader->id.host = context->next_host_id(context->sink.context);
    send_event(reader, (struct event){EVENT_HOST, .host.name = spec.name});
    send_event(reader, (struct event){EVENT_LINK, .link.state = LINK_UP});
    send_event(reader, (struct event){EVENT_SERVICE, .service = &spec});
    reader->service = fleet_service(context->model(context->sink.context), reader->id);
    struct unit_state unit = reader->service->run->unit;
    unit.activity = UNIT_UNOBSERVED;
    unit.run_id = "saved";
    unit.is_saved = true;
    send_event(reader, (struct event){EVENT_UNIT, .unit = unit});
    free(spec.name);
}

static int64_t no_time(const struct source *source)
{
    (void)source;
    return 0;
}

static void close_source(struct source *source)
{
    free(source);
}

struct source *saved_open(const struct source_context *context, const void *options,
                          struct error *error)
{
    static const struct source_ops ops = {.close = close_source, .now = no_time};
    const struct service_spec *spec = options;
    FILE *file = text_equal(spec->name, "-") ? stdin : fopen(spec->name, "rb");
    if (!file) {
        error_write(error, "cannot read %s: %s", spec->name, strerror(errno));
        return NULL;
    }
    struct reader reader = {
        .context = context,
        .records = {.take = take_record, .context = &reader},
        .splitter = {.take = take_line, .context = &reader},
        .envelopes = envelopes_new(),
        .at_ms = UNKNOWN,
    };
    declare(&reader, *spec);
    char *chunk = mem_resize(NULL, CHUNK_BYTES, 1);
    struct error reason;
    bool good = read_all(&reader, file, chunk, &reason) ||
                error_set(error, "cannot read %s: %s", spec->name, reason.text);
    free(chunk);
    if (file != stdin)
        fclose(file);
    if (reader.records.format != RECORDS_NONE)
        records_finish(&reader.records);
    line_splitter_finish(&reader.splitter);
    line_splitter_clear(&reader.splitter);
    feed_held(&reader);
    for (size_t i = 0; i < HELD_LINES; i++)
        strbuf_free(&reader.held[i].text);
    envelopes_free(reader.envelopes);
    send_event(&reader, (struct event){.kind = EVENT_LOG_ACCESS});
    return good ? mem_copy(&(struct source){&ops}, 1, sizeof(struct source)) : NULL;
}
