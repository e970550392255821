/* Serves GET /metrics on the loop, and nothing else. */
#ifndef CW_COMMANDS_MONITOR_METRICS_SERVER_H
#define CW_COMMANDS_MONITOR_METRICS_SERVER_H
#include "core/watch/watch.h"

struct metrics_server;

/* Gives the address of a place, which the caller frees, or NULL if the port is bad. */
char *metrics_place_split(const char *place, const char **port);

/* place is PORT, which means loopback, ADDRESS:PORT or [IPV6]:PORT. It answers once attached. */
struct metrics_server *metrics_server_open(const char *place, struct error *error);
void metrics_server_attach(struct metrics_server *server, struct watch *watch);
/* Accepts NULL. Run the loop out afterwards. */
void metrics_server_close(struct metrics_server *server);
#endif
