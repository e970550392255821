/* The command line, parsed. */
#ifndef CW_CLI_OPTIONS_H
#define CW_CLI_OPTIONS_H
#include "core/config/selection.h"

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_STUCK = 3,
    EXIT_CHECK = 4,
    EXIT_UNREACHABLE = 5,
    EXIT_TIMEOUT = 124,
};

/* Strings point into argv. What was not given is NULL, false or 0. */
struct options {
    const struct subcommand *subcommand;
    struct selection selection; /* Its targets are all the words that are not options. */
    const char *ssh_config;
    const char *theme;
    const char *record;
    const char *on_change;
    unsigned on_states; /* A bit for each enum state. */
    const char *listen;
    const char *grep;
    const char *engine;
    const char *scenario;
    int64_t lines; /* UNKNOWN if it was not given. */
    int64_t hosts;
    int64_t batch; /* UNKNOWN if it was not given. */
    double drain_s;
    double speed;
    double timeout_s;
    bool readonly;
    bool json;
    bool follow;
    bool args;
    bool yes;
    bool wait;
    bool rolling;
    bool live;
    bool previous;
    bool help;
    bool version;
};

bool options_parse(int argc, char **argv, struct options *options, struct error *error);
void options_clear(struct options *options);
bool options_take_targets(const struct options *options); /* As opposed to files or words. */
#endif
