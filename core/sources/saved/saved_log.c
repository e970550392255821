#include "core/sources/saved/saved_log.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/sources/saved/log_reader.h"

enum { LEFT_OUT_NAMED_MAX = 6 };

struct saved_log {
    const struct log_files *files;
    struct log_writers writers;
    bool is_readable;
};

static const char *container_of(const struct log_writer *writer)
{
    return writer->is_container ? strchr(writer->label, '/') : NULL;
}

/* A node may die before it shows an engine. A sidecar's error is not the server's, though. */
static bool is_node(const struct saved_log *log, const struct log_writer *writer)
{
    if (!log->is_readable || saved_node_shows_engine(writer->node))
        return log->is_readable;
    if (!saved_node_shows_error(writer->node) || log->files->may_be_other)
        return false;
    for (size_t i = 0; container_of(writer) && i < log->writers.count; i++)
        if (saved_node_shows_engine(log->writers.items[i].node) &&
            text_equal(container_of(&log->writers.items[i]), container_of(writer)))
            return true;
    return !writer->is_container;
}

/* A pod goes by its own name, unless several of its containers are nodes. */
static char *name_in_shared_file(const struct saved_log *log, const bool *kept, size_t index)
{
    const char *label = log->writers.items[index].label;
    size_t length = strcspn(label, "/");
    for (size_t i = 0; i < log->writers.count; i++)
        if (i != index && kept[i] && strncmp(label, log->writers.items[i].label, length + 1) == 0)
            return mem_strdup(label);
    return mem_strndup(label, length);
}

struct left_out {
    struct strbuf names;
    size_t count;
};

static void leave_out(struct left_out *left_out, const char *name)
{
    if (left_out->count++ < LEFT_OUT_NAMED_MAX)
        strbuf_printf(&left_out->names, "%s%s", left_out->names.length ? ", " : "", name);
}

/* With must_keep one node stays, even if it shows nothing: its status then says so. */
static void close_log(struct saved_log *log, bool must_keep, struct left_out *left_out)
{
    struct log_writers writers = log->writers;
    bool *kept = mem_alloc(writers.count, sizeof *kept);
    size_t kept_count = 0, fallback = 0;
    for (size_t i = writers.count; i-- > 0;) {
        kept_count += kept[i] = is_node(log, &writers.items[i]);
        fallback = saved_node_shows_error(writers.items[i].node) ? i : fallback;
    }
    kept[fallback] |= must_keep;
    if (!kept_count && !must_keep && log->is_readable && !log->files->may_be_other)
        leave_out(left_out, log->files->name);
    for (size_t i = 0; i < writers.count; i++) {
        char *name = kept[i] && writers.count > 1 ? name_in_shared_file(log, kept, i) : NULL;
        saved_node_close(writers.items[i].node, !kept[i] ? NULL : name ? name : log->files->name);
        if (!kept[i] && kept_count)
            leave_out(left_out, writers.items[i].label);
        free(name);
    }
    for (size_t i = 0; i < writers.count; i++)
        free(writers.items[i].label);
    free(writers.items);
    free(kept);
}

static void close_logs(struct saved_log *logs, size_t count, struct strbuf *notes)
{
    struct left_out left_out = {0};
    size_t fallback = 0;
    bool has_node = false;
    for (size_t i = count; i-- > 0;) {
        for (size_t w = 0; w < logs[i].writers.count; w++)
            has_node |= is_node(&logs[i], &logs[i].writers.items[w]);
        fallback = logs[i].is_readable && !logs[i].files->may_be_other ? i : fallback;
    }
    for (size_t i = 0; i < count; i++)
        close_log(&logs[i], !has_node && i == fallback, &left_out);
    if (left_out.count > LEFT_OUT_NAMED_MAX)
        strbuf_printf(&left_out.names, " and %zu more", left_out.count - LEFT_OUT_NAMED_MAX);
    if (left_out.count)
        strbuf_printf(notes, "Left out, for showing no known engine: %s.\n", left_out.names.data);
    strbuf_free(&left_out.names);
}

/* A file that was named must be readable. One in a folder is passed over, with a note. */
static bool read_logs(const struct source_context *context, const struct saved_options *options,
                      const struct log_file_list *list, struct error *error)
{
    struct saved_log *logs = mem_alloc(list->count, sizeof *logs);
    size_t count = 0, readable = 0, pairs = 0;
    bool good = true;
    for (; good && count < list->count; count++) {
        struct saved_log *log = &logs[count];
        struct service_spec spec = options->spec;
        log->files = &list->items[count];
        spec.name = log->files->paths[0];
        readable += log->is_readable =
            log_reader_read(context, &spec, log->files, &log->writers, error);
        pairs += log->files->paths[1] != NULL;
        good = log->is_readable || log->files->is_in_folder;
        if (!log->is_readable)
            strbuf_printf(options->notes, "Left out: %s\n", error->text);
    }
    if (pairs)
        strbuf_puts(options->notes, "Standard output and error were merged by their times. A "
                                    "line's number is that in its own file.\n");
    close_logs(logs, count, options->notes);
    free(logs);
    return good && readable;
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
    const struct saved_options *saved = options;
    struct log_file_list list = {0};
    bool good = log_files_find(saved->paths, saved->path_count, &list, error) &&
                read_logs(context, saved, &list, error);
    log_file_list_clear(&list);
    return good ? mem_copy(&(struct source){&ops}, 1, sizeof(struct source)) : NULL;
}
