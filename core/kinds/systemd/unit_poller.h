/* Asks systemctl about all of a host's units at once: when the journal or a tick hints at a change,
 * and otherwise every few seconds. */
#ifndef CW_KINDS_SYSTEMD_UNIT_POLLER_H
#define CW_KINDS_SYSTEMD_UNIT_POLLER_H
#include "core/collect/watched_host.h"

void unit_poller_add(struct watched_host *host);
#endif
