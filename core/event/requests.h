/* How a request to a source ends. See "Lifetimes" in docs/architecture.md. */
#ifndef CW_EVENT_REQUESTS_H
#define CW_EVENT_REQUESTS_H
#include <uv.h>

enum control_end {
    CONTROL_DONE,
    CONTROL_FAILED,
    CONTROL_UNSENT,   /* It did not reach the host, so it can be sent again. */
    CONTROL_UNCERTAIN /* The link broke meanwhile. */
};

struct control_result {
    enum control_end end;
    const char *text; /* Why, with the fix. If done: NULL, or why it may yet have no effect. */
};
typedef void control_fn(void *context, const struct control_result *result);

/* How the source drops its work on one request. */
struct cancellation {
    void (*cancel)(void *work);
    void *work;
};

/* What can be answered at once is answered from the loop all the same. Frees the state. */
struct cancellation request_answer_later(uv_loop_t *loop, void (*answer)(void *state), void *state);

#endif
