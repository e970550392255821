/* What journalctl, docker, compose, kubectl and the kubelet put before a service's line. */
#ifndef CW_SOURCES_SAVED_ENVELOPE_H
#define CW_SOURCES_SAVED_ENVELOPE_H
#include <stdint.h>

#include "core/base/pattern.h"

struct envelopes;

struct envelope {
    size_t length;      /* 0 if the line has none. */
    int64_t at_ms;      /* Or UNKNOWN. */
    struct span source; /* The host, container or pod, of which a file may mix several. */
    bool is_container;
    bool from_manager;
};

struct envelopes *envelopes_new(void);
void envelopes_free(struct envelopes *envelopes);
struct envelope envelopes_open(struct envelopes *envelopes, const char *text, size_t length);
#endif
