/* Names as people write them: ranges, words, and what may not be a name. */
#ifndef CW_BASE_NAMES_H
#define CW_BASE_NAMES_H
#include <stddef.h>

#include "core/base/error.h"

enum {
    CONFIG_MAX_HOSTS = 10000,
    CONFIG_MAX_SERVICES = 50000,
    CONFIG_MAX_SERVICES_PER_HOST = 256,
    CONFIG_MAX_NAME_BYTES = 255,
};

/* Start it as {0}. */
struct names {
    char **items;
    size_t count;
};

void names_add(struct names *names, const char *text); /* Copies it. */
void names_take(struct names *names, char *text);
bool names_has(const struct names *names, const char *text);
void names_clear(struct names *names);

/* Appends each name that "gpu[01-04,07]" or "r[1-2]n[1-8]" stands for. Brackets that do not begin
 * with a digit stay as they are. */
bool names_expand(const char *text, struct names *names, struct error *error);

/* Appends the words of text, with quotes and backslashes as in sh. Nothing is expanded. */
bool names_split_words(const char *text, struct names *words, struct error *error);

/* Refuses a name that is empty, too long, holds control characters or looks like an option.
 * `what` is for the message, such as "a host name". */
bool names_check(const char *name, const char *what, struct error *error);
bool names_check_host(const char *name, struct error *error);
#endif
