/* The stored starts of the services that a command's targets choose. */
#ifndef CW_COMMANDS_HISTORY_STORED_STARTS_H
#define CW_COMMANDS_HISTORY_STORED_STARTS_H
#include "core/store/history.h"
#include "tui/commands/commands.h"

struct stored_service {
    char *host;
    char *service;
    struct history history;
};

/* Start it as {0}. */
struct stored_starts {
    struct stored_service *items;
    size_t count;
};

/* Looks at the hosts first, to store what they still know. One that is down is only warned of. */
enum exit_code stored_starts_load(const struct options *options, const struct profiles *profiles,
                                  struct stored_starts *stored);
void stored_starts_clear(struct stored_starts *stored);

/* Splits TARGET~N, which is N starts before the newest. The caller frees the target. */
char *stored_start_split(const char *word, int64_t *back);
#endif
