/* What `docker inspect` and `podman inspect` say of a container. */
#ifndef CW_KINDS_CONTAINER_CONTAINER_INFO_H
#define CW_KINDS_CONTAINER_CONTAINER_INFO_H
#include "core/event/service_events.h"
#include "core/kinds/container/container_time.h"

enum { CONTAINER_PORTS_MAX = 16 };

/* Times are nanoseconds of the host's wall clock, 0 if unset. Text is raw. */
struct container_info {
    char id[65];
    enum unit_activity activity;
    const char *result; /* In systemd's words; NULL while it runs. */
    int64_t pid;
    int64_t exit_status;
    int64_t exit_signal;
    int64_t restarts;
    int64_t started_ns;
    int64_t finished_ns;
    int64_t stop_ns;    /* When `docker stop` or `docker kill` last ended it. */
    char *command_line; /* The image, and then its command. */
    char *environment;
    struct container_port {
        int inside;
        int outside;
    } ports[CONTAINER_PORTS_MAX];
    size_t port_count;
    bool is_transient; /* It was run with --rm. */
    bool has_own_network;
    char address[48]; /* On that network, with its gateway. Either may be empty. */
    char gateway[48];
};

/* Replaces *info, but keeps its stop_ns: the daemon remembers only its last 256 events. */
bool container_info_parse(const char *json, struct container_info *info);
void container_info_clear(struct container_info *info);

#endif
