#include "tui/commands/session.h"

#include "core/base/mem.h"
#include "core/sources/live/live.h"
#include "tui/commands/commands.h"

static void add_flag(struct strbuf *words, const char *name, const char *value)
{
    if (!value)
        return;
    strbuf_printf(words, " %s ", name);
    strbuf_shell_word(words, value);
}

/* A path is made absolute, as the suggested command may be run from another folder. */
static void add_path_flag(struct strbuf *words, const char *name, const char *path)
{
    char *absolute = path ? realpath(path, NULL) : NULL;
    add_flag(words, name, absolute ? absolute : path);
    free(absolute);
}

struct watch *session_watch_source(const struct options *options, const struct profiles *profiles,
                                   source_open_fn *open_source, const void *source_options)
{
    struct strbuf words = {0};
    add_path_flag(&words, "-c", options->selection.fleet_file);
    add_path_flag(&words, "-F", options->ssh_config);
    add_flag(&words, "--via", options->selection.via);
    add_path_flag(&words, "--kubeconfig", options->selection.kubeconfig);
    add_flag(&words, "--context", options->selection.context);
    strbuf_puts(&words, options->selection.sudo ? " --sudo" : "");
    struct watch_options watch_options = {
        .loop = uv_default_loop(),
        .profiles = profiles,
        .open_source = open_source,
        .source_options = source_options,
        .record_path = options->record,
        .readonly = options->readonly,
        .fleet_flags = words.data,
    };
    struct error error;
    struct watch *watch = watch_open(&watch_options, &error);
    strbuf_free(&words);
    if (!watch)
        command_fail(EXIT_USAGE, "%s", error.text);
    return watch;
}

struct watch *session_watch_fleet(const struct options *options, const struct profiles *profiles,
                                  struct prompter prompter, struct collect_scope scope)
{
    if (options->record)
        scope.logs_only = false; /* A recording holds the whole state. */
    struct live_options live = {
        .selection = &options->selection,
        .transport = {.ssh_config = options->ssh_config, .prompter = prompter},
        .scope = scope,
        .readonly = options->readonly,
    };
    struct watch *watch = session_watch_source(options, profiles, live_open, &live);
    if (watch && scope.logs_only)
        watch_keep_few_lines(watch);
    return watch;
}

void session_end(struct watch *watch)
{
    if (watch)
        watch_close(watch);
    while (uv_run(uv_default_loop(), UV_RUN_DEFAULT))
        continue; /* A uv_stop that is still pending ends the first run early. */
    uv_loop_close(uv_default_loop());
}
