#include "core/base/os/private_folder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/base/mem.h"

enum { MAX_BASE_BYTES = 60 }; /* A socket's path has 104, and ssh adds 17 while it sets one up. */

char *private_socket_path(struct error *error)
{
    const char *const bases[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(bases) && !path; i++) {
        if (!bases[i] || bases[i][0] != '/' || strlen(bases[i]) > MAX_BASE_BYTES)
            continue;
        char *folder = mem_printf("%s/coldwatch-XXXXXX", bases[i]);
        if (mkdtemp(folder))
            path = mem_printf("%s/s", folder);
        else
            error_write(error, "cannot create a folder in %s: %s; set TMPDIR", bases[i],
                        strerror(errno));
        free(folder);
    }
    return path;
}

void private_socket_remove(char *path)
{
    if (!path)
        return;
    unlink(path);
    path[strlen(path) - strlen("/s")] = '\0';
    rmdir(path);
    free(path);
}
