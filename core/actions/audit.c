#include "core/actions/audit.h"

#include <cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/actions/wording.h"
#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/format.h"
#include "core/base/mem.h"

enum { AUDIT_VERSION = 1 };

static char *format_entry(const char *host, const char *service, enum action_verb verb,
                          const char *result, const char *detail)
{
    const char *user = getenv("USER");
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddNumberToObject(entry, "version", AUDIT_VERSION);
    cJSON_AddStringToObject(entry, "time", format_utc(clock_wall_ms()).text);
    if (user)
        cJSON_AddStringToObject(entry, "user", user);
    cJSON_AddStringToObject(entry, "action", verb_words[verb].plain);
    cJSON_AddStringToObject(entry, "host", host);
    cJSON_AddStringToObject(entry, "service", service);
    cJSON_AddStringToObject(entry, "result", result);
    if (detail)
        cJSON_AddStringToObject(entry, "detail", detail);
    char *text = cJSON_PrintUnformatted(entry);
    char *line = mem_printf("%s\n", text);
    cJSON_free(text);
    cJSON_Delete(entry);
    return line;
}

/* One write, so that the lines of two coldwatches do not mix. */
static bool append_line(const char *path, const char *line, struct error *error)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    ssize_t written = file < 0 ? -1 : write(file, line, strlen(line));
    int failure = written < 0 ? errno : ENOSPC;
    if (file >= 0)
        close(file);
    return written == (ssize_t)strlen(line) ||
           error_set(error, "cannot add to the audit file %s: %s", path, strerror(failure));
}

bool audit_append(const char *host, const char *service, enum action_verb verb, const char *result,
                  const char *detail, struct error *error)
{
    char *path = files_state_path("audit.log");
    char *line = format_entry(host, service, verb, result, detail);
    bool appended = files_make_parents(path, error) && append_line(path, line, error);
    free(line);
    free(path);
    return appended;
}
