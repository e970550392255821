/* Completion scripts for shells, from the tables of commands and options. */
#ifndef CW_CLI_COMPLETIONS_H
#define CW_CLI_COMPLETIONS_H
#include "core/engines/load/profiles.h"

void completions_print_bash(const struct profiles *profiles);
void completions_print_zsh(const struct profiles *profiles);
void completions_print_fish(const struct profiles *profiles);
#endif
