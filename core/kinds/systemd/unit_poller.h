/* Asks systemctl about all of a host's units at once: when the journal or a tick hints at a change,
 * and otherwise every few seconds. */
#ifndef CW_KINDS_SYSTEMD_UNIT_POLLER_H
#define CW_KINDS_SYSTEMD_UNIT_POLLER_H
#include "core/collect/watched_host.h"

struct unit_poller *unit_poller_new(struct watched_host *host);
void unit_poller_free(struct unit_poller *poller);
void unit_poller_advance(struct unit_poller *poller);
#endif
