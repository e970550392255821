/* Key and certificate files, each read once and unlocked once for all hosts. */
#ifndef CW_TRANSPORT_LIBSSH_KEYRING_H
#define CW_TRANSPORT_LIBSSH_KEYRING_H
#include <libssh/libssh.h>

#include "core/base/strbuf.h"
#include "core/transport/prompt_queue.h"

struct keyring;
struct unlocking;

/* Lives as long as the keyring. */
struct key_file {
    char *path;
    ssh_key public_key;  /* Or the certificate. NULL if it is locked away too, or unreadable. */
    struct strbuf blob;  /* The same, as an agent lists it. */
    ssh_key private_key; /* NULL while it is locked, and if there is none that libssh can use. */
    bool locked;
    bool foreign; /* A private key that only the system ssh can use, such as a FIDO one. */
};

struct keyring *keyring_new(uv_loop_t *loop, struct prompt_queue *prompt_queue);
void keyring_close(struct keyring *keyring); /* Cancel every unlocking first. */

/* NULL if there is no such file. One that has changed is read again. */
const struct key_file *keyring_key(struct keyring *keyring, const char *path);
const struct key_file *keyring_certificate(struct keyring *keyring, const char *path);

bool key_file_certifies(const struct key_file *certificate, const struct key_file *key);

/* Asks for the passphrase, and calls done once, later; the key is still locked if none was right.
 */
struct unlocking *keyring_unlock(const struct key_file *key, void (*done)(void *context),
                                 void *context);
void unlocking_cancel(struct unlocking *unlocking); /* Only before done. Accepts NULL. */
#endif
