/* One function per subcommand; each returns the exit code. */
#ifndef CW_COMMANDS_COMMANDS_H
#define CW_COMMANDS_COMMANDS_H
#include "core/engines/load/profiles.h"
#include "tui/cli/tables.h"

command_fn command_dashboard;
command_fn command_demo;
command_fn command_replay;
command_fn command_status;
command_fn command_wait;
command_fn command_check;
command_fn command_logs;
command_fn command_restart;
command_fn command_stop;
command_fn command_start;
command_fn command_explain;
command_fn command_monitor;
command_fn command_history;
command_fn command_diff;
command_fn command_init;
command_fn command_doctor;
command_fn command_report;
command_fn command_generate;

/* Prints "coldwatch: TEXT" on stderr, cleaned, and gives back code. */
__attribute__((format(printf, 2, 3))) enum exit_code command_fail(enum exit_code code,
                                                                  const char *format, ...);

/* Whether stdout is a pipe that nobody reads any more, as after `| head`. That is no error. */
bool command_reader_has_left(void);
#endif
