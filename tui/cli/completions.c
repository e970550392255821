#include "tui/cli/completions.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/sources/demo/demo.h"
#include "tui/cli/tables.h"
#include "tui/draw/theme.h"

/* The values that a flag can have, each followed by a space. */
static void print_choices(const struct flag *flag, const struct profiles *profiles)
{
    if (text_equal(flag->name, "scenario")) {
        for (size_t i = 0; i < demo_scenario_count(); i++)
            printf("%s ", demo_scenario_name(i));
    } else if (text_equal(flag->name, "engine")) {
        for (size_t i = 0; i < profiles_count(profiles); i++)
            printf("%s ", profiles_engine(profiles, i)->name);
    } else if (text_equal(flag->name, "theme")) {
        struct themes themes = {0};
        themes_load(&themes, NULL, &(struct error){""});
        for (size_t i = 0; i < themes.count; i++)
            printf("%s ", themes.items[i].name);
        themes_clear(&themes);
    }
}

static void print_words(const char *usage)
{
    for (; *usage; usage++)
        putchar(*usage == '|' ? ' ' : *usage);
}

static void print_command_names(void)
{
    for (const struct subcommand *subcommand = subcommands + 1; subcommand->name; subcommand++)
        printf("%s ", subcommand->name);
}

static bool takes(const struct subcommand *subcommand, const struct flag *flag)
{
    return flag->common || subcommand_owns_flag(subcommand, flag);
}

static bool takes_files(const struct subcommand *subcommand)
{
    return subcommand->operands == OPERANDS_ONE_FILE ||
           subcommand->operands == OPERANDS_SOME_FILES ||
           subcommand->operands == OPERANDS_TWO_STARTS;
}

static void print_bash_values(const struct profiles *profiles)
{
    puts("    case $3 in");
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (flag->type == FLAG_SWITCH)
            continue;
        printf(flag->letter ? "    --%s | -%c) " : "    --%s) ", flag->name, flag->letter);
        if (flag->type == FLAG_FILE) {
            puts("compopt -o default; return ;;");
            continue;
        }
        fputs("mapfile -t COMPREPLY < <(compgen -W '", stdout);
        print_choices(flag, profiles);
        puts("' -- \"$2\"); return ;;");
    }
    puts("    esac");
}

static void print_bash_command(const struct subcommand *subcommand)
{
    printf("    '%s') options='", subcommand->name);
    for (const struct flag *flag = flags; flag->name; flag++)
        if (takes(subcommand, flag))
            printf("--%s ", flag->name);
    fputs("' words=\"", stdout);
    if (subcommand == subcommands)
        print_command_names();
    if (subcommand->operands == OPERANDS_ONE_WORD)
        print_words(subcommand->operand_usage);
    printf("%s\"%s ;;\n", subcommand_takes_targets(subcommand) ? "$(_coldwatch_hosts)" : "",
           takes_files(subcommand) ? "; compopt -o default" : "");
}

void completions_print_bash(const struct profiles *profiles)
{
    puts("# shellcheck shell=bash\n"
         "_coldwatch_hosts() {\n"
         "    awk 'tolower($1) == \"host\" { for (i = 2; i <= NF; i++) "
         "if ($i ~ /^[[:alnum:]._-]+$/) print $i }' \\\n"
         "        ~/.ssh/config 2>/dev/null\n"
         "}\n\n"
         "_coldwatch() {\n"
         "    local word command='' options words\n"
         "    COMPREPLY=()");
    print_bash_values(profiles);
    fputs("    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
          "        [[ $command || ' ",
          stdout);
    print_command_names();
    puts("' != *\" $word \"* ]] || command=$word\n    done\n    case $command in");
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        print_bash_command(subcommand);
    puts("    esac\n"
         "    [[ $2 != -* ]] || words=$options\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
         "}\n"
         "complete -F _coldwatch coldwatch");
}

/* Inside single quotes. `special` gets a backslash before it. */
static void print_description(const char *text, const char *special, const char *quote)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs(quote, stdout);
        else
            printf(strchr(special, *text) ? "\\%c" : "%c", *text);
    }
}

