/* The engine profiles: those built in, and the user's. All knowledge of an engine is in them. */
#ifndef CW_ENGINES_LOAD_PROFILES_H
#define CW_ENGINES_LOAD_PROFILES_H
#include "core/base/error.h"
#include "core/base/strbuf.h"
#include "core/event/spec.h"
#include "core/event/vocabulary.h"

struct profiles;

/* What the rest of the program may know of an engine. Lives as long as the profiles. */
struct engine {
    const char *name;        /* "sglang" */
    const char *title;       /* "SGLang" */
    const enum phase *track; /* The phases of a usual start, in order, ending with serving. */
    size_t track_length;
    enum role role;                /* That of all its servers, as for a router. */
    const char *const *must_match; /* Between prefill and decode; ends with NULL. */
    int default_port;
    int other_default_port;      /* That of other versions, or 0. */
    const char *ready_path;      /* The cheapest GET whose 200 means that it serves; may be NULL. */
    const char *health_path;     /* For `probe: health`. */
    const char *completion_path; /* For `probe: completion`, with the JSON to post, in which */
    const char *completion_body; /* {model} stands for the served model's name. */
};

/* user_folder may be NULL or missing. A bad file in it fails the load, with its place. */
struct profiles *profiles_load(const char *user_folder, struct error *error);
void profiles_free(struct profiles *profiles);

size_t profiles_count(const struct profiles *profiles);
const struct engine *profiles_engine(const struct profiles *profiles, size_t index);

/* NULL, with the nearest name in the error, if there is no such engine. */
const struct engine *profiles_find(const struct profiles *profiles, const char *name,
                                   struct error *error);

/* The engine that a command line or a container image runs, or NULL. */
const struct engine *profiles_detect(const struct profiles *profiles, const char *command_line);

/* Appends fixed texts, one a line, for a filter such as `grep -F`: a line that holds none of them
 * changes no run's state, facts or cause. The exceptions are traffic, which can show that a run is
 * ready, the later lines of a dump, and a user's rule that has only a pattern. */
void profiles_landmarks(const struct profiles *profiles, struct strbuf *out);
#endif
