/* The connection to this machine itself, which is up from the start. */
#ifndef CW_TRANSPORT_LOCAL_H
#define CW_TRANSPORT_LOCAL_H
#include "core/transport/child.h"

struct connection *local_connection_new(struct children *children);
#endif
