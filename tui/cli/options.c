#include "tui/cli/options.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "tui/cli/tables.h"

enum { FLAGS_MAX = 64, NUMBER_MAX = 1000000000 };

struct parser {
    char **words;
    size_t count;
    size_t next;
    struct options *options;
    bool given[FLAGS_MAX];
    struct error *error;
};

static bool refuse_unknown(const char *word, size_t length, struct error *error)
{
    const char *names[FLAGS_MAX];
    size_t count = 0;
    for (; flags[count].name; count++)
        names[count] = flags[count].name;
    char *name = mem_strndup(word, length);
    const char *bare = name + strspn(name, "-");
    if (strlen(bare) > 1)
        error_write(error, "unknown option %s; did you mean --%s?", name,
                    text_nearest(bare, names, count));
    else
        error_write(error, "unknown option %s; see coldwatch --help", name);
    free(name);
    return false;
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

/* attached is the value that stood in the same word, or NULL. */
static bool take_flag(struct parser *parser, const struct flag *flag, char *attached)
{
    parser->given[flag - flags] = true;
    if (flag->type == FLAG_SWITCH && attached)
        return error_set(parser->error, "--%s takes no value", flag->name);
    if (flag->type != FLAG_SWITCH && !attached) {
        if (parser->next == parser->count)
            return error_set(parser->error, "--%s needs a value: --%s %s", flag->name, flag->name,
                             flag->value_name);
        attached = parser->words[parser->next++];
    }
    return store(flag, attached, parser->options, parser->error);
}

static bool take_long(struct parser *parser, char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct flag *flag = flags; flag->name; flag++)
        if (strlen(flag->name) + 2 == length && text_starts_with(word + 2, flag->name))
            return take_flag(parser, flag, word[length] ? word + length + 1 : NULL);
    return refuse_unknown(word, length, parser->error);
}

static bool take_letters(struct parser *parser, char *word)
{
    for (char *letter = word + 1; *letter; letter++) {
        const struct flag *flag = flags;
        while (flag->name && flag->letter != *letter)
            flag++;
        if (!flag->name)
            return refuse_unknown(word, strlen(word), parser->error);
        if (flag->type != FLAG_SWITCH)
            return take_flag(parser, flag, letter[1] ? letter + 1 : NULL);
        take_flag(parser, flag, NULL);
    }
    return true;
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

static bool check_flags(const struct parser *parser)
{
    const struct subcommand *subcommand = parser->options->subcommand;
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!parser->given[flag - flags] || flag->common || subcommand_owns_flag(subcommand, flag))
            continue;
        const struct subcommand *owner = subcommands;
        while (owner->name && !subcommand_owns_flag(owner, flag))
            owner++;
        return error_set(parser->error, "%s does not take --%s; try: coldwatch %s --%s",
                         *subcommand->name ? subcommand->name : "the dashboard", flag->name,
                         owner->name ? owner->name : "", flag->name);
    }
    return true;
}

static bool check_operands(const struct options *options, struct error *error)
{
    const struct subcommand *subcommand = options->subcommand;
    size_t count = options->selection.target_count;
    size_t least = subcommand->operands > OPERANDS_ANY_TARGETS;
    bool many = subcommand->operands == OPERANDS_ANY_TARGETS ||
                subcommand->operands == OPERANDS_SOME_TARGETS;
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
    *options = (struct options){.subcommand = subcommands, .lines = UNKNOWN};
    struct parser parser = {argv, (size_t)argc, 1, options, {false}, error};
    bool flags_ended = false;
    while (parser.next < parser.count) {
        char *word = argv[parser.next++];
        if (flags_ended || word[0] != '-' || !word[1])
            take_operand(options, word, !flags_ended);
        else if (text_equal(word, "--"))
            flags_ended = true;
        else if (!(word[1] == '-' ? take_long(&parser, word) : take_letters(&parser, word)))
            return false;
    }
    return options->help || options->version ||
           (check_flags(&parser) && check_operands(options, error));
}

void options_clear(struct options *options)
{
    free(options->selection.targets);
    free(options->selection.expects);
    *options = (struct options){0};
}
