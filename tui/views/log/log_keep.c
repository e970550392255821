/* Takes lines out of the log view: to the clipboard, or to a file. */
#include "tui/views/log/log_view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/files.h"
#include "core/base/format.h"
#include "tui/log/export.h"

enum { COPY_MAX_BYTES = 72 << 10 }; /* Terminals refuse much more. */

void log_view_copy(struct log_view *log, size_t first, size_t last)
{
    struct strbuf text = {0};
    if (last >= log->reader.digest.count || first > last)
        return;
    export_rows(&log->reader, &log->reader.digest.rows[first], last - first + 1, &text);
    strbuf_truncate(&text, text.length - (first == last));
    if (text.length > COPY_MAX_BYTES) {
        ui_say(log->view.ui, TONE_BAD,
               "That is too much for a terminal's clipboard: W saves to a file.");
    } else {
        ui_copy(log->view.ui, text.data);
        ui_say(log->view.ui, TONE_GOOD, "Sent %zu line%s to the terminal's clipboard.",
               last - first + 1, first == last ? "" : "s");
    }
    strbuf_free(&text);
}

void log_view_offer_file_name(struct log_view *log, const struct frame *frame)
{
    const struct fleet *fleet = frame->judgement->fleet;
    const struct service *service = fleet_service(fleet, log->reader.buffers[0].id);
    time_t now = (time_t)((frame->judgement->now_ms + fleet->wall_offset_ms) / 1000);
    struct tm local = {0};
    char stamp[32];
    char name[256];
    if (!service)
        return;
    localtime_r(&now, &local);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    snprintf(name, sizeof name, "%.80s-%.80s-%s.log",
             log->reader.buffer_count > 1 ? "merged" : service->host->name, service->spec.name,
             stamp);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    ui_edit(log->view.ui, DO_SAVE, "Save to: ", name);
}

void log_view_save(struct log_view *log, const char *name)
{
    char *path = files_expand_home(name);
    struct error error;
    size_t lines;
    if (export_save(&log->reader, path, &lines, &error))
        ui_say(log->view.ui, TONE_GOOD, "Saved %zu line%s to %s", lines,
               format_plural((int64_t)lines), path);
    else
        ui_say(log->view.ui, TONE_BAD, "%s", error.text);
    free(path);
}
