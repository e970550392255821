#include "tests/support/test.h"
#include "tui/cli/options.h"

static void assert_refused(const char *command, const char *flag, const char *message)
{
    char *argv[] = {(char *)"coldwatch", (char *)command, (char *)flag, NULL};
    struct options options;
    struct error error;
    assert_false(options_parse(3, argv, &options, &error));
    assert_string_equal(error.text, message);
    options_clear(&options);
}

static void a_misplaced_option_names_a_command_that_takes_it(void **state)
{
    (void)state;
    assert_refused("logs", "--json", "logs does not take --json; try: coldwatch status --json");
    assert_refused("logs", "--on-change=true",
                   "logs does not take --on-change; try: coldwatch --on-change");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_misplaced_option_names_a_command_that_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
