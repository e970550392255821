/* --help, from the tables. */
#ifndef CW_CLI_HELP_H
#define CW_CLI_HELP_H
#include "core/base/strbuf.h"
#include "tui/cli/tables.h"

void help_print(const struct subcommand *subcommand);

void help_usage(const struct subcommand *subcommand, struct strbuf *out); /* One line. */
void help_flag_usage(const struct flag *flag, struct strbuf *out);        /* "-c, --config FILE" */
#endif
