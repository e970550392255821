#include "core/transport/batcher.h"

#include <poll.h>
#include <unistd.h>

#include "core/base/mem.h"

enum { MANY_LINKS = 64, ROUND_MS = 10 };

struct batcher {
    uv_prepare_t before_poll;
    int links;
    uint64_t round_began_ms;
    struct pollfd keyboard; /* A key does not wait for the round. */
};

static void wait_for_round(uv_prepare_t *handle)
{
    struct batcher *batcher = handle->data;
    if (!batcher_has_many_links(batcher) || uv_backend_timeout(handle->loop) == 0)
        return;
    uint64_t spent_ms = uv_now(handle->loop) - batcher->round_began_ms;
    if (spent_ms < ROUND_MS)
        poll(&batcher->keyboard, 1, (int)(ROUND_MS - spent_ms));
    uv_update_time(handle->loop);
    batcher->round_began_ms = uv_now(handle->loop);
}

struct batcher *batcher_new(uv_loop_t *loop)
{
    struct batcher *batcher = mem_alloc(1, sizeof *batcher);
    batcher->keyboard = (struct pollfd){isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN, 0};
    uv_prepare_init(loop, &batcher->before_poll);
    batcher->before_poll.data = batcher;
    uv_prepare_start(&batcher->before_poll, wait_for_round);
    uv_unref((uv_handle_t *)&batcher->before_poll);
    return batcher;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void batcher_close(struct batcher *batcher)
{
    uv_close((uv_handle_t *)&batcher->before_poll, on_closed);
}

void batcher_count_links(struct batcher *batcher, int change)
{
    batcher->links += change;
}

bool batcher_has_many_links(const struct batcher *batcher)
{
    return batcher->links >= MANY_LINKS;
}
