#include "core/transport/transport.h"

#include <signal.h>

#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/transport/batcher.h"
#include "core/transport/child.h"
#include "core/transport/libssh/keyring.h"
#include "core/transport/pacer.h"
#include "core/transport/shared.h"
#include "core/transport/ssh_config/ssh_cache.h"

enum {
    LOOKUPS_AT_ONCE = 4,
    LOGINS_PER_SSHD = 8, /* By default it drops some beyond ten. */
};

struct transport *transport_new(uv_loop_t *loop, const struct transport_options *options)
{
    signal(SIGPIPE, SIG_IGN);
    descriptors_raise_limit();
    struct transport *transport = mem_alloc(1, sizeof *transport);
    *transport = (struct transport){
        .loop = loop,
        .ssh_config = mem_strdup(options->ssh_config),
        .children = children_new(loop),
        .batcher = batcher_new(loop),
        .lookup_pacer = pacer_new(loop, LOOKUPS_AT_ONCE),
        .connect_pacer = pacer_new(loop, LOGINS_PER_SSHD),
        .prompt_queue = prompt_queue_new(loop, &options->prompter),
        .random = uv_hrtime(),
    };
    TAILQ_INIT(&transport->bastions);
    transport->ssh_cache = ssh_cache_new(transport->ssh_config);
    transport->keyring = keyring_new(loop, transport->prompt_queue);
    return transport;
}

void transport_close(struct transport *transport)
{
    keyring_close(transport->keyring);
    prompt_queue_close(transport->prompt_queue);
    pacer_close(transport->connect_pacer);
    pacer_close(transport->lookup_pacer);
    batcher_close(transport->batcher);
    children_close(transport->children);
    ssh_cache_free(transport->ssh_cache);
    free(transport->ssh_config);
    free(transport);
}
