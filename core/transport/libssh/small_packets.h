/* libssh lets a host send packets of 32 KiB, has no setting for that, and keeps three buffers as
 * large as the largest that came: 190 KiB a host. This asks for packets of under 4 KiB. */
#ifndef CW_TRANSPORT_LIBSSH_SMALL_PACKETS_H
#define CW_TRANSPORT_LIBSSH_SMALL_PACKETS_H
#include <libssh/libssh.h>

/* As ssh_channel_open_session, which is all it is with a libssh that it does not recognise. */
int small_packets_open_session(ssh_channel channel);
#endif
