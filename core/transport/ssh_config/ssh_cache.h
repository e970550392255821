/* The output of `ssh -G`, kept between runs for as long as all that it was read from is unchanged:
 * the config files with their Includes, the ssh program, the user and this machine's name. Nothing
 * is kept for a config that asks the outside world, as `Match exec` does. */
#ifndef CW_TRANSPORT_SSH_CONFIG_SSH_CACHE_H
#define CW_TRANSPORT_SSH_CONFIG_SSH_CACHE_H
#include <stdint.h>

#include "core/base/names.h"

struct ssh_cache;

struct ssh_cache *ssh_cache_new(const char *config); /* -F, or NULL. Borrowed. */
void ssh_cache_free(struct ssh_cache *cache);

/* Names the present state of the config, looking again at most once a second. 0: not cacheable. */
uint64_t ssh_cache_stamp(struct ssh_cache *cache, uint64_t now_ms);

char *ssh_cache_get(uint64_t stamp, const struct names *arguments); /* Owned, or NULL. */
void ssh_cache_put(uint64_t stamp, const struct names *arguments, const char *text);
#endif
