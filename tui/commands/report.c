#include "core/report/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tui/commands/commands.h"

enum exit_code command_report(const struct options *options, const struct profiles *profiles)
{
    struct error error;
    struct recording *recording = recording_open(options->selection.targets[0], &error);
    if (!recording)
        return command_fail(EXIT_USAGE, "%s", error.text);
    struct strbuf text = {0};
    report_write(recording, profiles, &text);
    recording_close(recording);
    bool written = fputs(strbuf_text(&text), stdout) != EOF && fflush(stdout) == 0;
    int failure = errno;
    strbuf_free(&text);
    return written ? EXIT_DONE
                   : command_fail(EXIT_FAILED, "cannot write the report: %s", strerror(failure));
}
