#include "core/transport/transport.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/os/descriptors.h"
#include "core/transport/child.h"
#include "core/transport/libssh/keyring.h"
#include "core/transport/pacer.h"
#include "core/transport/shared.h"
#include "core/transport/ssh_config/lookup_shell.h"
#include "core/transport/ssh_config/ssh_cache.h"

enum {
    LOOKUPS_AT_ONCE = 4,
    LOGINS_PER_SSHD = 8, /* By default it drops some beyond ten. */
    MANY_LINKS = 64,
    ROUND_MS = 10,
    CALM_ROUND_MS = 40,
    LINK_MS_PER_ROUND = 1000 * CALM_ROUND_MS, /* A key may have to wait for one round's work. */
    CALM_AFTER_MS = 2000, /* Since a command began. It and the next login take many round trips. */
};

/* A large fleet reads its sockets in rounds. Thousands of small packets a second would each wake
 * the loop to cold caches, which costs more than the work they bring. A key ends the wait. */
static void wait_for_round(uv_prepare_t *handle)
{
    struct transport *transport = handle->data;
    if (transport->link_count < MANY_LINKS || uv_backend_timeout(handle->loop) == 0)
        return;
    uint64_t spent_ms = uv_now(handle->loop) - transport->round_began_ms;
    bool is_calm = uv_now(handle->loop) - transport->command_ms > CALM_AFTER_MS;
    uint64_t round_ms = (uint64_t)clamp(is_calm ? LINK_MS_PER_ROUND / transport->link_count : 0,
                                        ROUND_MS, CALM_ROUND_MS);
    if (spent_ms < round_ms)
        poll(&(struct pollfd){transport->keyboard, POLLIN, 0}, 1, (int)(round_ms - spent_ms));
    uv_update_time(handle->loop);
    transport->round_began_ms = uv_now(handle->loop);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

struct transport *transport_new(uv_loop_t *loop, const struct transport_options *options)
{
    signal(SIGPIPE, SIG_IGN);
    descriptors_raise_limit();
    struct transport *transport = mem_alloc(1, sizeof *transport);
    *transport = (struct transport){
        .loop = loop,
        .ssh_config = mem_strdup(options->ssh_config),
        .children = children_new(loop),
        .keyboard = isatty(STDIN_FILENO) ? STDIN_FILENO : -1,
        .lookup_pacer = pacer_new(loop, LOOKUPS_AT_ONCE),
        .connect_pacer = pacer_new(loop, LOGINS_PER_SSHD),
        .prompt_queue = prompt_queue_new(loop, &options->prompter),
        .command_ms = uv_now(loop),
        .random = uv_hrtime(),
    };
    TAILQ_INIT(&transport->bastions);
    transport->ssh_cache = ssh_cache_new(transport->ssh_config);
    transport->lookup_shells = lookup_shells_new(loop, transport->children);
    transport->keyring = keyring_new(loop, transport->prompt_queue);
    uv_prepare_init(loop, &transport->before_poll);
    transport->before_poll.data = transport;
    uv_prepare_start(&transport->before_poll, wait_for_round);
    uv_unref((uv_handle_t *)&transport->before_poll);
    return transport;
}

void transport_close(struct transport *transport)
{
    keyring_close(transport->keyring);
    prompt_queue_close(transport->prompt_queue);
    pacer_close(transport->connect_pacer);
    pacer_close(transport->lookup_pacer);
    lookup_shells_close(transport->lookup_shells);
    children_close(transport->children);
    ssh_cache_free(transport->ssh_cache);
    free(transport->ssh_config);
    uv_close((uv_handle_t *)&transport->before_poll, on_closed);
}

struct children *transport_children(const struct transport *transport)
{
    return transport->children;
}
