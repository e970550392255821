/* Journal entries -> the log lines of one unit, each once and in its own run. */
#ifndef CW_KINDS_SYSTEMD_UNIT_LINES_H
#define CW_KINDS_SYSTEMD_UNIT_LINES_H
#include "core/kinds/systemd/unit_source.h"

extern const struct log_ops journal_log;

/* Appends journalctl's matches for its own lines and for what its manager says. */
void unit_lines_add_matches(const struct unit_source *unit, struct strbuf *out);

void unit_lines_take(struct unit_source *unit, const struct journal_entry *entry); /* If its own. */

/* Sends the manager's lines that were held back; see struct exit_lines. */
void unit_lines_release(struct unit_source *unit);

int64_t journal_entry_written_ms(const struct journal_entry *entry,
                                 const struct watched_host *host);

#endif
