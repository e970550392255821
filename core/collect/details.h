/* What the processes of a run say of it: its real command line and environment, where its output
 * goes, and whether it only wraps a container. Read when a run begins, and a few times more while
 * a script has yet to start the server. */
#ifndef CW_COLLECT_DETAILS_H
#define CW_COLLECT_DETAILS_H
#include "core/collect/watched_service.h"

struct run_output {
    char *path; /* NULL unless the server's stdout is a regular file that could be seen. */
    char identity[48];
    enum tristate appends;
    bool is_from_script;   /* A shell, which has not started an engine so far. */
    int64_t written_bytes; /* By all its processes, to anywhere; or UNKNOWN. */
    int64_t seen_ms;       /* They were read after this. */
};

struct details *details_new(struct watched_service *service);
void details_free(struct details *details);
void details_advance(struct details *details);

/* For the current run; also when it has no processes, or they do not answer. */
bool details_are_known(const struct details *details);

const struct run_output *details_output(const struct details *details); /* Of the current run. */
const char *
details_wrapper(const struct details *details); /* Its `docker run ...`, raw; or NULL. */
#endif
