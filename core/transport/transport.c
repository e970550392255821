#include "core/transport/transport.h"

#include <signal.h>

#include "core/base/mem.h"
#include "core/transport/child.h"
#include "core/transport/descriptors.h"
#include "core/transport/shared.h"

struct transport *transport_new(uv_loop_t *loop, const struct transport_options *options)
{
    signal(SIGPIPE, SIG_IGN);
    descriptors_raise_limit();
    struct transport *transport = mem_alloc(1, sizeof *transport);
    *transport = (struct transport){
        .loop = loop,
        .ssh_config = mem_strdup(options->ssh_config),
        .children = children_new(loop),
        .random = uv_hrtime(),
    };
    return transport;
}

void transport_close(struct transport *transport)
{
    children_close(transport->children);
    free(transport->ssh_config);
    free(transport);
}
