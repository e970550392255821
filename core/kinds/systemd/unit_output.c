#include "core/kinds/systemd/unit_output.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/container/container_source.h"
#include "core/kinds/logfile/log_file.h"

static void follow_file(struct watched_service *service, const char *path)
{
    if (*path != '/' || text_starts_with(path, "/dev/") || text_ends_with(path, " (deleted)"))
        return;
    if (log_file_of(service))
        log_file_set_pattern(log_file_of(service), path);
    else
        log_file_add(service, path);
}

/* Only the specifiers that name the unit; a path with another is left to its process to show. */
static bool expand(struct strbuf *out, const char *path, const char *unit)
{
    const char *instance = unit + strcspn(unit, "@");
    const char *suffix = strrchr(unit, '.');
    for (; *path && suffix; path++) {
        if (*path != '%')
            strbuf_putc(out, *path);
        else if (*++path == 'n')
            strbuf_puts(out, unit);
        else if (*path == 'N')
            strbuf_add(out, unit, (size_t)(suffix - unit));
        else if (*path == 'i' && instance < suffix)
            strbuf_add(out, instance + 1, (size_t)(suffix - instance - 1));
        else
            return false;
    }
    return out->length > 0;
}

static void take_output(void *context, char *output, int status)
{
    (void)status;
    struct unit_source *unit = context;
    unit->knows_output = true;
    const char *last = "";
    for (char *line; (line = tokens_line(&output));)
        if (tokens_skip(&line, "output "))
            last = line;
    struct strbuf path = {0};
    if (!log_file_of(unit->service) && unit->shown.text && expand(&path, last, unit->shown.id))
        follow_file(unit->service, path.data);
    strbuf_free(&path);
}

/* sh -c 'server >> /var/log/server.log 2>&1' */
static void follow_redirection(struct watched_service *service, const char *command)
{
    const char *arrow = strrchr(command, '>');
    while (arrow && arrow > command && (*arrow != '>' || arrow[1] == '&' || arrow[-1] == '2'))
        arrow--;
    if (!arrow || arrow == command || !strstr(command, "sh -"))
        return;
    arrow += 1 + strspn(arrow + 1, " \"'");
    size_t length = strcspn(arrow, " \"';");
    char *path = mem_strndup(arrow, length);
    if (!strpbrk(path, "$`") && !strpbrk(arrow + length, ";|") && !strstr(arrow, "&&"))
        follow_file(service, path);
    free(path);
}

void unit_output_advance(struct unit_source *unit)
{
    static const struct job_handlers handlers = {.done = take_output};
    struct watched_service *service = unit->service;
    const struct unit_show *shown = &unit->shown;
    if (!unit->knows_output && !shown->logs_to_file) {
        unit->knows_output = true;
        if (!log_file_of(service))
            follow_redirection(service, shown->command_line);
    } else if (!unit->knows_output && !job_runs(&unit->output_job)) {
        struct strbuf *request =
            mux_job(&service->host->mux, &unit->output_job, &handlers, unit, "unit_output");
        remote_word(request, unit_source_scope(unit));
        remote_word(request, shown->id);
    }
    if (details_output(service->details)->path)
        follow_file(service, details_output(service->details)->path);

    const char *command = details_wrapper(service->details);
    if (!command && container_of(service))
        return;
    container_wrap(service, command ? command : shown->command_line);
}
