/* What ssh config says of one host, as `ssh -G` prints it: so it is read by OpenSSH itself. */
#ifndef CW_TRANSPORT_SSH_CONFIG_SSH_SETTINGS_H
#define CW_TRANSPORT_SSH_CONFIG_SSH_SETTINGS_H
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/event/spec.h"

struct ssh_settings;

/* "ssh" and the options that give it this host's settings; the destination is not among them. */
void ssh_settings_arguments(const struct host_spec *host, const char *config, bool with_jump,
                            struct names *arguments);
const char *ssh_settings_destination(const struct host_spec *host);

/* Refuses a destination or user that a ProxyCommand or `Match exec` would read as shell. */
bool ssh_settings_check(const struct host_spec *host, struct error *error);

struct ssh_settings *ssh_settings_parse(const char *text, const char *destination); /* Or NULL. */
void ssh_settings_free(struct ssh_settings *settings);                              /* Or NULL. */

/* Keys are in lower case. "none" reads as NULL, like a key that is not there. */
const char *ssh_settings_get(const struct ssh_settings *settings, const char *key);
bool ssh_settings_is_on(const struct ssh_settings *settings, const char *key); /* Not no, false. */
int64_t ssh_settings_connect_ms(const struct ssh_settings *settings);

/* Appends the files of a key, with ~, %-tokens and ${VARIABLES} filled in. */
void ssh_settings_paths(const struct ssh_settings *settings, const char *key, struct names *paths);

/* The caller frees these; the first two may be NULL. */
char *ssh_settings_proxy_command(const struct ssh_settings *settings);
char *ssh_settings_agent(const struct ssh_settings *settings);
char *ssh_settings_account(const struct ssh_settings *settings); /* user@host[:port][ via JUMP] */

/* The first setting that libssh cannot honour, or NULL. */
const char *ssh_settings_beyond_libssh(const struct ssh_settings *settings);

/* The path of the user's own ControlMaster, if one runs for this host; else NULL. */
const char *ssh_settings_live_master(const struct ssh_settings *settings);

char *ssh_escape_tokens(const char *text); /* Doubles each %. The caller frees it. */
#endif
