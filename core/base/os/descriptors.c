#include "core/base/os/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { WANTED = 65536, RESERVED = 20 };

#define TOO_FEW "too few file descriptors"
#define FIX "raise `ulimit -n` to six for each host, or watch fewer hosts"

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    /* macOS refuses values far below the hard limit that it reports. */
    for (rlim_t wanted = limit.rlim_max < WANTED ? limit.rlim_max : WANTED; wanted > limit.rlim_cur;
         wanted /= 2)
        if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max}) == 0)
            return;
}

bool descriptors_to_spare(struct error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return true;
    /* The lowest free one tells how many are in use. */
    int lowest = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (lowest >= 0)
        close(lowest);
    if (lowest >= 0 && (rlim_t)lowest + RESERVED < limit.rlim_cur)
        return true;
    return error_set(error, TOO_FEW " (the limit is %llu); " FIX,
                     (unsigned long long)limit.rlim_cur);
}

const char *descriptors_strerror(int number)
{
    return number == EMFILE || number == ENFILE ? TOO_FEW "; " FIX : strerror(number);
}

int descriptors_socket(int family)
{
    int fd = socket(family, SOCK_STREAM, 0);
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

bool descriptors_socket_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

int descriptors_connect_unix(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = descriptors_socket(AF_UNIX);
    if (fd < 0)
        return -1;
    descriptors_set_blocking(fd, false);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        int failure = errno;
        descriptors_close(&fd);
        errno = failure;
    }
    return fd;
}

void descriptors_set_blocking(int fd, bool blocking)
{
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

void descriptors_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
