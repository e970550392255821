#include "tui/cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/judge/judge.h"
#include "tui/cli/tables.h"

enum { FLAGS_MAX = 64, NUMBER_MAX = 1000000000, GETOPT_OPERAND = 1, FIRST_LONG_CODE = 256 };

static bool refuse_unknown(const char *word, struct error *error)
{
    const char *names[FLAGS_MAX];
    size_t count = 0;
    for (; flags[count].name; count++)
        names[count] = flags[count].name;
    char *name = mem_strndup(word, strcspn(word, "="));
    const char *bare = name + strspn(name, "-");
    if (strlen(bare) > 1)
        error_write(error, "unknown option %s; did you mean --%s?", name,
                    text_nearest(bare, names, count));
    else
        error_write(error, "unknown option %s; see coldwatch --help", name);
    free(name);
    return false;
}

static bool read_states(const char *list, unsigned *states, struct error *error)
{
    for (const char *rest = list;; rest += strcspn(rest, ",") + 1) {
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(rest, ","), rest);
        int state = text_index(word, state_names, STATE_COUNT);
        if (state < 0)
            return error_set(error, "--on: \"%s\" is no state; did you mean %s?", word,
                             text_nearest(word, state_names, STATE_COUNT));
        *states |= 1U << state;
        if (!strchr(rest, ','))
            return true;
    }
}

static bool store(const struct flag *flag, char *value, struct options *options,
                  struct error *error)
{
    void *slot = (char *)options + flag->offset;
    struct selection *selection = &options->selection;
    switch (flag->type) {
    case FLAG_SWITCH:
        *(bool *)slot = true;
        break;
    case FLAG_TEXT:
    case FLAG_FILE:
        *(const char **)slot = value;
        break;
    case FLAG_EXPECT:
        *ARRAY_PUSH(selection->expects, selection->expect_count) = value;
        break;
    case FLAG_STATES:
        return read_states(value, slot, error);
    case FLAG_COUNT:
        if (text_to_int(value) < 0 || text_to_int(value) > NUMBER_MAX)
            return error_set(error, "--%s takes a whole number from 0 to 1000000000, not \"%s\"",
                             flag->name, value);
        *(int64_t *)slot = text_to_int(value);
        break;
    case FLAG_AMOUNT:
        if (!(text_to_double(value) > 0 && text_to_double(value) <= NUMBER_MAX))
            return error_set(error, "--%s takes a number above 0, such as 2.5, not \"%s\"",
                             flag->name, value);
        *(double *)slot = text_to_double(value);
        break;
    }
    return true;
}

/* The flag that getopt_long means by a code, or NULL. It also accepts the start of a name, which we
 * refuse, since a later flag could change what that means. */
static const struct flag *flag_of(int code, const char *word)
{
    for (const struct flag *flag = flags; flag->name && code; flag++)
        if (code == flag->letter || (code == FIRST_LONG_CODE + (flag - flags) &&
                                     strcspn(word + 2, "=") == strlen(flag->name)))
            return flag;
    return NULL;
}

static void take_operand(struct options *options, char *word, bool may_be_subcommand)
{
    if (may_be_subcommand && options->subcommand == subcommands &&
        options->selection.target_count == 0) {
        if (text_equal(word, "help")) {
            options->help = true;
            return;
        }
        for (const struct subcommand *named = subcommands + 1; named->name; named++) {
            if (text_equal(word, named->name)) {
                options->subcommand = named;
                return;
            }
        }
    }
    *ARRAY_PUSH(options->selection.targets, options->selection.target_count) = word;
}

/* These words were commands in the first release. Any other could name a host then. */
static bool was_always_a_command(const char *word)
{
    static const char *const words[] = {"",       "demo",    "status",  "wait", "check",
                                        "logs",   "restart", "explain", "init", "doctor",
                                        "replay", "report",  "generate"};
    return text_index(word, words, COUNT_OF(words)) >= 0;
}

/* A newer command's name still opens the dashboard on a host of that name in the fleet file,
 * unless an option that the dashboard does not take shows that the command is meant. */
