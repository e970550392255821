/* The time stamps that logs carry. Their zone is not known, so only their differences mean much. */
#ifndef CW_ENGINES_MATCH_STAMP_H
#define CW_ENGINES_MATCH_STAMP_H
#include <stddef.h>
#include <stdint.h>

/* Milliseconds for "2026-03-06 14:02:11.250", "12/07/2025-00:20:15", "03-10 20:09:32" or
 * "Mar 10 20:09:32"; else UNKNOWN. A stamp with no year falls near `near_ms`, which may be UNKNOWN.
 */
int64_t stamp_date(const char *text, size_t length, int64_t near_ms);

/* For "12.03.027.204": minutes, seconds and milliseconds since launch. */
int64_t stamp_uptime(const char *text, size_t length);

/* For a progress bar's "07:12" or "1:48:53". */
int64_t stamp_duration(const char *text, size_t length);
#endif
