/* Holds one expectation against what a run's log says. */
#ifndef CW_ENGINES_SETTINGS_CHECKS_H
#define CW_ENGINES_SETTINGS_CHECKS_H
#include "core/base/error.h"
#include "core/engines/run/log_parser.h"

enum check_status { CHECK_PASS, CHECK_FAIL, CHECK_PENDING, CHECK_UNKNOWN };
extern const char *const check_status_names[CHECK_UNKNOWN + 1];

/* Borrows from the expectation and the parser, until the next line is fed. */
struct check {
    const struct expectation *expected;
    enum check_status status;
    const struct setting *actual; /* With its evidence; NULL unless it passed or failed. */
    char note[160];               /* Why it is unknown, with the nearest key; else "". */
};

/* settled: the start is over, so what the log has not said by now it will not say. */
struct check check_evaluate(const struct log_parser *parser, const struct expectation *expected,
                            bool settled);

bool check_is_met(const struct log_parser *parser, const struct setting *actual,
                  const char *wanted);

/* Refuses what could never be decided: a bad pattern, or >= with no number. */
bool check_validate(const char *key, const char *value, struct error *error);
/* Reads --expect's KEY=VALUE, or KEY>=VALUE and the like. The caller frees both strings. */
bool check_parse(const char *text, struct expectation *expectation, struct error *error);

/* A secret is masked before it is read, so only whether there is one can be checked. */
bool check_refuse_secrets(const struct profiles *profiles, const struct expectation *items,
                          size_t count, struct error *error);

/* Whether the key is a resolved fact of this engine, as opposed to an argument. */
bool engine_states_fact(const struct engine *engine, const char *key);

/* Capacities and free memory come out a little differently at every start. */
#define FACT_JITTER 0.05
bool fact_is_measured(const char *key);
bool fact_is_alike(const char *key, const char *a, const char *b); /* Measured, and within that. */
#endif
