/* Reads a node's files as text, in bounded memory. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/sources/saved/log_files.h"

enum { CHUNK_BYTES = 128 << 10, BLOCK_MAX_BYTES = 4 << 20, STAMP_WITHIN_BYTES = 120 };

struct text_file {
    const char *path;
    FILE *stream;
    struct encoding encoding;
    char *chunk;
    bool has_ended;
    /* For merging: text that was read, of which the bytes from `given` on are still to give. */
    struct strbuf text;
    size_t given;
    size_t block_length; /* Up to the end of the next line that has a time; 0 if not found yet. */
    char block_time[16];
};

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

/* The next piece, good until the next call; NULL if it cannot be read. */
static const char *read_piece(struct text_file *file, size_t *length, struct error *error)
{
    bool is_first = !file->stream;
    if (is_first) {
        file->stream = text_equal(file->path, "-") ? stdin : fopen(file->path, "rb");
        file->chunk = mem_resize(NULL, CHUNK_BYTES, 1);
    }
    *length = file->stream ? fread(file->chunk, 1, CHUNK_BYTES, file->stream) : 0;
    file->has_ended = *length < CHUNK_BYTES;
    const char *packer = is_first ? packer_of(file->chunk, *length) : NULL;
    if (!file->stream || ferror(file->stream))
        error_write(error, "cannot read %s: %s", file->path, strerror(errno));
    else if (packer)
        error_write(error,
                    "cannot read %s: it is not plain text; try: %s FILE | coldwatch explain -",
                    file->path, packer);
    else
        return *length ? encoding_decode(&file->encoding, file->chunk, length) : "";
    return NULL;
}

static bool read_alone(struct text_file *file, log_text_fn *take, void *context,
                       struct error *error)
{
    while (!file->has_ended) {
        size_t length;
        const char *text = read_piece(file, &length, error);
        if (!text)
            return false;
        if (length)
            take(context, 0, text, length);
    }
    return true;
}

/* Engines write the year or leave it out, so times are compared without it. */
static bool find_time(struct text_file *file, const struct pattern *stamp, const char *line,
                      size_t length)
{
    struct span span;
    if (!pattern_find(stamp, line, length < STAMP_WITHIN_BYTES ? length : STAMP_WITHIN_BYTES, 0) ||
        !pattern_group(stamp, 0, &span))
        return false;
    snprintf(file->block_time, sizeof file->block_time, "%.5s %.8s", line + span.start,
             line + span.start + 6);
    return true;
}

/* Lines with no time go with the next line that has one, and so come last if there is none. */
static bool find_block(struct text_file *file, const struct pattern *stamp, struct error *error)
{
    for (size_t length = 0; !file->block_length;) {
        const char *rest = strbuf_text(&file->text) + file->given;
        size_t available = file->text.length - file->given;
        const char *end = memchr(rest + length, '\n', available - length);
        if (end) {
            bool has_time = find_time(file, stamp, rest + length, (size_t)(end - rest) - length);
            length = (size_t)(end + 1 - rest);
            file->block_length = has_time ? length : 0;
        } else if (file->has_ended || available > BLOCK_MAX_BYTES) {
            text_copy(file->block_time, sizeof file->block_time, "later");
            file->block_length = available;
            break;
        } else {
            size_t piece_length;
            const char *piece = read_piece(file, &piece_length, error);
            if (!piece)
                return false;
            strbuf_drop_front(&file->text, file->given);
            strbuf_add(&file->text, piece, piece_length);
            file->given = 0;
        }
    }
    return true;
}

static bool read_merged(struct text_file files[2], log_text_fn *take, void *context,
                        struct error *error)
{
    struct pattern *stamp =
        pattern_new("\\d\\d-\\d\\d[ T]\\d\\d:\\d\\d:\\d\\d", PATTERN_PLAIN, error);
    bool good;
    while ((good = find_block(&files[0], stamp, error) && find_block(&files[1], stamp, error)) &&
           files[0].block_length + files[1].block_length) {
        size_t next =
            !files[0].block_length ||
            (files[1].block_length && strcmp(files[1].block_time, files[0].block_time) < 0);
        struct text_file *file = &files[next];
        take(context, next, file->text.data + file->given, file->block_length);
        file->given += file->block_length;
        file->block_length = 0;
    }
    pattern_free(stamp);
    return good;
}

bool log_files_read(const struct log_files *files, log_text_fn *take, void *context,
                    struct error *error)
{
    struct text_file both[2] = {{.path = files->paths[0]}, {.path = files->paths[1]}};
    bool good = files->paths[1] ? read_merged(both, take, context, error)
                                : read_alone(both, take, context, error);
    for (struct text_file *file = both; file < both + 2; file++) {
        if (file->stream && file->stream != stdin)
            fclose(file->stream);
        encoding_clear(&file->encoding);
        strbuf_free(&file->text);
        free(file->chunk);
    }
    return good;
}
