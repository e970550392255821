/* Goes through one host step by step: what works, what does not, and the fix. */
#ifndef CW_DOCTOR_HOST_CHECK_H
#define CW_DOCTOR_HOST_CHECK_H
#include "core/base/strbuf.h"
#include "core/transport/transport.h"

enum grade {
    GRADE_OK,
    GRADE_NOTE,        /* Watching works all the same. */
    GRADE_FAILED,      /* Part of the host cannot be watched. */
    GRADE_UNREACHABLE, /* None of it can. */
};

struct observation {
    char *step;
    enum grade grade;
    char *text; /* Clean. */
    char *fix;  /* Or NULL. */
};

struct host_check {
    const struct host_spec *host;
    struct observation *observations;
    size_t count;
    bool done;

    /* Private. */
    struct link *link;
    void (*finished)(void *context);
    void *context;
    struct strbuf output;
    int64_t first_output_wall_ms;
};

/* It must stay where it is until it is cleared. Calls finished once, later. */
void host_check_start(struct host_check *check, struct transport *transport,
                      const struct host_spec *host, void (*finished)(void *context), void *context);
void host_check_clear(struct host_check *check); /* Also while it is under way. */
#endif
