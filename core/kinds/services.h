/* The services of a watched host: gives each the parts of its kind, and drives them. */
#ifndef CW_KINDS_SERVICES_H
#define CW_KINDS_SERVICES_H
#include "core/collect/watched_service.h"

const char *services_agent(void); /* The script of the shell that watches a host. */

void services_open(struct watched_host *host); /* Adds those that its spec lists. */
void services_add(struct watched_host *host, const struct service_spec *spec); /* Declares it. */
void services_remove(struct watched_service *service);
size_t services_reserve(struct watched_host *host); /* An id for a service that another declares. */
void services_free(struct watched_host *host);
void services_connect(struct watched_host *host);
void services_advance(struct watched_host *host);
#endif
