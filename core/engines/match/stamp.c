#include "core/engines/match/stamp.h"

#include <string.h>

#include "core/base/unknown.h"

enum { NUMBERS_MAX = 7, DIGITS_MAX = 9, DAY_MS = 86400000, GUESSED_YEAR = 2001 };

struct numbers {
    int64_t value[NUMBERS_MAX];
    int digits[NUMBERS_MAX];
    char before[NUMBERS_MAX];
    size_t count;
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static void read_numbers(struct numbers *numbers, const char *text, size_t length)
{
    for (size_t at = 0; at < length && numbers->count < NUMBERS_MAX; at++) {
        if (!is_digit(text[at]))
            continue;
        size_t index = numbers->count++;
        if (at > 0)
            numbers->before[index] = text[at - 1];
        int64_t value = 0;
        int digits = 0;
        for (; at < length && is_digit(text[at]); at++)
            if (digits < DIGITS_MAX) {
                value = value * 10 + (text[at] - '0');
                digits++;
            }
        numbers->value[index] = value;
        numbers->digits[index] = digits;
    }
}

static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    year -= month <= 2;
    int64_t from_march = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + from_march - 719468;
}

static int64_t time_of_day(const struct numbers *numbers, size_t at)
{
    const int64_t *value = numbers->value + at;
    int64_t ms = ((value[0] * 60 + value[1]) * 60 + value[2]) * 1000;
    if (numbers->count <= at + 3 ||
        (numbers->before[at + 3] != '.' && numbers->before[at + 3] != ','))
        return ms;
    int64_t fraction = value[3] * 1000;
    for (int i = 0; i < numbers->digits[at + 3]; i++)
        fraction /= 10;
    return ms + fraction;
}

static int64_t month_named(const char *text)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (int64_t month = 0; month < 12; month++)
        if (memcmp(text, names + 3 * month, 3) == 0)
            return month + 1;
    return 1;
}

static int64_t nearest_year(int64_t month, int64_t day, int64_t near_ms)
{
    if (!is_known(near_ms))
        return GUESSED_YEAR;
    int64_t near_day = near_ms / DAY_MS;
    int64_t year = 1969 + near_day * 400 / 146097;
    while (days_since_1970(year, month, day) < near_day - 182)
        year++;
    return year;
}

/* A log may begin with stamps that have no year, and go on with some that have one. */
static bool has_guessed_year(int64_t time_ms)
{
    return is_known(time_ms) && time_ms / DAY_MS >= days_since_1970(GUESSED_YEAR, 1, 1) &&
           time_ms / DAY_MS < days_since_1970(GUESSED_YEAR + 2, 1, 1);
}

int64_t stamp_date(const char *text, size_t length, int64_t near_ms)
{
    struct numbers numbers = {0};
    read_numbers(&numbers, text, length);
    /* Only the day stands before the clock, so the month is a name. */
    if (numbers.before[2] == ':') {
        numbers = (struct numbers){.value = {month_named(text)}, .count = 1};
        read_numbers(&numbers, text, length);
    }
    const int64_t *value = numbers.value;
    bool year_first = numbers.digits[0] == 4;
    bool has_year = year_first || numbers.digits[2] == 4;
    size_t clock_at = has_year ? 3 : 2;
    int64_t month = value[year_first ? 1 : 0];
    int64_t day = value[year_first ? 2 : 1];
    if (numbers.count < clock_at + 3 || month < 1 || month > 12 || day < 1 || day > 31)
        return UNKNOWN;
    int64_t year = has_year && !has_guessed_year(near_ms) ? value[year_first ? 0 : 2]
                                                          : nearest_year(month, day, near_ms);
    return days_since_1970(year, month, day) * DAY_MS + time_of_day(&numbers, clock_at);
}

int64_t stamp_uptime(const char *text, size_t length)
{
    struct numbers numbers = {0};
    read_numbers(&numbers, text, length);
    if (numbers.count < 3)
        return UNKNOWN;
    return (numbers.value[0] * 60 + numbers.value[1]) * 1000 + numbers.value[2];
}

int64_t stamp_duration(const char *text, size_t length)
{
    struct numbers numbers = {0};
    read_numbers(&numbers, text, length);
    if (numbers.count < 2 || numbers.count > 3)
        return UNKNOWN;
    int64_t seconds = 0;
    for (size_t i = 0; i < numbers.count; i++)
        seconds = seconds * 60 + numbers.value[i];
    return seconds * 1000;
}
