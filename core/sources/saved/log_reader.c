#include "core/sources/saved/log_reader.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/logtext/line_splitter.h"
#include "core/sources/saved/envelope.h"
#include "core/sources/saved/records.h"
#include "core/sources/saved/task_labels.h"

struct stream {
    struct log_reader *reader;
    struct records records;
    struct line_splitter splitter;
    struct task_labels *tasks; /* Set for the output of srun --label. */
    int64_t line_number;
    /* These are the current row's; a redraw has no envelope of its own. */
    int64_t at_ms;
    enum log_origin origin;
    size_t writer;
};

struct log_reader {
    const struct source_context *context;
    const struct service_spec *spec;
    struct log_writers writers;
    struct envelopes *envelopes;
    struct stream streams[2];
    bool is_plain; /* Lines with no label have shown an engine, so labels mean nothing here. */
    bool has_too_many;
};

static void add_writer(struct log_reader *reader)
{
    ARRAY_PUSH(reader->writers.items, reader->writers.count)->node =
        saved_node_new(reader->context, reader->spec);
}

static bool has_label(const struct log_writer *writer, const char *label, size_t length)
{
    return writer->label && strncmp(writer->label, label, length) == 0 && !writer->label[length];
}

/* The lines before the first label go with that label's. */
static void choose_labelled(struct stream *stream, const char *label, size_t length,
                            bool is_container)
{
    struct log_reader *reader = stream->reader;
    struct log_writers *writers = &reader->writers;
    if (reader->is_plain || has_label(&writers->items[stream->writer], label, length))
        return;
    size_t found = 0;
    while (found < writers->count && writers->items[found].label &&
           !has_label(&writers->items[found], label, length))
        found++;
    reader->has_too_many |= found == SAVED_NODES_MAX;
    if (found == SAVED_NODES_MAX)
        return;
    if (found == writers->count)
        add_writer(reader);
    if (!writers->items[found].label)
        writers->items[found] = (struct log_writer){.node = writers->items[found].node,
                                                    .label = mem_strndup(label, length),
                                                    .is_container = is_container};
    stream->writer = found;
}

/* A journal's line with no label continues the one before. Compose begins its own with a name. */
static void choose_unlabelled(struct stream *stream, const char *text)
{
    const struct log_writers *writers = &stream->reader->writers;
    if (writers->count == 1 || !writers->items[stream->writer].is_container)
        return;
    stream->writer = 0;
    for (size_t i = writers->count; i-- > 0;) {
        if (has_label(&writers->items[i], text, strcspn(text, " "))) {
            stream->writer = i;
            return;
        }
        if (saved_node_shows_engine(writers->items[i].node))
            stream->writer = i;
    }
}

static void open_envelope(struct stream *stream, struct strbuf *text)
{
    struct log_reader *reader = stream->reader;
    struct envelope envelope = envelopes_open(reader->envelopes, strbuf_text(text), text->length);
    stream->origin = envelope.from_manager ? LOG_FROM_MANAGER : LOG_FROM_SERVICE;
    stream->at_ms = envelope.at_ms;
    if (envelope.source.length && !stream->tasks) {
        reader->is_plain |=
            !reader->writers.items->label && saved_node_shows_engine(reader->writers.items->node);
        choose_labelled(stream, text->data + envelope.source.start, envelope.source.length,
                        envelope.is_container);
    } else {
        choose_unlabelled(stream, strbuf_text(text));
    }
    if (envelope.length)
        strbuf_drop_front(text, envelope.length);
}

static void take_line(void *context, const struct split_line *split)
{
    struct stream *stream = context;
    if (!split->redraw && stream->records.format == RECORDS_NONE)
        open_envelope(stream, split->text);
    struct log_writer *writer = &stream->reader->writers.items[stream->writer];
    writer->line_count += !split->redraw;
    stream->line_number += !split->redraw && !stream->tasks;
    saved_node_add_line(writer->node, split->text,
                        (struct log_line){.origin = stream->origin,
                                          .redraw = split->redraw,
                                          .written_ms = stream->at_ms,
                                          .wall_ms = UNKNOWN,
                                          .position = stream->line_number});
}

static void take_record(void *context, const struct record *record)
{
    struct stream *stream = context;
    stream->at_ms = record->at_ms;
    stream->origin = record->from_manager ? LOG_FROM_MANAGER : LOG_FROM_SERVICE;
    if (*record->host)
        choose_labelled(stream, record->host, strlen(record->host), false);
    line_splitter_feed(&stream->splitter, record->message.data, record->message.length);
    if (!record->goes_on)
        line_splitter_feed(&stream->splitter, "\n", 1);
}

static void take_task_line(void *context, int task, int64_t line_number, const struct strbuf *line)
{
    struct stream *stream = context;
    char label[16];
    choose_labelled(stream, label, (size_t)snprintf(label, sizeof label, "%d", task), false);
    stream->line_number = line_number;
    line_splitter_feed(&stream->splitter, line->data, line->length);
}

static void take_text(void *context, size_t file, const char *text, size_t length)
{
    struct log_reader *reader = context;
    struct stream *stream = &reader->streams[file];
    if (!stream->reader) {
        *stream = (struct stream){
            .reader = reader,
            .records = {records_detect(text, length), take_record, stream, .pending = {0}},
            .splitter = {.take = take_line, .context = stream},
            .tasks =
                task_labels_seen(text, length) ? task_labels_new(take_task_line, stream) : NULL,
            .at_ms = UNKNOWN};
    }
    if (stream->tasks)
        task_labels_feed(stream->tasks, text, length);
    else if (stream->records.format != RECORDS_NONE)
        records_feed(&stream->records, text, length);
    else
        line_splitter_feed(&stream->splitter, text, length);
}

bool log_reader_read(const struct source_context *context, const struct service_spec *spec,
                     const struct log_files *files, struct log_writers *writers,
                     struct error *error)
{
    struct log_reader reader = {.context = context, .spec = spec, .envelopes = envelopes_new()};
    add_writer(&reader);
    bool good = log_files_read(files, take_text, &reader, error);
    for (struct stream *stream = reader.streams; stream < reader.streams + 2; stream++) {
        if (!stream->reader)
            continue;
        if (stream->tasks)
            task_labels_finish(stream->tasks);
        if (stream->records.format != RECORDS_NONE)
            records_finish(&stream->records);
        line_splitter_finish(&stream->splitter);
        line_splitter_clear(&stream->splitter);
    }
    envelopes_free(reader.envelopes);
    *writers = reader.writers;
    for (size_t i = 0; i < writers->count; i++)
        saved_node_end(writers->items[i].node, writers->items[i].line_count);
    return good && (!reader.has_too_many ||
                    error_set(error, "%s has lines of more than the limit of 1,024 nodes",
                              files->paths[0]));
}
