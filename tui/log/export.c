#include "tui/log/export.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void export_rows(const struct log_reader *reader, const struct log_row *rows, size_t count,
                 struct strbuf *out)
{
    const struct fleet *fleet = watch_fleet(reader->watch);
    for (size_t i = 0; i < count; i++) {
        const struct service *service = fleet_service(fleet, reader->buffers[rows[i].source].id);
        if (reader->buffer_count > 1 && service)
            strbuf_printf(out, "%s/%s: ", service->host->name, service->spec.name);
        strbuf_add(out, rows[i].line->text, rows[i].line->entry.length);
        strbuf_putc(out, '\n');
    }
}

bool export_save(const struct log_reader *reader, const char *path, size_t *lines,
                 struct error *error)
{
    FILE *file = fopen(path, "wx");
    if (!file)
        return error_set(error, "Cannot create %s: %s.", path, strerror(errno));
    struct digest digest = {0};
    struct digest_options options = reader->options;
    struct strbuf text = {0};
    options.raw = true;
    digest_build(&digest, reader->buffers, reader->buffer_count, &options, (struct line_ref){0});
    for (size_t i = 0; i < digest.count; i++) {
        strbuf_clear(&text);
        export_rows(reader, &digest.rows[i], 1, &text);
        fwrite(text.data, 1, text.length, file);
    }
    *lines = digest.count;
    strbuf_free(&text);
    free(digest.rows);
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        return error_set(error, "Cannot write all of %s: %s.", path, strerror(errno));
    return true;
}
