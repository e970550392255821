/* What the parts of the transport share. Nothing outside it includes this. */
#ifndef CW_TRANSPORT_SHARED_H
#define CW_TRANSPORT_SHARED_H
#include "core/transport/transport.h"

struct transport {
    uv_loop_t *loop;
    char *ssh_config;
    struct children *children;
    uint64_t random;
};
#endif
