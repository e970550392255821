/* The services of a watched host: gives each the sources of its kind, and drives them. */
#ifndef CW_KINDS_SERVICES_H
#define CW_KINDS_SERVICES_H
#include "core/kinds/watched_service.h"

void services_add(struct watched_host *host, const struct service_spec *spec); /* Declares it. */
void services_free(struct watched_host *host);
void services_connect(struct watched_host *host);
void services_advance(struct watched_host *host);
#endif
