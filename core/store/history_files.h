/* Where a service's history lies, and how writers take turns. */
#ifndef CW_STORE_HISTORY_FILES_H
#define CW_STORE_HISTORY_FILES_H
#include "core/base/error.h"

enum { HISTORY_FILES_MAX = 20000 };

struct history_file {
    char *folder;
    char *path;
    char *lock_path;
    char *scratch_path; /* For whoever holds the lock. */
    int lock;           /* -1 while it is not held. */
};

/* Touches nothing. Any names make one file name, and different names different ones. */
struct history_file history_file_of(const char *host, const char *service);
void history_file_release(struct history_file *file); /* Unlocks and frees. */

/* Gives up after some seconds: the holder may be a coldwatch that is suspended. */
bool history_file_lock(struct history_file *file, struct error *error);

/* Renames the locked file to a name that is not taken, and gives that. The caller frees it. */
char *history_file_set_aside(const struct history_file *file, struct error *error);

/* Soon beyond HISTORY_FILES_MAX, removes the files that were written longest ago. */
void history_files_prune(const struct history_file *file);
#endif
