/* Makes the loop of a large fleet take what has come in batches. Thousands of small packets a
 * second would each wake it from sleep to cold caches, which costs more than the work they bring.
 */
#ifndef CW_TRANSPORT_BATCHER_H
#define CW_TRANSPORT_BATCHER_H
#include <stdbool.h>
#include <uv.h>

struct batcher;

struct batcher *batcher_new(uv_loop_t *loop);
void batcher_close(struct batcher *batcher);
void batcher_count_links(struct batcher *batcher, int change);
bool batcher_has_many_links(const struct batcher *batcher);
#endif
