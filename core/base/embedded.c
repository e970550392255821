#include "core/base/embedded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *embedded_text(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (strcmp(file->path, name) == 0 || strcmp(strrchr(file->path, '/') + 1, name) == 0)
            return file->text;
    fprintf(stderr, "coldwatch: %s was not built in\n", name);
    abort();
}
