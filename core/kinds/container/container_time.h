/* The RFC 3339 times of Docker, Podman and Kubernetes, in nanoseconds of the wall clock. */
#ifndef CW_KINDS_CONTAINER_CONTAINER_TIME_H
#define CW_KINDS_CONTAINER_CONTAINER_TIME_H
#include <stddef.h>
#include <stdint.h>

/* Reads a time such as 2026-03-06T14:02:11.5Z at the start of text, and gives its length, or 0 if
 * there is none. A time that is not set, which Go writes as the year 1, is read as 0. */
size_t container_time_parse(const char *text, int64_t *ns);

struct container_time {
    char text[48];
};
struct container_time container_time_format(int64_t ns);
#endif
