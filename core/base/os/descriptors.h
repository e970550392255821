/* File descriptors: a fleet needs thousands, and running out must be said plainly. */
#ifndef CW_BASE_OS_DESCRIPTORS_H
#define CW_BASE_OS_DESCRIPTORS_H
#include <stdbool.h>

#include "core/base/error.h"

void descriptors_raise_limit(void);

/* False when another connection would leave too few for the rest of the program. */
bool descriptors_to_spare(struct error *error);

const char *descriptors_strerror(int number); /* strerror, with the fix for EMFILE. */

/* These are closed on exec. They give -1 or false, and set errno. */
int descriptors_socket(int family);
bool descriptors_socket_pair(int ends[2]);
int descriptors_connect_unix(const char *path); /* Does not wait; the socket is non-blocking. */

void descriptors_set_blocking(int fd, bool blocking);
void descriptors_close(int *fd); /* Unless it is -1, which it then becomes. */
#endif
