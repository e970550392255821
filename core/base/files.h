/* Where coldwatch keeps things on this machine, and whole-file reading. Callers free the paths. */
#ifndef CW_BASE_FILES_H
#define CW_BASE_FILES_H
#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"
#include "core/base/strbuf.h"

char *files_config_path(const char *name); /* $XDG_CONFIG_HOME/coldwatch/NAME */
char *files_state_path(const char *name);  /* $XDG_STATE_HOME/coldwatch/NAME */
char *files_cache_path(const char *name);  /* $XDG_CACHE_HOME/coldwatch/NAME */
char *files_expand_home(const char *path); /* Resolves a leading "~/". */

/* Creates the folders above path, for this user only. */
bool files_make_parents(const char *path, struct error *error);

/* Appends the file to out. Refuses one of more than max_bytes. Leaves errno set on failure. */
bool files_read(const char *path, size_t max_bytes, struct strbuf *out, struct error *error);

/* The sorted paths of the files in folder whose names end in suffix. Free with mem_free_strings. */
char **files_list(const char *folder, const char *suffix, size_t *count);
#endif
