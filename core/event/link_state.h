/* How it stands with the connection to a host. */
#ifndef CW_EVENT_LINK_STATE_H
#define CW_EVENT_LINK_STATE_H
#include <stdbool.h>
#include <stdint.h>

enum link_state { LINK_CONNECTING, LINK_UP, LINK_DOWN };

/* The step that failed. After CONFIG, HOST_KEY and LOGIN nothing is retried unasked. */
enum link_failure {
    LINK_FAILURE_NONE,
    LINK_FAILURE_CONFIG,
    LINK_FAILURE_NAME,
    LINK_FAILURE_CONNECT,
    LINK_FAILURE_HOST_KEY,
    LINK_FAILURE_LOGIN,
    LINK_FAILURE_SHELL, /* Logged in, but sh did not run: the login shell, `via` or sudo. */
    LINK_FAILURE_LOST,  /* It was up. */
};

/* Whether it may pass by itself, and so is retried. */
static inline bool link_failure_is_passing(enum link_failure failure)
{
    return failure != LINK_FAILURE_CONFIG && failure != LINK_FAILURE_HOST_KEY &&
           failure != LINK_FAILURE_LOGIN;
}

struct link_status {
    enum link_state state;
    enum link_failure failure;
    const char *error;   /* When down: a sentence with the cause and the fix. */
    int64_t retry_in_ms; /* When down: UNKNOWN if it waits for the user. */
};
#endif
