#include "core/kinds/systemd/unit_show.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/host/process_list.h"
#include "core/collect/shell/tokens.h"

enum property {
    ID,
    LOAD_STATE,
    ACTIVE_STATE,
    SUB_STATE,
    RESULT,
    INVOCATION_ID,
    MAIN_PID,
    RESTARTS,
    EXIT_CODE,
    EXIT_STATUS,
    NEEDS_RELOAD,
    CGROUP,
    EXEC_START,
    STARTED,
    ENDED,
    CHANGED,
    OUTPUT,
    ENVIRONMENT,
    FRAGMENT,
    DROP_INS,
    PROPERTY_COUNT,
};
static const char *const property_names[PROPERTY_COUNT] = {
    "Id",
    "LoadState",
    "ActiveState",
    "SubState",
    "Result",
    "InvocationID",
    "MainPID",
    "NRestarts",
    "ExecMainCode",
    "ExecMainStatus",
    "NeedDaemonReload",
    "ControlGroup",
    "ExecStart",
    "ExecMainStartTimestampMonotonic",
    "ExecMainExitTimestampMonotonic",
    "StateChangeTimestampMonotonic",
    "StandardOutput",
    "Environment",
    "FragmentPath",
    "DropInPaths",
};
enum { EXITED = 1 }; /* The other codes are deaths by a signal. */

static enum unit_activity read_activity(const char *state, const char *sub_state)
{
    if (text_starts_with(sub_state, "auto-restart") || strstr(sub_state, "before-auto-restart"))
        return UNIT_AWAITING_RESTART;
    if (text_equal(state, "failed"))
        return UNIT_FAILED;
    if (text_equal(state, "deactivating"))
        return UNIT_STOPPING;
    return text_equal(state, "inactive") || text_equal(state, "maintenance") ? UNIT_INACTIVE
                                                                             : UNIT_ACTIVE;
}

/* "{ path=/bin/x ; argv[]=/bin/x -y ; ignore_errors=no ; ... }" */
static const char *read_command(char *text)
{
    char *command = strstr(text, "argv[]=");
    char *end = command ? strstr(command, " ; ignore_errors=") : NULL;
    if (!end)
        return "";
    *end = '\0';
    return command + strlen("argv[]=");
}

/* Assignments with spaces in them stand in double quotes. */
static char *read_environment(char *text)
{
    struct strbuf lines = {0};
    while (*text) {
        const char *assignment =
            tokens_skip(&text, "\"") ? tokens_until(&text, '"') : tokens_word(&text);
        if (variable_is_relevant(assignment))
            strbuf_printf(&lines, "%s\n", assignment);
    }
    return lines.data;
}

static void read_figures(struct unit_show *show, char *const *values)
{
    show->main_pid = tokens_number(values[MAIN_PID]);
    show->restarts = tokens_number(values[RESTARTS]);
    show->started_us = tokens_number(values[STARTED]);
    show->ended_us = tokens_number(values[ENDED]);
    show->changed_us = tokens_number(values[CHANGED]);
    int64_t code = show->activity == UNIT_ACTIVE ? 0 : tokens_number(values[EXIT_CODE]);
    show->exit_status = code == EXITED ? tokens_number(values[EXIT_STATUS]) : UNKNOWN;
    show->exit_signal = code > EXITED ? tokens_number(values[EXIT_STATUS]) : UNKNOWN;
}

bool unit_show_parse(const char **text, struct unit_show *show)
{
    const char *end = strstr(*text, "\n\n");
    size_t length = end ? (size_t)(end - *text) : strlen(*text);
    unit_show_clear(show);
    show->text = mem_strndup(*text, length);
    *text += length + (end ? 2 : 0);

    char *values[PROPERTY_COUNT] = {0};
    char *rest = show->text;
    for (char *line; (line = tokens_line(&rest));) {
        int property = text_index(tokens_until(&line, '='), property_names, PROPERTY_COUNT);
        if (property >= 0)
            values[property] = line;
    }
    show->has_run_ids = values[INVOCATION_ID] || !values[STARTED] || values[RESTARTS];
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        values[i] = values[i] ? values[i] : show->text + length;

    show->id = values[ID];
    show->load_state = values[LOAD_STATE];
    show->result = values[RESULT];
    show->run_id = values[INVOCATION_ID];
    show->cgroup = values[CGROUP];
    show->command_line = read_command(values[EXEC_START]);
    show->files = mem_printf("%s %s ", values[FRAGMENT], values[DROP_INS]);
    show->environment = read_environment(values[ENVIRONMENT]);
    show->activity = read_activity(values[ACTIVE_STATE], values[SUB_STATE]);
    show->is_preparing =
        text_equal(values[SUB_STATE], "start-pre") || text_equal(values[SUB_STATE], "condition");
    show->logs_to_file = text_starts_with(values[OUTPUT], "append") ||
                         text_starts_with(values[OUTPUT], "file") ||
                         text_starts_with(values[OUTPUT], "truncate");
    show->needs_reload = text_equal(values[NEEDS_RELOAD], "yes");
    show->is_transient = strstr(values[FRAGMENT], "/systemd/transient/") != NULL;
    read_figures(show, values);
    return *show->id && *values[ACTIVE_STATE];
}

void unit_show_clear(struct unit_show *show)
{
    free(show->text);
    free(show->files);
    free(show->environment);
    *show = (struct unit_show){0};
}

int64_t unit_show_edited_wall_ms(const struct unit_show *show, const char *text)
{
    int64_t latest = UNKNOWN;
    while ((text = strstr(text, "\nEdited="))) {
        text += strlen("\nEdited=");
        const char *path = text + strcspn(text, " \n");
        path += *path == ' ';
        char *word = mem_printf("%.*s ", (int)strcspn(path, "\n"), path);
        if (strstr(show->files, word) && tokens_seconds_as_ms(text) > latest)
            latest = tokens_seconds_as_ms(text);
        free(word);
    }
    return latest;
}
