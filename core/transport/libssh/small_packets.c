#include "core/transport/libssh/small_packets.h"

#include <libssh/callbacks.h>
#include <stddef.h>
#include <string.h>

enum { LIBSSH_PACKET_BYTES = 32768, SMALL_PACKET_BYTES = 4000 };

/* How libssh's private ssh_channel_struct begins. */
struct channel_head {
    ssh_session session;
    uint32_t number;
    uint32_t window;
    int at_eof;
    uint32_t max_packet;
};

/* libssh logs a line between noting the size in the channel and sending it from there. */
static void on_log(int priority, const char *function, const char *text, void *channel)
{
    (void)priority, (void)function;
    if (!channel || !strstr(text, "Creating a channel"))
        return;
    struct channel_head head;
    memcpy(&head, channel, sizeof head);
    if (head.session == ssh_channel_get_session(channel) && head.max_packet == LIBSSH_PACKET_BYTES)
        memcpy((char *)channel + offsetof(struct channel_head, max_packet),
               &(uint32_t){SMALL_PACKET_BYTES}, sizeof head.max_packet);
}

int small_packets_open_session(ssh_channel channel)
{
    if (ssh_version(SSH_VERSION_INT(0, 12, 0)))
        return ssh_channel_open_session(channel);
    int level = ssh_get_log_level();
    ssh_set_log_callback(on_log);
    ssh_set_log_userdata(channel);
    ssh_set_log_level(SSH_LOG_DEBUG);
    int status = ssh_channel_open_session(channel);
    ssh_set_log_level(level);
    ssh_set_log_userdata(NULL);
    return status;
}
