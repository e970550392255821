#include "core/sources/saved/log_files.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { FOLDER_DEPTH = 2 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Where its extension begins, or its end. An address such as 10.0.0.7 has none. */
static const char *extension(const char *path)
{
    const char *base = base_name(path), *dot = strrchr(base, '.');
    return dot && dot > base && dot[1 + strspn(dot + 1, "0123456789")] ? dot : strchr(base, '\0');
}

static bool is_other_stream(const struct log_files *files, const char *path)
{
    static const char *const streams[] = {".out", ".err", ".stdout", ".stderr"};
    const char *first = files->paths[0];
    int own = text_index(extension(path), streams, COUNT_OF(streams));
    int other = text_index(extension(first), streams, COUNT_OF(streams));
    return !files->paths[1] && own >= 0 && other == (own ^ 1) &&
           extension(path) - path == extension(first) - first &&
           strncmp(path, first, (size_t)(extension(path) - path)) == 0;
}

static void add_file(struct log_file_list *list, const char *path, bool is_in_folder)
{
    static const char *const usual[] = {"", ".log", ".out", ".err", ".stdout", ".stderr", ".txt"};
    for (struct log_files *files = list->items; files < list->items + list->count; files++) {
        if (text_equal(path, files->paths[0]) || text_equal(path, files->paths[1]))
            return;
        if (is_other_stream(files, path)) {
            bool is_output = text_ends_with(path, "out");
            files->paths[1] = is_output ? files->paths[0] : mem_strdup(path);
            files->paths[0] = is_output ? mem_strdup(path) : files->paths[0];
            return;
        }
    }
    *ARRAY_PUSH(list->items, list->count) = (struct log_files){
        .paths = {mem_strdup(path)},
        .may_be_other = is_in_folder && text_index(extension(path), usual, COUNT_OF(usual)) < 0,
        .is_in_folder = is_in_folder};
}

static void add_path(struct log_file_list *list, const char *path, int depth)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists || !S_ISDIR(status.st_mode)) {
        if (!depth || (exists && S_ISREG(status.st_mode)))
            add_file(list, path, depth > 0);
        return;
    }
    size_t count = 0;
    char **paths = depth < FOLDER_DEPTH ? files_list(path, "", &count) : NULL;
    for (size_t i = 0; i < count && list->count <= SAVED_NODES_MAX; i++)
        add_path(list, paths[i], depth + 1);
    mem_free_strings(paths, count);
}

/* From its own name to its whole path. */
static char *name_of(const char *path, int detail)
{
    const char *start = base_name(path);
    while (detail == 1 && start > path && start[-1] == '/')
        start--;
    while (detail == 1 && start > path && start[-1] != '/')
        start--;
    return detail > 1 ? mem_strdup(path) : mem_strndup(start, (size_t)(extension(path) - start));
}

static void name_files(struct log_file_list *list)
{
    bool clash = true;
    for (int detail = 0; clash && detail < 3; detail++) {
        clash = false;
        for (size_t i = 0; i < list->count; i++) {
            struct log_files *files = &list->items[i];
            free(files->name);
            files->name = name_of(files->paths[0], detail);
            for (const struct log_files *other = list->items; other < files; other++)
                clash |= !files->may_be_other && !other->may_be_other &&
                         text_equal(files->name, other->name);
        }
    }
}

bool log_files_find(char *const *paths, size_t count, struct log_file_list *list,
                    struct error *error)
{
    for (size_t i = 0; i < count && list->count <= SAVED_NODES_MAX; i++)
        add_path(list, paths[i], 0);
    if (!list->count)
        return error_set(error, "cannot read %s: it is a folder with no file in it", paths[0]);
    if (list->count > SAVED_NODES_MAX)
        return error_set(error, "that is more than the limit of 1,024 logs; name those of one run");
    name_files(list);
    return true;
}

void log_file_list_clear(struct log_file_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].paths[0]);
        free(list->items[i].paths[1]);
    }
    free(list->items);
    *list = (struct log_file_list){0};
}
