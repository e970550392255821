/* A Docker or Podman container, across its restarts: as a service, or as what a unit wraps. Asking
 * costs tens of milliseconds, so one that runs is watched by its process and its log instead. */
#ifndef CW_KINDS_CONTAINER_CONTAINER_SOURCE_H
#define CW_KINDS_CONTAINER_CONTAINER_SOURCE_H
#include "core/collect/watched_service.h"

void container_source_add(struct watched_service *service);
struct container_source *container_of(const struct watched_service *service); /* Or NULL. */

/* Gives a unit the container that this command starts, if it starts one. */
void container_wrap(struct watched_service *service, const char *command_line);

/* If it has ended, puts that in the state of a unit that has no process of its own to end. */
void container_tell_end(const struct container_source *source, struct unit_state *state);

bool container_log_is_settled(const void *part, const char **problem);
const char *container_engine(const struct container_source *source); /* NULL until it is found. */
#endif
