#include "core/store/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool durable_write(int descriptor, const struct strbuf *bytes)
{
    for (size_t done = 0; done < bytes->length;) {
        ssize_t written = write(descriptor, bytes->data + done, bytes->length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool durable_replace(const char *path, const char *scratch_path, const struct strbuf *bytes)
{
    int descriptor = open(scratch_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    bool replaced = durable_write(descriptor, bytes) && fsync(descriptor) == 0 &&
                    rename(scratch_path, path) == 0;
    int failure = errno;
    close(descriptor);
    if (!replaced)
        unlink(scratch_path);
    errno = failure;
    return replaced;
}
