/* What to watch: hosts and services, validated, with defaults applied and ranges expanded. */
#ifndef CW_EVENT_SPEC_H
#define CW_EVENT_SPEC_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kinds of service: the constant, its spelling in fleet files and targets, and the
 * `struct manager` that its folder under core/kinds defines. The first is the default. */
#define SERVICE_KINDS(ROW)                                                                         \
    ROW(SERVICE_UNIT, "unit", unit_manager)                                                        \
    ROW(SERVICE_USER_UNIT, "user_unit", user_unit_manager)                                         \
    ROW(SERVICE_CONTAINER, "container", container_manager)                                         \
    ROW(SERVICE_LOG, "log", log_file_manager)                                                      \
    ROW(SERVICE_JOB, "job", job_manager)                                                           \
    ROW(SERVICE_POD, "k8s", pod_manager)

#define KIND_CONSTANT(constant, name, manager) constant,
#define KIND_NAME(constant, name, manager) name,
enum service_kind { SERVICE_KINDS(KIND_CONSTANT) SERVICE_KIND_COUNT, SERVICE_DEFAULT = 0 };
enum probe_mode { PROBE_AUTO, PROBE_HEALTH, PROBE_COMPLETION, PROBE_NONE };
enum role { ROLE_NONE, ROLE_PREFILL, ROLE_DECODE, ROLE_ROUTER, ROLE_COUNT };
enum transport_choice { TRANSPORT_AUTO, TRANSPORT_LIBSSH, TRANSPORT_SSH };

/* As the fleet file spells them. */
extern const char *const service_kind_names[SERVICE_KIND_COUNT];
extern const char *const probe_mode_names[PROBE_NONE + 1];
extern const char *const role_names[ROLE_COUNT]; /* NULL for ROLE_NONE. */
enum role role_named(const char *name);          /* Accepts NULL. */
extern const char *const transport_choice_names[TRANSPORT_SSH + 1];

struct expectation {
    char *key;   /* A fact or an engine argument, as the user wrote it. */
    char *value; /* As text, with its operator if any: "bf16", ">=1000000", "true", "~^Qwen". */
};

/* What a scheduler says of a pod, or of a job on one node. */
struct placed_spec {
    char *home;            /* The host through which it is watched: "login", "k8s:llm". */
    char *target;          /* Chooses it again on a command line. */
    char *history_name;    /* Its starts are stored under `home` and this, wherever it runs. */
    char *restart_id;      /* What its scheduler is told to restart, if it takes an id. */
    char *restart_refusal; /* Why it is only watched, or NULL. */

    /* These two count where the engine does not state its own. Both are 0 if not known. */
    int node_rank; /* The rank plus 1. */
    int node_count;
};

/* A string that was not given is NULL, a number 0. Arrays are grown with ARRAY_PUSH. */
struct service_spec {
    char *name;
    enum service_kind kind;
    char *source; /* The unit with its suffix, the container, the log, the job or the workload. */
    char *process;
    char *start;
    char *stop;
    char *engine;
    int port;
    char *ready;
    char *group;
    char *deployment;
    enum role role;
    struct expectation *expect;
    size_t expect_count;
    int64_t stall_after_ms;
    enum probe_mode probe;
    char *api_key_env;
    char *context; /* These two choose among the pods of a cluster. */
    char *selector;
    struct placed_spec placed;
    bool discovered; /* Found on the host and named by nobody: while stopped, it does not count. */
};

struct host_spec {
    char *name;
    char *address; /* NULL: name is the ssh destination. "local": this machine, without ssh. */
    char *user;
    int port;
    char *identity;
    char *jump;
    char **via;
    size_t via_count;
    bool sudo;
    enum transport_choice transport;
    char *kubeconfig;
    bool is_cluster; /* It stands for a namespace, and each of its services for some pods. */
    char **tags;
    size_t tag_count;
    struct service_spec *services;
    size_t service_count;
    bool discover;        /* Look for services, and keep looking. */
    char **discover_only; /* Globs; with any, only discovered services of such a name count. */
    size_t discover_only_count;
    struct expectation *expect; /* For the services that get discovered. */
    size_t expect_count;
};

struct fleet_spec {
    struct host_spec *hosts;
    size_t host_count;
    uint32_t *slots; /* A hash table by name: 0, or a host's index plus 1. */
    size_t slot_count;
};

struct service_spec service_spec_copy(const struct service_spec *spec);
struct host_spec host_spec_copy(const struct host_spec *spec);

struct host_spec *fleet_spec_find(const struct fleet_spec *fleet, const char *name); /* Or NULL. */

/* Appends a copy of pattern under a name that the fleet does not have yet. */
struct host_spec *fleet_spec_add(struct fleet_spec *fleet, const struct host_spec *pattern,
                                 const char *name);

/* The names under which a service's starts are stored. */
struct history_key {
    const char *host;
    const char *service;
};
struct history_key service_history_key(const struct service_spec *spec, const char *host);

/* Sets one expectation, replacing any with the same key; - and _ are alike. */
void expectations_set(struct expectation **items, size_t *count, const char *key,
                      const char *value);

/* The environment variable that a key such as NCCL_DEBUG or env.http_proxy names, or NULL. */
const char *expectation_variable(const char *key);

/* These free what the struct holds, and zero it. */
void service_spec_clear(struct service_spec *spec);
void host_spec_clear_services(struct host_spec *spec);
void host_spec_clear(struct host_spec *spec);
void fleet_spec_clear(struct fleet_spec *spec);
#endif
