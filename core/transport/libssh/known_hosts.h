/* OpenSSH's known_hosts files. libssh's own reader cannot stand in for this one. It trusts a key
 * for a host that the line excludes (*,!gpu01), skips @revoked, reads only one file of the user's,
 * cannot write a hashed name, and blocks the loop while it hashes every line for every host. */
#ifndef CW_TRANSPORT_LIBSSH_KNOWN_HOSTS_H
#define CW_TRANSPORT_LIBSSH_KNOWN_HOSTS_H
#include <uv.h>

#include "core/transport/ssh_config/ssh_settings.h"

struct known_hosts_search;

enum host_key_standing {
    HOST_KEY_UNKNOWN,
    HOST_KEY_OTHER_TYPE, /* The host is known, but only by keys of other types. */
    HOST_KEY_CHANGED,
    HOST_KEY_KNOWN,
    HOST_KEY_REVOKED,
};

struct host_key {
    const char *type;
    const char *base64;
};

struct known_hosts_result {
    enum host_key_standing standing;
    const char *name; /* What the host is called in the files. */
    const char *path; /* With line: the entry that decided, or where a new one would go. */
    size_t line;
    const char *types;  /* Of the keys listed for the host, each with a comma after it. */
    bool has_authority; /* A @cert-authority covers the host. */
};

typedef void known_hosts_fn(void *context, const struct known_hosts_result *result);

/* Reads the files anew, off the loop, and calls done once; the search is then gone. With no key it
 * gives only has_authority, and the types that can be seen without hashing. With `learn`, a key of
 * an unknown host is added to the user's file, and counts as known even if that cannot be written.
 */
struct known_hosts_search *known_hosts_search(uv_loop_t *loop, const struct ssh_settings *settings,
                                              const struct host_key *key, bool learn,
                                              known_hosts_fn *done, void *context);
void known_hosts_cancel(struct known_hosts_search *search); /* Accepts NULL. */
#endif
