/* Figures as people read them. Results are values, for use as `format_span(ms).text`.
 * An UNKNOWN figure gives "?". */
#ifndef CW_BASE_FORMAT_H
#define CW_BASE_FORMAT_H
#include <stdint.h>

struct figure {
    char text[32];
};

struct figure format_span(int64_t ms);       /* 48s, 2m10s, 2m, 2h14m, 3d4h */
struct figure format_stopwatch(int64_t ms);  /* 0:48, 6:12; from an hour on as format_span */
struct figure format_count(int64_t count);   /* 2,095 */
struct figure format_bytes(int64_t bytes);   /* 512 B, 1.2 GB: powers of 1,000 */
struct figure format_mib(int64_t mib);       /* 512M, 61.2G, 512G: powers of 1,024 */
const char *format_plural(int64_t count);    /* "" or "s" */
struct figure format_utc(int64_t wall_ms);   /* 2026-03-06T14:02:11Z */
struct figure format_local(int64_t wall_ms); /* 2026-03-06 15:02:11 */
#endif
