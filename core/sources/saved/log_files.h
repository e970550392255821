/* Finds the files of each node among what the user named, and reads them as text. */
#ifndef CW_SOURCES_SAVED_LOG_FILES_H
#define CW_SOURCES_SAVED_LOG_FILES_H
#include <stddef.h>

#include "core/base/error.h"

enum { SAVED_NODES_MAX = 1024 };

/* One file, or a job's standard output and standard error. */
struct log_files {
    char *name; /* The file less its extension, with its folder if another has that name. */
    char *paths[2];
    bool may_be_other; /* It was found in a folder, and is not named as logs are. */
    bool is_in_folder;
};

/* Start it as {0}. */
struct log_file_list {
    struct log_files *items;
    size_t count;
};

/* A folder stands for its files and those of its own folders. "-" is standard input. */
bool log_files_find(char *const *paths, size_t count, struct log_file_list *list,
                    struct error *error);
void log_file_list_clear(struct log_file_list *list);

/* `file` is an index of paths. Of two files, pieces are whole lines in the order of their times. */
typedef void log_text_fn(void *context, size_t file, const char *text, size_t length);
bool log_files_read(const struct log_files *files, log_text_fn *take, void *context,
                    struct error *error);
#endif
