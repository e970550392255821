/* Preloaded, this shifts one process's clocks and leaves the kernel's alone. $WALL_SHIFT and
 * $MONOTONIC_SHIFT each name a symbolic link, whose text is the seconds to add.
 * (journald does not survive libfaketime.) */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long shift_s(const char *variable)
{
    int saved = errno;
    const char *path = getenv(variable);
    char text[24] = "";
    long seconds = path && readlink(path, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    errno = saved;
    return seconds;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += shift_s("WALL_SHIFT");
    else if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)
        now->tv_sec += shift_s("MONOTONIC_SHIFT");
    return status;
}

/* As if each file had been written by the shifted clock. */
int statx(int folder, const char *path, int flags, unsigned mask, struct statx *file)
{
    int status = (int)syscall(SYS_statx, folder, path, flags, mask, file);
    file->stx_mtime.tv_sec += status == 0 ? shift_s("WALL_SHIFT") : 0;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
