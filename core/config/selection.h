/* The fleet file and the command line's targets -> the hosts and services to watch. */
#ifndef CW_CONFIG_SELECTION_H
#define CW_CONFIG_SELECTION_H
#include "core/base/error.h"
#include "core/event/spec.h"

struct profiles;

struct selection {
    const char *fleet_file; /* NULL: hosts.json in the config folder, if it is there. */
    char **targets;         /* None: the whole fleet file. */
    size_t target_count;
    char **expects; /* KEY=VALUE, from --expect. */
    size_t expect_count;
    const char *via;        /* Shell-like words, from --via. */
    const char *process;    /* A pattern, from --process. */
    const char *kubeconfig; /* These three are for the clusters among the targets. */
    const char *context;
    const char *selector;
    bool sudo;
    const struct profiles *profiles; /* If given, each "engine" must be one of them. */
};

/* With no target and no fleet file, succeeds with no hosts. */
bool selection_resolve(const struct selection *selection, struct fleet_spec *fleet,
                       struct error *error);
#endif
