/* Many jobs over the one long-lived shell (agent.sh). No I/O: requests gather in `requests`,
 * and what comes back is fed in. That is frames, each a line: the job's id, a sign, and text.
 *
 *   "7 text"  a line of output, or its last piece     "7@123"  the process that `stop` ends
 *   "7+text"  a piece of a longer line                "7=0"    the exit status
 *   "0 text"  from the shell itself                   "7."     the end of the output
 *   "7~1.50 1.63"  it has used a grant, for which it waited between these two uptimes
 *
 * A job needs a grant for each 16 KiB that it sends, and one is given back for each that is heard
 * of. So only a few chunks of log are ever in the link, and a short answer never waits long.
 *
 * In a narrow window there is one grant, and a job that is no stream needs it for each frame.
 * libssh keeps its buffers as large as the largest packet that came, so this saves 100 KiB on each
 * host.
 */
#ifndef CW_COLLECT_SHELL_SHELL_MUX_H
#define CW_COLLECT_SHELL_SHELL_MUX_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

enum {
    MUX_LINE_MAX_BYTES = 1 << 20,   /* A longer line loses its middle. */
    MUX_OUTPUT_MAX_BYTES = 8 << 20, /* A job that gathers more ends with no status. */
    JOB_NO_STATUS = -1,
};

/* Output goes to `piece` or `line` as it comes, and then `ended` is called; or it goes to `done`,
 * whole. Text may be changed in place. A handler may start and stop any job. */
struct job_handlers {
    void (*piece)(void *context, const char *bytes, size_t length, bool ends_line);
    void (*line)(void *context, char *text, size_t length);
    void (*ended)(void *context, int status);
    void (*done)(void *context, char *output, int status);
    bool is_routine; /* Its lines make no job due, unless they set a service's wants_check. */
};

/* Lives in its owner, starting as {0}, and can be run again and again. */
struct shell_job {
    uint32_t id; /* 0 unless it runs. */
    int64_t started_ms;
    int quiet_ticks; /* Since it began or last said anything. */

    const struct job_handlers *handlers;
    void *context;
    int64_t pid;
    int status;
    bool is_stream;
    bool is_interrupted;
    bool has_overflowed;
    struct strbuf text;
};

/* Start it as {.control = ..., .context = ...}. */
struct shell_mux {
    void (*control)(void *context, char *text);
    void *context;
    int64_t now_ms; /* Kept current by the owner. */
    bool has_narrow_window;
    struct strbuf requests;

    struct shell_job **jobs;
    size_t job_count;
    uint32_t last_id;
    struct strbuf frame;
    int64_t round_trip_ms;
    int64_t grant_wait_ms; /* A moving average. */
    int calm_ticks;        /* Since a job last waited for a grant. */
    bool is_behind;        /* Output has piled up on the host, and has not all been read yet. */
};

/* Each of these begins a request and gives the buffer, for remote_word to add arguments to. */
struct strbuf *mux_request(struct shell_mux *mux, const char *command);
struct strbuf *mux_job(struct shell_mux *mux, struct shell_job *job,
                       const struct job_handlers *handlers, void *context, const char *command);

/* A job whose output comes at every `batch` lines, while guard_pid lives or if that is 0. With a
 * negated pid it goes on, and the line "gone" comes before the first that finds the process dead.
 */
struct strbuf *mux_stream(struct shell_mux *mux, struct shell_job *job,
                          const struct job_handlers *handlers, void *context, size_t batch,
                          int64_t guard_pid, const char *command);

void mux_interrupt(struct shell_mux *mux, struct shell_job *job); /* Its end is still heard. */
void mux_stop(struct shell_mux *mux, struct shell_job *job);      /* No handler is called again. */

/* Gives a new shell its grants: unless it is narrow, enough for 1 MB/s with this round trip. */
void mux_open_window(struct shell_mux *mux, int64_t round_trip_ms);

/* It is behind, and at this rate it would take long to catch up: logs should be thinned. */
bool mux_is_slow(const struct shell_mux *mux);

/* Whether a job that should end by itself has been silent for so many ticks. */
bool mux_has_late_job(const struct shell_mux *mux, int ticks);

int64_t mux_routine_pid(const struct shell_mux *mux); /* Of the job with is_routine, or 0. */

/* Says whether it was nothing but lines of routine jobs. */
bool mux_feed(struct shell_mux *mux, const char *bytes, size_t length);
void mux_tick(struct shell_mux *mux);  /* The shell has answered a tick. */
void mux_reset(struct shell_mux *mux); /* The shell is gone: forgets all, calls nothing. */

static inline bool job_runs(const struct shell_job *job)
{
    return job->id != 0;
}

static inline bool job_hangs(const struct shell_job *job, int ticks)
{
    return job_runs(job) && job->quiet_ticks >= ticks;
}
#endif
