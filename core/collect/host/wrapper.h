/* Reads a command that only starts a container, such as a unit's `docker run ...`. */
#ifndef CW_COLLECT_HOST_WRAPPER_H
#define CW_COLLECT_HOST_WRAPPER_H
#include <stdbool.h>

struct wrapper {
    const char *engine; /* "docker" or "podman" */
    char name[128];     /* Of the container; "" if the command does not say. */
    bool is_detached;   /* The container's output does not pass through the command. */
};

bool wrapper_parse(const char *command_line, struct wrapper *wrapper);
bool wrapper_is_in(const char *command_line);
#endif
