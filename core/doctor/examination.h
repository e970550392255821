/* Goes through one host step by step: what works, what does not, and the fix. */
#ifndef CW_DOCTOR_EXAMINATION_H
#define CW_DOCTOR_EXAMINATION_H
#include "core/base/strbuf.h"
#include "core/transport/transport.h"

enum grade {
    GRADE_OK,
    GRADE_NOTE,        /* Watching works all the same. */
    GRADE_FAILED,      /* Part of the host cannot be watched. */
    GRADE_UNREACHABLE, /* None of it can. */
};

struct observation {
    const char *step;
    enum grade grade;
    char *text; /* Clean. */
    char *fix;  /* Or NULL. */
};

struct examination {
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
    char *login;
};

/* The examination must stay where it is until it is cleared. Calls finished once, later. */
void examination_start(struct examination *examination, struct transport *transport,
                       const struct host_spec *host, void (*finished)(void *context),
                       void *context);
void examination_clear(struct examination *examination); /* Also while it is under way. */
#endif
