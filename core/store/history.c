#include "core/store/history.h"

#include <errno.h>
#include <string.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/store/durable.h"
#include "core/store/event_shapes.h"
#include "core/store/history_files.h"

/* Version 2 has more keys than 1, and more starts, which a reader of version 1 would drop. */
enum {
    HISTORY_VERSION = 2,
    FILE_MAX_BYTES = 32 << 20,
    FAILED_STARTS_KEPT = HISTORY_STARTS_MAX / 2
};

enum condition { FILE_ABSENT, FILE_SOUND, FILE_DAMAGED, FILE_UNUSABLE };

static const struct shape *const start_shape = &event_shapes[EVENT_PAST_START].shape;

void history_clear(struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        past_start_clear(&history->starts[i]);
    free(history->starts);
    free(history->warning);
    *history = (struct history){0};
}

/* A crash loop must not push out the good starts, from which the time left is told. */
static void drop_one(struct history *history)
{
    size_t failed = 0;
    for (size_t i = 0; i < history->count; i++)
        failed += !history->starts[i].ready;
    size_t victim = 0;
    while (failed > FAILED_STARTS_KEPT && history->starts[victim].ready)
        victim++;
    past_start_clear(&history->starts[victim]);
    history->count--;
    memmove(&history->starts[victim], &history->starts[victim + 1],
            (history->count - victim) * sizeof *history->starts);
}

bool history_insert(struct history *history, const struct past_start *start)
{
    for (size_t i = 0; i < history->count; i++) {
        struct past_start *known = &history->starts[i];
        if (!text_equal(known->run_id, start->run_id))
            continue;
        bool has_risen = start->tokens_per_s > known->tokens_per_s;
        known->tokens_per_s = has_risen ? start->tokens_per_s : known->tokens_per_s;
        return has_risen;
    }
    if (!start->engine)
        return false;
    if (!history->starts)
        history->starts = mem_alloc(HISTORY_STARTS_MAX + 1, sizeof *history->starts);
    size_t place = history->count++;
    for (; place && history->starts[place - 1].started_wall_ms > start->started_wall_ms; place--)
        history->starts[place] = history->starts[place - 1];
    history->starts[place] = past_start_copy(start);
    if (history->count > HISTORY_STARTS_MAX)
        drop_one(history);
    return true;
}

static bool read_starts(const cJSON *list, struct history *history)
{
    if (!list || !cJSON_IsArray(list))
        return false;
    struct past_start *start = shape_new(start_shape);
    struct error error;
    bool sound = true;
    for (const cJSON *item = list->child; item && sound; item = item->next) {
        sound = shape_read(start_shape, item, start, &error);
        history_insert(history, start);
    }
    shape_free(start_shape, start);
    return sound;
}

/* The error is set for a file that is unusable. */
static enum condition read_file(const char *path, struct history *history, struct error *error)
{
    struct strbuf text = {0};
    if (!files_read(path, FILE_MAX_BYTES, &text, error)) {
        int failure = errno;
        strbuf_free(&text);
        if (failure == ENOENT || failure == ENOTDIR)
            return FILE_ABSENT;
        return failure == EFBIG ? FILE_DAMAGED : FILE_UNUSABLE;
    }
    cJSON *root = cJSON_ParseWithOpts(strbuf_text(&text), NULL, true);
    int64_t version = shape_read_int(cJSON_GetObjectItemCaseSensitive(root, "version"));
    enum condition condition = FILE_SOUND;
    if (version > HISTORY_VERSION) {
        error_write(error, "%s is from a newer coldwatch, and is left alone", path);
        condition = FILE_UNUSABLE;
    } else if (version < 1 ||
               !read_starts(cJSON_GetObjectItemCaseSensitive(root, "starts"), history)) {
        history_clear(history);
        condition = FILE_DAMAGED;
    }
    cJSON_Delete(root);
    strbuf_free(&text);
    return condition;
}

/* Locks the file and reads it. One that is damaged is set aside, and is then absent. */
static enum condition take_file(struct history_file *file, struct history *history,
                                struct error *error)
{
    if (!history_file_lock(file, error))
        return FILE_UNUSABLE;
    enum condition condition = read_file(file->path, history, error);
    if (condition != FILE_DAMAGED)
        return condition;
    char *aside = history_file_set_aside(file, error);
    if (!aside)
        return FILE_UNUSABLE;
    history->warning = mem_printf("a history file was damaged, and is set aside as %s", aside);
    free(aside);
    return FILE_ABSENT;
}

struct history history_load(const char *host, const char *service)
{
    struct history history = {0};
    struct history_file file = history_file_of(host, service);
    struct error error;
    /* A file is replaced whole, so reading needs no lock. */
    enum condition condition = read_file(file.path, &history, &error);
    if (condition == FILE_DAMAGED)
        condition = take_file(&file, &history, &error);
    if (condition == FILE_UNUSABLE)
        history.warning = mem_printf("earlier starts are not known: %s", error.text);
    history_file_release(&file);
    return history;
}

struct history history_load_recent(const char *host, const char *service, size_t count)
{
    struct history history = history_load(host, service);
    size_t first = history.count, good = 0;
    for (size_t i = history.count; i-- > 0;) {
        struct past_start start = history.starts[i];
        bool is_kept = history.count - first < count || (start.ready && good < count);
        good += start.ready;
        if (is_kept)
            history.starts[--first] = start;
        else
            past_start_clear(&start);
    }
    history.count -= first;
    if (first)
        memmove(history.starts, history.starts + first, history.count * sizeof *history.starts);
    return history;
}

/* Each start holds only what differs from the one before. */
static void write_starts(const struct history *history, struct strbuf *text)
{
    void *baseline = shape_new(start_shape);
    strbuf_clear(text);
    strbuf_printf(text, "{\"version\":%d,\"starts\":[\n", HISTORY_VERSION);
    for (size_t i = 0; i < history->count; i++) {
        shape_write_object(start_shape, &history->starts[i], baseline, text);
        strbuf_puts(text, i + 1 < history->count ? ",\n" : "\n");
    }
    strbuf_puts(text, "]}\n");
    shape_free(start_shape, baseline);
}

static bool write_file(const struct history_file *file, struct history *history,
                       struct error *error)
{
    struct strbuf text = {0};
    for (write_starts(history, &text); text.length > HISTORY_FILE_BYTES && history->count > 1;
         write_starts(history, &text))
        drop_one(history);
    bool written = durable_replace(file->path, file->scratch_path, &text) ||
                   error_set(error, "cannot write in %s: %s", file->folder, strerror(errno));
    strbuf_free(&text);
    return written;
}

char *history_append(const char *host, const char *service, const struct past_start *starts,
                     size_t count)
{
    struct history history = {0};
    struct history_file file = history_file_of(host, service);
    struct error error;
    enum condition condition = count ? take_file(&file, &history, &error) : FILE_SOUND;
    bool grown = false;
    for (size_t i = 0; i < count && condition != FILE_UNUSABLE; i++)
        grown |= history_insert(&history, &starts[i]);
    char *warning = NULL;
    if (condition == FILE_UNUSABLE || (grown && !write_file(&file, &history, &error)))
        warning = mem_printf("%s%sthis start is not kept in the history: %s",
                             history.warning ? history.warning : "", history.warning ? "; " : "",
                             error.text);
    else
        warning = mem_strdup(history.warning);
    if (condition == FILE_ABSENT)
        history_files_prune(&file);
    history_file_release(&file);
    history_clear(&history);
    return warning;
}
