/* One file for each restart, locked while it runs, with a hard link under each service's name. */
#include "core/actions/unfinished.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

#define HEADING "coldwatch unfinished restart, version 1\n"
enum { NOTE_MAX_BYTES = 1 << 20 };

static char *path_of(const char *name)
{
    char *file = mem_printf("unfinished/%s.restart", name);
    for (char *slash = strchr(file, '/'); (slash = strchr(slash + 1, '/'));)
        *slash = '%';
    char *path = files_state_path(file);
    free(file);
    return path;
}

int unfinished_note(const char *const *names, size_t count, const char *start_command)
{
    char *draft = files_state_path("unfinished/draft-XXXXXX");
    int file = files_make_parents(draft, &(struct error){""}) ? mkostemp(draft, O_CLOEXEC) : -1;
    if (file >= 0) {
        flock(file, LOCK_EX);
        dprintf(file, HEADING "%s", start_command);
        for (size_t i = 0; i < count; i++) {
            char *path = path_of(names[i]);
            unlink(path);
            if (link(draft, path) != 0)
                count = 0; /* The others would fail too. */
            free(path);
        }
        unlink(draft);
    }
    free(draft);
    return file;
}

void unfinished_clear(const char *name)
{
    char *path = path_of(name);
    unlink(path);
    free(path);
}

struct unfinished unfinished_list(void)
{
    struct unfinished notes = {0};
    char *folder = files_state_path("unfinished");
    notes.paths = files_list(folder, ".restart", &notes.count);
    free(folder);
    return notes;
}

/* When the note was made, on the wall clock. UNKNOWN if it is gone or its restart still runs. */
static int64_t read_abandoned(const char *path, struct strbuf *text)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UNKNOWN;
    bool is_abandoned = flock(file, LOCK_SH | LOCK_NB) == 0 && fstat(file, &status) == 0 &&
                        files_read(path, NOTE_MAX_BYTES, text, &(struct error){""}) &&
                        text_starts_with(strbuf_text(text), HEADING);
    close(file);
    return is_abandoned ? status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 : UNKNOWN;
}

static void tell(const char *path, const struct source_context *context,
                 const struct judgement *judgement, const struct service *service)
{
    struct strbuf note = {0};
    int64_t wall_ms = read_abandoned(path, &note);
    int64_t noted_ms = is_known(wall_ms) ? wall_ms - judgement->fleet->wall_offset_ms : UNKNOWN;
    bool runs = service->run->unit.activity == UNIT_ACTIVE;
    bool was_started = is_known(service->run->started_ms) && service->run->started_ms > noted_ms;
    if (is_known(noted_ms) && (runs || was_started))
        unlink(path);
    if (is_known(noted_ms) && !was_started) {
        char *text =
            mem_printf("%s/%s: a restart was left unfinished %s ago. %s%s", service->host->name,
                       service->spec.name, format_span(judgement->now_ms - noted_ms).text,
                       runs ? "This one was not restarted." : "To start it: ",
                       runs ? "" : note.data + strlen(HEADING));
        context->warn(context->sink.context, text);
        free(text);
        event_send(context->sink, &(struct event){EVENT_ACTION, judgement->now_ms, service->id,
                                                  .action = {ACTION_RESTART, ACTION_FAILED,
                                                             "a restart was left unfinished"}});
    }
    strbuf_free(&note);
}

void unfinished_tell(struct unfinished *notes, const struct source_context *context,
                     const struct judgement *judgement, const struct service_status *status)
{
    if (!notes->count || status->state == STATE_UNKNOWN)
        return;
    char *name = mem_printf("%s/%s", status->service->host->name, status->service->spec.name);
    char *path = path_of(name);
    for (size_t i = 0; i < notes->count; i++) {
        if (!text_equal(notes->paths[i], path))
            continue;
        free(notes->paths[i]);
        notes->paths[i] = notes->paths[--notes->count];
        tell(path, context, judgement, status->service);
    }
    free(path);
    free(name);
}
