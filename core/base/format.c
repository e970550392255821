#include "core/base/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "core/base/mem.h"
#include "core/base/unknown.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

static const struct figure unknown_figure = {"?"};

static struct figure two_units(int64_t large, char large_unit, int64_t small, char small_unit)
{
    struct figure out;
    if (small)
        snprintf(out.text, sizeof out.text, "%" PRId64 "%c%02d%c", large, large_unit, (int)small,
                 small_unit);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64 "%c", large, large_unit);
    return out;
}

struct figure format_span(int64_t ms)
{
    if (!is_known(ms))
        return unknown_figure;
    int64_t seconds = ms > 0 ? ms / 1000 : 0;
    if (seconds < MINUTE)
        return two_units(seconds, 's', 0, 0);
    if (seconds < HOUR)
        return two_units(seconds / MINUTE, 'm', seconds % MINUTE, 's');
    if (seconds < DAY)
        return two_units(seconds / HOUR, 'h', seconds % HOUR / MINUTE, 'm');
    return two_units(seconds / DAY, 'd', seconds % DAY / HOUR, 'h');
}

struct figure format_stopwatch(int64_t ms)
{
    if (!is_known(ms) || ms / 1000 >= HOUR)
        return format_span(ms);
    int seconds = ms > 0 ? (int)(ms / 1000) : 0;
    struct figure out;
    snprintf(out.text, sizeof out.text, "%d:%02d", seconds / MINUTE, seconds % MINUTE);
    return out;
}

struct figure format_count(int64_t count)
{
    if (!is_known(count))
        return unknown_figure;
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct figure out = {""};
    size_t used = 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
            out.text[used++] = ',';
        out.text[used++] = digits[i];
    }
    return out;
}

struct figure format_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB", "PB"};
    if (!is_known(bytes))
        return unknown_figure;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    struct figure out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && value < 9.95 ? 1 : 0, value,
             units[unit]);
    return out;
}

struct figure format_mib(int64_t mib)
{
    if (!is_known(mib))
        return unknown_figure;
    struct figure out;
    double gib = (double)mib / 1024;
    if (mib < 1000)
        snprintf(out.text, sizeof out.text, "%" PRId64 "M", mib);
    else
        snprintf(out.text, sizeof out.text, "%.*fG", gib < 99.95 ? 1 : 0, gib);
    return out;
}

const char *format_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

struct figure format_utc(int64_t wall_ms)
{
    struct figure out = {"?"};
    struct tm fields;
    if (is_known(wall_ms) && gmtime_r(&(time_t){(time_t)(wall_ms / 1000)}, &fields))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    return out;
}

struct figure format_local(int64_t wall_ms)
{
    struct figure out = {"?"};
    struct tm fields;
    if (is_known(wall_ms) && localtime_r(&(time_t){(time_t)(wall_ms / 1000)}, &fields))
        strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S", &fields);
    return out;
}
