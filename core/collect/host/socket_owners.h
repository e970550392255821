/* Remembers who holds each socket, since finding that out means reading lists of open files. */
#ifndef CW_COLLECT_HOST_SOCKET_OWNERS_H
#define CW_COLLECT_HOST_SOCKET_OWNERS_H
#include "core/collect/watched_host.h"

struct known_socket {
    int64_t inode;
    struct socket_sample sample;
    int64_t holder_started_ms;
    bool was_sought;     /* Its holder has been looked for. */
    bool is_foreign;     /* In a cgroup that is no service's. */
    uint64_t run_serial; /* Of its owner, when that was found. */
};

struct socket_table {
    struct known_socket *items;
    size_t count;
};

/* Adds the socket of a survey's line to `table`, with all that `before` knew of it. */
void socket_table_add(struct socket_table *table, const struct socket_table *before,
                      const struct watched_host *host, char *line);

/* Appends the two lists of inodes that `holders` takes; false if there is nothing to look for. */
bool socket_table_ask(struct socket_table *table, struct strbuf *out);
void socket_table_take_holders(struct socket_table *table, const struct watched_host *host,
                               char *output);

/* sees_all: the open files of every service's processes could be read. */
void socket_table_send(struct socket_table *table, const struct watched_host *host, bool sees_all);
#endif
