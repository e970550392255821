/* A collector beside a member's processes, for their signs of life and the GPUs. A member is judged
 * without one too, so an agent's own troubles are never the member's state. */
#ifndef CW_KINDS_NODES_AGENT_H
#define CW_KINDS_NODES_AGENT_H
#include "core/kinds/collector.h"
#include "core/kinds/nodes/member.h"

enum agent_stage { AGENT_NONE, AGENT_CONNECTING, AGENT_UP };

struct agent {
    struct member *member;
    enum agent_stage stage;
    struct agent_route route;
    struct collector *collector; /* It may outlast its stage by a moment. */
    struct timer *timer;
    uint64_t run_serial; /* Of the member's run that it is for; 0 while none runs. */
    size_t attempt;
    int64_t pause_ms;
    char *refusal; /* Why the last route did not work. */

    /* The last that it saw, while it is up. */
    struct host_info info;
    bool has_gpus;
    struct gpus_event gpus;
    struct gpu_processes_event gpu_processes;
    struct sockets_event sockets;
};

struct agent *agent_new(struct member *member);
void agent_free(struct agent *agent);
void agent_follow(struct agent *agent); /* Attaches or leaves, as the member's state asks. */

/* The part of the one service that an agent's collector watches. `command` prints the pids under
 * which the member's processes are, with commas between them. It is given `argument`. */
void agent_part_add(struct watched_service *service, const char *command, const char *argument);

#endif
