/* Reads the log of one run, line by line, into a summary. No I/O, no clock. */
#ifndef CW_ENGINES_RUN_LOG_PARSER_H
#define CW_ENGINES_RUN_LOG_PARSER_H
#include "core/base/strbuf.h"
#include "core/engines/run/summary.h"
#include "core/event/service_events.h"
#include "core/event/spec.h"

struct log_parser;

enum line_level { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR };

/* How a viewer should treat one line. */
struct line_marks {
    enum line_level level;
    int rank;    /* -1 if it names none. */
    size_t body; /* The offset at which the text begins, after time, rank and pid. */
    bool noise;  /* Known to be harmless and dull, or caused by a health probe. */
    bool bar;    /* A step of a progress bar. */
};

/* engine and ready (a pattern) are the fleet file's, and may be NULL. */
struct log_parser *log_parser_new(const struct profiles *profiles, const char *engine,
                                  const char *ready);
void log_parser_free(struct log_parser *parser); /* Accepts NULL. */

/* Detects the engine, and takes from the flags what the log has not stated. May be called again. */
void log_parser_set_command_line(struct log_parser *parser, const char *command_line);

/* For a log whose lines may all come with no time. Its first stamp is then taken to lie within a
 * quarter of an hour of the run's start, which tells the stamps' zone. */
void log_parser_set_start(struct log_parser *parser, int64_t started_ms, int64_t started_wall_ms);

/* Takes it for this engine, such as the former run's, until the log shows another. */
void log_parser_assume(struct log_parser *parser, const struct engine *engine);

/* For a file that several runs wrote to: whether this line, not fed yet, opens another run. */
bool log_parser_is_next_run(const struct log_parser *parser, const struct log_line *line);

/* Whether this line, not fed yet, could only refresh the figures and times of a run that serves.
 * Of a long row of such lines, a reader in a hurry need feed only the last few. */
bool log_parser_is_routine(const struct log_parser *parser, const char *text, size_t length);

/* A line whose written_ms is UNKNOWN is dated by its own prefix, where that is possible. */
void log_parser_feed(struct log_parser *parser, const struct log_line *line);

/* Lines are missing here, so a marker that was not seen proves nothing. */
void log_parser_skip(struct log_parser *parser);

/* For a saved log, which has no process to ask: a stop that has begun counts as done, and an error
 * with which a start's log ends counts as fatal. */
void log_parser_end(struct log_parser *parser);

const struct summary *log_parser_summary(const struct log_parser *parser); /* Stays current. */

/* Changes nothing, so it serves for any line of the run at any time. */
struct line_marks log_parser_marks(const struct log_parser *parser, const char *text,
                                   size_t length);

/* Appends one sentence of advice, with this run's figures and this engine's flag names. */
void log_parser_advise(const struct log_parser *parser, enum cause cause, struct strbuf *out);
#endif
