/* What the parts of the transport share. Nothing outside it includes this. */
#ifndef CW_TRANSPORT_SHARED_H
#define CW_TRANSPORT_SHARED_H
#include <sys/queue.h>

#include "core/transport/transport.h"

struct transport {
    uv_loop_t *loop;
    char *ssh_config;
    struct ssh_cache *ssh_cache;
    struct children *children;
    struct lookup_shells *lookup_shells;
    struct pacer *lookup_pacer;
    struct pacer *connect_pacer;
    struct prompt_queue *prompt_queue;
    struct keyring *keyring;
    TAILQ_HEAD(, bastion) bastions;
    uint64_t random;
    int link_count;
    uv_prepare_t before_poll;
    uint64_t command_ms; /* When the last one began. */
    uint64_t round_began_ms;
    int keyboard; /* A descriptor, or -1. */
};
#endif
