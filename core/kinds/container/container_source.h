/* A Docker or Podman container, across its restarts: as a service, or as what a unit wraps. Asking
 * costs tens of milliseconds, so one that runs is watched by its process and its log instead. */
#ifndef CW_KINDS_CONTAINER_CONTAINER_SOURCE_H
#define CW_KINDS_CONTAINER_CONTAINER_SOURCE_H
#include "core/kinds/container/container_info.h"
#include "core/kinds/watched_service.h"

struct container_source *container_source_new(struct watched_service *service);
void container_source_free(struct container_source *source);
void container_source_connect(struct container_source *source);
void container_source_advance(struct container_source *source);

/* Gives a unit the container that this command starts, if it starts one. */
void container_wrap(struct watched_service *service, const char *command_line);

/* If it has ended, puts that in the state of a unit that has no process of its own to end. */
void container_tell_end(const struct container_source *source, struct unit_state *state);

bool container_has_answered(const struct container_source *source);
bool container_log_is_settled(const struct container_source *source, const char **problem);
bool container_publishes(const struct container_source *source, int host_port);
int container_host_port(const struct container_source *source, int port); /* Or the same port. */

/* The container, if that port is on a network of its own and is not published; else NULL. */
const struct container_info *container_hiding_port(const struct container_source *source, int port);
const char *container_engine(const struct container_source *source); /* NULL until it is found. */
#endif
