#include "tui/cli/manual.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/sources/demo/demo.h"
#include "tui/cli/help.h"
#include "tui/keys/keys.h"

struct entry {
    const char *term;
    const char *text;
};

static const struct entry files[] = {
    {"$XDG_CONFIG_HOME/coldwatch/hosts.json",
     "The fleet file, unless -c names another. It can run commands on hosts, so it is never taken "
     "from the current folder unasked."},
    {"$XDG_CONFIG_HOME/coldwatch/engines/*.json", "Engine profiles of your own."},
    {"$XDG_CONFIG_HOME/coldwatch/themes/*.json", "Themes of your own."},
    {"$XDG_STATE_HOME/coldwatch/history/", "The last starts of each service."},
    {"$XDG_STATE_HOME/coldwatch/audit.log", "Every command that was sent to change a host."},
    {"$XDG_CACHE_HOME/coldwatch/", "What ssh config says of each host. It may be deleted."},
};

static const struct entry variables[] = {
    {"COLDWATCH_THEME", "The theme, unless --theme names one."},
    {"NO_COLOR", "If set, the dashboard uses no colour."},
};

static void print_text(const char *text)
{
    for (bool at_start = true; *text; at_start = *text++ == '\n') {
        if (at_start)
            fputs("\\&", stdout); /* A leading full stop or quote would be a request. */
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '~')
            fputs("\\(ti", stdout);
        else
            putchar(*text);
    }
}

static void print_paragraph(const char *request, const char *text)
{
    puts(request);
    print_text(text);
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    fputs(".TP\n\\fB", stdout);
    print_text(term);
    print_paragraph("\\fR", text);
}

static void print_examples(const char *examples)
{
    puts(".IP\n.EX");
    print_text(examples);
    puts(".EE");
}

static void print_commands(void)
{
    puts(".SH COMMANDS");
    for (const struct subcommand *subcommand = subcommands + 1; subcommand->name; subcommand++) {
        struct strbuf usage = {0};
        help_usage(subcommand, &usage);
        print_entry(usage.data, subcommand->description);
        print_examples(subcommand->examples);
        strbuf_free(&usage);
    }
    puts(".SH OPTIONS\nOptions go before or after the command.");
    for (const struct flag *flag = flags; flag->name; flag++) {
        struct strbuf usage = {0};
        help_flag_usage(flag, &usage);
        print_entry(usage.data, flag->help);
        strbuf_free(&usage);
    }
}

static void print_keys(void)
{
    puts(".SH KEYS");
    for (const struct binding *binding = key_bindings; binding->action != DO_NOTHING; binding++) {
        if (binding == key_bindings || binding->scope != binding[-1].scope)
            printf(".SS %s\n", key_scope_titles[binding->scope]);
        print_entry(keys_label(binding).text, binding->help);
    }
}

void manual_print(void)
{
    puts(".TH COLDWATCH 1 \"\" \"coldwatch " COLDWATCH_VERSION "\"\n"
         ".SH NAME\ncoldwatch \\- watch LLM servers start on a fleet of GPU hosts\n"
         ".SH SYNOPSIS\n.B coldwatch\n[OPTIONS] [COMMAND] [TARGET...]");
    print_paragraph(".SH DESCRIPTION", subcommands->description);
    print_paragraph(".PP", targets_help);
    print_examples(subcommands->examples);
    print_commands();
    print_keys();
    puts(".SH DEMO SCENARIOS");
    for (size_t i = 0; i < demo_scenario_count(); i++)
        print_entry(demo_scenario_name(i), demo_scenario_summary(i));
    puts(".SH EXIT STATUS\nWhere several apply, the lowest that is not 0 wins.");
    for (const struct exit_meaning *exit = exit_meanings; exit->meaning; exit++)
        print_entry(format_count(exit->code).text, exit->meaning);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        print_entry(variables[i].term, variables[i].text);
    puts(".SH FILES");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        print_entry(files[i].term, files[i].text);
    puts(".SH SEE ALSO\n.BR ssh_config (5),\n.BR journalctl (1),\n"
         "and the pages that are installed in share/doc/coldwatch.");
}
