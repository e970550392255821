#include "core/collect/host/socket_owners.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/process_sampler.h"
#include "core/collect/host/process_table.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/collect/watched_service.h"

static struct known_socket *find(const struct socket_table *table, int64_t inode)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].inode == inode)
            return &table->items[i];
    return NULL;
}

static void set_owner(struct known_socket *socket, const struct watched_host *host, int owner)
{
    socket->sample.owner = owner;
    if (owner >= 0)
        socket->run_serial = host->services[owner]->run_serial;
}

void socket_table_add(struct socket_table *table, const struct socket_table *before,
                      const struct watched_host *host, char *line)
{
    struct known_socket socket = {0};
    if (!process_table_socket(line, &socket.inode, &socket.sample) ||
        socket.sample.owner >= (int)host->service_count)
        return;
    const struct known_socket *known = find(before, socket.inode);
    const struct watched_service *owner =
        known && known->sample.owner >= 0 ? host->services[known->sample.owner] : NULL;
    if (socket.sample.owner >= 0) {
        socket.was_sought = true;
        set_owner(&socket, host, socket.sample.owner);
    } else if (known && (!owner || (owner->run_serial == known->run_serial &&
                                    service_has_processes(owner)))) {
        socket = *known;
    }
    *ARRAY_PUSH(table->items, table->count) = socket;
}

bool socket_table_ask(struct socket_table *table, struct strbuf *out)
{
    struct strbuf inodes[SOCKET_CONNECTING + 1] = {0};
    bool has_any = false;
    for (struct known_socket *socket = table->items; socket < table->items + table->count;
         socket++) {
        if (!socket->was_sought)
            remote_number(&inodes[socket->sample.state], socket->inode);
        has_any |= !socket->was_sought;
        socket->was_sought = true;
    }
    for (size_t i = 0; i < COUNT_OF(inodes); i++) {
        remote_word(out, strbuf_text(&inodes[i]));
        strbuf_free(&inodes[i]);
    }
    return has_any;
}

/* A cgroup scope is "PID:PATH", and a container's "PID:ID". */
static int owner_of_cgroup(const struct watched_host *host, const char *cgroup)
{
    for (size_t i = 0; i < host->service_count; i++) {
        for (size_t slot = 0; slot < SCOPE_COUNT; slot++) {
            const struct process_scope *scope = &host->services[i]->scopes[slot];
            if (!text_equal(scope->kind, "cgroup") && !text_equal(scope->kind, "container"))
                continue;
            const char *name = strchr(scope->value, ':') + 1;
            const char *found = strstr(cgroup, name);
            if (found && strchr("/.", found[strlen(name)]))
                return (int)i;
        }
    }
    return OWNER_UNKNOWN;
}

void socket_table_take_holders(struct socket_table *table, const struct watched_host *host,
                               char *output)
{
    for (char *line; (line = tokens_line(&output));) {
        bool is_holder = text_equal(tokens_word(&line), "holder");
        struct known_socket *socket = find(table, tokens_next_number(&line));
        if (socket && is_holder) {
            socket->sample.pid = tokens_next_number(&line);
            socket->holder_started_ms =
                host_clock_from_ticks(&host->clock, tokens_next_number(&line));
            tokens_copy_clean(socket->sample.name, sizeof socket->sample.name, line);
            int owner = process_sampler_owner(host->process_sampler, socket->sample.pid);
            set_owner(socket, host, owner >= 0 ? owner : OWNER_UNKNOWN);
        } else if (socket && !is_known(socket->sample.pid) && socket->sample.owner < 0) {
            set_owner(socket, host, owner_of_cgroup(host, line));
            socket->is_foreign = socket->sample.owner < 0 && !text_ends_with(line, ".socket");
        }
    }
}

/* A published port is held by a proxy that is not the container's process. */
static int publisher(const struct watched_host *host, int port)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (parts_publish(&host->services[i]->parts, port))
            return (int)i;
    return OWNER_UNKNOWN;
}

static bool has_rooted_service(const struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (text_equal(host->services[i]->scopes[SCOPE_OWN].kind, "root"))
            return true;
    return false;
}

static int find_owner(const struct known_socket *socket, const struct watched_host *host,
                      bool sees_all)
{
    const struct socket_sample *sample = &socket->sample;
    int owner = sample->state == SOCKET_LISTENING ? publisher(host, sample->port) : OWNER_UNKNOWN;
    if (owner >= 0)
        return owner;
    if (is_known(sample->pid))
        return process_sampler_owner(host->process_sampler, sample->pid);
    bool is_ruled_out = sees_all || (socket->is_foreign && !has_rooted_service(host));
    return socket->was_sought && is_ruled_out && sample->state == SOCKET_LISTENING
               ? process_sampler_owner(host->process_sampler, UNKNOWN)
               : OWNER_UNKNOWN;
}

void socket_table_send(struct socket_table *table, const struct watched_host *host, bool sees_all)
{
    struct socket_sample *samples = mem_alloc(table->count + 1, sizeof *samples);
    for (size_t i = 0; i < table->count; i++) {
        struct known_socket *socket = &table->items[i];
        if (socket->sample.owner < 0)
            set_owner(socket, host, find_owner(socket, host, sees_all));
        samples[i] = socket->sample;
    }
    host_send(host, (struct event){.kind = EVENT_SOCKETS, .sockets = {samples, table->count}});
    free(samples);
}
