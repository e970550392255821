/* Shells in a container, each over a websocket through the proxy. */
#ifndef CW_KINDS_KUBERNETES_POD_EXEC_H
#define CW_KINDS_KUBERNETES_POD_EXEC_H
#include <uv.h>

#include "core/transport/connection.h"

/* pod_path is such as /api/v1/namespaces/llm/pods/llm-0. */
struct connection *pod_exec_connection(uv_loop_t *loop, const char *socket_path,
                                       const char *pod_path, const char *container);

#endif
