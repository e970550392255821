/* A node of a Ray cluster. It holds an engine's ranks but is no engine: their lines come out in the
 * log of the server that uses the cluster, so its command line is all that it tells. */
#ifndef CW_ENGINES_SETTINGS_RAY_NODE_H
#define CW_ENGINES_SETTINGS_RAY_NODE_H
#include <stdbool.h>

struct ray_node {
    char cluster[128]; /* HOST:PORT of Ray's head; HOST may be empty on that head itself. */
    char address[64];  /* Its own, or "" if it is not stated. */
    bool is_raylet;    /* The command is that of the node's daemon, and not `ray start`. */
    bool blocks;       /* `ray start` stays for as long as the node does. */
};

/* False unless the command is `ray start` or a raylet. Accepts NULL. */
bool ray_node_parse(const char *command_line, struct ray_node *node);

/* Whether the command lasts as long as a node, so that it can be watched in the node's place. */
bool ray_node_stays(const char *command_line);
#endif