static void prefer_listed_host(struct options *options, const bool *given)
{
    struct selection *selection = &options->selection;
    const char *word = options->subcommand->name;
    if (was_always_a_command(word) || options->help)
        return;
    for (const struct flag *flag = flags; flag->name; flag++)
        if (given[flag - flags] && !flag->common && !subcommand_owns_flag(subcommands, flag))
            return;
    struct fleet_spec listed = {0};
    selection_resolve(&(struct selection){.fleet_file = selection->fleet_file}, &listed,
                      &(struct error){""});
    if (fleet_spec_find(&listed, word)) {
        (void)ARRAY_PUSH(selection->targets, selection->target_count);
        memmove(selection->targets + 1, selection->targets,
                (selection->target_count - 1) * sizeof *selection->targets);
        selection->targets[0] = (char *)word;
        options->subcommand = subcommands;
    }
    fleet_spec_clear(&listed);
}

static bool check_flags(const struct subcommand *subcommand, const bool *given, struct error *error)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!given[flag - flags] || flag->common || subcommand_owns_flag(subcommand, flag))
            continue;
        const struct subcommand *owner = subcommands;
        while (owner->name && !subcommand_owns_flag(owner, flag))
            owner++;
        const char *command = owner->name ? owner->name : "";
        return error_set(error, "%s does not take --%s; try: coldwatch %s%s--%s",
                         *subcommand->name ? subcommand->name : "the dashboard", flag->name,
                         command, *command ? " " : "", flag->name);
    }
    return true;
}

static bool check_combinations(const struct options *options, struct error *error)
{
    if (options->on_states && !options->on_change)
        return error_set(error, "--on says when --on-change runs; add --on-change COMMAND");
    if ((is_known(options->batch) || options->drain_s > 0) && !options->rolling)
        return error_set(error, "--batch and --drain go only with --rolling");
    return options->batch != 0 || error_set(error, "--batch takes 1 or more replicas");
}

static bool check_operands(const struct options *options, struct error *error)
{
    const struct subcommand *subcommand = options->subcommand;
    size_t count = options->selection.target_count;
    if (options->live)
        return true;
    size_t least = subcommand->operands == OPERANDS_TWO_STARTS
                       ? 2
                       : subcommand->operands > OPERANDS_ANY_TARGETS;
    bool many = subcommand_takes_targets(subcommand) || subcommand->operands == OPERANDS_SOME_FILES;
    if (count < least)
        return error_set(error, "%s needs %s; see coldwatch %s --help", subcommand->name,
                         subcommand->operand_usage, subcommand->name);
    if (count > least && !many)
        return error_set(error, "%s has no use for \"%s\"; see coldwatch %s --help",
                         subcommand->name, options->selection.targets[least], subcommand->name);
    return true;
}

bool options_parse(int argc, char **argv, struct options *options, struct error *error)
{
    *options = (struct options){.subcommand = subcommands, .lines = UNKNOWN, .batch = UNKNOWN};
    struct option longs[FLAGS_MAX] = {{0}};
    char letters[2 * FLAGS_MAX + 3] =
        "-:"; /* Operands come in order, and errors are ours to say. */
    for (int i = 0; flags[i].name; i++) {
        bool has_value = flags[i].type != FLAG_SWITCH;
        longs[i] = (struct option){flags[i].name, has_value, NULL, FIRST_LONG_CODE + i};
        if (flags[i].letter)
            snprintf(strchr(letters, 0), 3, "%c%s", flags[i].letter, has_value ? ":" : "");
    }
    bool given[FLAGS_MAX] = {false};
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;
         at = optind) {
        if (code == GETOPT_OPERAND) {
            take_operand(options, optarg, true);
            continue;
        }
        const struct flag *flag = flag_of(code == '?' || code == ':' ? optopt : code, argv[at]);
        if (!flag)
            return refuse_unknown(argv[at], error);
        if (code == '?')
            return error_set(error, "--%s takes no value", flag->name);
        if (code == ':')
            return error_set(error, "--%s needs a value: --%s %s", flag->name, flag->name,
                             flag->value_name);
        given[flag - flags] = true;
        if (!store(flag, optarg, options, error))
            return false;
    }
    while (optind < argc)
        take_operand(options, argv[optind++], false);
    prefer_listed_host(options, given);
    return options->help || options->version ||
           (check_flags(options->subcommand, given, error) && check_combinations(options, error) &&
            check_operands(options, error));
}

void options_clear(struct options *options)
{
    free(options->selection.targets);
    free(options->selection.expects);
    *options = (struct options){0};
}

bool options_take_targets(const struct options *options)
{
    return options->live || subcommand_takes_targets(options->subcommand);
}
