/* Reads the journal for all of a host's units, and for the kernel, with one journalctl.
 *
 * Whenever it must begin (a connect, a new unit, a follower that died) it marks the journal's end,
 * catches up from where it left off, fetches the backlog of the units that have none, and follows
 * from the mark. These overlap, and each reader drops what it has had. */
#ifndef CW_KINDS_SYSTEMD_JOURNAL_H
#define CW_KINDS_SYSTEMD_JOURNAL_H
#include "core/kinds/systemd/unit_source.h"

void journal_add(struct watched_host *host);
struct journal *journal_of(const struct watched_host *host);

bool journal_is_behind(const struct journal *journal); /* The link has not kept up with it. */
/* Whether all of the unit's lines may be read. */
bool journal_is_readable(const struct journal *journal, const struct unit_source *unit);
const char *journal_problem(const struct journal *journal, const struct unit_source *unit);
#endif