static void print_zsh_flag(const struct flag *flag, const struct profiles *profiles)
{
    fputs(flag->type == FLAG_EXPECT ? "        '*'" : "        ", stdout);
    printf(flag->letter ? "{--%s,-%c}'[" : "--%s'[", flag->name, flag->letter);
    print_description(flag->help, "[]", "'\\''");
    putchar(']');
    if (flag->type == FLAG_FILE) {
        fputs(":file:_files", stdout);
    } else if (flag->type != FLAG_SWITCH) {
        printf(":%s:(", flag->value_name);
        print_choices(flag, profiles);
        putchar(')');
    }
    puts("' \\");
}

static void print_zsh_operands(const struct subcommand *subcommand)
{
    fputs(subcommand == subcommands ? "        '1:command or target:_coldwatch_first'"
                                    : "        '1:command:'",
          stdout);
    if (subcommand_takes_targets(subcommand)) {
        fputs(" '*:target:_hosts'", stdout);
    } else if (takes_files(subcommand)) {
        fputs(" '2:file:_files'", stdout);
    } else if (subcommand->operands == OPERANDS_ONE_WORD) {
        fputs(" '2:what:(", stdout);
        print_words(subcommand->operand_usage);
        fputs(")'", stdout);
    }
    puts(" ;;");
}

void completions_print_zsh(const struct profiles *profiles)
{
    puts("#compdef coldwatch\nlocal word command=''\nlocal -a subcommands=(");
    for (const struct subcommand *subcommand = subcommands + 1; subcommand->name; subcommand++) {
        printf("    '%s:", subcommand->name);
        print_description(subcommand->summary, "", "'\\''");
        puts("'");
    }
    puts(")\n"
         "_coldwatch_first() { _describe command subcommands; _hosts; }\n"
         "for word in ${words[2,CURRENT-1]}; do\n"
         "    [[ -n $command || -z ${subcommands[(r)${(b)word}:*]} ]] || command=$word\n"
         "done\n"
         "case $command in");
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        printf("'%s')\n    _arguments -s \\\n", subcommand->name);
        for (const struct flag *flag = flags; flag->name; flag++)
            if (takes(subcommand, flag))
                print_zsh_flag(flag, profiles);
        print_zsh_operands(subcommand);
    }
    puts("esac");
}

static void begin_fish_rule(const struct subcommand *subcommand)
{
    fputs("complete -c coldwatch", stdout);
    if (subcommand == subcommands) {
        fputs(" -n 'not __fish_seen_subcommand_from ", stdout);
        print_command_names();
        putchar('\'');
    } else if (subcommand) {
        printf(" -n '__fish_seen_subcommand_from %s'", subcommand->name);
    }
}

static void end_fish_rule(const char *description)
{
    fputs(" -d '", stdout);
    print_description(description, "\\", "\\'");
    puts("'");
}

static void print_fish_flag(const struct subcommand *subcommand, const struct flag *flag,
                            const struct profiles *profiles)
{
    begin_fish_rule(subcommand);
    printf(flag->letter ? " -l %s -s %c" : " -l %s", flag->name, flag->letter);
    if (flag->type == FLAG_FILE) {
        fputs(" -rF", stdout);
    } else if (flag->type != FLAG_SWITCH) {
        fputs(" -xa '", stdout);
        print_choices(flag, profiles);
        putchar('\'');
    }
    end_fish_rule(flag->help);
}

static void print_fish_operands(const struct subcommand *subcommand)
{
    if (subcommand->operands == OPERANDS_NONE)
        return;
    begin_fish_rule(subcommand);
    if (subcommand->operands == OPERANDS_ONE_WORD) {
        fputs(" -a '", stdout);
        print_words(subcommand->operand_usage);
        puts("'");
    } else {
        puts(subcommand_takes_targets(subcommand) ? " -a '(__fish_print_hostnames)'" : " -F");
    }
}

void completions_print_fish(const struct profiles *profiles)
{
    puts("complete -c coldwatch -f");
    for (const struct flag *flag = flags; flag->name; flag++)
        if (flag->common)
            print_fish_flag(NULL, flag, profiles);
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        if (subcommand != subcommands) {
            begin_fish_rule(subcommands);
            printf(" -a %s", subcommand->name);
            end_fish_rule(subcommand->summary);
        }
        for (const struct flag *flag = flags; flag->name; flag++)
            if (subcommand_owns_flag(subcommand, flag))
                print_fish_flag(subcommand, flag, profiles);
        print_fish_operands(subcommand);
    }
}
