#include <cJSON.h>
#include <signal.h>
#include <stdio.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/transport/transport.h"
#include "tui/cli/help.h"
#include "tui/commands/found_names.h"

static enum exit_code run_subcommand(struct options options, const struct profiles *profiles)
{
    struct names targets = {0};
    enum exit_code code = EXIT_DONE;
    if (options_take_targets(&options))
        code = found_names_resolve(&options, profiles, &targets);
    if (targets.count) {
        options.selection.targets = targets.items;
        options.selection.target_count = targets.count;
    }
    if (code == EXIT_DONE)
        code = options.subcommand->run(&options, profiles);
    names_clear(&targets);
    return code;
}

static enum exit_code run(struct options *options)
{
    if (options->help) {
        help_print(options->subcommand);
        return EXIT_DONE;
    }
    if (options->version) {
        puts("coldwatch " COLDWATCH_VERSION);
        return EXIT_DONE;
    }
    struct error error;
    descriptors_raise_limit();
    if (!descriptors_to_spare(&error)) /* libuv would abort. */
        return command_fail(EXIT_USAGE, "%s", error.text);
    char *folder = files_config_path("engines");
    struct profiles *profiles = profiles_load(folder, &error);
    free(folder);
    if (!profiles)
        return command_fail(EXIT_USAGE, "%s", error.text);
    options->selection.profiles = profiles;
    enum exit_code code = run_subcommand(*options, profiles);
    profiles_free(profiles);
    return code;
}

static void *allocate_for_json(size_t size)
{
    return mem_resize(NULL, size, 1);
}

int main(int argc, char **argv)
{
    transport_serve_ssh(argc, argv);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file that may not grow is then an error that can be told. */
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, free});
    struct options options;
    struct error error;
    enum exit_code code = options_parse(argc, argv, &options, &error)
                              ? run(&options)
                              : command_fail(EXIT_USAGE, "%s", error.text);
    options_clear(&options);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !command_reader_has_left())
        code =
            command_fail(code ? code : EXIT_FAILED, "cannot write the output; is the disk full?");
    return (int)code;
}
