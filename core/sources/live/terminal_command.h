/* The ssh command that gives the user a shell or an editor on a host, through its `via`. */
#ifndef CW_SOURCES_LIVE_TERMINAL_COMMAND_H
#define CW_SOURCES_LIVE_TERMINAL_COMMAND_H
#include "core/base/names.h"
#include "core/event/spec.h"

/* With `edited` NULL it opens a shell. ssh_config may be NULL. */
bool terminal_command_make(const struct host_spec *host, const char *ssh_config,
                           const struct service_spec *edited, struct names *words,
                           struct error *error);
#endif
