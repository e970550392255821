/* A folder for sockets that only this user can enter, with a path short enough for them. */
#ifndef CW_BASE_OS_PRIVATE_FOLDER_H
#define CW_BASE_OS_PRIVATE_FOLDER_H
#include "core/base/error.h"

char *private_socket_path(struct error *error); /* In a new folder. NULL on failure. */
void private_socket_remove(char *path);         /* With its folder; frees path. Accepts NULL. */
#endif
