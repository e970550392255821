/* One pass over a recording: the trouble that it holds, and what happened to each service. */
#ifndef CW_REPORT_RECORDING_SUMMARY_H
#define CW_REPORT_RECORDING_SUMMARY_H
#include "core/judge/judge.h"
#include "core/model/per_service.h"
#include "core/store/recording.h"

/* A point to which a recording can be played again. */
struct moment {
    uint64_t events;
    int64_t at_ms;
};

/* The verdicts with one subject and one state. */
struct incident {
    struct service_id subject;
    enum state state;
    int64_t first_ms;
    struct moment clearest; /* The last at which it held while nobody was stopping it. */
    int64_t ended_ms;       /* UNKNOWN if it lasts to the end. */
    char *text;             /* At its clearest. */
};

struct happening {
    int64_t at_ms;
    int64_t into_run_ms;
    char *text;
};

struct timeline {
    char *name;                   /* HOST/SERVICE */
    struct happening *happenings; /* In the order of time. */
    size_t count;
    size_t left_out; /* From its middle. */
    bool troubled;   /* It, or its group, had a verdict of trouble. */

    uint64_t run_serial; /* What has been noted. */
    size_t spans;
    enum state state;
};

struct recording_summary {
    struct incident *incidents; /* The worst first. */
    size_t incident_count;
    bool has_uncounted_incidents; /* There were more than can be kept. */
    struct per_service timelines; /* Also of the services that were removed. */
    struct fleet *fleet;          /* At the end. */
};

struct recording_summary recording_summarize(struct recording *recording,
                                             const struct profiles *profiles);
void recording_summary_clear(struct recording_summary *overview);
#endif
