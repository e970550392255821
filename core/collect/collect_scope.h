/* How much a command wants to know of a host. {0} is everything, as the dashboard shows it. */
#ifndef CW_COLLECT_COLLECT_SCOPE_H
#define CW_COLLECT_COLLECT_SCOPE_H
#include <stdbool.h>
#include <stddef.h>

enum { DEFAULT_TAIL_LINES = 500 };

struct collect_scope {
    size_t tail_lines; /* How much of a run's end to fetch at attach; 0 for the default. */

    /* Logs, and the state of what writes them. No GPUs, processes, sockets, earlier kernel lines,
     * probes or history, and a run's beginning is thinned out as its middle is. */
    bool logs_only;
    bool is_large_fleet;  /* Set by the source. Each host then gets less memory. */
    bool studies_history; /* Learn the starts that the journal still has, even with some stored. */
};
#endif
