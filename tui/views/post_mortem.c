/* Writes the report on the fleet as it is now to a new file in the current folder. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tui/views/ui_state.h"

static void save(void *context, const char *text)
{
    struct ui *ui = context;
    char path[64];
    struct tm fields;
    strftime(path, sizeof path, "coldwatch-report-%Y%m%d-%H%M%S.md",
             localtime_r(&(time_t){time(NULL)}, &fields));
    ui->report = NULL;
    FILE *file = fopen(path, "wx");
    bool is_written = file && fputs(text, file) != EOF;
    if (file && fclose(file) == 0 && is_written)
        ui_say(ui, TONE_GOOD, "The report is in %s.", path);
    else
        ui_say(ui, TONE_BAD, "Cannot write %s: %s. `coldwatch report --live` prints the same.",
               path, strerror(errno));
}

void ui_write_report(struct ui *ui)
{
    ui_say(ui, TONE_PLAIN, "Writing the report...");
    if (!ui->report)
        ui->report = live_report_begin(ui->watch, ui->changes, save, ui);
}
