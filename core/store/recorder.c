#include "core/store/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"
#include "core/store/durable.h"
#include "core/store/event_codec.h"

/* A thread does the writing, so that a disk or an NFS server that stalls freezes no screen. */
enum { HAND_OVER_BYTES = 256 << 10, BACKLOG_MAX_BYTES = 64 << 20, FAILURE_TOO_SLOW = -1 };

struct recorder {
    char *path;
    const struct profiles *profiles;
    struct event_codec *codec;
    struct strbuf fresh;
    bool ended; /* By a failure. */
    bool reported;
    int descriptor;
    uv_thread_t writer;

    uv_mutex_t mutex; /* Guards the rest. */
    uv_cond_t wake;
    struct strbuf backlog;
    int failure; /* An errno, or FAILURE_TOO_SLOW. */
    bool closing;
};

static void write_until_closed(void *context)
{
    struct recorder *recorder = context;
    uv_mutex_lock(&recorder->mutex);
    while (recorder->backlog.length || !recorder->closing) {
        if (!recorder->backlog.length) {
            uv_cond_wait(&recorder->wake, &recorder->mutex);
            continue;
        }
        struct strbuf batch = recorder->backlog;
        recorder->backlog = (struct strbuf){0};
        uv_mutex_unlock(&recorder->mutex);
        int failure = durable_write(recorder->descriptor, &batch) ? 0 : errno;
        strbuf_free(&batch);
        uv_mutex_lock(&recorder->mutex);
        if (failure) {
            recorder->failure = failure;
            break;
        }
    }
    uv_mutex_unlock(&recorder->mutex);
}

static int hand_over(struct recorder *recorder)
{
    uv_mutex_lock(&recorder->mutex);
    if (!recorder->failure && recorder->backlog.length > BACKLOG_MAX_BYTES)
        recorder->failure = FAILURE_TOO_SLOW;
    int failure = recorder->failure;
    if (!failure && recorder->fresh.length) {
        strbuf_add(&recorder->backlog, recorder->fresh.data, recorder->fresh.length);
        uv_cond_signal(&recorder->wake);
    }
    uv_mutex_unlock(&recorder->mutex);
    strbuf_clear(&recorder->fresh);
    recorder->ended = failure != 0;
    return failure;
}

static bool report(struct recorder *recorder, int failure, struct error *error)
{
    if (!failure || recorder->reported)
        return true;
    recorder->reported = true;
    return error_set(error, "recording to %s has stopped: %s. What was written can be replayed",
                     recorder->path,
                     failure == FAILURE_TOO_SLOW ? "the disk does not keep up" : strerror(failure));
}

static void free_recorder(struct recorder *recorder)
{
    uv_cond_destroy(&recorder->wake);
    uv_mutex_destroy(&recorder->mutex);
    strbuf_free(&recorder->fresh);
    strbuf_free(&recorder->backlog);
    event_codec_free(recorder->codec);
    free(recorder->path);
    free(recorder);
}

static bool begin_writing(struct recorder *recorder)
{
    strbuf_printf(&recorder->fresh, "{\"format\":\"%s\",\"version\":%d,\"by\":\"coldwatch %s\"}\n",
                  RECORDING_FORMAT, RECORDING_VERSION, COLDWATCH_VERSION);
    if (!durable_write(recorder->descriptor, &recorder->fresh))
        return false;
    strbuf_clear(&recorder->fresh);
    errno = -uv_thread_create(&recorder->writer, write_until_closed, recorder);
    return errno == 0;
}

struct recorder *recorder_open(const char *path, const struct profiles *profiles,
                               struct error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        error_write(error, "cannot record to %s: %s", path,
                    errno == EEXIST ? "it exists, and is not overwritten; choose another name"
                                    : strerror(errno));
        return NULL;
    }
    struct recorder *recorder = mem_alloc(1, sizeof *recorder);
    recorder->path = mem_strdup(path);
    recorder->profiles = profiles;
    recorder->codec = event_codec_new();
    recorder->descriptor = descriptor;
    if (uv_mutex_init(&recorder->mutex) != 0 || uv_cond_init(&recorder->wake) != 0)
        mem_exhausted();
    if (begin_writing(recorder))
        return recorder;
    error_write(error, "cannot record to %s: %s", path, strerror(errno));
    close(descriptor);
    unlink(path);
    free_recorder(recorder);
    return NULL;
}

/* The caller frees it. The label is what stands before the text, where that makes it a secret. */
static char *masked(const struct recorder *recorder, const char *label, const char *text)
{
    if (!text)
        return NULL;
    struct strbuf line = {0};
    strbuf_printf(&line, "%s%s", label, text);
    secrets_mask(recorder->profiles, NULL, &line);
    if (text_starts_with(strbuf_text(&line), label))
        strbuf_drop_front(&line, strlen(label));
    char *result = mem_strdup(strbuf_text(&line));
    strbuf_free(&line);
    return result;
}

static void mask_in_place(const struct recorder *recorder, const char *label, char **text)
{
    char *clear = *text;
    *text = masked(recorder, label, clear);
    free(clear);
}

static void write_service(struct recorder *recorder, struct event event)
{
    struct service_spec spec = service_spec_copy(event.service);
    mask_in_place(recorder, "", &spec.process);
    mask_in_place(recorder, "", &spec.start);
    mask_in_place(recorder, "", &spec.stop);
    for (size_t i = 0; i < spec.expect_count; i++) {
        char *label = mem_printf("%s=", spec.expect[i].key);
        mask_in_place(recorder, label, &spec.expect[i].value);
        free(label);
    }
    event.service = &spec;
    event_codec_write(recorder->codec, &event, &recorder->fresh);
    service_spec_clear(&spec);
}

/* Logs are masked on arrival. These sentences may quote a command from the fleet file. */
static const char **sentence_of(struct event *event)
{
    switch (event->kind) {
    case EVENT_HOST:
        return &event->host.wrapper;
    case EVENT_LINK:
        return &event->link.error;
    case EVENT_ACTION:
        return &event->action.text;
    case EVENT_PROBE:
        return &event->probe.detail;
    case EVENT_UNIT:
        return &event->unit.problem;
    default:
        return NULL;
    }
}

void recorder_take(struct recorder *recorder, const struct event *event)
{
    if (recorder->ended)
        return;
    struct event copy = *event;
    const char **sentence = sentence_of(&copy);
    char *safe = sentence ? masked(recorder, "", *sentence) : NULL;
    if (sentence)
        *sentence = safe;
    if (event->kind == EVENT_SERVICE)
        write_service(recorder, copy);
    else
        event_codec_write(recorder->codec, &copy, &recorder->fresh);
    free(safe);
    if (recorder->fresh.length > HAND_OVER_BYTES)
        hand_over(recorder);
}

bool recorder_flush(struct recorder *recorder, struct error *error)
{
    return report(recorder, hand_over(recorder), error);
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    if (!recorder)
        return true;
    hand_over(recorder);
    uv_mutex_lock(&recorder->mutex);
    recorder->closing = true;
    uv_cond_signal(&recorder->wake);
    uv_mutex_unlock(&recorder->mutex);
    uv_thread_join(&recorder->writer);
    if (close(recorder->descriptor) != 0 && !recorder->failure)
        recorder->failure = errno;
    bool written = report(recorder, recorder->failure, error);
    free_recorder(recorder);
    return written;
}
