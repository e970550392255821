#include "core/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

static const char *home(void)
{
    const char *folder = getenv("HOME");
    if (folder && *folder)
        return folder;
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : "/";
}

static char *xdg_path(const char *variable, const char *fallback, const char *name)
{
    const char *base = getenv(variable);
    if (base && base[0] == '/')
        return mem_printf("%s/coldwatch/%s", base, name);
    return mem_printf("%s/%s/coldwatch/%s", home(), fallback, name);
}

char *files_config_path(const char *name)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", name);
}

char *files_state_path(const char *name)
{
    return xdg_path("XDG_STATE_HOME", ".local/state", name);
}

char *files_cache_path(const char *name)
{
    return xdg_path("XDG_CACHE_HOME", ".cache", name);
}

char *files_expand_home(const char *path)
{
    return text_starts_with(path, "~/") ? mem_printf("%s%s", home(), path + 1) : mem_strdup(path);
}

bool files_make_parents(const char *path, struct error *error)
{
    char *folder = mem_strndup(path, strlen(path));
    bool made = true;
    for (char *slash = strchr(folder, '/'); slash && made; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*folder && mkdir(folder, 0700) != 0 && errno != EEXIST)
            made = error_set(error, "cannot create %s: %s", folder, strerror(errno));
        *slash = '/';
    }
    free(folder);
    return made;
}

bool files_read(const char *path, size_t max_bytes, struct strbuf *out, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    int failure = file ? 0 : errno;
    size_t total = 0;
    while (file && !failure && !feof(file)) {
        char chunk[16384];
        size_t length = fread(chunk, 1, sizeof chunk, file);
        total += length;
        if (ferror(file))
            failure = errno;
        else if (total > max_bytes)
            failure = EFBIG;
        else
            strbuf_add(out, chunk, length);
    }
    if (file)
        fclose(file);
    if (failure == EFBIG)
        error_write(error, "%s is larger than the limit of %s bytes; is it the right file?", path,
                    format_count((int64_t)max_bytes).text);
    else if (failure)
        error_write(error, "cannot read %s: %s", path, strerror(failure));
    errno = failure;
    return !failure;
}

char **files_list(const char *folder, const char *suffix, size_t *count)
{
    struct dirent **entries = NULL;
    int found = scandir(folder, &entries, NULL, alphasort);
    char **paths = NULL;
    *count = 0;
    for (int i = 0; i < found; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && text_ends_with(name, suffix))
            *ARRAY_PUSH(paths, *count) = mem_printf("%s/%s", folder, name);
        free(entries[i]);
    }
    free(entries);
    return paths;
}
