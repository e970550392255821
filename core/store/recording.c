#include "core/store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/store/event_codec.h"
#include "core/store/shape.h"

enum { CHUNK_BYTES = 64 << 10 };

struct recording {
    char *path;
    int descriptor;
    off_t offset; /* Of the byte after the buffer. */
    struct strbuf buffer;
    size_t consumed;
    size_t line_number;
    struct event_codec *codec;
    struct event next;
    bool has_next;
    int64_t begin_ms;
    int64_t last_ms; /* Of the newest event read. */
    int64_t end_ms;
    char *flaw;
};

static void set_flaw(struct recording *recording, const char *what)
{
    free(recording->flaw);
    recording->flaw =
        mem_printf("%s ends early, at line %zu: %s", recording->path, recording->line_number, what);
}

static ssize_t read_chunk(struct recording *recording)
{
    char chunk[CHUNK_BYTES];
    ssize_t length = pread(recording->descriptor, chunk, sizeof chunk, recording->offset);
    if (length > 0) {
        strbuf_add(&recording->buffer, chunk, (size_t)length);
        recording->offset += length;
    }
    return length;
}

/* NULL at the end. A line counts only with its line break. */
static const char *read_line(struct recording *recording, size_t *length)
{
    struct strbuf *buffer = &recording->buffer;
    recording->line_number++;
    for (;;) {
        const char *line = strbuf_text(buffer) + recording->consumed;
        const char *end = memchr(line, '\n', buffer->length - recording->consumed);
        if (end) {
            *length = (size_t)(end - line);
            recording->consumed += *length + 1;
            return line;
        }
        strbuf_drop_front(buffer, recording->consumed);
        recording->consumed = 0;
        if (buffer->length > RECORDING_LINE_MAX_BYTES) {
            set_flaw(recording, "the line is longer than the limit of 4 MiB");
            return NULL;
        }
        ssize_t got = read_chunk(recording);
        if (got < 0 || (got == 0 && buffer->length))
            set_flaw(recording, got < 0 ? strerror(errno) : "it was cut short");
        if (got <= 0)
            return NULL;
    }
}

void recording_step(struct recording *recording)
{
    enum decoded decoded = DECODED_UNKNOWN_KIND;
    struct error error;
    size_t length = 0;
    const char *line = NULL;
    while (decoded == DECODED_UNKNOWN_KIND && (line = read_line(recording, &length)))
        if (strspn(line, " \t\r") < length)
            decoded = event_codec_read(recording->codec, line, length, &recording->next, &error);
    if (decoded == DECODED_DAMAGE)
        set_flaw(recording, error.text);
    recording->has_next = decoded == DECODED_EVENT;
    if (recording->has_next) {
        if (recording->next.at_ms < recording->last_ms)
            recording->next.at_ms = recording->last_ms;
        recording->last_ms = recording->next.at_ms;
    }
    if (!recording->has_next || recording->last_ms > recording->end_ms)
        recording->end_ms = recording->last_ms;
}

/* Gives the header's version, or UNKNOWN. */
static int64_t restart(struct recording *recording)
{
    event_codec_free(recording->codec);
    recording->codec = event_codec_new();
    strbuf_clear(&recording->buffer);
    recording->offset = 0;
    recording->consumed = 0;
    recording->line_number = 0;
    recording->last_ms = UNKNOWN;
    size_t length = 0;
    const char *line = read_line(recording, &length);
    cJSON *header = line ? cJSON_ParseWithLength(line, length) : NULL;
    const char *format = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(header, "format"));
    int64_t version = text_equal(format, RECORDING_FORMAT)
                          ? shape_read_int(cJSON_GetObjectItemCaseSensitive(header, "version"))
                          : UNKNOWN;
    cJSON_Delete(header);
    return version;
}

void recording_rewind(struct recording *recording)
{
    restart(recording);
    mem_set_string(&recording->flaw, NULL);
    recording_step(recording);
}

/* From the last whole line, so that opening takes no pass over the file. */
static int64_t find_end_ms(struct recording *recording, off_t size)
{
    int64_t end_ms = UNKNOWN;
    for (off_t tail = 4096; !is_known(end_ms) && tail <= 4 * RECORDING_LINE_MAX_BYTES; tail *= 8) {
        strbuf_clear(&recording->buffer);
        recording->consumed = 0;
        recording->offset = size > tail ? size - tail : 0;
        size_t length = 0;
        for (const char *line; (line = read_line(recording, &length));) {
            int64_t at_ms = event_codec_time(line, length);
            end_ms = is_known(at_ms) ? at_ms : end_ms;
        }
    }
    return end_ms;
}

static bool begin(struct recording *recording, struct error *error)
{
    const char *path = recording->path;
    struct stat status;
    if (recording->descriptor < 0 || fstat(recording->descriptor, &status) != 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error,
                         "%s is not a regular file; a recording is read more than once, so "
                         "save it to one",
                         path);
    int64_t version = restart(recording);
    if (version < 1 && text_starts_with(strbuf_text(&recording->buffer), "\x1f\x8b"))
        return error_set(error, "%s is compressed; unpack it with gunzip first", path);
    if (version < 1)
        return error_set(error,
                         "%s is not a coldwatch recording. `--record FILE` makes one, and "
                         "`coldwatch explain` reads a saved log",
                         path);
    if (version > RECORDING_VERSION)
        return error_set(error,
                         "%s is a recording of version %lld, and this coldwatch reads up to "
                         "version %d; use a newer coldwatch",
                         path, (long long)version, RECORDING_VERSION);
    recording->end_ms = find_end_ms(recording, status.st_size);
    recording_rewind(recording);
    if (!recording->has_next && recording->flaw)
        return error_set(error, "%s, and holds no event before that", recording->flaw);
    if (!recording->has_next)
        return error_set(error, "%s holds no events", path);
    recording->begin_ms = recording->next.at_ms;
    return true;
}

struct recording *recording_open(const char *path, struct error *error)
{
    struct recording *recording = mem_alloc(1, sizeof *recording);
    recording->path = mem_strdup(path);
    recording->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (begin(recording, error))
        return recording;
    recording_close(recording);
    return NULL;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->descriptor >= 0)
        close(recording->descriptor);
    event_codec_free(recording->codec);
    strbuf_free(&recording->buffer);
    free(recording->flaw);
    free(recording->path);
    free(recording);
}

const struct event *recording_peek(const struct recording *recording)
{
    return recording->has_next ? &recording->next : NULL;
}

int64_t recording_begin_ms(const struct recording *recording)
{
    return recording->begin_ms;
}

int64_t recording_end_ms(const struct recording *recording)
{
    return recording->end_ms;
}

const char *recording_flaw(const struct recording *recording)
{
    return recording->has_next ? NULL : recording->flaw;
}
