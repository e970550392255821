/* Pollers and pipes that can be let go at any moment: libuv's part is freed behind the owner. */
#ifndef CW_BASE_OS_HANDLES_H
#define CW_BASE_OS_HANDLES_H
#include <uv.h>

uv_poll_t *handle_new_poll(uv_loop_t *loop, int fd, void *data); /* NULL if fd cannot be polled. */
uv_pipe_t *handle_new_pipe(uv_loop_t *loop, void *data);

/* Closes and frees any handle from malloc. A poller's descriptor may be closed right after.
 * Accepts NULL. */
void handle_release(void *handle);

/* Frees the handle's data too, once no callback that uses it can be on the stack. */
void handle_release_with_data(void *handle);

void handle_write(uv_pipe_t *pipe, const char *bytes, size_t length); /* Copies. Never fails. */
#endif
