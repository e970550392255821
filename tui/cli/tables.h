/* The subcommands and options. Parsing, --help, the man page and completions all read these.
 * The rows are in tui/commands/command_tables.c. */
#ifndef CW_CLI_TABLES_H
#define CW_CLI_TABLES_H
#include "tui/cli/options.h"

typedef enum exit_code command_fn(const struct options *options, const struct profiles *profiles);

enum operands {
    OPERANDS_NONE,
    OPERANDS_ANY_TARGETS,
    OPERANDS_SOME_TARGETS,
    OPERANDS_ONE_FILE,
    OPERANDS_SOME_FILES,
    OPERANDS_TWO_STARTS,
    OPERANDS_ONE_WORD,
};

struct subcommand {
    const char *name; /* "" for the dashboard. */
    command_fn *run;
    const char *flags; /* The long options that are its own, with spaces between. */
    enum operands operands;
    const char *operand_usage;
    const char *summary;
    const char *description;
    const char *examples; /* One a line. */
};

enum flag_type {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_FILE,
    FLAG_COUNT,
    FLAG_AMOUNT,
    FLAG_EXPECT,
    FLAG_STATES
};

struct flag {
    const char *name;
    char letter;
    enum flag_type type;
    size_t offset; /* In struct options. */
    const char *value_name;
    bool common; /* Every subcommand takes it. */
    const char *help;
};

struct exit_meaning {
    enum exit_code code;
    const char *meaning;
};

/* Each ends with a row of zeros. The dashboard is the first subcommand. */
extern const struct subcommand subcommands[];
extern const struct flag flags[];
extern const struct exit_meaning exit_meanings[];
extern const char targets_help[];

static inline bool subcommand_takes_targets(const struct subcommand *subcommand)
{
    return subcommand->operands == OPERANDS_ANY_TARGETS ||
           subcommand->operands == OPERANDS_SOME_TARGETS;
}

bool subcommand_owns_flag(const struct subcommand *subcommand, const struct flag *flag);
#endif
