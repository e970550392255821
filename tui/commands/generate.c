#include "core/base/text.h"
#include "tui/cli/completions.h"
#include "tui/cli/manual.h"
#include "tui/commands/commands.h"

enum exit_code command_generate(const struct options *options, const struct profiles *profiles)
{
    const char *what = options->selection.targets[0];
    if (text_equal(what, "man"))
        manual_print();
    else if (text_equal(what, "bash"))
        completions_print_bash(profiles);
    else if (text_equal(what, "zsh"))
        completions_print_zsh(profiles);
    else if (text_equal(what, "fish"))
        completions_print_fish(profiles);
    else
        return command_fail(EXIT_USAGE, "generate makes man, bash, zsh or fish, not \"%s\"", what);
    return EXIT_DONE;
}
