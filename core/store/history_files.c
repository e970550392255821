#include "core/store/history_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { NAME_MAX_BYTES = 180, LOCK_COUNT = 16, LOCK_RETRY_MS = 5, LOCK_PATIENCE_MS = 5000 };
enum { FILES_PER_SKIPPED_CALL = 100 };

/* Capitals are escaped too: some file systems take them for small letters. */
static void add_escaped(struct strbuf *name, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (strchr("abcdefghijklmnopqrstuvwxyz0123456789_", *at) ||
            (name->length && strchr(".-", *at)))
            strbuf_putc(name, *at);
        else
            strbuf_printf(name, "%%%02X", (unsigned char)*at);
    }
}

struct history_file history_file_of(const char *host, const char *service)
{
    struct strbuf name = {0};
    add_escaped(&name, host);
    strbuf_putc(&name, '+');
    add_escaped(&name, service);
    uint64_t hash = hash_bytes(HASH_START, name.data, name.length);
    if (name.length > NAME_MAX_BYTES) {
        strbuf_truncate(&name, NAME_MAX_BYTES);
        strbuf_printf(&name, "~%016" PRIx64, hash);
    }
    /* Services share a few locks and scratch files, so that a kill leaves little behind. */
    char *folder = files_state_path("history");
    unsigned slot = (unsigned)(hash % LOCK_COUNT);
    struct history_file file = {.folder = folder,
                                .path = mem_printf("%s/%s.json", folder, name.data),
                                .lock_path = mem_printf("%s/.lock-%x", folder, slot),
                                .scratch_path = mem_printf("%s/.new-%x", folder, slot),
                                .lock = -1};
    strbuf_free(&name);
    return file;
}

void history_file_release(struct history_file *file)
{
    if (file->lock >= 0) {
        flock(file->lock, LOCK_UN); /* A child that is being spawned may share the descriptor. */
        close(file->lock);
    }
    free(file->folder);
    free(file->path);
    free(file->lock_path);
    free(file->scratch_path);
}

bool history_file_lock(struct history_file *file, struct error *error)
{
    if (!files_make_parents(file->lock_path, error))
        return false;
    file->lock = open(file->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int waited_ms = 0; file->lock >= 0; waited_ms += LOCK_RETRY_MS) {
        if (flock(file->lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK && errno != EINTR)
            break;
        if (waited_ms >= LOCK_PATIENCE_MS)
            return error_set(error, "another coldwatch holds %s", file->lock_path);
        uv_sleep(LOCK_RETRY_MS);
    }
    return error_set(error, "cannot write in %s: %s", file->folder, strerror(errno));
}

char *history_file_set_aside(const struct history_file *file, struct error *error)
{
    for (unsigned number = 1;; number++) {
        char *aside = mem_printf("%s.damaged-%u", file->path, number);
        struct stat status;
        bool taken = lstat(aside, &status) == 0;
        if (!taken && rename(file->path, aside) == 0)
            return aside;
        int failure = errno;
        free(aside);
        if (!taken) {
            error_write(error, "%s is damaged, and cannot be set aside: %s", file->path,
                        strerror(failure));
            return NULL;
        }
    }
}

struct dated_file {
    const char *path;
    time_t written;
};

static int newest_first(const void *a, const void *b)
{
    time_t left = ((const struct dated_file *)a)->written;
    time_t right = ((const struct dated_file *)b)->written;
    return (left < right) - (left > right);
}

static size_t count_files(const char *folder)
{
    size_t count = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += text_ends_with(entry->d_name, ".json");
    closedir(listing);
    return count;
}

void history_files_prune(const struct history_file *file)
{
    /* A new fleet adds thousands, so a full folder is not counted anew for each. */
    static _Thread_local size_t calls_to_skip;
    if (calls_to_skip) {
        calls_to_skip--;
        return;
    }
    size_t count = count_files(file->folder);
    calls_to_skip = count / FILES_PER_SKIPPED_CALL;
    if (count <= HISTORY_FILES_MAX)
        return;
    char **paths = files_list(file->folder, ".json", &count);
    struct dated_file *dated = mem_alloc(count + 1, sizeof *dated);
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        dated[i] = (struct dated_file){paths[i], stat(paths[i], &status) ? 0 : status.st_mtime};
    }
    qsort(dated, count, sizeof *dated, newest_first);
    /* A tenth at a time, so that this is rare. */
    for (size_t i = HISTORY_FILES_MAX * 9 / 10; i < count; i++)
        if (strcmp(dated[i].path, file->path) != 0)
            unlink(dated[i].path);
    free(dated);
    mem_free_strings(paths, count);
}
