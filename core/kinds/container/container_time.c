#include "core/kinds/container/container_time.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { NS_PER_S = 1000000000 };

static bool fits(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == '9' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    return true;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

size_t container_time_parse(const char *text, int64_t *ns)
{
    static const char shape[] = "9999-99-99T99:99:99";
    if (!fits(text, shape))
        return 0;
    struct tm parts = {.tm_year = two_digits(text) * 100 + two_digits(text + 2) - 1900,
                       .tm_mon = two_digits(text + 5) - 1,
                       .tm_mday = two_digits(text + 8),
                       .tm_hour = two_digits(text + 11),
                       .tm_min = two_digits(text + 14),
                       .tm_sec = two_digits(text + 17)};
    bool is_set = parts.tm_year > 70 && parts.tm_year < 300;
    int64_t seconds = (int64_t)timegm(&parts);
    int64_t fraction = 0;
    const char *at = text + strlen(shape);
    at += *at == '.';
    for (int64_t place = NS_PER_S / 10; isdigit((unsigned char)*at); place /= 10)
        fraction += (*at++ - '0') * place;
    if (fits(at, "+99:99") || fits(at, "-99:99")) {
        seconds -= (*at == '+' ? 60 : -60) * (two_digits(at + 1) * 60 + two_digits(at + 4));
        at += strlen("+99:99");
    } else if (*at++ != 'Z') {
        return 0;
    }
    *ns = is_set ? seconds * NS_PER_S + fraction : 0;
    return (size_t)(at - text);
}

struct container_time container_time_format(int64_t ns)
{
    struct container_time formatted;
    time_t seconds = (time_t)(ns > 0 ? ns / NS_PER_S : 0);
    struct tm parts;
    size_t length = strftime(formatted.text, sizeof formatted.text, "%Y-%m-%dT%H:%M:%S",
                             gmtime_r(&seconds, &parts));
    snprintf(formatted.text + length, sizeof formatted.text - length, ".%09dZ",
             ns > 0 ? (int)(ns % NS_PER_S) : 0);
    return formatted;
}
