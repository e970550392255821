#include "core/transport/local.h"

#include "core/base/mem.h"

struct local {
    struct connection connection;
    struct children *children;
};

static struct channel *open_shell(struct connection *connection,
                                  const struct channel_events *events, struct error *error)
{
    struct child_request request = {(const char *[]){"/bin/sh", "-s", NULL}, .events = *events};
    return child_start(((struct local *)connection)->children, &request, error);
}

static void close_connection(struct connection *connection)
{
    free(connection);
}

struct connection *local_connection_new(struct children *children)
{
    static const struct connection_ops ops = {open_shell, close_connection};
    struct local *local = mem_alloc(1, sizeof *local);
    *local = (struct local){{&ops}, children};
    return &local->connection;
}
