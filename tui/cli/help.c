#include "tui/cli/help.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/sources/demo/demo.h"

enum { WIDTH = 79, TERM_WIDTH = 22 };

/* The cursor stands at column `indent` already. */
static void print_wrapped(const char *text, size_t indent)
{
    size_t column = indent;
    while (*text) {
        size_t length = strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH) {
            printf("\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)printf("%s%.*s", column > indent ? " " : "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    if (strlen(term) > TERM_WIDTH)
        printf("  %s\n%*s", term, TERM_WIDTH + 4, "");
    else
        printf("  %-*s  ", TERM_WIDTH, term);
    print_wrapped(text, TERM_WIDTH + 4);
}

void help_usage(const struct subcommand *subcommand, struct strbuf *out)
{
    strbuf_printf(out, "coldwatch %s", *subcommand->name ? subcommand->name : "[OPTIONS]");
    for (const struct flag *flag = flags; *subcommand->name && flag->name; flag++)
        if (subcommand_owns_flag(subcommand, flag))
            strbuf_printf(out, " [--%s%s%s]", flag->name, flag->value_name ? " " : "",
                          flag->value_name ? flag->value_name : "");
    if (*subcommand->operand_usage)
        strbuf_printf(out, " %s", subcommand->operand_usage);
}

void help_flag_usage(const struct flag *flag, struct strbuf *out)
{
    if (flag->letter)
        strbuf_printf(out, "-%c, ", flag->letter);
    strbuf_printf(out, "--%s", flag->name);
    if (flag->value_name)
        strbuf_printf(out, " %s", flag->value_name);
}

static void print_flags(const struct subcommand *subcommand)
{
    bool titled = false;
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!subcommand_owns_flag(subcommand, flag) && !(flag->common && !*subcommand->name))
            continue;
        if (!titled)
            puts("\nOptions:");
        titled = true;
        struct strbuf usage = {0};
        help_flag_usage(flag, &usage);
        print_entry(usage.data, flag->help);
        strbuf_free(&usage);
    }
}

static void print_examples(const struct subcommand *subcommand)
{
    puts("\nExamples:");
    for (const char *line = subcommand->examples; *line; line += strcspn(line, "\n") + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}

static void print_overview(void)
{
    puts("\nCommands (each has its own --help):");
    for (const struct subcommand *listed = subcommands + 1; listed->name; listed++)
        print_entry(listed->name, listed->summary);
    print_flags(subcommands);
    puts("\nExit codes (the lowest that is not 0 wins):");
    for (const struct exit_meaning *exit = exit_meanings; exit->meaning; exit++)
        printf("  %-3d  %s\n", (int)exit->code, exit->meaning);
}

static void print_scenarios(void)
{
    puts("\nScenarios, for demo --scenario:");
    for (size_t i = 0; i < demo_scenario_count(); i++)
        print_entry(demo_scenario_name(i), demo_scenario_summary(i));
}

void help_print(const struct subcommand *subcommand)
{
    struct strbuf usage = {0};
    help_usage(subcommand, &usage);
    fputs("Usage: ", stdout);
    print_wrapped(usage.data, strlen("Usage: "));
    strbuf_free(&usage);
    putchar('\n');
    print_wrapped(subcommand->description, 0);
    if (strstr(subcommand->operand_usage, "TARGET")) {
        putchar('\n');
        print_wrapped(targets_help, 0);
    }
    if (subcommand == subcommands)
        print_overview();
    else
        print_flags(subcommand);
    if (subcommand == subcommands || text_equal(subcommand->name, "demo"))
        print_scenarios();
    print_examples(subcommand);
    if (subcommand != subcommands)
        puts("\ncoldwatch --help lists the options that every command takes, and the exit codes.");
}
