/* What runs a kind of service. Everything outside core/kinds learns of a kind only through this. */
#ifndef CW_KINDS_MANAGER_H
#define CW_KINDS_MANAGER_H
#include "core/base/error.h"
#include "core/base/strbuf.h"
#include "core/event/event.h"

struct candidates;
struct listed_process;
struct placement;
struct watched_host;
struct watched_service;

/* An action on one service, as the model has it. */
struct control {
    enum action_verb verb;
    const char *verb_word;
    const struct service_spec *spec;
    const struct unit_state *state;
    const char *host;
    const char *login;
    const char *processes; /* Such as "pid 12 13, port 30000". */
};

/* Set for a kind whose services a scheduler places on nodes of its choice. See nodes/placement.h.
 */
struct scheduler {
    enum finding_id limit_finding; /* For a limit_ms that is too short. */
    const char *restart_warning;   /* If set, a restart always asks, and says this. */
    bool names_members;            /* The members of a group have names of their own. */

    /* For a kind that no ssh reaches. Its hosts are named KIND:NAME, and `open` takes them all. */
    void *(*open)(struct placement *placement, const struct fleet_spec *fleet);
    void (*close)(void *state);
    /* Appends the shell that gives doctor_script what it needs beside the sources. */
    void (*set_doctor_variables)(const struct host_spec *host, const struct service_spec *spec,
                                 struct strbuf *script);
};

struct manager {
    const char *usual_suffix; /* A source without a known suffix gets this, and a name drops it. */
    bool (*has_known_suffix)(const char *source);
    bool source_is_path;   /* It may be a glob, and its last part names the service. */
    bool has_own_commands; /* It takes "process", "start" and "stop", and is stopped by pid. */
    bool counts_restarts;
    bool logs_every_stop;  /* So a run that ends without such a line ended by itself. */
    bool source_is_cgroup; /* The kernel names the source when it kills for memory. */
    bool has_own_ports;    /* The host's list of ports may not hold the service's. */
    const struct scheduler *scheduler;

    /* Watching. The scripts are embedded files, which the shell on every host is given. */
    const char *scripts;
    void (*add_host_parts)(struct watched_host *host); /* May be NULL. */
    void (*add_parts)(struct watched_service *service);

    /* Discovery; either may be NULL. `list` reads what the shell function discover_KIND prints.
     * Then each server that is left is offered to `claim`, in the order of the table. */
    void (*list)(struct candidates *candidates);
    bool (*claim)(struct candidates *candidates, const struct listed_process *server);

    const char *doctor_script; /* Defines examine_KIND; see host_check.sh. */

    /* Actions. The script is given verb, source, transient and the variables of set_variables. */
    const char *control_script;
    void (*set_variables)(const struct watched_service *service, struct strbuf *script);
    void (*describe)(const struct control *control, struct strbuf *commands);
    bool (*can_control)(const struct control *control,
                        struct error *error); /* These may be NULL. */
    /* Appends shell that sets `file` to what starts the service, for an editor. */
    void (*find_definition)(const struct service_spec *spec, struct strbuf *script);
    void (*explain_rights)(const struct control *control, const char *refusal, struct strbuf *fix);
};

#define KIND_MANAGER(constant, name, manager_name) extern const struct manager manager_name;
SERVICE_KINDS(KIND_MANAGER)

const struct manager *manager_of(enum service_kind kind);

/* The kind whose hosts have such names, as k8s:llm, and what follows the colon; else NULL. */
const char *cluster_name_split(const char *name, enum service_kind *kind);

/* A service with the name and the full source that follow from what a person wrote. */
struct service_spec service_spec_of(enum service_kind kind, const char *source);
#endif
