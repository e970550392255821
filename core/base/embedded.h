/* The scripts, engine profiles and themes that the build compiles in. */
#ifndef CW_BASE_EMBEDDED_H
#define CW_BASE_EMBEDDED_H
#include <stddef.h>

struct embedded_file {
    const char *path; /* From the project's root, such as "themes/dark.json". */
    const char *text; /* NUL-terminated. */
    size_t length;
};

extern const struct embedded_file embedded_files[]; /* Sorted; ends with a NULL path. */

/* By its path, or by its file name alone. Aborts if there is none: names are written in the source,
 * so that is a build mistake. */
const char *embedded_text(const char *name);
#endif
