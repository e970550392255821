/* The real fleet as a source of events: a collector for each host, with history and probes. */
#ifndef CW_SOURCES_LIVE_LIVE_H
#define CW_SOURCES_LIVE_LIVE_H
#include "core/collect/collect_scope.h"
#include "core/config/selection.h"
#include "core/transport/transport.h"
#include "core/watch/source.h"

struct live_options {
    const struct selection *selection;
    struct transport_options transport;
    struct collect_scope scope;
    bool readonly;
};

source_open_fn live_open; /* Takes a struct live_options. */
#endif
