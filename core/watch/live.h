/* The real fleet as a source of events: a collector for each host, with history and probes. */
#ifndef CW_WATCH_LIVE_H
#define CW_WATCH_LIVE_H
#include "core/collect/appetite.h"
#include "core/config/selection.h"
#include "core/transport/transport.h"
#include "core/watch/source.h"

struct live_options {
    const struct selection *selection;
    struct transport_options transport;
    struct appetite appetite;
};

source_open_fn live_open; /* Takes a struct live_options. */
#endif
