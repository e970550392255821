/* The man page, from the tables of commands, options and keys. */
#ifndef CW_CLI_MANUAL_H
#define CW_CLI_MANUAL_H

void manual_print(void);
#endif
